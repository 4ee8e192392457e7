"""The table of operations, from which the routes, the OpenAPI document and the functions in process are made."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic import BaseModel

from basisfit.budget import Budget
from basisfit.errors import InvalidRequest
from basisfit.numerics.blas import serial_blas
from basisfit.operations.batch import fit_batch
from basisfit.operations.bias_variance import bias_variance
from basisfit.operations.columns import columns
from basisfit.operations.design import design
from basisfit.operations.fit import fit
from basisfit.operations.invert import invert
from basisfit.operations.parsing import parse
from basisfit.operations.predict import predict
from basisfit.tables.table import Table
from basisfit_schemas.batch import BatchRequest, BatchResponse
from basisfit_schemas.columns import ColumnsRequest, ColumnsResponse
from basisfit_schemas.fit import FitRequest, FitResponse
from basisfit_schemas.planning import BiasVarianceRequest, BiasVarianceResponse, DesignRequest, DesignResponse
from basisfit_schemas.prediction import InvertRequest, InvertResponse, PredictRequest, PredictResponse

THREADS_FROM_ROWS, THREADS_FROM_COLUMNS = 10_000, 100
_SCALARS, _SEQUENCES = frozenset({str, int, float, bool}), (list, tuple, range)


@dataclass(frozen=True)
class Operation:
    name: str
    path: str
    request: type[BaseModel]
    response: type[BaseModel]
    function: Callable[[Any, Table, Budget], BaseModel]

    # A figure that does not exist is computed as NaN and reported as null; overflow is checked for by name.
    @np.errstate(all="ignore")
    def run(self, request: BaseModel, table: Table, budget: Budget) -> Any:
        """`table` holds the request's `data` or file, and its `grid`."""
        if table.rows < THREADS_FROM_ROWS and len(table.names) < THREADS_FROM_COLUMNS:
            return self.function(request, table, budget)
        with serial_blas():
            return self.function(request, table, budget)


OPERATIONS = {
    operation.name: operation
    for operation in [
        Operation("fit", "/v1/fit", FitRequest, FitResponse, fit),
        Operation("fit_batch", "/v1/fit/batch", BatchRequest, BatchResponse, fit_batch),
        Operation("predict", "/v1/predict", PredictRequest, PredictResponse, predict),
        Operation("invert", "/v1/invert", InvertRequest, InvertResponse, invert),
        Operation("design", "/v1/design", DesignRequest, DesignResponse, design),
        Operation("bias_variance", "/v1/bias-variance", BiasVarianceRequest, BiasVarianceResponse, bias_variance),
        Operation("columns", "/v1/columns", ColumnsRequest, ColumnsResponse, columns),
    ]
}


def run_locally(name: str, keywords: dict[str, Any]) -> Any:
    """Runs an operation on Python values, free of the server's limits."""
    operation, budget = OPERATIONS[name], Budget()
    request = parse_keywords(name, keywords)
    given = vars(request)
    if given.get("file"):
        raise InvalidRequest("`file` tells how to read an upload, and there is none. Leave it out.", "#/file")
    table = Table.from_data(given.get("data"), given.get("grid"), budget.limits)
    return operation.run(request, table, budget)


def parse_keywords(name: str, keywords: dict[str, Any]) -> Any:
    return parse(OPERATIONS[name].request, _as_json(keywords))


def _as_json(value: Any, key: str = "") -> Any:
    """Strict parsing wants lists and Python numbers, where a caller in process may well have tuples and arrays."""
    if type(value) in _SCALARS or key == "data":
        return value
    if type(value) is dict:
        # The only field that is a Python keyword may be spelled as its attribute is.
        return {
            "lambda" if name == "lambda_" else name: _as_json(item, "" if key in ("select", "sweep") else name)
            for name, item in value.items()
        }
    if isinstance(value, _SEQUENCES):
        return [item if type(item) in _SCALARS else _as_json(item) for item in value]
    if hasattr(type(value), "__array__"):
        array = np.asarray(value)
        return array if key in ("values", "sigmas", "matrix") and array.ndim else array.tolist()
    return value
