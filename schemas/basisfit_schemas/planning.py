"""Questions asked before any measurement: the design of an experiment, and bias against variance."""

from typing import Annotated, Literal

from pydantic import Field

from basisfit_schemas.base import (
    Count,
    Figure,
    FiniteVector,
    Matrix,
    Name,
    NonNegative,
    Positive,
    Real,
    Result,
    Schema,
    Vector,
    VectorWithGaps,
)
from basisfit_schemas.basis import Bases
from basisfit_schemas.dataset import Notice, Points
from basisfit_schemas.figures import Conditioning, Crlb
from basisfit_schemas.fit import BasisRequest
from basisfit_schemas.noise import StatedNoise
from basisfit_schemas.regularizer import Candidates, Regularizer, Tunable


class Target(Schema):
    """The precision that an experiment must reach."""

    term: Name
    """The name of a term."""
    standard_error: Positive
    """The standard error wanted for its coefficient."""


class DesignRequest(BasisRequest):
    """An experiment that has not been measured yet."""

    noise: StatedNoise
    """The noise that the readings will have."""
    target: Target | None = None
    """Asks how often the design must be repeated."""


class DesignResponse(Result):
    """What the experiment can tell."""

    terms: list[str]
    """The name of each term."""
    crlb: Crlb
    """The covariance that least squares will have."""
    fisher: Matrix
    """The Fisher information."""
    conditioning: Conditioning
    """How close the terms are to depending on each other."""
    leverage: VectorWithGaps
    """The leverage of each row."""
    repeats: int | None = Field(json_schema_extra={"format": "int64"})
    """How many times the design must be measured to reach the target."""
    warnings: list[Notice]
    """Reasons for care."""


class Truth(Schema):
    """The function that the simulated readings follow."""

    basis: Bases
    """Its bases."""
    intercept: bool = True
    """Whether its first term is a constant."""
    coefficients: FiniteVector
    """One for each term."""


class Sweep(Schema):
    """Repeats the study for several values of one setting."""

    over: Literal[Tunable, "rows"]
    """As in `select`, or `rows`: the `count` of a grid with `stop`."""
    values: Candidates
    """The values."""
    basis: Count = 0
    """The index of the basis whose field is swept."""


class BiasVarianceRequest(BasisRequest):
    """An estimator, the inputs that it is trained on, and the truth that it should find."""

    regularizer: Regularizer | None = None
    """A penalty on the coefficients."""
    sigma: NonNegative
    """The standard deviation of the noise."""
    truth: Truth
    """The true function."""
    evaluate: Points | None = None
    """Where errors are measured. Defaults to 200 points across a single numeric input, else the training inputs."""
    sweep: Sweep | None = None
    """The setting to vary."""
    trials: Annotated[int, Field(ge=2, le=1_000_000)] = 2000
    """The number of simulated experiments, where there is no exact answer."""
    seed: Count = 0
    """Seeds the simulated noise."""


class BiasVarianceResult(Result):
    """The expected squared error of predicting a new reading, and its parts, averaged over the points."""

    value: Figure
    """The swept value; null without a sweep."""
    method: Literal["exact", "monte_carlo"]
    """How the figures were found."""
    bias_squared: Real
    """The squared distance of the average curve from the truth."""
    variance: Real
    """The variance of the curve."""
    noise: Real
    """The variance of a new reading."""
    total: Real
    """The sum of the three."""
    total_standard_error: Figure
    """The simulation's own error in `total`; null if exact."""
    training_error: Real
    """The expected mean squared residual."""
    mean: VectorWithGaps
    """The average curve at each point."""
    pointwise_variance: VectorWithGaps
    """The variance of the curve at each point."""
    coefficient_mean: Vector
    """The average estimate."""
    coefficient_covariance: Matrix
    """The covariance of the estimate."""


class BiasVarianceResponse(Result):
    """One result for each swept value."""

    truth: VectorWithGaps
    """The true function at each evaluation point."""
    results: list[BiasVarianceResult]
    """The results, in the order of `sweep.values`."""
    warnings: list[Notice]
    """Reasons for care."""
