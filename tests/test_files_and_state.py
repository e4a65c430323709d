"""No output lands on an input or under a false name, and calls leave no setting changed."""

import gzip
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import matplotlib
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from threadpoolctl import threadpool_info

import recoverable
from recoverable import ModelError
from recoverable.cli import main
from recoverable.data.writing import write_table
from recoverable.support.threads import one_thread

PIECE = pd.DataFrame(
    {
        "id": ["007", "8", "9"],
        "=x": ["1.5", "NA", "-3"],
        "note": ['say "a,b"\nthen', "=1+1", None],
        "w": [0.1, np.nan, 1e-9],
    }
)


@pytest.fixture
def study(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"X": rng.integers(0, 2, 200), "Y": rng.normal(size=200)})
    table.to_csv("data.csv", index=False)
    table[["X"]].to_csv("people.csv", index=False)
    (tmp_path / "model.txt").write_text("X -> Y, S; selection S; population X; query E[Y]")
    return recoverable.load("model.txt")


def test_text_stays_text(tmp_path):
    write_table(tmp_path / "a.CSV.gz", iter([PIECE, PIECE[1:2]]))
    assert gzip.decompress((tmp_path / "a.CSV.gz").read_bytes()).decode() == (
        'id, =x,note,w\n007,1.5,"say ""a,b""\nthen",0.1\n8,NA, =1+1,NA\n'
        "9,-3,NA,1e-9\n8,NA, =1+1,NA\n"
    )


def test_parquet_has_numbers_as_numbers(tmp_path):
    write_table(tmp_path / "a.parquet", [PIECE, PIECE.assign(**{"=x": 2.5})])
    found = pd.read_parquet(tmp_path / "a.parquet")
    assert found["=x"].tolist() == pytest.approx([1.5, np.nan, -3, 2.5, 2.5, 2.5], nan_ok=True)
    assert found.id.tolist() == ["007", "8", "9"] * 2


def test_a_failure_leaves_the_old_file(tmp_path):
    def pieces():
        yield PIECE
        raise KeyboardInterrupt

    (path := tmp_path / "a.csv").write_text("old")
    with pytest.raises(KeyboardInterrupt):
        write_table(path, pieces())
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        *[(name, "this is an input") for name in ("model.txt", "data.csv", "./people.csv")],
        *[(name, "not written in this format") for name in ("w.xlsx", "w.zst", "w.parquet.gz")],
        ("-", "needs a file"),
    ],
)
def test_where_weights_may_not_be_saved(study, name, message):
    with pytest.raises(ModelError, match=message):
        recoverable.estimate(study, "data.csv", population=["people.csv"], save_weights=name)
    with pytest.raises(ModelError, match=message):
        recoverable.regress(study, "data.csv", "Y ~ X", population="people.csv", save_weights=name)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("learn data.csv --draw link.svg", "this is an input"),
        ("convert model.txt --to dagitty -o people.csv", "does not write .csv"),
        ("convert model.txt --to dosearch -o a.mg", "does not write .mg"),
    ],
)
def test_other_outputs_spare_the_user_s_files(study, tmp_path, command, message):
    (tmp_path / "link.svg").symlink_to("data.csv")
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    found = CliRunner().invoke(main, command)
    assert found.exit_code == 2 and message in found.stderr
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before


@pytest.mark.parametrize("sizes", [1e25, 1e-25, [1e-200, 1e-200, 1], [1, 1, 1e25]])
def test_extreme_numbers_give_finite_results_and_no_warning(sizes):
    x, noise = np.random.default_rng(0).normal(size=(2, 60))
    table = pd.DataFrame({"X": x, "Y": (x + noise) * np.resize(sizes, 60)})
    table.loc[::4, "Y"] = np.nan
    model = recoverable.parse("X -> Y; missing Y given X")
    for found in (
        recoverable.estimate(model, table, "E[Y]"),
        recoverable.regress(model, table, "Y~X"),
    ):
        assert np.isfinite(found[["estimate", "low", "high"]]).all(axis=None)


def test_overlapping_thread_limits_are_restored():
    def blas_threads():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    def work(turn):
        limit = one_thread()
        for step in range(4):  # the first to enter is the first to leave
            if step == turn:
                limit.__enter__()
            if step == turn + 2:
                inside.append(blas_threads())
                limit.__exit__(None, None, None)
            barrier.wait()

    with one_thread():
        assert blas_threads() == {1}
    barrier, before, inside = Barrier(2, timeout=30), blas_threads(), []
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(work, [0, 1]))
    assert blas_threads() == before and inside == [{1}, {1}]


def test_reports_in_threads_are_the_serial_one(study):
    def page(_):
        return recoverable.report(study, "data.csv", population="people.csv").html

    serial, settings = page(0), matplotlib.rcParams.copy()
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(page, range(4))) == {serial}
    assert dict.__eq__(matplotlib.rcParams, settings)
