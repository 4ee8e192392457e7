"""The operations in process. Columns may be lists, numpy arrays, or a pandas, polars or Arrow table.

In the arrays of a response, NaN stands for null. Bad input raises a `basisfit.errors.BasisfitError`.
"""

from collections.abc import Mapping
from typing import Any

from basisfit.errors import InvalidRequest
from basisfit.operations.catalog import parse_keywords, run_locally
from basisfit_schemas.batch import BatchResponse
from basisfit_schemas.fit import FitResponse
from basisfit_schemas.planning import BiasVarianceResponse, DesignResponse
from basisfit_schemas.prediction import InvertResponse, PredictResponse


def fit(**request: Any) -> FitResponse:
    """Fits y = Hθ + noise. The keywords are the fields of `basisfit_schemas.fit.FitRequest`.

    A Dask DataFrame as `data` is fitted where its partitions are, and nothing is returned for each row.
    """
    if _is_on_dask(request.get("data")):
        from basisfit.streaming.frame import fit_frame

        return fit_frame(parse_keywords("fit", request))
    return run_locally("fit", request)


def fit_batch(**request: Any) -> BatchResponse:
    """Fits one model to many groups or responses. See `basisfit_schemas.batch.BatchRequest`."""
    return _in_memory("fit_batch", request)


def predict(**request: Any) -> PredictResponse:
    """Evaluates a fitted model, with bands. See `basisfit_schemas.prediction.PredictRequest`."""
    return _in_memory("predict", request)


def invert(**request: Any) -> InvertResponse:
    """Reads a calibration curve backwards. See `basisfit_schemas.prediction.InvertRequest`."""
    return _in_memory("invert", request)


def design(**request: Any) -> DesignResponse:
    """Tells how precise an experiment will be. See `basisfit_schemas.planning.DesignRequest`."""
    return _in_memory("design", request)


def bias_variance(**request: Any) -> BiasVarianceResponse:
    """Splits an estimator's error against a stated truth. See `basisfit_schemas.planning.BiasVarianceRequest`."""
    return _in_memory("bias_variance", request)


def _in_memory(name: str, request: dict[str, Any]) -> Any:
    if _is_on_dask(request.get("data")):
        raise InvalidRequest(
            f"`{name}` does not take a Dask DataFrame; only `fit` does. Pass `data.compute()`, or call it on each "
            "partition.",
            "#/data",
        )
    return run_locally(name, request)


def _is_on_dask(data: Any) -> bool:
    """An xarray Dataset claims a graph too, but is a mapping of columns."""
    return type(data) is not dict and hasattr(type(data), "__dask_graph__") and not isinstance(data, Mapping)
