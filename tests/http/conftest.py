import contextlib

import pytest
from starlette.testclient import TestClient

from basisfit.http.app import create_app
from basisfit.http.settings import Settings


@pytest.fixture
def client_with():
    """Makes a client of an app in this process, from settings."""
    with contextlib.ExitStack() as stack:
        yield lambda **settings: stack.enter_context(TestClient(create_app(Settings(**settings))))


@pytest.fixture(scope="module")
def client():
    with TestClient(create_app(Settings(access_log=False))) as default:
        yield default


@pytest.fixture
def problem():
    """Checks that a response is a short problem with this status and code, and returns its detail."""

    def check(response, status, code):
        body = response.json()
        assert (response.status_code, body.get("status"), body.get("code")) == (status, status, code), body
        assert response.headers["content-type"] == "application/problem+json"
        assert len(response.content) < 4096
        return body["detail"]

    return check
