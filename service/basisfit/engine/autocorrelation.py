"""Estimates the ρ of AR(1) noise by restricted maximum likelihood. Plain ML would make intervals too narrow.

Take each fitted row of [W | y] with the one before it. If they lie d rows apart, let φ = ρ^d and a = (1 + φ)/(1 - φ).
The whitened Gram matrix is then the sum of these squares:

    (first row² + last row²)/2 + Σ (a·difference² + sum²/a)/4

So one pass, which factors the differences and the sums for each d, serves every ρ. No weight is negative, and
nothing cancels as ρ nears ±1.
"""

import math
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Self

import numpy as np

from basisfit.engine.factor import Factor
from basisfit.engine.projection import Projection
from basisfit.engine.rows import Block, Rows
from basisfit.engine.sample import Sample
from basisfit.engine.whitening import WHITE, Autoregressive
from basisfit.errors import InvalidRequest
from basisfit.numerics.compiled import Floats, Integers, allocating_kernel, kernel, subtract_multiple
from basisfit.numerics.factors import absorb
from basisfit.numerics.roots import BRACKET, roots, set_bracket
from basisfit.numerics.triangular import TILE, factor_of

# In atanh ρ, where the likelihood is nearly quadratic. The ends are |ρ| = 1 - 1.7e-6.
GRID = (-7.0, -2.0, -0.7, 0.0, 0.7, 1.5, 2.5, 4.0, 7.0)
MOST_HALVINGS = 20


def with_estimated_rho(rows: Rows) -> Rows:
    rows = rows.whitened_by(WHITE)
    squares, bounds, gaps = rows.reduce(_pairs_of, behind=1).stacked()
    count = 1.0 + sum(gaps[:, 1].tolist())
    r = factor_of(_weigh(squares, bounds, gaps, 0.0)[0])
    white = Projection(rows.expansion, Factor(r, np.array([[count], [count], [0.0]])))
    if (dof := count - white.rank) < 2:
        raise InvalidRequest(
            f"Estimating rho needs at least two more rows than independent terms, and there are {dof:.0f}. "
            "State `rho`, or use fewer terms.",
            "#/noise",
        )
    if not white.rss[0] > 1e-28 * (white.target[0] @ white.target[0]):
        return rows.whitened_by(Autoregressive(0.0))  # an exact fit says nothing of the noise
    if white.is_deficient:
        squares = np.vstack([white.root[0].T @ squares[:-1], squares[-1]])

    def deviance(z: float) -> tuple[float, float]:
        if isinstance(rows.source, Sample):
            rows.source.budget.check()
        return _deviance(squares, bounds, gaps, dof, z)

    return rows.whitened_by(Autoregressive(math.tanh(_minimum(deviance))))


def _minimum(function: Callable[[float], tuple[float, float]]) -> float:
    """Of a function that gives its slope too. Comparing values alone would find only half the digits."""
    points = [(z, *function(z)) for z in GRID]
    for _ in range(MOST_HALVINGS):
        # If every gap is even, ρ and -ρ tie. The last of equals is the positive one.
        best = min(reversed(range(len(points))), key=lambda index: points[index][1])
        z, _, slope = points[best]
        if math.isnan(slope) or (z == GRID[0] and slope >= 0) or (z == GRID[-1] and slope <= 0):
            break
        (left, _, falling), (right, _, rising) = points[best : best + 2] if slope <= 0 else points[best - 1 : best + 1]
        if falling < 0 < rising:
            set_bracket(bracket := np.empty((1, BRACKET)), 0, left, right, falling, rising, 0.0)
            return roots(lambda z: np.array([function(z.item())[1]]), bracket, 1e-13).item()
        # The slope turns twice within the cell, or is 0 at an end of it, as at ρ = 0 if no rows are adjacent.
        for index in {min(best + 1, len(points) - 1), max(best, 1)}:
            middle = (points[index - 1][0] + points[index][0]) / 2
            points.append((middle, *function(middle)))
        points.sort()
    return z


@dataclass
class _Pairs:
    """For each gap d, the differences and then the sums, in the columns of one matrix.

    A gap with more pairs than there are terms keeps its two factors instead. The many rare gaps so need little memory.
    """

    ends: list[Floats] = field(default_factory=list)  # the first row and the last
    counts: Counter[int] = field(default_factory=Counter)
    few: dict[int, Floats] = field(default_factory=dict)  # (p + 1, 2, count)
    factors: dict[int, Floats] = field(default_factory=dict)  # (2, p + 1, p + 1)

    def add(self, gap: int, count: int, pairs: Floats) -> None:
        """`pairs` is (p + 1, 2, m), and stands for `count` of them."""
        self.counts[gap] += count
        if gap in self.few:
            pairs = np.concatenate([self.few.pop(gap), pairs], axis=2)
        size, _, length = pairs.shape
        if self.counts[gap] < size:
            self.few[gap] = pairs
            return
        if gap not in self.factors:
            self.factors[gap] = np.zeros((2, size, size))
        absorb(self.factors[gap], np.ascontiguousarray(pairs).reshape(size, -1), np.array([0, length, 2 * length]))

    def of(self, gap: int) -> Floats:
        return self.few[gap] if gap in self.few else self.factors[gap].transpose(2, 0, 1)

    def merge(self, later: Self) -> Self:
        self.ends = self.ends[:1] + later.ends[1:]
        for gap, count in later.counts.items():
            self.add(gap, count, later.of(gap))
        return self

    def stacked(self) -> tuple[Floats, Integers, Integers]:
        """(p + 1, m): the two ends, then the columns of each gap; where those begin; (k, 2) each gap and count."""
        parts = [*self.ends, *(self.of(gap).reshape(len(self.ends[0]), -1) for gap in self.counts)]
        bounds = np.array([*accumulate(part.shape[1] for part in parts)][1:])
        squares = np.ascontiguousarray(np.concatenate(parts, axis=1))
        return squares, bounds, np.array([*self.counts.items()], np.int64).reshape(-1, 2)


def _pairs_of(rows: Rows) -> _Pairs:
    def visit(pairs: _Pairs, block: Block) -> None:
        numbers, gap = block.span.row_numbers(), 0
        pairs.ends = [pairs.ends[0] if pairs.ends else block.high[:, :1].copy(), block.matrix[:, -1:].copy()]
        while gap := _next_gap(numbers, gap):
            own = _pair_up(block.high, numbers, gap)
            pairs.add(gap, own.shape[2], own)

    return rows.accumulate(_Pairs, visit, behind=1)


@kernel
def _next_gap(numbers: Integers, done: int) -> int:
    """The least that is greater than `done`, or 0."""
    least = 0
    for n in range(1, len(numbers)):
        gap = numbers[n] - numbers[n - 1]
        if gap > done and (gap < least or not least):
            least = gap
    return least


@allocating_kernel
def _pair_up(block: Floats, numbers: Integers, gap: int) -> Floats:
    """(p + 1, 2, m): the difference and the sum of each two neighbours that lie `gap` rows apart."""
    earlier, count = np.empty(len(numbers), np.uint64), 0
    for n in range(1, len(numbers)):
        earlier[count] = n - 1
        count += numbers[n] - numbers[n - 1] == gap
    pairs = np.empty((len(block), 2, count))
    for j in range(len(block)):
        firsts, seconds, differences, sums = block[j], block[j, 1:], pairs[j, 0], pairs[j, 1]
        for n in range(count):
            first, second = firsts[earlier[n]], seconds[earlier[n]]
            differences[n], sums[n] = second - first, second + first
    return pairs


@allocating_kernel
def _deviance(squares: Floats, bounds: Integers, gaps: Integers, dof: float, z: float) -> tuple[float, float]:
    """-2 log of the restricted likelihood at ρ = tanh z, less a constant, and its derivative in z."""
    weighted, rates, value, slope = _weigh(squares, bounds, gaps, z)
    r = factor_of(weighted)[0]
    _orthonormalize(weighted, r)
    for j in range(len(r)):
        times = dof if j == len(r) - 1 else 1.0
        value += 2 * times * math.log(r[j, j])
        for n in range(len(rates)):
            slope += times * rates[n] * weighted[j, n] ** 2
    return value, slope


@allocating_kernel
def _weigh(squares: Floats, bounds: Integers, gaps: Integers, z: float) -> tuple[Floats, Floats, float, float]:
    """The columns times the roots of their weights; the derivative of each log weight; log det V and its derivative."""
    weighted, rates, rho = np.empty(squares.shape), np.zeros(squares.shape[1]), math.tanh(z)
    scales, log_det, slope = np.empty(len(rates)), 0.0, 0.0
    scales[0] = scales[1] = math.sqrt(0.5)
    for k in range(len(gaps)):
        gap, count = float(gaps[k, 0]), gaps[k, 1]
        link = rho**gap
        variance, root = (1 - link) * (1 + link), math.sqrt((1 + link) / (1 - link))
        rate = 2 * gap * rho ** (gap - 1) * (1 - rho) * (1 + rho) / variance
        log_det, slope = log_det + count * math.log(variance), slope - count * link * rate
        for n in range(bounds[k], bounds[k + 1]):
            is_difference = 2 * n < bounds[k] + bounds[k + 1]
            scales[n], rates[n] = (root / 2, rate) if is_difference else (0.5 / root, -rate)
    for j in range(len(squares)):
        for n in range(len(scales)):
            weighted[j, n] = squares[j, n] * scales[n]
    return weighted, rates, log_det, slope


@kernel
def _orthonormalize(block: Floats, r: Floats) -> None:
    """Turns the rows of the block, whose factor is `r`, into those of Q'."""
    for start in range(0, block.shape[1], TILE // 2):
        for k in range(len(r)):
            pivot, is_used = block[k, start : start + TILE // 2], False
            for n in range(len(pivot)):
                pivot[n] /= r[k, k]
                is_used |= pivot[n] != 0
            for j in range(k + 1, len(r) if is_used else 0):
                subtract_multiple(block[j, start : start + TILE // 2], r[k, j], pivot)
