"""Covariances that do not trust the noise model: HC3 and Newey-West.

Both sum products of the scores root'·w̃·r̃. In these coordinates G is the identity, so units play no part.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from basisfit.engine.inference.influence import FULL_LEVERAGE
from basisfit.engine.numerics.compiled import Floats, Integers, allocating_kernel
from basisfit.engine.rows import Block, Rows
from basisfit.engine.solution import Solution
from basisfit.errors import InvalidRequest


@dataclass
class _Sum:
    total: Floats

    def merge(self, later: Self) -> Self:
        self.total += later.total
        return self


def hc3_root(solution: Solution) -> Floats | None:
    """(k, k): turns the classical factor for σ = 1 into HC3's. None if a row has leverage 1."""
    meat = solution.reduction.rows.reduce(_hc3_meat, solution.projection.root[0], solution.working).total
    return _square_root(meat) if np.isfinite(meat).all() else None


def hac_root(solution: Solution, lags: int) -> Floats:
    """Likewise for Newey-West."""
    projection, rows = solution.projection, solution.reduction.rows
    if lags >= (count := projection.rows[0]):
        raise InvalidRequest(
            f"`lags` is {lags}, but only {count:.0f} rows are fitted. Give fewer, or leave it out.",
            "#/covariance_method/lags",
        )
    half = rows.reduce(_hac_half, projection.root[0], solution.working, lags, behind=lags).total
    return _square_root((half + half.T) * (count / (count - projection.rank)))


def andrews_lags(solution: Solution) -> int:
    """Andrews' (1991) plug-in bandwidth for Bartlett weights, from an AR(1) fit to each score."""
    projection, rows = solution.projection, solution.reduction.rows
    squares, products = rows.reduce(_first_lag, projection.root[0], solution.working, behind=1).total
    rho = np.nan_to_num(products / squares).clip(-0.97, 0.97)
    weights = (squares / squares.max(initial=0) * (1 - rho**2)) ** 2 / (1 - rho) ** 4
    alpha = np.nan_to_num(np.sum(weights * 4 * rho**2 / (1 - rho**2) ** 2) / weights.sum())
    return int(min(1.1447 * (alpha * projection.rows[0]) ** (1 / 3), projection.rows[0] - 1))


def _square_root(matrix: Floats) -> Floats:
    """Equilibrated first, so that a quiet group of rows keeps its small variance beside a noisy one."""
    scales = np.sqrt(np.abs(matrix.diagonal()))
    scales[scales == 0] = 1
    values, vectors = np.linalg.eigh(matrix / scales / scales[:, None])
    return scales[:, None] * vectors * np.sqrt(values.clip(0))


def _scores(block: Block, root: Floats) -> Floats:
    """History rows too."""
    assert block.residual is not None
    scores = root.T @ block.high[:-1, : len(block.span)]
    scores *= block.residual[0]
    return scores


def _hc3_meat(rows: Rows, root: Floats, working: Floats) -> _Sum:
    def visit(meat: _Sum, block: Block) -> None:
        assert block.residual is not None
        scores = root.T @ block.matrix[:-1]
        leverage = np.einsum("kn,kn->n", scores, scores)
        scores *= block.residual[0, block.span.lead :] / np.where(leverage < FULL_LEVERAGE, 1 - leverage, np.nan)
        meat.total += scores @ scores.T

    return rows.accumulate(lambda: _Sum(np.zeros((root.shape[1],) * 2)), visit, coefficients=working)


def _hac_half(rows: Rows, root: Floats, working: Floats, lags: int) -> _Sum:
    def visit(half: _Sum, block: Block) -> None:
        scores, lead = _scores(block, root), block.span.lead
        half.total += scores[:, lead:] @ _bartlett_sums(scores, block.span.row_numbers(), lags)[:, lead:].T

    return rows.accumulate(lambda: _Sum(np.zeros((root.shape[1],) * 2)), visit, coefficients=working, behind=lags)


def _first_lag(rows: Rows, root: Floats, working: Floats) -> _Sum:
    def visit(sums: _Sum, block: Block) -> None:
        scores, lead = _scores(block, root), block.span.lead
        start = max(lead, 1)
        is_adjacent = np.diff(block.span.row_numbers()[start - 1 :]) == 1
        sums.total[0] += np.vecdot(scores[:, lead:], scores[:, lead:])
        sums.total[1] += np.vecdot(scores[:, start:] * is_adjacent, scores[:, start - 1 : -1])

    return rows.accumulate(lambda: _Sum(np.zeros((2, root.shape[1]))), visit, coefficients=working, behind=1)


@allocating_kernel
def _bartlett_sums(scores: Floats, numbers: Integers, lags: int) -> Floats:
    """Half of each score plus its predecessors', weighted by 1 - distance/(lags + 1). Running sums make it O(n)."""
    out, step = np.empty(scores.shape), 1 / (lags + 1)
    for k in range(len(scores)):
        oldest, plain, weighted = 0, 0.0, 0.0
        for n in range(len(numbers)):
            if n and numbers[n] - numbers[n - 1] > lags:
                oldest, plain, weighted = n, 0.0, 0.0
            elif n:
                weighted -= plain * (step * (numbers[n] - numbers[n - 1]))
            while numbers[n] - numbers[oldest] > lags:
                plain -= scores[k, oldest]
                weighted -= scores[k, oldest] * (1 - step * (numbers[n] - numbers[oldest]))
                oldest += 1
            out[k, n] = weighted + scores[k, n] / 2
            plain, weighted = plain + scores[k, n], weighted + scores[k, n]
    return out
