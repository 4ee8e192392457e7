"""The service that a competent user would write: FastAPI, pydantic lists and statsmodels. It is run by uvicorn."""

import io
from typing import Annotated, Any

import numpy as np
import pandas as pd
import statsmodels.api as sm
from fastapi import FastAPI, Form, UploadFile
from pydantic import BaseModel
from scipy import optimize, stats

from benchmarks.peers import summary

app = FastAPI()
READERS = {"csv": pd.read_csv, "parquet": pd.read_parquet, "xlsx": lambda file: pd.read_excel(file, engine="calamine")}


class Model(BaseModel):
    inputs: list[str]
    degree: int
    residuals: bool = True


class Request(Model):
    data: dict[str, list[float]]


class Response(BaseModel):
    coefficients: list[float]
    standard_errors: list[float]
    p_values: list[float]
    covariance: list[list[float]]
    intervals: list[list[float]]
    residuals: list[float] | None
    statistics: dict[str, float]


class BatchRequest(Request):
    group_by: str


class Curve(BaseModel):
    """A polynomial, and the values to read it at."""

    coefficients: list[float]
    covariance: list[list[float]]
    sigma: float
    dof: float
    values: list[float]


Columns = dict[str, list[float]]


@app.get("/readyz")
async def ready() -> None:
    return None


@app.post("/v1/fit")
async def fit(request: Request) -> Response:
    """On the event loop, which serves more small requests a second than FastAPI's thread pool."""
    return _fit(request, {name: np.array(values) for name, values in request.data.items()})


@app.post("/upload")
async def upload(file: UploadFile, request: Annotated[str, Form()]) -> Response:
    read = READERS[str(file.filename).rpartition(".")[2]]
    return _fit(Model.model_validate_json(request), read(io.BytesIO(await file.read())))


@app.post("/v1/fit/batch")
async def batch(request: BatchRequest) -> dict[str, list[list[float]]]:
    groups = pd.DataFrame(request.data).groupby(request.group_by, sort=False)
    fits = [sm.OLS(group["y"].to_numpy(), _design(request, group)).fit() for _, group in groups]
    return {
        "coefficients": [own.params.tolist() for own in fits],
        "standard_errors": [own.bse.tolist() for own in fits],
        "statistics": [[own.ssr, own.rsquared, own.condition_number] for own in fits],
    }


@app.post("/v1/design")
async def design(request: Request) -> Columns:
    terms = _design(request, request.data)
    planned = sm.OLS(terms[:, 1], terms).fit(cov_type="fixed scale")
    return {
        "standard_errors": planned.bse.tolist(),
        "covariance": planned.cov_params().ravel().tolist(),
        "leverage": planned.get_influence().hat_matrix_diag.tolist(),
    }


@app.post("/v1/predict")
async def predict(curve: Curve) -> Columns:
    mean, variances = _evaluate(curve, np.array(curve.values))
    factor, errors = stats.t.ppf(0.975, curve.dof), np.sqrt(variances)
    margins = factor * np.sqrt(variances + curve.sigma**2)
    columns = {
        "mean": mean,
        "standard_errors": errors,
        "lower": mean - factor * errors,
        "upper": mean + factor * errors,
    }
    return {
        name: values.tolist() for name, values in (columns | {"from": mean - margins, "to": mean + margins}).items()
    }


@app.post("/v1/invert")
async def invert(curve: Curve) -> Columns:
    a, b, c, d = curve.coefficients

    def miss(x: float, reading: float) -> float:
        return a + x * (b + x * (c + x * d)) - reading

    x = np.array([optimize.brentq(miss, -1, 1, (reading,)) for reading in curve.values])
    errors = np.sqrt(_evaluate(curve, x)[1] + curve.sigma**2) / np.abs(b + x * (2 * c + 3 * d * x))
    margins = stats.t.ppf(0.975, curve.dof) * errors
    columns = {"x": x, "standard_errors": errors, "lower": x - margins, "upper": x + margins}
    return {name: values.tolist() for name, values in columns.items()}


def _evaluate(curve: Curve, x: Any) -> tuple[Any, Any]:
    """The curve and its variance."""
    terms = np.vander(x, len(curve.coefficients), True)
    return terms @ curve.coefficients, np.vecdot(terms @ curve.covariance, terms)


def _design(model: Model, data: Any) -> Any:
    powers = [np.vander(data[name], model.degree + 1, True) for name in model.inputs]
    return np.hstack([own[:, bool(index) :] for index, own in enumerate(powers)])


def _fit(model: Model, data: Any) -> Response:
    figures = summary(sm.OLS(np.asarray(data["y"]), _design(model, data)).fit())
    return Response(
        coefficients=figures["params"].tolist(),
        standard_errors=figures["bse"].tolist(),
        p_values=figures["pvalues"].tolist(),
        covariance=figures["covariance"].tolist(),
        intervals=figures["intervals"].tolist(),
        residuals=figures["resid"].tolist() if model.residuals else None,
        statistics={name: value for name, value in figures.items() if np.ndim(value) == 0},
    )
