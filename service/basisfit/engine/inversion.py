"""Solves f(x) = y for a curve of one input, and finds out whether the solution is the only one."""

from collections.abc import Callable

import numpy as np

from basisfit.budget import Budget
from basisfit.engine.curve import Curve
from basisfit.engine.numerics.compiled import EPSILON, Floats, Integers
from basisfit.engine.sample import EVERY_ROW, Inputs, Sample

GRID = 257

Function = Callable[[Floats], Floats]


def evaluate(curve: Curve, x: Floats, order: int, budget: Budget) -> tuple[Floats, Floats | None]:
    bounds = np.array([0, len(x)])
    inputs = Inputs(len(x), {curve.expansion.specs[0].inputs[0]: x}, {}, {})
    return curve.at(Sample(inputs, bounds, EVERY_ROW, bounds, budget), order)


def solutions(curve: Curve, readings: Floats, lower: float, upper: float, budget: Budget) -> tuple[Integers, Floats]:
    """How many x in [lower, upper] give each reading, counted up to 2, and that x where there is just one."""
    # Taking the offset from the readings keeps digits, but it is no constant if an input stood in for the intercept.
    level = curve.offset if curve.expansion.constant_input is None else 0.0
    bare = Curve(curve.expansion, curve.offset - level, curve.working)

    def derivative_of(order: int) -> Function:
        return lambda x: evaluate(bare, x, order, budget)[0]

    value, slope, bend = map(derivative_of, range(3))
    marks = [piece.landmarks(lower, upper) for piece, _ in curve.expansion.pieces]
    x = np.unique(np.concatenate([np.linspace(lower, upper, GRID), *marks]).clip(lower, upper))
    # Two turning points close together have a point of inflection between them, so those are found first.
    for derivative in (bend, slope):
        at = derivative(x)
        cells = np.flatnonzero(np.sign(at[:-1]) * np.sign(at[1:]) < 0)
        x = np.union1d(x, _root(derivative, np.zeros(len(cells)), x[cells], x[cells + 1], at[cells], at[cells + 1]))
    y, aims = value(x), readings - level
    counts, cells = _locate(y, aims, 8 * EPSILON * (np.abs(y).max() + abs(level)))
    found, single = np.full(len(aims), np.nan), counts == 1
    cells, aims = cells[single], aims[single].clip(y.min(), y.max())
    found[single] = _root(value, aims, x[cells], x[cells + 1], y[cells] - aims, y[cells + 1] - aims)
    return counts, found


def _locate(y: Floats, aims: Floats, rounding: float) -> tuple[Integers, Integers]:
    """For a curve that is monotone between its values `y`: how many stretches reach each aim, and the cell of one."""
    rises = np.diff(y) > 0
    moves = np.flatnonzero(np.diff(y))
    starts = np.concatenate([[0], moves[1:][rises[moves[1:]] != rises[moves[:-1]]], [len(y) - 1]])
    lows, highs = np.sort([y[starts[:-1]], y[starts[1:]]], axis=0)
    lows, highs = lows - rounding, highs + rounding
    by_low, by_high = np.argsort(lows), np.argsort(highs)
    entered, left = lows[by_low].searchsorted(aims, "right"), highs[by_high].searchsorted(aims)
    # The numbers of the stretches entered, less those left, sum to that of the only one.
    stretches = np.cumsum([0, *by_low])[entered] - np.cumsum([0, *by_high])[left]
    counts, cells = np.minimum(entered - left, 2), np.zeros(len(aims), np.int64)
    for stretch in np.flatnonzero(np.bincount(stretches[counts == 1])):
        mine, part = (stretches == stretch) & (counts == 1), y[starts[stretch] : starts[stretch + 1] + 1]
        sign = 1 if part[-1] >= part[0] else -1
        cells[mine] = starts[stretch] + (sign * part[1:-1]).searchsorted(sign * aims[mine])
    return counts, cells


def _root(function: Function, aims: Floats, a: Floats, b: Floats, at_a: Floats, at_b: Floats) -> Floats:
    """A solution of function(x) = aim in each bracket, given the misses at its ends (Anderson and Björck's method)."""
    found = np.where(np.abs(at_a) < np.abs(at_b), a, b)
    open_ = np.flatnonzero(np.sign(at_a) * np.sign(at_b) < 0)
    aims, a, b, at_a, at_b = (values[open_] for values in (aims, a, b, at_a, at_b))
    tolerance = 2 * EPSILON * np.maximum(np.abs(a), np.abs(b))
    for step in range(200):
        if not len(open_):
            break
        # Every few steps a halving makes sure of progress, as at a kink.
        is_halving = step > 4 and step % 3 == 0
        x = (a + b) / 2 if is_halving else b - (b - a) * (at_b / (at_b - at_a))
        miss = function(x) - aims
        found[open_], crossed, ratio = x, (miss < 0) != (at_b < 0), 1 - miss / at_b
        goes_on = (np.abs(miss) > 2 * EPSILON * np.abs(aims)) & (np.abs(x - b) > tolerance)
        a, at_a = np.where(crossed, b, a), np.where(crossed, at_b, at_a * np.where(ratio > 0, ratio, 0.5))
        b, at_b = x, miss
        if not goes_on.all():
            kept = np.flatnonzero(goes_on)
            open_ = open_[kept]
            aims, a, b, at_a, at_b, tolerance = (values[kept] for values in (aims, a, b, at_a, at_b, tolerance))
    return found
