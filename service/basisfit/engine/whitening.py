"""Turns each noise model into independent noise of one size: rows are multiplied by C⁻¹, where V = CC'."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from basisfit.engine.panels import Band, Lags
from basisfit.engine.sample import Sample, Span
from basisfit.errors import InvalidNoise
from basisfit.lazy import lazy
from basisfit.numerics import lapack
from basisfit.numerics.compiled import Floats, Integers, allocating_kernel, kernel, summing_kernel
from basisfit_schemas.noise import Noise

PROBES = 16
WHITE_NOISE = np.random.default_rng(0).standard_normal(10_007)  # a prime, so that no two probes repeat each other


class Whitener:
    """V = I."""

    panel_types: ClassVar[tuple[type, ...]] = (Band, Lags)  # the structures that whitening leaves intact
    behind: ClassVar[int] = 0  # how many earlier fitted rows each row needs
    is_correlated: ClassVar[bool] = False
    needs_all_rows: ClassVar[bool] = False

    def apply(self, span: Span, blocks: Sequence[Floats]) -> None:
        """Overwrites each block, whose columns are the span's rows."""

    def precisions(self, span: Span) -> Floats:
        """The diagonal of V⁻¹ for a whole sample. History rows get only the share that later rows give them."""
        precisions = np.ones(len(span))
        precisions[: span.lead] = 0
        return precisions

    def totals(self, sample: Sample) -> Floats:
        """(3, g): the number of rows, tr V⁻¹ and log det V. As written here, for a diagonal V."""
        if self is WHITE:
            _count_rows(sample.bounds, totals := np.zeros((3, len(sample.bounds) - 1)))
            return totals
        span = sample.whole()
        precisions = self.precisions(span)
        return _totals(precisions, precisions, span.bounds, span.lead)


@dataclass(frozen=True)
class Weighted(Whitener):
    """V is diagonal, from a column of weights or of standard deviations."""

    panel_types = (Band,)
    column: str
    holds_deviations: bool

    def apply(self, span: Span, blocks: Sequence[Floats]) -> None:
        values = span.read(self.column)
        scales = np.reciprocal(values, values) if self.holds_deviations else np.sqrt(values, values)
        for block in blocks:
            _scale(block, scales)

    def precisions(self, span: Span) -> Floats:
        values = span.read(self.column)
        if self.holds_deviations:
            np.reciprocal(np.square(values, out=values), out=values)
        values[: span.lead] = 0
        return values


@dataclass(frozen=True)
class Autoregressive(Whitener):
    """V = ρ^|i - j|. Given the fitted row before it, however far back, a row is independent of all earlier ones."""

    panel_types = ()
    behind = 1
    is_correlated = True
    rho: float

    def apply(self, span: Span, blocks: Sequence[Floats]) -> None:
        links = _links(span.row_numbers(), span.bounds, self.rho)
        for block in blocks:
            _innovations(links, block)

    def precisions(self, span: Span) -> Floats:
        return _linked_precisions(_links(span.row_numbers(), span.bounds, self.rho), span.lead)[0]

    def totals(self, sample: Sample) -> Floats:
        span = sample.whole()
        precisions = _linked_precisions(_links(span.row_numbers(), span.bounds, self.rho), span.lead)
        return _totals(precisions[0], precisions[1], span.bounds, span.lead)


class Dense(Whitener):
    """V is a stated matrix, of which the fitted rows and columns count.

    The diagonal of V⁻¹ costs as much as the factor C. Only a penalty needs it, or tr V⁻¹ to more than its rough size.
    """

    panel_types = ()
    is_correlated = needs_all_rows = True

    def __init__(self, matrix: Floats, sample: Sample, is_penalized: bool) -> None:
        if matrix.shape != (sample.inputs.size,) * 2:
            raise InvalidNoise(
                f"The noise matrix is {matrix.shape[0]} × {matrix.shape[1]}, but {sample.inputs.size} rows were sent. "
                "Give it a row and a column for each.",
                "#/noise/matrix",
            )
        rows = sample.whole().positions()
        self.factor, deviations = np.zeros((len(rows), len(rows))), np.sqrt(np.abs(matrix.diagonal()[rows]))
        if not _take_lower(np.require(matrix, requirements="W"), rows, deviations, self.factor):
            raise InvalidNoise("The noise matrix is not symmetric. Send both triangles in full.", "#/noise/matrix")
        # A pivot at the level of rounding means a singular matrix that happened to round the right way.
        if not lapack.cholesky(self.factor, is_upper=False) or (self.factor.diagonal() < 1e-7 * deviations).any():
            raise InvalidNoise(
                "The noise matrix is not positive definite: it gives some combination of rows no variance, or a "
                "negative one. Check its entries, or add each row's own variance to the diagonal.",
                "#/noise/matrix",
            )
        if is_penalized:
            self.trace = self._diagonal.sum()
        else:  # the mean of ‖C⁻¹z‖² for white z, which is also how whitening magnifies rounding
            probes = np.resize(WHITE_NOISE, (PROBES, len(rows)))
            lapack.solve_lower(self.factor, probes)
            self.trace = np.vdot(probes, probes) / PROBES

    def apply(self, span: Span, blocks: Sequence[Floats]) -> None:
        stacked = np.concatenate([block[:, : len(span)] for block in blocks])
        lapack.solve_lower(self.factor, stacked)  # one pass over the matrix
        for block in blocks:
            block[:, : len(span)], stacked = stacked[: len(block)], stacked[len(block) :]

    def precisions(self, span: Span) -> Floats:
        return self._diagonal.copy()

    def totals(self, sample: Sample) -> Floats:
        return np.array([[sample.count], [self.trace], [2 * np.log(self.factor.diagonal()).sum()]])

    @lazy
    def _diagonal(self) -> Floats:
        inverse = self.factor.copy()
        lapack.invert(inverse, is_upper=False)
        return np.einsum("ij,ij->j", inverse, inverse)


WHITE = Whitener()


def row_wise_whitener(noise: Noise) -> Whitener:
    """That of any noise but a stated matrix. A ρ that is still to be estimated counts as 0."""
    if noise.kind == "weights" or noise.kind == "per_point":
        return Weighted(noise.column, noise.kind == "per_point")
    return Autoregressive(noise.rho or 0.0) if noise.kind == "ar1" else WHITE


@kernel
def _count_rows(bounds: Integers, totals: Floats) -> None:
    for s in range(len(bounds) - 1):
        totals[0, s] = totals[1, s] = bounds[s + 1] - bounds[s]


@kernel
def _take_lower(matrix: Floats, rows: Integers, deviations: Floats, lower: Floats) -> bool:
    """Copies the lower triangle of those rows and columns. False if the upper one differs."""
    is_symmetric = True
    for i in range(len(rows)):
        row, limit = np.uint64(rows[i]), 1e-10 * deviations[i]
        own, out = matrix[row], lower[i]
        for j in range(i + 1):
            out[j] = value = own[np.uint64(rows[j])]
            is_symmetric &= abs(value - matrix[np.uint64(rows[j]), row]) <= limit * deviations[j]
    return is_symmetric


@allocating_kernel
def _totals(precisions: Floats, pivots: Floats, bounds: Integers, lead: int) -> Floats:
    """`pivots` are each row's precision given the rows before it, so their product is 1/det V."""
    totals = np.zeros((3, len(bounds) - 1))
    _count_rows(bounds, totals)
    totals[0, 0] -= lead
    for s in range(len(bounds) - 1):
        totals[1, s] = 0.0
        for start in range(bounds[s], bounds[s + 1], 1024):  # short sums round less
            stop = min(start + 1024, bounds[s + 1])
            totals[1, s] += _sum(precisions[start:stop])
            totals[2, s] -= _log_product(pivots[max(start, lead) : stop])
    return totals


@summing_kernel
def _sum(values: Floats) -> float:
    total = 0.0
    for n in range(len(values)):
        total += values[n]
    return total


@kernel
def _log_product(values: Floats) -> float:
    """A logarithm is slow, so one is taken only when the product would leave the range of float64."""
    total, product = 0.0, 1.0
    for n in range(len(values)):
        if 1e-300 < product * values[n] < 1e300:
            product *= values[n]
        else:
            total, product = total + math.log(product), values[n]
    return total + math.log(product)


@kernel
def _scale(block: Floats, scales: Floats) -> None:
    for values in block:
        for n in range(len(scales)):
            values[n] *= scales[n]


@allocating_kernel
def _links(rows: Integers, bounds: Integers, rho: float) -> Floats:
    """Each row's correlation φ with the fitted row before it in its group, and 1/√(1 - φ²)."""
    links = np.empty((2, len(rows)))
    adjacent = 1 / math.sqrt((1 - rho) * (1 + rho))
    for n in range(1, len(rows)):
        links[0, n], links[1, n] = rho, adjacent
        if rows[n] - rows[n - 1] != 1:
            links[0, n] = link = rho ** float(rows[n] - rows[n - 1])
            links[1, n] = 1 / math.sqrt((1 - link) * (1 + link))
    for start in bounds:
        if start < len(rows):
            links[0, start], links[1, start] = 0.0, 1.0
    return links


@allocating_kernel
def _linked_precisions(links: Floats, lead: int) -> Floats:
    """Each row's precision given all other rows, and given those before it."""
    precisions = np.zeros(links.shape)
    for n in range(lead, links.shape[1]):
        precisions[0, n] = precisions[1, n] = links[1, n] ** 2
        if n:
            precisions[0, n - 1] += (links[0, n] * links[1, n]) ** 2
    return precisions


@allocating_kernel
def _innovations(links: Floats, block: Floats) -> None:
    count = links.shape[1]
    previous, correlations, scales = np.zeros(count + 1), links[0], links[1]
    for values in block:
        for n in range(count):
            previous[n + 1] = values[n]
        for n in range(count):
            # A row with no link must not inherit a NaN from another group.
            values[n] = (values[n] - (correlations[n] * previous[n] if correlations[n] else 0.0)) * scales[n]
