"""Solves f(x) = y for a curve of one input, and finds out whether the solution is the only one."""

import math

import numpy as np

from basisfit.budget import Budget
from basisfit.engine.curve import Curve
from basisfit.errors import NotFinite
from basisfit.numerics.compiled import EPSILON, Floats, Integers, allocating_kernel, kernel
from basisfit.numerics.roots import BRACKET, Function, roots, set_bracket

GRID = np.linspace([1, 0], [0, 1], 257)  # as weights of the two ends of a range


def solutions(curve: Curve, readings: Floats, lower: float, upper: float, budget: Budget) -> tuple[Integers, Floats]:
    """How many x in [lower, upper] give each reading, counted up to 2, and that x where there is just one."""
    # Taking the offset from the readings keeps digits, but it is no constant if an input stood in for the intercept.
    level = curve.offset if curve.expansion.constant_input is None else 0.0
    bare = Curve(curve.expansion, curve.offset - level, curve.working)

    def derivative_of(order: int) -> Function:
        return lambda x: bare.along(x, order, budget)[0]

    def merged(*parts: Floats) -> Floats:
        x = np.concatenate(parts)
        x.sort()
        return x[: _keep_distinct(x, lower, upper)]

    value, slope, bend = map(derivative_of, range(3))
    x = merged(GRID.dot((lower, upper)), *[piece.landmarks(lower, upper) for piece, _ in curve.expansion.pieces])
    # Two turning points close together have a point of inflection between them, so those are found first.
    for derivative in (bend, slope):
        if len(brackets := _sign_changes(x, derivative(x))):
            x = merged(x, roots(derivative, brackets))
    y = value(x)
    starts, reaches = _stretches(y, level)
    if not len(starts):
        raise NotFinite("The curve overflows float64 within the range. Give a narrower `range`.", "#/range")
    counts, brackets = _locate(x, y, starts, reaches, reaches.argsort(), readings - level)
    return counts, roots(value, brackets)


@kernel
def _keep_distinct(x: Floats, lower: float, upper: float) -> int:
    """Moves each sorted value that lies in the range to the front, once, and counts them."""
    count = 0
    for value in x:
        if lower <= value <= upper and (not count or value > x[count - 1]):
            x[count] = value
            count += 1
    return count


@allocating_kernel
def _sign_changes(x: Floats, y: Floats) -> Floats:
    brackets, count = np.empty((len(x), BRACKET)), 0
    for n in range(len(x) - 1):
        if y[n] < 0 < y[n + 1] or y[n] > 0 > y[n + 1]:
            set_bracket(brackets, count, x[n], x[n + 1], y[n], y[n + 1], 0.0)
            count += 1
    return brackets[:count]


@allocating_kernel
def _stretches(y: Floats, level: float) -> tuple[Integers, Floats]:
    """Where each monotone stretch starts and the last ends, and (2, k) the least and greatest value that each reaches.

    Those allow for rounding. If a value is not finite, there are no starts.
    """
    starts, count, direction, largest = np.zeros(len(y) + 1, np.int64), 1, 0.0, 0.0
    for n in range(len(y)):
        if not math.isfinite(y[n]):
            return starts[:0], np.empty((2, 0))
        largest = max(largest, abs(y[n]))
        if n and y[n] != y[n - 1]:
            if direction and (y[n] > y[n - 1]) != (direction > 0):
                starts[count] = n - 1
                count += 1
            direction = y[n] - y[n - 1]
    starts[count] = len(y) - 1
    reaches, rounding = np.empty((2, count)), 8 * EPSILON * (largest + abs(level))
    for k in range(count):
        first, last = y[starts[k]], y[starts[k + 1]]
        reaches[0, k], reaches[1, k] = min(first, last) - rounding, max(first, last) + rounding
    return starts[: count + 1], reaches


@allocating_kernel
def _locate(
    x: Floats, y: Floats, starts: Integers, reaches: Floats, order: Integers, aims: Floats
) -> tuple[Integers, Floats]:
    """How many stretches reach each aim, and a bracket if it is one, else NaN. `order` sorts both rows of `reaches`."""
    levels, sums = np.empty(reaches.shape), np.zeros((2, reaches.shape[1] + 1), np.int64)
    for side in range(2):
        for k in range(reaches.shape[1]):
            levels[side, k], sums[side, k + 1] = reaches[side, order[side, k]], sums[side, k] + order[side, k]
    counts, brackets = np.empty(len(aims), np.int64), np.empty((len(aims), BRACKET))
    lows, highs = levels[0], levels[1]
    for n, aim in enumerate(aims):
        entered, left = (
            _count_before(lows, 0, len(lows), 1.0, aim, True),
            _count_before(highs, 0, len(highs), 1.0, aim, False),
        )
        counts[n] = min(entered - left, 2)
        if counts[n] != 1:
            set_bracket(brackets, n, np.nan, np.nan, np.nan, np.nan, aim)
            continue
        stretch = sums[0, entered] - sums[1, left]  # the numbers of those entered, less those left, sum to its own
        first, last = starts[stretch], starts[stretch + 1]
        cell = first + _count_before(y, first + 1, last, 1.0 if y[last] >= y[first] else -1.0, aim, False)
        end = min(cell + 1, last)
        set_bracket(brackets, n, x[cell], x[end], y[cell], y[end], aim)
    return counts, brackets


@kernel
def _count_before(values: Floats, first: int, stop: int, sign: float, aim: float, counts_equal: bool) -> int:
    """How many of the values from `first` to `stop` come before the aim. They rise if `sign` is 1, and fall if -1."""
    place, length = first, stop - first
    while length > 0:
        half = (length + 1) // 2
        value = values[place + half - 1]
        place += half * ((sign * value < sign * aim) | (counts_equal & (value == aim)))
        length -= half
    return place - first
