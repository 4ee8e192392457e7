"""Turns each noise model into independent noise of one size: rows are multiplied by C⁻¹, where V = CC'."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from basisfit.engine.numerics import lapack
from basisfit.engine.numerics.compiled import Floats, Integers, allocating_kernel, kernel
from basisfit.engine.panels import Band, Lags
from basisfit.engine.sample import Sample, Span
from basisfit.errors import InvalidNoise
from basisfit_schemas.noise import Noise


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
        """(3, g): the number of rows, tr V⁻¹ and log det V."""
        totals = _white_totals(sample.bounds)
        if type(self) is not Whitener:
            span = sample.whole()
            totals[1], totals[2] = (_group_sums(v, span.bounds) for v in (self.precisions(span), self._log_dets(span)))
        return totals

    def _log_dets(self, span: Span) -> Floats:
        """Each row's share of log det V."""
        precisions = self.precisions(span)
        precisions[: span.lead] = 1
        return -np.log(precisions)


@dataclass(frozen=True)
class Weighted(Whitener):
    """V is diagonal, from a column of weights or of standard deviations."""

    panel_types = (Band,)
    column: str
    holds_deviations: bool

    def apply(self, span: Span, blocks: Sequence[Floats]) -> None:
        values = span.read(self.column)
        scales = 1 / values if self.holds_deviations else np.sqrt(values)
        for block in blocks:
            block[:, : len(scales)] *= scales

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
        links = _links(span.row_numbers(), span.bounds, self.rho)
        links[1, : span.lead] = 0
        precisions = links[1] ** 2
        precisions[:-1] += (links[0, 1:] * links[1, 1:]) ** 2
        return precisions

    def _log_dets(self, span: Span) -> Floats:
        scales = _links(span.row_numbers(), span.bounds, self.rho)[1]
        scales[: span.lead] = 1
        return -2 * np.log(scales)


class Dense(Whitener):
    """V is a stated matrix, of which the fitted rows and columns count."""

    panel_types = ()
    is_correlated = needs_all_rows = True

    def __init__(self, matrix: Floats, sample: Sample) -> None:
        if matrix.shape != (sample.inputs.size,) * 2:
            raise InvalidNoise(
                f"The noise matrix is {matrix.shape[0]} × {matrix.shape[1]}, but {sample.inputs.size} rows were sent. "
                "Give it a row and a column for each.",
                "#/noise/matrix",
            )
        rows = sample.whole().positions()
        self.inverse, deviations = np.zeros((len(rows), len(rows))), np.sqrt(np.abs(matrix.diagonal()[rows]))
        if not _take_lower(np.require(matrix, requirements="W"), rows, deviations, self.inverse):
            raise InvalidNoise("The noise matrix is not symmetric. Send both triangles in full.", "#/noise/matrix")
        # A pivot at the level of rounding means a singular matrix that happened to round the right way.
        if not lapack.cholesky(self.inverse) or (self.inverse.diagonal() < 1e-7 * deviations).any():
            raise InvalidNoise(
                "The noise matrix is not positive definite: it gives some combination of rows no variance, or a "
                "negative one. Check its entries, or add each row's own variance to the diagonal.",
                "#/noise/matrix",
            )
        lapack.invert_lower(self.inverse)

    def apply(self, span: Span, blocks: Sequence[Floats]) -> None:
        stacked = np.vstack([block[:, : len(span)] for block in blocks]) @ self.inverse.T  # one pass over the matrix
        for block in blocks:
            block[:, : len(span)], stacked = stacked[: len(block)], stacked[len(block) :]

    def precisions(self, span: Span) -> Floats:
        return np.einsum("ij,ij->j", self.inverse, self.inverse)

    def _log_dets(self, span: Span) -> Floats:
        return -2 * np.log(self.inverse.diagonal())


WHITE = Whitener()


def row_wise_whitener(noise: Noise) -> Whitener:
    """That of any noise but a stated matrix. A ρ that is still to be estimated counts as 0."""
    if noise.kind == "weights" or noise.kind == "per_point":
        return Weighted(noise.column, noise.kind == "per_point")
    return Autoregressive(noise.rho or 0.0) if noise.kind == "ar1" else WHITE


@allocating_kernel
def _white_totals(bounds: Integers) -> Floats:
    totals = np.zeros((3, len(bounds) - 1))
    for s in range(len(bounds) - 1):
        totals[0, s] = totals[1, s] = bounds[s + 1] - bounds[s]
    return totals


@kernel
def _take_lower(matrix: Floats, rows: Integers, deviations: Floats, lower: Floats) -> bool:
    """Copies the lower triangle of those rows and columns. False if the upper one differs."""
    for first in range(0, len(rows), 32):  # a narrow band of the upper triangle at a time stays in the cache
        for i in range(first, len(rows)):
            for j in range(first, min(first + 32, i + 1)):
                lower[i, j] = matrix[rows[i], rows[j]]
                if abs(lower[i, j] - matrix[rows[j], rows[i]]) > 1e-10 * deviations[i] * deviations[j]:
                    return False
    return True


@allocating_kernel
def _group_sums(values: Floats, bounds: Integers) -> Floats:
    sums = np.zeros(len(bounds) - 1)
    for s in range(len(sums)):
        for start in range(bounds[s], bounds[s + 1], 1024):  # short sums round less
            sums[s] += values[start : min(start + 1024, bounds[s + 1])].sum()
    return sums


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
def _innovations(links: Floats, block: Floats) -> None:
    count = links.shape[1]
    previous, correlations, scales = np.zeros(count + 1), links[0], links[1]
    for values in block:
        for n in range(count):
            previous[n + 1] = values[n]
        for n in range(count):
            # A row with no link must not inherit a NaN from another group.
            values[n] = (values[n] - (correlations[n] * previous[n] if correlations[n] else 0.0)) * scales[n]
