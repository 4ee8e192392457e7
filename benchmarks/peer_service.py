"""The service that a competent user would write: FastAPI, pydantic lists and statsmodels. It is run by uvicorn."""

import io
from typing import Annotated, Any

import numpy as np
import pandas as pd
import statsmodels.api as sm
from fastapi import FastAPI, Form, UploadFile
from pydantic import BaseModel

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


def _fit(model: Model, data: Any) -> Response:
    terms = [np.vander(data[name], model.degree + 1, True)[:, bool(index) :] for index, name in enumerate(model.inputs)]
    figures = summary(sm.OLS(np.asarray(data["y"]), np.hstack(terms)).fit())
    return Response(
        coefficients=figures["params"].tolist(),
        standard_errors=figures["bse"].tolist(),
        p_values=figures["pvalues"].tolist(),
        covariance=figures["covariance"].tolist(),
        intervals=figures["intervals"].tolist(),
        residuals=figures["resid"].tolist() if model.residuals else None,
        statistics={name: value for name, value in figures.items() if np.ndim(value) == 0},
    )
