"""Clients generated from the committed document compile, and read the same answers as plain JSON does."""

import json
import shutil
import sys

import pytest

from checks.serving import ROOT, run, serving

SOURCES, DOCUMENT = ROOT / "checks/clients", ROOT / "openapi/openapi.json"
REQUEST = {
    "data": {"x": [0, 1, 2, 3, 4], "y": [1, 3, None, 7, 10], "site": ["a", "b", "a", "b", "a"]},
    "basis": [{"kind": "polynomial", "degree": 1}, {"kind": "categorical", "inputs": ["site"]}],
    "noise": {"kind": "known", "sigma": 0.1},
    "regularizer": {"kind": "ridge", "lambda": 0.001},
    "missing": "drop",
}


@pytest.fixture(scope="module")
def server():
    with serving() as live:
        yield live


@pytest.fixture(scope="module")
def generators(tmp_path_factory):
    """The generators have an environment of their own, since their pins clash with ours."""
    folder = tmp_path_factory.mktemp("generators")
    run(sys.executable, "-m", "venv", folder)
    run(folder / "bin/pip", "install", "--requirement", SOURCES / "generators.txt")
    return folder / "bin"


def python(generators):
    options = ["--meta", "none", "--output-path", "basisfit_client", "--fail-on-warning"]
    run("openapi-python-client", "generate", "--path", DOCUMENT, *options, env={"PATH": str(generators)})
    run(generators / "python", "-m", "compileall", "-q", "basisfit_client")
    return [generators / "python", "main.py"]


def typescript(_):
    run("npm", "ci")
    run("npx", "--no", "openapi-typescript", DOCUMENT, "--output", "basisfit.d.ts")
    run("npx", "--no", "tsc")
    return ["node", "out/main.js"]


def go(generators):
    properties = "packageName=basisfit,withGoMod=false,useOneOfDiscriminatorLookup=true"
    options = ["-p", properties, "--global-property", "apiTests=false"]
    run(generators / "openapi-generator-cli", "generate", "-g", "go", "-i", DOCUMENT, "-o", "basisfit", *options)
    run("go", "build", "-buildvcs=false", "-o", "client", ".")
    return ["./client"]


@pytest.mark.parametrize("build", [python, typescript, go])
def test_a_generated_client_fits_predicts_and_reads_an_error(build, generators, server, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(SOURCES / build.__name__, tmp_path / "client"))
    monkeypatch.setenv("GOPROXY", "off")  # the client needs only the standard library

    seen = json.loads(run(*build(generators), server.url))

    with server.client() as client:
        fit = client.post("/v1/fit", json=REQUEST).json()
        prediction = client.post("/v1/predict", json={"model": fit["model"], "data": {"x": [2.5], "site": ["b"]}})
    assert seen == {
        "coefficients": fit["coefficients"],
        "residuals": fit["residuals"]["values"],
        "mean": prediction.json()["mean"],
        "code": "unknown_column",
    }
    assert seen["residuals"][2] is None
