"""Installed away from the checkout, from a wheel or from a git URL, basisfit serves and fits."""

import sys

import pytest

from checks.serving import ROOT, assert_fits, run, serving


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    """One environment serves both installs, which saves installing the dependencies twice."""
    folder = tmp_path_factory.mktemp("environment")
    run(sys.executable, "-m", "venv", folder)
    return folder / "bin"


def built_wheel(folder):
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", folder, ROOT)
    return next(folder.glob("basisfit-*.whl"))


@pytest.mark.parametrize("source", [built_wheel, lambda _: f"git+{ROOT.as_uri()}"], ids=["wheel", "git"])
def test_an_installed_copy_serves_and_fits(programs, source, tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(programs.parent / "kernels"))
    run(programs / "pip", "uninstall", "--yes", "basisfit")
    run(programs / "pip", "install", "--constraint", ROOT / "constraints.txt", source(tmp_path), cwd=tmp_path)

    location = run(programs / "python", "-c", "import basisfit; print(basisfit.__file__)", cwd=tmp_path)
    assert location.startswith(str(programs.parent))
    with serving(program=[programs / "basisfit"], cwd=tmp_path) as server:
        assert_fits(server)
