"""Turns the fields of a request into its schema, or into an error that points at what is wrong."""

import difflib
from collections.abc import Mapping
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from basisfit.errors import InvalidModel, InvalidRequest, quoted
from basisfit_schemas.model import FORMAT

Request = TypeVar("Request", bound=BaseModel)
MOST_ERRORS = 5


def parse(schema: type[Request], fields: Any) -> Request:
    """`fields` is a request as JSON decodes it. Its `data` is passed on unread."""
    try:
        return schema.model_validate(fields, by_name=False)
    except ValidationError as error:
        faults = error.errors(include_url=False, include_context=False, include_input=False)
    errors = [_explain(schema, fields, fault) for fault in faults[:MOST_ERRORS]]
    detail = "; ".join(f"{pointer[2:] or 'The request'}: {text}" for pointer, text in errors) + "."
    model = fields.get("model") if isinstance(fields, Mapping) else None
    if model is None or "model" not in schema.model_fields or all(fault["loc"][:1] != ("model",) for fault in faults):
        raise InvalidRequest(detail, errors=errors)
    if isinstance(model, Mapping) and type(version := model.get("format")) is int and version > FORMAT:
        raise InvalidModel(
            f"The model has format {quoted(version)}, and this version reads up to {FORMAT}. Upgrade basisfit.",
            "#/model/format",
        )
    raise InvalidModel(f"{detail} Send the `model` of a fit unchanged.", errors=errors)


def _explain(schema: type[BaseModel], fields: Any, fault: ErrorDetails) -> tuple[str, str]:
    steps, node = [], fields
    for step in fault["loc"]:
        is_last = step is fault["loc"][-1] and fault["type"] in ("missing", "extra_forbidden")
        if isinstance(node, Mapping) and step == node.get("kind") and not is_last:
            continue  # pydantic names the member of a union, which is no part of the request
        steps.append(str(step)[:60].replace("~", "~0").replace("/", "~1"))
        try:
            node = node[step]
        except (LookupError, TypeError):
            node = None
    text = fault["msg"].removeprefix("Value error, ")
    if fault["type"] == "extra_forbidden":
        close = difflib.get_close_matches(steps[-1], sorted(_field_names(schema) - {steps[-1]}), 1)
        text = "no such field here; " + (f"did you mean `{close[0]}`? If not, remove it" if close else "remove it")
    elif fault["type"] == "union_tag_invalid":
        text = "`kind` must be one of " + text.rpartition("expected tags: ")[2]
    elif fault["type"] == "union_tag_not_found":
        text = "`kind` is required"
    elif fault["type"] in ("model_type", "model_attributes_type"):
        text = "must be an object"
    return "/".join(["#", *steps]), text[:300]


def _field_names(annotation: Any) -> set[str]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        fields = annotation.model_fields.items()
        return {name for key, field in fields for name in (field.alias or key, *_field_names(field.annotation))}
    return {name for part in get_args(annotation) for name in _field_names(part)}
