"""The groups of figures that make up a fit's response."""

from pydantic import Field

from basisfit_schemas.base import Figure, Matrix, Real, Result, Vector, VectorWithGaps
from basisfit_schemas.regularizer import Criterion, Tunable


class Band(Result):
    """An interval for each of several values."""

    lower: VectorWithGaps
    """The lower ends."""
    upper: VectorWithGaps
    """The upper ends."""


class Intervals(Band):
    """An interval for each coefficient."""

    level: Real
    """Their coverage."""


class Crlb(Result):
    """The least covariance that any unbiased estimator of the full model can have."""

    matrix: Matrix
    """The bound: the inverse of the Fisher information."""
    standard_errors: Vector
    """The square roots of its diagonal."""
    plug_in: bool
    """Whether sigma was estimated, so that the bound is an estimate too."""
    noise_variance: Figure
    """The bound on the variance of an estimate of sigma^2."""


class NoiseEstimate(Result):
    """The size of the noise."""

    estimated: bool
    """Whether sigma comes from the residuals."""
    sigma: Figure
    """The standard deviation in use."""
    variance: Figure
    """Its square."""
    variance_unbiased: Figure
    """`weighted_rss` over `dof`."""
    variance_ml: Figure
    """`weighted_rss` over the number of rows: the maximum-likelihood estimate, which is low."""
    dof: Real
    """The residual degrees of freedom."""
    chi2: Figure
    """`weighted_rss` over a stated variance."""
    chi2_p_value: Figure
    """The chance of a larger `chi2` if the model and the stated noise are right."""
    rho: Figure
    """The AR(1) correlation in use."""


class Residuals(Result):
    """The differences between the response and the curve."""

    values: VectorWithGaps | None
    """The residual of each row, when included; null where the row was not fitted."""
    rss: Real
    """Their sum of squares."""
    weighted_rss: Real
    """The sum of squares after whitening."""
    projection_rss: Real
    """The least-squares minimum of `weighted_rss`, whatever the estimator."""
    orthogonality: Figure
    """The largest product of the residual with a term, relative to the lengths of term and response."""


class Conditioning(Result):
    """Condition numbers in the 2-norm. An infinite one is null."""

    design: Figure
    """That of the whitened design matrix, as requested."""
    gram: Figure
    """Its square."""
    scaled: Figure
    """That of the same matrix with columns of unit length: collinearity, apart from units."""
    solved: Figure
    """That of the matrix that was factored."""
    singular_values: Vector
    """Those of the whitened design matrix, largest first."""
    rank: int
    """The number of independent terms."""


class Statistics(Result):
    """Goodness of fit."""

    rows: int = Field(json_schema_extra={"format": "int64"})
    """The number of rows fitted."""
    parameters: int
    """The number of terms."""
    effective_parameters: Real
    """The rank, or what a regularizer leaves of it."""
    r_squared: Figure
    """The share of the variation explained; about the mean if the model carries a constant."""
    adjusted_r_squared: Figure
    """The same, corrected for degrees of freedom."""
    rmse: Real
    """The root mean square residual."""
    log_likelihood: Figure
    """The Gaussian log-likelihood."""
    aic: Figure
    """Akaike's information criterion."""
    aicc: Figure
    """The same, corrected for few rows."""
    bic: Figure
    """The Bayesian information criterion."""
    f_statistic: Figure
    """Tests the model against a constant, or against 0 if it carries none."""
    f_p_value: Figure
    """The p-value of that test."""
    durbin_watson: Figure
    """Near 2 for uncorrelated residuals."""


class Sinusoid(Result):
    """A cosine and a sine, written as amplitude * cos(2 pi frequency (x - origin) + phase)."""

    frequency: Real
    """In cycles for each unit of the input."""
    amplitude: Real
    """The amplitude."""
    amplitude_standard_error: Figure
    """Its first-order standard error."""
    phase: Figure
    """In radians; null if the amplitude is 0."""
    phase_standard_error: Figure
    """Its first-order standard error."""


class Influence(Result):
    """How much each row sways the fit."""

    leverage: VectorWithGaps
    """The diagonal of the projector."""
    studentized: VectorWithGaps
    """Each whitened residual over its own standard deviation."""
    cooks_distance: VectorWithGaps
    """How far the fit moves if the row is left out."""


class Refit(Result):
    """Least squares on the active and unpenalized terms."""

    terms: list[str]
    """The terms."""
    coefficients: Vector
    """Their coefficients."""
    standard_errors: Vector | None
    """As if the terms had been fixed beforehand."""
    covariance: Matrix | None
    """Likewise."""


class RegularizationPath(Result):
    """The coefficients over a range of strengths."""

    lambdas: Vector
    """The strengths."""
    coefficients: Matrix
    """A row of coefficients for each."""


class Regularization(Result):
    """What the regularizer did."""

    lambda_: Real = Field(alias="lambda")
    """The strength in use; 0 for `l0` with a `size`."""
    standardize: bool
    """Whether the penalty was on standardized coefficients."""
    objective: Real
    """RSS + lambda * penalty at the estimate."""
    active: list[str]
    """The penalized terms that are not 0."""
    kkt_violation: Figure = None
    """For `lasso` and `elastic_net`: the largest breach of the optimality conditions, relative to lambda."""
    proven_optimal: bool | None = None
    """For `l0`: whether the search ruled out every other subset."""
    posterior_covariance: Matrix | None = None
    """For ridge: the covariance that allows for the bias."""
    filter_factors: Vector | None = None
    """For ridge: how much of each direction survives, largest first."""
    refit: Refit | None = None
    """For sparse estimators: the unshrunk fit of the chosen terms."""
    path: RegularizationPath | None = None
    """The regularization path, when included."""


class Selection(Result):
    """The evidence for a chosen setting."""

    over: Tunable
    """The setting."""
    criterion: Criterion
    """What the scores are. Lower is better."""
    values: Vector
    """The candidates."""
    scores: VectorWithGaps
    """The score of each; null if it could not be fitted."""
    score_errors: VectorWithGaps | None
    """The standard error of each cross-validated score."""
    chosen: Real
    """The winner."""
