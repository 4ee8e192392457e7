"""What is known about the noise, and how the covariance of the coefficients is to be estimated."""

from typing import Annotated, Literal

from pydantic import Field

from basisfit_schemas.base import Count, FiniteMatrix, Name, Positive, Real, Schema


class UnknownNoise(Schema):
    """Independent noise of one unknown size, which is estimated from the residuals."""

    kind: Literal["unknown"]
    """The noise model."""


class KnownNoise(Schema):
    """Independent noise of one stated size. It is tested against the residuals, never rescaled."""

    kind: Literal["known"]
    """The noise model."""
    sigma: Positive
    """The standard deviation of each reading."""


class PerPointNoise(Schema):
    """Independent noise with a stated standard deviation for each row."""

    kind: Literal["per_point"]
    """The noise model."""
    column: Name
    """The column of standard deviations."""


class CovarianceNoise(Schema):
    """Noise with a stated covariance matrix."""

    kind: Literal["covariance"]
    """The noise model."""
    matrix: FiniteMatrix
    """Symmetric and positive definite, with a row and a column for each row sent."""


class WeightsNoise(Schema):
    """Independent noise whose variance is an estimated constant divided by each row's weight."""

    kind: Literal["weights"]
    """The noise model."""
    column: Name
    """The column of relative weights. A row of weight 0 is not fitted."""


class Ar1Noise(Schema):
    """Noise of estimated size, with correlation rho^|i - j| between rows i and j as sent."""

    kind: Literal["ar1"]
    """The noise model."""
    rho: Annotated[Real, Field(gt=-1, lt=1)] | None = None
    """The correlation of neighbouring rows. Leave it out to have it estimated by REML."""


Noise = Annotated[
    UnknownNoise | KnownNoise | PerPointNoise | CovarianceNoise | WeightsNoise | Ar1Noise, Field(discriminator="kind")
]
StatedNoise = Annotated[KnownNoise | PerPointNoise | CovarianceNoise, Field(discriminator="kind")]
STATED_KINDS = ("known", "per_point", "covariance")


class ClassicalCovariance(Schema):
    """The covariance that follows from the noise model."""

    kind: Literal["classical"]
    """The method."""


class Hc3Covariance(Schema):
    """Robust to rows of unequal variance."""

    kind: Literal["hc3"]
    """The method."""


class HacCovariance(Schema):
    """Newey-West: robust to unequal variance and to correlation between nearby rows."""

    kind: Literal["hac"]
    """The method."""
    lags: Count | None = None
    """How many rows apart errors may be correlated. Leave it out to have it chosen by Andrews' rule."""


class BootstrapCovariance(Schema):
    """The spread of the estimate over simulated repeats of the experiment."""

    kind: Literal["bootstrap"]
    """The method."""
    samples: Annotated[int, Field(ge=2, le=1_000_000)] = 200
    """The number of repeats."""
    seed: Count = 0
    """Seeds the simulated noise."""


CovarianceMethod = Annotated[
    ClassicalCovariance | Hc3Covariance | HacCovariance | BootstrapCovariance, Field(discriminator="kind")
]
