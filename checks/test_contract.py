"""Schemathesis finds no 500, and no answer outside the document."""

import re

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, seed, settings
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_headers_conformance,
    response_schema_conformance,
    status_code_conformance,
)

from basisfit.http.examples import EXAMPLES
from basisfit.operations.catalog import OPERATIONS
from checks.serving import ROOT, serving

DOCUMENT = schemathesis.openapi.from_path(ROOT / "openapi/openapi.json")
# The document lists no 500, so the first of these refuses one.
CHECKS = [status_code_conformance, content_type_conformance, response_headers_conformance, response_schema_conformance]
SEEDED = settings(
    max_examples=60, database=None, deadline=None, phases=[Phase.generate], suppress_health_check=list(HealthCheck)
)


@pytest.fixture(scope="module")
def server():
    with serving(deadline_seconds=1, max_rows=100_000, max_terms=200) as live:
        yield live


def send(case, server):
    response = case.call(base_url=server.url)
    assert response.status_code != 500, (case.body, re.findall(r'.*"fault".*', server.log.read_text())[-1:])
    case.validate_response(response, checks=CHECKS)
    return response.status_code


@pytest.mark.parametrize("mode", list(schemathesis.GenerationMode))
@pytest.mark.parametrize("name", OPERATIONS)
def test_generated_requests(name, mode, server):
    @seed(1)
    @SEEDED
    @given(DOCUMENT[OPERATIONS[name].path]["POST"].as_strategy(generation_mode=mode))
    def check(case):
        send(case, server)

    check()


def on_real_columns(value, key=None):
    """Generated names match no column, which would stop nearly every request before the engine."""
    if key == "inputs":
        return ["x"]
    if key in ("column", "response"):
        return "y"
    if isinstance(value, dict):
        return {name: on_real_columns(entry, name) for name, entry in value.items()}
    return [on_real_columns(entry) for entry in value] if isinstance(value, list) else value


@pytest.mark.parametrize("name", OPERATIONS)
def test_each_generated_field_within_a_working_request(name, server):
    operation, statuses = DOCUMENT[OPERATIONS[name].path]["POST"], set()

    @seed(1)
    @SEEDED
    @given(operation.as_strategy(media_type="application/json"))
    def check(case):
        for field, value in on_real_columns(case.body).items():
            varied = operation.Case(body=EXAMPLES[name] | {field: value}, media_type="application/json")
            statuses.add(send(varied, server))

    check()
    assert 200 in statuses
