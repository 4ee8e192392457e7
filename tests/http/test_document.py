import json
from pathlib import Path

import pytest

COMMITTED = Path(__file__).parents[2] / "openapi/openapi.json"
DOCUMENT = json.loads(COMMITTED.read_bytes())
BODIES = {path: item["post"]["requestBody"]["content"] for path, item in DOCUMENT["paths"].items() if "post" in item}


def nodes(value):
    if isinstance(value, dict):
        yield value
    if isinstance(value, dict | list):
        for entry in value.values() if isinstance(value, dict) else value:
            yield from nodes(entry)


def example(path):
    return BODIES[path]["application/json"]["example"]


def test_the_committed_document_is_the_served_one(client):
    assert client.get("/openapi.json").content == COMMITTED.read_bytes(), "run `make openapi`"


@pytest.mark.parametrize("path", BODIES)
def test_each_example_works_without_a_warning(client, path):
    response = client.post(path, json=example(path))
    assert response.status_code == 200, response.text
    assert response.json()["warnings"] == []
    assert next(iter(BODIES[path])) == "application/json"


def test_the_example_model_is_that_of_the_example_fit(client):
    fitted = client.post("/v1/fit", json=example("/v1/fit")).json()["model"]
    shown = client.post("/v1/predict", json=example("/v1/predict")).json()
    fresh = client.post("/v1/predict", json=example("/v1/predict") | {"model": fitted}).json()
    assert shown["mean"] == pytest.approx(fresh["mean"], rel=1e-12), "renew the model in http/examples.py"
    assert shown["standard_errors"] == pytest.approx(fresh["standard_errors"], rel=1e-9)


def test_schemas_have_the_forms_that_generators_get_right():
    schemas = DOCUMENT["components"]["schemas"]
    for node in nodes(schemas):
        assert not node.keys() & {"prefixItems", "const", "default", "fail_fast"}
        if node.get("type") == "number":
            assert node["format"] == "double"
        if "anyOf" in node:
            assert node["anyOf"][1:] == [{"type": "null"}]
        if "oneOf" in node:
            assert node["discriminator"]["propertyName"] == "kind"
            assert all("kind" in schemas[member["$ref"].split("/")[-1]]["required"] for member in node["oneOf"])
        assert all(field["description"] for field in node.get("properties", {}).values())


def test_the_manual_loads_everything_from_this_server(client):
    page = client.get("/docs").text
    assert "//" not in page.replace("<!-- ", "")
    for asset in ("swagger-ui-bundle.js", "swagger-ui.css", "favicon-32x32.png"):
        assert f'"docs/assets/{asset}"' in page
        assert client.get(f"/docs/assets/{asset}").status_code == 200
