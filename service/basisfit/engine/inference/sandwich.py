"""Covariances that do not trust the noise model: HC3 and Newey-West, for each group of a stack.

Both sum products of the scores root'·w̃·r̃. In these coordinates G is the identity, so units play no part.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from basisfit.engine.inference.influence import least_room, leverages_of, room_of
from basisfit.engine.panels import Band
from basisfit.engine.rows import Block, Rows
from basisfit.engine.solution import Solution
from basisfit.errors import InvalidRequest
from basisfit.numerics.compiled import EPSILON, Floats, Integers, allocating_kernel, kernel, subtract_multiple
from basisfit.numerics.triangular import add_gram


@dataclass
class _Sum:
    total: Floats

    def merge(self, later: Self) -> Self:
        self.total += later.total
        return self


def hc3_roots(solution: Solution) -> Floats:
    """(g, k, k): turns the classical factor for σ = 1 into HC3's. NaN for a group in which a row has leverage 1."""
    projection = solution.projection
    meat = solution.reduction.rows.reduce(_hc3_meat, projection.root, solution.working, projection.lengths).total
    return _square_roots(meat, projection.rank, solution.smoother.dof).mT


def hac_roots(solution: Solution, lags: Integers) -> Floats:
    """Likewise for Newey-West. In a stack, a group with no more rows than `lags` (g) gets NaN."""
    projection, rows, dof = solution.projection, solution.reduction.rows, solution.smoother.dof
    if len(lags) == 1 and lags[0] >= projection.rows[0]:
        raise InvalidRequest(
            f"`lags` is {lags[0]}, but only {projection.rows[0]:.0f} rows are fitted. Give fewer, or leave it out.",
            "#/covariance_method/lags",
        )
    meat = rows.reduce(_hac_half, projection.root, solution.working, lags, behind=max(lags.tolist())).total
    _complete_hac(meat, projection.rows, dof, lags)
    return _square_roots(meat, projection.rank, dof).mT


def andrews_lags(solution: Solution) -> Integers:
    """(g): Andrews' (1991) plug-in bandwidth for Bartlett weights, from an AR(1) fit to each score."""
    projection, rows = solution.projection, solution.reduction.rows
    return _bandwidths(rows.reduce(_first_lag, projection.root, solution.working, behind=1).total, projection.rows)


def _groups(first: int, bounds: Integers) -> Iterator[tuple[int, tuple[int, int]]]:
    return enumerate(pairwise(bounds.tolist()), first)


def _images(block: Block, roots: Floats) -> Floats:
    """(k, n): root'·w̃ for each row, history too."""
    if block.panels:
        return block.images(roots[0])
    images = np.empty((roots.shape[2], len(block.span)))
    for group, (start, stop) in _groups(block.span.group, block.span.bounds):
        np.matmul(roots[group].T, block.high[:-1, start:stop], images[:, start:stop])
    return images


def _scores(block: Block, roots: Floats) -> Floats:
    assert block.residual is not None
    scores = _images(block, roots)
    scores *= block.residual[0]
    return scores


def _hc3_meat(rows: Rows, roots: Floats, working: Floats, lengths: Floats) -> _Sum:
    def visit(meat: _Sum, block: Block) -> None:
        assert block.residual is not None
        own = slice(block.span.group, None)
        _add_hc3(_images(block, roots), block.residual, block.bounds, least[own], meat.total[own])

    least = least_room(lengths, roots)
    size = roots.shape[2] + 3  # as `add_gram` wants it
    bands, shape = rows.wide_pieces(Band), (len(roots), size, size)
    return rows.accumulate(lambda: _Sum(np.zeros(shape)), visit, coefficients=working, panels=bands, outputs=size)


def _hac_half(rows: Rows, roots: Floats, working: Floats, lags: Integers) -> _Sum:
    def visit(half: _Sum, block: Block) -> None:
        scores, span = _scores(block, roots), block.span
        sums = _bartlett_sums(scores, span.row_numbers(), span.bounds, lags[span.group :])
        for group, (start, stop) in _groups(span.group, block.bounds):
            half.total[group] += scores[:, start:stop] @ sums[:, start:stop].T

    shape = (len(roots), roots.shape[2], roots.shape[2])
    return rows.accumulate(lambda: _Sum(np.zeros(shape)), visit, coefficients=working, behind=max(lags.tolist()))


def _first_lag(rows: Rows, roots: Floats, working: Floats) -> _Sum:
    def visit(sums: _Sum, block: Block) -> None:
        span = block.span
        _add_first_lag(_scores(block, roots), span.row_numbers(), span.bounds, span.lead, sums.total[span.group :])

    shape = (len(roots), roots.shape[2], 2)
    return rows.accumulate(lambda: _Sum(np.zeros(shape)), visit, coefficients=working, behind=1)


@allocating_kernel
def _add_hc3(images: Floats, residual: Floats, bounds: Integers, least: Floats, meat: Floats) -> None:
    """Overwrites `images` with the scores."""
    errors = leverages_of(images)
    for s in range(len(bounds) - 1):
        for n in range(bounds[s], bounds[s + 1]):
            errors[n] = residual[0, n] / room_of(errors[n], least[s])
    for k in range(len(images)):
        for n in range(len(errors)):
            images[k, n] *= errors[n]
    add_gram(meat, images, bounds)


@allocating_kernel
def _bartlett_sums(scores: Floats, numbers: Integers, bounds: Integers, lags: Integers) -> Floats:
    out = np.empty(scores.shape)
    for s in range(len(bounds) - 1):
        for k in range(len(scores)):
            _sum_back(scores[k, bounds[s] :], numbers[bounds[s] : bounds[s + 1]], lags[s], out[k, bounds[s] :])
    return out


@kernel
def _sum_back(scores: Floats, numbers: Integers, lags: int, out: Floats) -> None:
    """Half of each score plus its predecessors', weighted by 1 - distance/(lags + 1). Running sums make it O(n)."""
    step, oldest, plain, weighted = 1 / (lags + 1), 0, 0.0, 0.0
    for n in range(len(numbers)):
        if n and numbers[n] - numbers[n - 1] > lags:
            oldest, plain, weighted = n, 0.0, 0.0
        elif n:
            weighted -= plain * (step * (numbers[n] - numbers[n - 1]))
        while numbers[n] - numbers[oldest] > lags:
            plain -= scores[oldest]
            weighted -= scores[oldest] * (1 - step * (numbers[n] - numbers[oldest]))
            oldest += 1
        out[n] = weighted + scores[n] / 2
        plain, weighted = plain + scores[n], weighted + scores[n]


@kernel
def _complete_hac(halves: Floats, rows: Floats, dof: Floats, lags: Integers) -> None:
    """Turns the upper triangle of each into that of the whole sum, times N/(N - p)."""
    for s, half in enumerate(halves):
        factor = rows[s] / dof[s] if lags[s] < rows[s] else np.nan
        for i in range(len(half)):
            for j in range(i, len(half)):
                half[i, j] = (half[i, j] + half[j, i]) * factor


@kernel
def _add_first_lag(scores: Floats, numbers: Integers, bounds: Integers, lead: int, sums: Floats) -> None:
    """`sums` (g, k, 2) gets each score's squares, and its products in adjacent rows."""
    for s in range(len(bounds) - 1):
        for k in range(len(scores)):
            squares = products = 0.0
            for n in range(max(bounds[s], lead), bounds[s + 1]):
                squares += scores[k, n] ** 2
                if n > bounds[s] and numbers[n] - numbers[n - 1] == 1:
                    products += scores[k, n] * scores[k, n - 1]
            sums[s, k, 0] += squares
            sums[s, k, 1] += products


@allocating_kernel
def _bandwidths(sums: Floats, rows: Floats) -> Integers:
    lags = np.zeros(len(sums), np.int64)
    for s in range(len(sums)):
        largest = total = weights = 0.0
        for k in range(sums.shape[1]):
            largest = max(largest, sums[s, k, 0])
        for k in range(sums.shape[1]):
            if sums[s, k, 0] > 0:
                rho = min(max(sums[s, k, 1] / sums[s, k, 0], -0.97), 0.97)
                weight = (sums[s, k, 0] / largest * (1 - rho**2)) ** 2 / (1 - rho) ** 4
                total, weights = total + weight * 4 * rho**2 / (1 - rho**2) ** 2, weights + weight
        if total > 0:
            lags[s] = min(1.1447 * (total / weights * rows[s]) ** (1 / 3), rows[s] - 1)
    return lags


@allocating_kernel
def _square_roots(meats: Floats, size: int, dof: Floats) -> Floats:
    """R, with R'R each matrix, given by its upper triangle. NaN if that is not finite, or no residual is free."""
    roots, rests = np.zeros((len(meats), size, size)), np.empty(size)
    for s in range(len(meats)):
        trace = 0.0
        for j in range(size):
            rests[j] = meats[s, j, j]
            trace += rests[j]
        if dof[s] > 0 and math.isfinite(trace):
            _pivoted_cholesky(meats[s], rests, roots[s])
        else:
            roots[s].fill(np.nan)
    return roots


@kernel
def _pivoted_cholesky(upper: Floats, rests: Floats, r: Floats) -> None:
    """Fills `r`, which starts as 0, so that R'R is a matrix that may be singular. `rests` starts as its diagonal.

    What is left of each variance is measured against its own start, so that a quiet group of rows keeps its small
    variance beside a noisy one.
    """
    for k, row in enumerate(r):
        pivot, largest = -1, EPSILON
        for j in range(len(r)):
            if rests[j] > 0 and rests[j] / upper[j, j] > largest:
                pivot, largest = j, rests[j] / upper[j, j]
        if pivot < 0:
            return
        for j in range(len(r)):
            row[j] = upper[min(j, pivot), max(j, pivot)]
        for i in range(k):
            subtract_multiple(row, r[i, pivot], r[i])
        length = math.sqrt(rests[pivot])
        for j in range(len(r)):
            row[j] /= length
            rests[j] -= row[j] ** 2
        row[pivot], rests[pivot] = length, 0.0
