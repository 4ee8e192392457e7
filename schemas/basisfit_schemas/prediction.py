"""Using a fitted model: forwards and backwards."""

from typing import Annotated, Literal

from pydantic import Field, SkipValidation

from basisfit_schemas.base import Figure, FiniteVector, Flags, Level, Result, Schema, VectorWithGaps
from basisfit_schemas.dataset import Notice, Range, TableRequest
from basisfit_schemas.figures import Band
from basisfit_schemas.model import Model

Status = Literal["ok", "extrapolated", "out_of_range", "ambiguous"]


class PredictRequest(TableRequest):
    """Evaluates a fitted model at new points."""

    model: Model
    """The `model` of a fit, unchanged."""
    level: Level = 0.95
    """The coverage of the bands."""
    derivative: Annotated[int, Field(ge=0, le=2)] = 0
    """1 or 2 gives that derivative of a model of one numeric input."""


class _Uncertain(Result):
    dof: Figure
    """The degrees of freedom of Student's t; null for normal intervals."""
    coverage_factor: Figure
    """Half the width of an interval, in standard errors."""
    warnings: list[Notice]
    """Reasons for care, including those of the fit."""


class PredictResponse(_Uncertain):
    """One entry for each row sent; null where an input is missing or its history unknown."""

    mean: VectorWithGaps
    """The curve, or its derivative."""
    standard_errors: VectorWithGaps | None
    """The standard error of the mean."""
    confidence: Band | None
    """Where the true curve lies."""
    prediction: Band | None
    """Where a new reading would lie. Null if its variance is not known."""
    extrapolated: Flags
    """Whether an input lies outside the fitted range."""


class InvertRequest(Schema):
    """Reads a calibration curve backwards."""

    model: Model
    """The `model` of a fit to one numeric input, unchanged."""
    values: FiniteVector
    """The readings."""
    sigmas: FiniteVector | None = None
    """The standard deviation of each reading, or one for all. Defaults to the model's sigma."""
    range: Range | None = None
    """Where to look for solutions. Defaults to the fitted range."""
    level: Level = 0.95
    """The coverage of the intervals."""


class InvertResponse(_Uncertain):
    """One entry for each reading; null where the status is `out_of_range` or `ambiguous`."""

    x: VectorWithGaps
    """The input that gives the reading."""
    standard_errors: VectorWithGaps
    """Its standard uncertainty, from the reading and from the curve."""
    lower: VectorWithGaps
    """The lower end of its interval."""
    upper: VectorWithGaps
    """The upper end of its interval."""
    status: SkipValidation[list[Status]]
    """`ambiguous` means several solutions, or a slope that cannot be told from 0."""
