"""The request for a fit, and its response."""

from typing import Annotated, Literal

from pydantic import Field

from basisfit_schemas.base import Level, Matrix, Name, Result, Vector, VectorWithGaps
from basisfit_schemas.basis import Bases
from basisfit_schemas.dataset import Notice, TableRequest, TimeAxis
from basisfit_schemas.figures import (
    Conditioning,
    Crlb,
    Influence,
    Intervals,
    NoiseEstimate,
    Regularization,
    Residuals,
    Selection,
    Sinusoid,
    Statistics,
)
from basisfit_schemas.model import Model
from basisfit_schemas.noise import ClassicalCovariance, CovarianceMethod, Noise, UnknownNoise
from basisfit_schemas.regularizer import Regularizer, Select

Extra = Literal["residuals", "fitted", "influence", "gram", "fisher", "correlation", "path"]
_DEFAULT_EXTRAS: list[Extra] = ["residuals"]


class BasisRequest(TableRequest):
    """A table and the terms to build from it."""

    basis: Bases
    """The bases, whose terms follow the intercept in this order. An empty list fits a constant level."""
    intercept: bool = True
    """Whether the first term is a constant, named `intercept`."""
    time: TimeAxis | None = None
    """How columns of times become numbers."""


class EstimateRequest(BasisRequest):
    """What single fits and batches have in common."""

    response: Name = "y"
    """The measured column."""
    noise: Noise = UnknownNoise(kind="unknown")
    """What is known about the noise."""
    regularizer: Regularizer | None = None
    """A penalty on the coefficients."""
    select: Select | None = None
    """Chooses one setting from the data."""
    covariance_method: CovarianceMethod = ClassicalCovariance(kind="classical")
    """How the covariance of the coefficients is estimated."""
    missing: Literal["error", "drop"] = "error"
    """`drop` leaves out rows that lack a value the fit uses."""
    rank_deficient: Literal["error", "minimum_norm"] = "error"
    """`minimum_norm` gives the pseudo-inverse solution when terms depend on each other."""
    level: Level = 0.95
    """The coverage of intervals."""


class FitRequest(EstimateRequest):
    """One fit of y = H theta + noise."""

    include: Annotated[list[Extra], Field(fail_fast=True)] = Field(default_factory=_DEFAULT_EXTRAS.copy)
    """The large extras to send back. Defaults to `["residuals"]`."""


class FitResponse(Result):
    """A fit. A figure that does not exist is null. Arrays over rows have one entry for each row sent."""

    terms: list[str]
    """The name of each term."""
    coefficients: Vector
    """The estimate, in the basis as requested."""
    standard_errors: VectorWithGaps | None
    """The standard error of each coefficient."""
    covariance: Matrix | None
    """The covariance of the coefficients."""
    covariance_kind: Literal["classical", "hc3", "hac", "bootstrap", "sampling"] | None
    """How the covariance was found. `sampling` is the spread of a ridge estimate, without its bias."""
    covariance_method: CovarianceMethod
    """The method as requested, with any chosen `lags` filled in."""
    intervals: Intervals | None
    """An interval for each coefficient. For ridge they come from the posterior covariance."""
    p_values: VectorWithGaps | None
    """Two-sided, for each coefficient being 0. Null for a regularized fit."""
    crlb: Crlb | None
    """The Cramer-Rao bound. Null when the terms depend on each other."""
    noise: NoiseEstimate
    """The size of the noise, and the test of a stated one."""
    residuals: Residuals
    """What the fit leaves unexplained."""
    conditioning: Conditioning
    """How close the terms are to depending on each other."""
    statistics: Statistics
    """R squared, information criteria and other measures of the fit."""
    sinusoids: list[Sinusoid] | None = None
    """The amplitude and phase of each frequency of the `fourier` bases."""
    regularization: Regularization | None = None
    """What the regularizer did."""
    selection: Selection | None = None
    """The candidates and their scores."""
    fitted: VectorWithGaps | None = None
    """The curve at each row, when included."""
    influence: Influence | None = None
    """How much each row sways the fit, when included."""
    gram: Matrix | None = None
    """The Gram matrix of the whitened terms, when included."""
    fisher: Matrix | None = None
    """The Fisher information, when included."""
    correlation: Matrix | None = None
    """The correlation of the coefficients, when included."""
    time: TimeAxis | None = None
    """The origin and unit in use, if any input held times."""
    model: Model
    """What `predict` and `invert` need."""
    warnings: list[Notice]
    """Reasons for care. An ordinary good fit has none."""
