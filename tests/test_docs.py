"""Every example in the README and the docs runs, and prints what the page shows."""

import os
import re
import shutil
from pathlib import Path

import click
import pytest

from recoverable.cli import COMMANDS, main
from tests.examples import BLOCK, Reader, matches

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
STUDIES = ROOT / "docs" / "studies.md"
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


@each_page
def test_examples(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "cases", tmp_path / "cases")
    blocks = BLOCK.findall(page.read_text(encoding="utf-8"))
    if page == STUDIES:  # their data belong to others, and are not in the repository
        if folder := os.environ.get("STUDY_DATA"):
            shutil.copytree(folder, tmp_path, dirs_exist_ok=True)
        else:
            blocks = [("mg", body.partition("\n")[2]) for kind, body in blocks if kind == "mg"]
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "100")
    reader = Reader(page.name)
    for kind, body in blocks:
        reader.run_block(kind, body)


def prose(page):
    return BLOCK.sub("", page.read_text(encoding="utf-8"))


def leads_somewhere(link, page):
    file, _, anchor = link.partition("#")
    target = page.parent / file if file else page
    if not (anchor and target.exists()):
        return target.exists()
    headings = re.findall(r"^#+ (.*)", prose(target), re.MULTILINE)
    return anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md", *ROOT.glob("[bc]*/README.md")])
def test_links_lead_somewhere(page):
    links = re.findall(r'(?:\]\(|src=")(?!https?:)([^)"]+)', re.sub(r"`[^`]*`", "", prose(page)))
    assert [link for link in links if not leads_somewhere(link, page)] == []


@pytest.mark.parametrize("name", COMMANDS)
def test_every_option_is_documented(name):
    documented = set(re.findall(r"-[\w-]+", " ".join(page.read_text("utf-8") for page in PAGES)))
    parameters = main.get_command(click.Context(main), name).params
    options = [p.opts + p.secondary_opts for p in parameters if isinstance(p, click.Option)]
    assert [spellings for spellings in options if documented.isdisjoint(spellings)] == []


@pytest.mark.parametrize(
    ("shown", "agrees"),
    [("a\nb\nc\n", True), ("a\n...\n", True), ("...\nc\n", True), ("a\nc\n", False), ("", False)],
)
def test_only_dots_skip_output(shown, agrees):
    assert matches(shown, "a\nb \nc\n") == agrees
