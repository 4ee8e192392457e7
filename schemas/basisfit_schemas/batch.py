"""One model fitted to many groups or many responses."""

from typing import Annotated, Literal, Self

from pydantic import Field, SkipValidation, model_validator

from basisfit_schemas.base import Matrix, Name, Names, Result, RowsWithGaps, VectorWithGaps
from basisfit_schemas.dataset import TimeAxis
from basisfit_schemas.figures import Crlb
from basisfit_schemas.fit import EstimateRequest
from basisfit_schemas.model import Model


class BatchRequest(EstimateRequest):
    """A fit request, repeated for each group of rows or each of several responses."""

    group_by: Name | None = None
    """The column whose distinct values name the groups. Give this or `responses`."""
    responses: Annotated[Names, Field(min_length=1)] | None = None
    """The measured columns, each fitted on its own."""
    include: Annotated[list[Literal["covariance", "crlb", "models", "residuals"]], Field(fail_fast=True)] = Field(
        default_factory=list
    )
    """The large extras to send back."""

    @model_validator(mode="after")
    def _has_one_grouping(self) -> Self:
        if self._count_given("group_by", "responses") != 1:
            raise ValueError("give exactly one of `group_by` and `responses`")
        return self


class GroupNotice(Result):
    """A warning or an error that concerns one group."""

    group: str | None
    """The group; null if it concerns the whole table."""
    code: str
    """The code, as for a single fit."""
    detail: str
    """What was found, and what to do about it."""


class BatchResponse(Result):
    """Columns with one entry for each group. A group that failed is null in each and is listed in `errors`."""

    groups: SkipValidation[list[str]]
    """The groups, in order of first appearance."""
    terms: list[str]
    """The name of each term."""
    coefficients: RowsWithGaps
    """A row of coefficients for each group."""
    standard_errors: RowsWithGaps
    """A row of standard errors for each group."""
    sigma: VectorWithGaps
    """The noise level in use."""
    rss: VectorWithGaps
    """The residual sum of squares."""
    r_squared: VectorWithGaps
    """The share of the variation explained."""
    chi2_p_value: VectorWithGaps
    """The test of a stated noise against the residuals."""
    max_residual: VectorWithGaps
    """The largest whitened residual, in units of sigma."""
    rows: SkipValidation[list[int | None]]
    """The number of rows fitted."""
    condition: VectorWithGaps
    """The condition number with columns of unit length."""
    strength: VectorWithGaps | None = None
    """With a regularizer: the `lambda` in use, or the `size` for `l0` by size."""
    covariance: SkipValidation[list[Matrix | None] | None] = None
    """The covariance of each group's coefficients, when included."""
    crlb: list[Crlb | None] | None = None
    """Each group's Cramer-Rao bound, when included."""
    models: list[Model | None] | None = None
    """Each group's model, when included."""
    residuals: VectorWithGaps | None = None
    """When included: one for each row sent. With `responses`, all rows of the first, then of the second, and so on."""
    time: TimeAxis | None = None
    """The origin and unit in use, if any input held times."""
    warnings: list[GroupNotice]
    """Reasons for care."""
    errors: list[GroupNotice]
    """Why groups failed."""
