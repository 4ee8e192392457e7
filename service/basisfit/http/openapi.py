"""The OpenAPI document, made from the table of operations and written for code generators to read."""

import functools
import importlib.metadata
from typing import Any

import orjson
from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from basisfit.http import problems
from basisfit.http.endpoint import JSON, UPLOAD, media_types
from basisfit.http.examples import EXAMPLES
from basisfit.operations.catalog import OPERATIONS, Operation
from basisfit_schemas.problem import Problem

Json = dict[str, Any]
COMPONENTS = "#/components/schemas/"

_SUMMARIES = {
    "fit": "Fit one model",
    "fit_batch": "Fit one model to many groups or responses",
    "predict": "Evaluate a fitted model, with intervals",
    "invert": "Read a calibration curve backwards",
    "design": "Find what an experiment can tell, before measuring",
    "bias_variance": "Split an estimator's error into bias, variance and noise",
    "columns": "Describe the columns of a file",
}
_REFUSALS = {
    "400": "`malformed_body`: the body is not valid JSON or multipart.",
    "401": "`unauthorized`: the server has an API key, and the request does not bear it.",
    "413": "`too_large`: `detail` names the limit and its setting.",
    "415": "`unsupported_media_type`.",
    "422": "The request cannot be answered as it stands: `code` and `detail` say why.",
    "503": "`busy`: send the request again after the time in Retry-After.",
    "504": "`deadline_exceeded`: the work was stopped.",
}
# Without an optional parameter, openapi-python-client forgets an import on a route that has two content types.
_REQUEST_ID = {
    "name": "X-Request-ID",
    "in": "header",
    "description": "Names the request in the server's log, if it is up to 64 letters, digits, `.`, `-` and `_`.",
    "schema": {"type": "string"},
}
# Generators name a type after its place in the document, unless it is a component. A union is known by its kinds.
_UNIONS = {
    "polynomial": ("Basis", "A family of terms."),
    "unknown": ("Noise", "What is known about the noise."),
    "known": ("StatedNoise", "Noise whose size is stated."),
    "ridge": ("Regularizer", "A penalty on the coefficients."),
    "classical": ("CovarianceMethod", "How the covariance of the coefficients is estimated."),
}


class Health(BaseModel):
    """The answer of a health check that passes."""

    model_config = {"use_attribute_docstrings": True}

    status: str
    """Always `ok`."""


@functools.cache
def document_bytes() -> bytes:
    paths = {operation.path: {"post": _operation(operation)} for operation in OPERATIONS.values()}
    paths["/healthz"] = {"get": _health_check("healthz", "Whether the process answers", {})}
    paths["/readyz"] = {"get": _health_check("readyz", "Whether it is ready to fit", {"503": _refusal("503")})}
    document = {
        "openapi": "3.1.0",
        "info": {
            "title": "basisfit",
            "version": importlib.metadata.version("basisfit"),
            "description": "Fits models that are linear in their parameters. The service keeps nothing between "
            "requests, and the same request gives the same answer. A figure that does not exist is null.",
        },
        "tags": [{"name": "fitting"}, {"name": "health"}],
        "security": [{}, {"apiKey": []}],
        "paths": paths,
        "components": {
            "schemas": _schemas(),
            "securitySchemes": {
                "apiKey": {"type": "http", "scheme": "bearer", "description": "Needed if the server has a key."}
            },
        },
    }
    return orjson.dumps(document, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE)


def _reference(name: str) -> Json:
    return {"$ref": COMPONENTS + name}


def _success(schema: type[BaseModel]) -> Json:
    return {"description": schema.__doc__, "content": {JSON: {"schema": _reference(schema.__name__)}}}


def _refusal(status: str) -> Json:
    response: Json = {
        "description": _REFUSALS[status],
        "content": {problems.MEDIA_TYPE: {"schema": _reference("Problem")}},
    }
    if status == "503":
        response["headers"] = {"Retry-After": {"description": "Seconds to wait.", "schema": {"type": "integer"}}}
    return response


def _health_check(name: str, summary: str, refusals: Json) -> Json:
    responses = {"200": _success(Health), **refusals}
    return {"operationId": name, "summary": summary, "tags": ["health"], "security": [], "responses": responses}


def _operation(operation: Operation) -> Json:
    schema, example = operation.request.__name__, EXAMPLES[operation.name]
    request_part = {key: value for key, value in example.items() if key != "data"}
    upload = {
        "type": "object",
        "required": ["file"],
        "properties": {
            "file": {
                "type": "string",
                "format": "binary",
                "description": "The table: CSV or other delimited text, xlsx, Parquet or Arrow IPC.",
            },
            "request": {
                "type": "string",
                "description": f"A `{schema}` as JSON, without `data`.",
                "examples": [orjson.dumps(request_part).decode()],
            },
        },
    }
    bodies = {JSON: {"schema": _reference(schema), "example": example}, UPLOAD: {"schema": upload}}
    return {
        "operationId": operation.name,
        "summary": _SUMMARIES[operation.name],
        "description": operation.request.__doc__,
        "tags": ["fitting"],
        "parameters": [_REQUEST_ID],
        # JSON comes first, since some generators read only the first type.
        "requestBody": {"required": True, "content": {kind: bodies[kind] for kind in media_types(operation)}},
        "responses": {"200": _success(operation.response), **{status: _refusal(status) for status in _REFUSALS}},
    }


def _schemas() -> Json:
    models: list[type[BaseModel]] = [Problem, Health]
    models += [model for operation in OPERATIONS.values() for model in (operation.request, operation.response)]
    # One mode for all, so that the `model` of a response has the type that a request takes.
    _, found = models_json_schema([(model, "validation") for model in models], ref_template=COMPONENTS + "{model}")
    shared: Json = {}
    schemas = {name: _for_generators(schema, shared) for name, schema in found["$defs"].items()}
    return dict(sorted((schemas | shared).items()))


def _for_generators(schema: Json, shared: Json) -> Json:
    """The same schema in forms that generators get right. Types that need a name of their own move to `shared`."""
    plain = {key: value for key, value in sorted(schema.items()) if key not in ("title", "default")}
    if schema.get("default") is not None:
        # With `default`, generators make a field required, or send it where the caller left it out.
        plain["description"] += f" Defaults to `{orjson.dumps(schema['default']).decode()}`."
    if "const" in plain:
        plain["enum"] = [plain.pop("const")]
    if plain.get("type") == "integer":
        plain["format"] = "int64"
    if plain.get("type") == "number":
        plain["format"] = "double"
    if "discriminator" in plain:
        union = {key: plain.pop(key) for key in ("oneOf", "discriminator")}
        name, description = next(_UNIONS[kind] for kind in _UNIONS if kind in union["discriminator"]["mapping"])
        shared[name] = {"description": description, **union}
        plain |= _reference(name)
    if isinstance(plain.get("additionalProperties"), dict):
        columns = {key: plain.pop(key) for key in ("type", "additionalProperties")}
        shared["Columns"] = {"description": "Columns by name, all of one length.", **columns}
        plain |= _reference("Columns")
    for key, value in plain.items():
        if key == "properties":
            plain[key] = {name: _for_generators(field, shared) for name, field in value.items()}
        elif key == "anyOf":
            plain[key] = [_for_generators(member, shared) for member in value]
        elif key == "items":
            plain[key] = _for_generators(value, shared)
    return plain
