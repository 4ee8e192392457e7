"""Penalties on the coefficients, and the choice among candidate models."""

from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, model_validator

from basisfit_schemas.base import Count, Name, Names, NonNegative, Positive, Real, Reals, Schema


class _Regularizer(Schema):
    alternative: ClassVar[str | None] = None  # the field that may stand in for `lambda`

    lambda_: NonNegative | None = Field(None, alias="lambda")
    """The weight of the penalty in RSS + lambda * penalty. If no strength is named, it is chosen."""
    penalize_intercept: bool = False
    """Whether the intercept is penalized too."""
    unpenalized: Names = Field(default_factory=list)
    """The names of terms to leave free."""
    standardize: bool | None = None
    """Penalize each coefficient times its term's standard deviation. Defaults to true if no strength is named."""

    @model_validator(mode="after")
    def _has_one_strength(self) -> Self:
        if self.alternative and self._count_given("lambda_", self.alternative) > 1:
            raise ValueError(f"give only one of `lambda` and `{self.alternative}`")
        return self

    @property
    def names_strength(self) -> bool:
        """Whether the caller fixed the strength, in either of its forms."""
        return self._count_given("lambda_", self.alternative or "lambda_") > 0


class Ridge(_Regularizer):
    """Penalizes the sum of squared coefficients, or of their squared differences."""

    alternative = "prior_sigma"

    kind: Literal["ridge"]
    """The penalty."""
    prior_sigma: Positive | None = None
    """The standard deviation of a Gaussian prior on each coefficient. Needs a stated noise."""
    difference_order: Annotated[int, Field(ge=0, le=2)] = 0
    """With 1 or 2, penalizes differences within each `bspline` and `fir` basis and leaves other terms free."""


class Lasso(_Regularizer):
    """Penalizes the sum of absolute coefficients, which sets some to exactly 0."""

    alternative = "prior_scale"

    kind: Literal["lasso"]
    """The penalty."""
    prior_scale: Positive | None = None
    """The scale of a Laplace prior on each coefficient. Needs a stated noise."""


class ElasticNet(_Regularizer):
    """Penalizes l1_ratio * sum|c| + (1 - l1_ratio)/2 * sum c^2."""

    kind: Literal["elastic_net"]
    """The penalty."""
    l1_ratio: Annotated[Real, Field(ge=0, le=1)] = 0.5
    """The share of the absolute-value penalty."""


class L0(_Regularizer):
    """Penalizes the number of non-zero coefficients: the exact best subset."""

    alternative = "size"

    kind: Literal["l0"]
    """The penalty."""
    size: Count | None = None
    """How many of the penalized terms to keep."""


Regularizer = Annotated[Ridge | Lasso | ElasticNet | L0, Field(discriminator="kind")]
Criterion = Literal["aicc", "aic", "bic", "gcv", "loo", "kfold"]
Tunable = Literal["degree", "harmonics", "taps", "delay", "count", "width", "lambda", "size"]
Candidates = Annotated[Reals, Field(min_length=1, max_length=10_000)]


class Select(Schema):
    """Tries several values of one setting on the same rows, and answers with the best."""

    over: Tunable
    """A field of the basis at index `basis`, or the regularizer's `lambda` or `size`."""
    values: Candidates | None = None
    """The values to try. The default covers the useful range."""
    basis: Count = 0
    """The index of the basis whose field is chosen."""
    criterion: Criterion | None = None
    """Defaults to `aicc`, and to `kfold` for `lasso`, `elastic_net` and `l0`."""
    folds: Annotated[int, Field(ge=2, le=10_000)] = 10
    """The number of folds for `kfold`."""
    shuffle: bool | None = None
    """Whether folds are random. By default they are, except for times, `fir` bases and correlated noise."""
    seed: Count = 0
    """Seeds the shuffle."""
    fold_column: Name | None = None
    """A column whose distinct values assign the rows to folds."""
    rule: Literal["best", "one_se"] = "best"
    """`one_se` takes the simplest candidate within one standard error of the best."""
