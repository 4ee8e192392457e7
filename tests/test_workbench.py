"""The page as it is served. checks/browser drives it."""

import re
from importlib.resources import files
from urllib.parse import urljoin

import pytest
from starlette.testclient import TestClient

from basisfit.http.app import create_app
from basisfit.http.settings import Settings

STATIC = files("basisfit.workbench") / "static"
REFERENCE = re.compile(r'(?:from |src=|href=|new URL\()"([^"#]+\.(?:js|css|svg))"')
TYPES = {"js": "javascript", "css": "text/css", "svg": "image/svg+xml"}


@pytest.fixture(scope="module")
def client():
    # With a key, since the page has to load before it can ask for one.
    return TestClient(create_app(Settings(api_key="secret", access_log=False)))


def test_the_page_refers_to_every_script_and_to_nothing_that_is_missing(client):
    assert client.get("/").headers["content-type"].startswith("text/html")
    seen, waiting = set(), {"/"}
    while waiting:
        seen.add(path := waiting.pop())
        response = client.get(path)
        assert response.status_code == 200, path
        if path != "/":
            assert TYPES[path.rpartition(".")[2]] in response.headers["content-type"]
        if "plotly" not in path:
            waiting |= {urljoin(path, found) for found in REFERENCE.findall(response.text)} - seen
    own = {f"/workbench/{file.name}" for file in STATIC.iterdir() if file.is_file() and file.name != "index.html"}
    assert seen == own | {"/", "/workbench/plotly.min.js"}


@pytest.mark.parametrize("path", ["/", "/workbench/index.html", "/workbench/worker.js"])
def test_the_policy_allows_no_other_host_and_no_inline_script(client, path):
    headers = client.get(path).headers
    policy = {name: sources for name, *sources in map(str.split, headers["content-security-policy"].split(";"))}
    assert policy["default-src"] == policy["frame-ancestors"] == ["'none'"]
    assert policy["script-src"] == policy["connect-src"] == ["'self'"]
    assert set().union(*policy.values()) <= {"'none'", "'self'", "'unsafe-inline'", "blob:", "data:"}
    assert headers["x-content-type-options"] == "nosniff"


def test_the_plotting_library_is_that_of_the_package(client):
    packaged = files("plotly") / "package_data" / "plotly.min.js"
    assert client.get("/workbench/plotly.min.js").content == packaged.read_bytes()


def test_every_example_on_offer_is_served(client):
    names = re.findall(r'^    name: "(\w+)"', (STATIC / "opening.js").read_text(encoding="utf-8"), re.MULTILINE)
    served = {f"{name}.csv": client.get(f"/workbench/examples/{name}.csv").content for name in names}
    assert served == {file.name: file.read_bytes() for file in (STATIC / "examples").iterdir()}


def test_a_browser_asks_before_it_reuses_a_script(client):
    first = client.get("/workbench/main.js")
    assert first.headers["cache-control"] == "no-cache"
    assert client.get("/workbench/main.js", headers={"If-None-Match": first.headers["etag"]}).status_code == 304


@pytest.mark.parametrize("path", ["nothing.js", "examples", "", "%2e%2e/__init__.py", "a%00b"])
def test_nothing_else_is_served(client, path):
    response = client.get(f"/workbench/{path}")
    assert (response.status_code, response.headers["content-type"]) == (404, "application/problem+json")
