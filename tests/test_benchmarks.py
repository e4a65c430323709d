"""The generators make what they say, and the runner puts figures where they belong."""

from itertools import islice

import pytest

import recoverable
from benchmarks import __main__ as runner
from benchmarks.generators import FAMILIES, colluding_paths, hedges


def verdict(problem):
    return recoverable.check(recoverable.parse(problem.text), problem.query, timeout=60).verdict


@pytest.mark.parametrize("family", FAMILIES.values(), ids=FAMILIES)
def test_the_text_is_the_problem_and_the_seed_fixes_it(family):
    problems = list(islice(family(3), 12))
    assert problems == list(islice(family(3), 12))
    for problem in problems:
        model = recoverable.parse(f"{problem.text}query {problem.query}")
        assert model.indicator_of == problem.indicator_of
        assert model.graph.size() == len(problem.edges + problem.implications) + sum(
            map(len, problem.confounded)
        )


def test_a_whole_hedge_is_never_identified():
    whole = [problem for number, problem in enumerate(hedges(1, count=15)) if number % 3 != 2]
    assert set(map(verdict, whole)) == {"not recoverable"}


def test_the_full_law_is_lost_just_when_the_colluding_path_is_whole():
    expected = ["not recoverable", "not recoverable", "recoverable"] * 5
    assert list(map(verdict, colluding_paths(1, count=15))) == expected


def test_new_figures_replace_only_their_own_table(tmp_path, monkeypatch):
    monkeypatch.setattr(runner, "ROOT", tmp_path)
    (tmp_path / "benchmarks").mkdir()
    page = tmp_path / "benchmarks" / "README.md"
    page.write_text("<!-- a -->\nold\n<!-- /a -->\n<!-- b -->\nkept\n<!-- /b -->\n")
    runner.paste("a", "\\1\n")
    assert page.read_text() == "<!-- a -->\n\n\\1\n\n<!-- /a -->\n<!-- b -->\nkept\n<!-- /b -->\n"
