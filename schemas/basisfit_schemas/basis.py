"""The seven families of basis functions."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from basisfit_schemas.base import Count, Names, Positive, PositiveCount, Positives, Real, Reals, Schema
from basisfit_schemas.dataset import Range


class _Basis(Schema):
    inputs: Annotated[Names, Field(min_length=1)] = Field(default_factory=lambda: ["x"])
    """The columns that this basis reads. Defaults to `["x"]`."""


class LinearBasis(_Basis):
    """Each input as it is. With `intercept: false` this is any design matrix."""

    kind: Literal["linear"]
    """The family."""


class PolynomialBasis(_Basis):
    """Degrees 1 to `degree` of u = (x - center)/scale. Several inputs give every monomial up to that degree."""

    kind: Literal["polynomial"]
    """The family."""
    degree: Count | None = None
    """The highest degree. Required unless it is selected or swept."""
    family: Literal["power", "chebyshev", "legendre"] = "power"
    """The polynomials in which coefficients are reported."""
    center: Real | None = None
    """Defaults to 0 for powers, else to the middle of the data."""
    scale: Positive | None = None
    """Defaults to 1 for powers, else to half the width of the data."""

    @model_validator(mode="after")
    def _only_powers_mix_inputs(self) -> Self:
        if self.family != "power" and len(self.inputs) > 1:
            raise ValueError("several inputs need `family: power`; or give each input a basis of its own")
        return self


class FourierBasis(_Basis):
    """The cosines, then the sines, of known frequencies and their multiples."""

    kind: Literal["fourier"]
    """The family."""
    frequencies: Positives | None = None
    """Cycles for each unit of the input. Give one of the three lists."""
    angular_frequencies: Positives | None = None
    """Radians for each unit of the input."""
    periods: Positives | None = None
    """Periods, in the unit of the input."""
    harmonics: PositiveCount = 1
    """How many multiples of each frequency to fit."""
    origin: Real = 0.0
    """The input at which phases are measured."""

    @model_validator(mode="after")
    def _has_one_list(self) -> Self:
        if self._count_given("frequencies", "angular_frequencies", "periods") != 1:
            raise ValueError("give exactly one of `frequencies`, `angular_frequencies` and `periods`")
        return self


class GaussianBasis(_Basis):
    """A bump exp(-|x - c|^2 / (2 width^2)) at each centre c."""

    kind: Literal["gaussian"]
    """The family."""
    centers: Annotated[Reals, Field(min_length=1)] | None = None
    """The centres. Give one of `centers`, `count` and `center_points`."""
    count: PositiveCount | None = None
    """How many centres to space evenly from one end of the range to the other."""
    center_points: Annotated[list[Reals], Field(min_length=1, fail_fast=True)] | None = None
    """The centres for several inputs, each with one coordinate for each input."""
    width: Positive | None = None
    """The standard deviation of each bump. With `count`, it defaults to the spacing."""
    range: Range | None = None
    """The range over which `count` centres are spread. Defaults to that of the fitted rows."""

    @model_validator(mode="after")
    def _has_fitting_centers(self) -> Self:
        if self._count_given("centers", "count", "center_points") > 1:
            raise ValueError("give only one of `centers`, `count` and `center_points`")
        if self.center_points is None and len(self.inputs) > 1:
            raise ValueError("several inputs need `center_points`")
        if any(len(point) != len(self.inputs) for point in self.center_points or []):
            raise ValueError(f"each of `center_points` needs {len(self.inputs)} coordinates, one for each input")
        if self.range is not None and self._count_given("centers", "center_points"):
            raise ValueError("`range` only places the centres of `count`; leave it out")
        return self


class FirBasis(_Basis):
    """Past values x[n - delay - l] for l = 0 to taps - 1. On the response itself, this makes an ARX model."""

    kind: Literal["fir"]
    """The family."""
    taps: PositiveCount | None = None
    """The length of the impulse response. Required unless it is selected or swept."""
    delay: Count = 0
    """The lag of the first tap, in rows."""
    initial: Literal["discard", "zeros"] = "discard"
    """Leave out the first rows, whose history is unknown, or take the input as 0 before the first row."""


class BSplineBasis(_Basis):
    """B-splines, clamped at the ends of the range. Beyond it, the end pieces continue."""

    kind: Literal["bspline"]
    """The family."""
    degree: Annotated[int, Field(ge=0, le=20)] = 3
    """The degree of each piece."""
    knots: Reals | None = None
    """The interior knots, in rising order. Give this or `count`."""
    count: Count | None = None
    """How many interior knots to space evenly."""
    range: Range | None = None
    """The ends of the spline. Defaults to the range of the fitted rows."""

    @model_validator(mode="after")
    def _has_ordered_knots(self) -> Self:
        if self._count_given("knots", "count") > 1:
            raise ValueError("give only one of `knots` and `count`")
        if self.knots and self.knots != sorted(self.knots):
            raise ValueError("`knots` must be in rising order")
        return self


class CategoricalBasis(_Basis):
    """One indicator for each level of a column of strings or numbers."""

    kind: Literal["categorical"]
    """The family."""
    levels: Annotated[list[str], Field(min_length=1, fail_fast=True)] | None = None
    """The levels as text, reference level first. Defaults to those of the fitted rows, sorted."""

    @model_validator(mode="after")
    def _has_distinct_levels(self) -> Self:
        if self.levels and len(set(self.levels)) < len(self.levels):
            raise ValueError("`levels` must not repeat")
        return self


Basis = Annotated[
    LinearBasis | PolynomialBasis | FourierBasis | GaussianBasis | FirBasis | BSplineBasis | CategoricalBasis,
    Field(discriminator="kind"),
]
Bases = Annotated[list[Basis], Field(fail_fast=True)]
