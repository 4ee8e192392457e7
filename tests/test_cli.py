import json
import subprocess
import sys

import pytest

from basisfit.cli import main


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


def test_help_imports_nothing_heavy():
    script = "import sys, basisfit.cli; print(sorted({'numpy', 'pydantic', 'pyarrow'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout == "[]\n"
