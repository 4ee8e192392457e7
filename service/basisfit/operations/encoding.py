"""Responses as JSON. orjson writes arrays without making a Python object of each number, and NaN as null."""

from typing import Any

import numpy as np
import orjson
from pydantic import BaseModel

from basisfit_schemas.base import null_rows
from basisfit_schemas.batch import BatchResponse
from basisfit_schemas.figures import Regularization


def encode(response: BaseModel) -> bytes:
    return orjson.dumps(response, default=fields, option=orjson.OPT_SERIALIZE_NUMPY)


def fields(value: Any) -> Any:
    kind = type(value)
    if kind is np.ndarray:  # orjson passes on those that are not contiguous
        return np.ascontiguousarray(value)
    if kind is Regularization:
        return {name.removesuffix("_"): field for name, field in value.__dict__.items()}
    if kind is BatchResponse:
        tables = {name: value.__dict__[name] for name in ("coefficients", "standard_errors")}
        return value.__dict__ | {name: null_rows(rows) for name, rows in tables.items() if np.isnan(rows).any()}
    return value.__dict__
