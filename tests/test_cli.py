import io
import json
import os
import signal
import subprocess
import sys
from contextlib import redirect_stderr
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from basisfit.cli import main
from basisfit.streaming import output


@pytest.fixture
def run(monkeypatch, capsys, tmp_path):
    """Gives what a command prints, in a folder where line.csv holds y = 1 + 2x and other = x^2."""
    monkeypatch.chdir(tmp_path)
    rows = [f"{x};{1 + 2 * x},0;{x * x};{'ab'[x % 2]}" for x in range(8)]
    (tmp_path / "line.csv").write_text("\n".join(["x;y;other;site", *rows]))

    def run(*arguments, fails=False):
        monkeypatch.setattr(sys, "argv", ["basisfit", *arguments])
        with pytest.raises(SystemExit) as stop:
            main()
        assert bool(stop.value.code) == fails
        printed = capsys.readouterr()
        return f"{stop.value.code}{printed.err}" if fails else printed.out

    return run


@pytest.mark.parametrize(
    ("flags", "coefficients"),
    [
        ([], [1, 2]),
        (["-y", "other", "--degree", "2"], [0, 0, 1]),
        (["--no-intercept", "-x", "other", "-y", "x"], [784 / 4676]),  # the sums of x^3 and x^4
        (["--ridge", "42"], [4.5, 1]),  # 42 is the sum of (x - 3.5)^2, which halves the slope
    ],
)
def test_flags_stand_in_for_a_request(run, flags, coefficients):
    assert json.loads(run("fit", "line.csv", *flags))["coefficients"] == pytest.approx(coefficients, abs=1e-12)


def test_a_request_with_groups_runs_a_batch(run, tmp_path):
    (tmp_path / "request.json").write_text('{"basis": [], "group_by": "site"}')
    response = json.loads(run("fit", "line.csv", "--request", "request.json"))
    assert response["groups"] == ["a", "b"]
    assert [row[0] for row in response["coefficients"]] == pytest.approx([7, 9])
    assert run("fit", "line.csv", "--request", "request.json", "--table").splitlines()[2].split()[:2] == ["b", "9"]
    assert "has a `basis`" in run("fit", "line.csv", "--request", "request.json", "--degree", "2", fails=True)


def test_tables_keep_users_text_as_text(run, tmp_path):
    name = "\x1b[31m[bold]x"
    (tmp_path / "odd.csv").write_text(f"{name},y\n0,1\n1,3\n2,5\n")
    assert run("fit", "odd.csv", "-x", name, "--table").splitlines()[2].split()[:2] == ["\\x1b[31m[bold]x", "2"]
    assert "\x1b" not in run("columns", "odd.csv", "--table") + run("fit", "odd.csv", fails=True)


def test_columns(run):
    response = json.loads(run("columns", "line.csv", "--sample", "2"))
    assert (response["rows"], response["data"]["y"], response["file"]["decimal"]) == (8, [1, 15], ",")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["absent.csv"], "absent.csv: No such file"),
        (["line.csv", "-y", "volts"], "unknown_column"),
        (["line.csv", "--request", "line.csv"], "not valid JSON"),
        (["line.csv", "--degree", "-1"], "degree"),
        (["line.csv", "--ridge", "1", "--lasso", "1"], "only one of"),
    ],
)
def test_errors_are_messages(run, arguments, words):
    assert words in run("fit", *arguments, fails=True)


@pytest.fixture
def parts(tmp_path):
    """A folder of y = 1 + 2x, with residuals of 1, -1, -1, 1 in each file."""
    (tmp_path / "parts").mkdir()
    for index in range(3):
        xs = range(4 * index, 4 * index + 4)
        ys = [1 + 2 * x + residual for x, residual in zip(xs, [1, -1, -1, 1])]
        pq.write_table(pa.table({"x": xs, "y": ys}), tmp_path / "parts" / f"{index}.parquet")
    return tmp_path / "parts"


@pytest.mark.parametrize("flags", [[], ["--cluster", "local"]])
def test_a_folder_is_streamed_and_its_rows_go_to_the_output(run, parts, flags):
    response = json.loads(run("fit", "parts", "--output", "out", *flags))
    assert response["coefficients"] == pytest.approx([1, 2])
    assert response["residuals"]["values"] is response["fitted"] is None
    assert pq.read_table("out").to_pydict() == {
        "row": list(range(12)),
        "residuals": pytest.approx([1, -1, -1, 1] * 3),
        "fitted": pytest.approx(list(range(1, 25, 2))),
    }


def test_a_file_has_an_output_too(run):
    assert json.loads(run("fit", "line.csv", "--output", "out"))["residuals"]["values"] is None
    assert pq.read_table("out")["fitted"].to_pylist() == pytest.approx(list(range(1, 17, 2)))


def test_an_output_is_replaced_only_when_asked(run, parts):
    run("fit", "parts", "--output", "out")
    assert "--overwrite" in run("fit", "line.csv", "--output", "out", fails=True)
    assert "unknown_column" in run("fit", "line.csv", "-y", "volts", "--output", "out", "--overwrite", fails=True)
    assert len(pq.read_table("out")) == 12
    run("fit", "line.csv", "--output", "out", "--overwrite")
    assert len(pq.read_table("out")) == 8


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["line.csv", "--output", "parts", "--overwrite"], "only a file or an earlier output"),
        (["line.csv", "--output", "line.csv", "--overwrite"], "overlaps the data"),
        (["parts", "--output", "parts/out"], "overlaps the data"),
        (["parts", "--output", "absent/out"], "Create it first"),
        (["parts", "--overwrite"], "needs --output"),
        (["parts", "--group-by", "x"], "A batch"),
        (["line.csv", "--cluster", "local"], "only Parquet"),
        (["absent", "--cluster", "local"], "absent: No such file"),
    ],
)
def test_refusals_touch_no_file(run, parts, tmp_path, arguments, words):
    before = set(tmp_path.rglob("*"))
    assert words in run("fit", *arguments, fails=True)
    assert set(tmp_path.rglob("*")) == before


@pytest.mark.parametrize("stop", [lambda: os.kill(os.getpid(), signal.SIGTERM), lambda: Path("line.csv").mkdir()])
def test_a_run_stopped_while_writing_leaves_nothing(run, parts, tmp_path, monkeypatch, stop):
    write, before = output._write, set(tmp_path.rglob("*"))
    monkeypatch.setattr(output, "_write", lambda *arguments: (write(*arguments), stop()))
    run("fit", "parts", "--output", "out", fails=True)
    assert set(tmp_path.rglob("*")) == before


def test_without_dask_a_cluster_says_what_to_install(run, parts, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert "pip install 'basisfit[dask]'" in run("fit", "parts", "--cluster", "local", fails=True)


@pytest.mark.parametrize("is_terminal", [True, False])
def test_progress_is_shown_only_on_a_terminal(run, parts, is_terminal):
    shown = io.StringIO()
    shown.isatty = lambda: is_terminal
    with redirect_stderr(shown):
        assert json.loads(run("fit", "parts"))["statistics"]["rows"] == 12
    assert bool(shown.getvalue()) == is_terminal
    assert (f"pass 2 [{'#' * 10}{'-' * 20}]  33%" in shown.getvalue()) == is_terminal


def test_help_imports_nothing_heavy():
    script = "import sys, basisfit.cli; print(sorted({'numpy', 'pydantic', 'pyarrow'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout == "[]\n"
