"""Families of polynomials, each given by its three-term recurrence, in double-double arithmetic.

A recurrence is a (2, degree + 1) array `rule` with t·P[k] = rule[0, k]·P[k + 1] + rule[1, k]·P[k - 1] and P[0] = 1.
A frame is a pair (middle, gain) with t = gain·(x - middle).
"""

from functools import lru_cache

import numpy as np

from basisfit.numerics.compiled import Floats, Integers, allocating_kernel, copy, inlined_kernel, kernel
from basisfit.numerics.double_double import Pair, add, divide, exact_product, multiply, two_sum
from basisfit.numerics.instructions import fma

TILE = 256  # rows at a time, so that the recurrence stays within the first-level cache


@lru_cache(256)
def rule_of(family: str, degree: int) -> Floats:
    k = np.arange(degree + 1.0)
    if family == "power":
        return np.array([np.ones_like(k), np.zeros_like(k)])
    down = k / (2 * k + 1) if family == "legendre" else np.minimum(k, 0.5)
    return np.array([1 - down, down])


def evaluate(x: Floats, bounds: Integers, frames: Floats, rule: Floats, seed: Pair, high: Floats, low: Floats) -> None:
    """Fills the rows with P[1], P[2]…; or, for a `seed` (center, scale) of scale > 0, with u·P[0], u·P[1]…"""
    _evaluate(x, bounds, frames, rule, seed, high, low, np.empty((4, TILE)))


@kernel
def _evaluate(
    x: Floats, bounds: Integers, frames: Floats, rule: Floats, seed: Pair, high: Floats, low: Floats, work: Floats
) -> None:
    seeded, s = int(seed[1] > 0), 0
    for start in range(0, len(x), TILE):
        stop = min(start + TILE, len(x))
        t, t_low, first, first_low = work[0, : stop - start], work[1], work[2], work[3]
        while s + 1 < len(bounds) and bounds[s] < stop:
            begin = max(bounds[s], start)
            _to_frame(x[begin : min(bounds[s + 1], stop)], frames[s], t[begin - start :], t_low[begin - start :])
            s += 1
        s -= 1
        for n in range(len(t)):
            first[n], first_low[n] = divide(two_sum(x[start + n], -seed[0]), (seed[1], 0.0)) if seeded else (1.0, 0.0)
        if seeded:
            copy(high[0, start:stop], first)
        if seeded and len(low):
            copy(low[0, start:stop], first_low)
        for row in range(seeded, len(high)):
            # These scale exactly for powers and Chebyshev polynomials, being 0, 1 or 2.
            a, b = 1 / rule[0, row - seeded], -rule[1, row - seeded] / rule[0, row - seeded]
            last, old = high[row - 1, start:] if row else first, high[row - 2, start:] if row > 1 else first
            if len(low):
                last_low = low[row - 1, start:] if row else first_low
                old_low = low[row - 2, start:] if row > 1 else first_low
                _raise_exactly(a, b, t, t_low, last, last_low, old, old_low, high[row, start:], low[row, start:])
            else:
                _raise(a, b, t, last, old, high[row, start:])


@kernel
def _to_frame(x: Floats, frame: Floats, t: Floats, t_low: Floats) -> None:
    middle, gain = frame[0], frame[1]
    for n in range(len(x)):
        t[n], t_low[n] = multiply(two_sum(x[n], -middle), (gain, 0.0))


@kernel
def _raise(a: float, b: float, t: Floats, last: Floats, old: Floats, new: Floats) -> None:
    for n in range(len(t)):
        new[n] = fma(a * t[n], last[n], b * old[n])


@kernel
def _raise_exactly(
    a: float,
    b: float,
    t: Floats,
    t_low: Floats,
    last: Floats,
    last_low: Floats,
    old: Floats,
    old_low: Floats,
    new: Floats,
    new_low: Floats,
) -> None:
    for n in range(len(t)):
        high, low = exact_product((t[n], t_low[n]), (last[n], last_low[n]))
        new[n], new_low[n] = add((a * high, a * low), (b * old[n], b * old_low[n]))


def convert(frames: Floats, working: Floats, center: float, scale: float, requested: Floats) -> tuple[Floats, Floats]:
    """The working polynomials in terms of the requested ones of u = (x - center)/scale, and the reverse."""
    shape = (2, len(frames), working.shape[1], working.shape[1])
    forward, backward = np.zeros(shape), np.zeros(shape)
    _convert(frames, working, center, scale, requested, forward, backward)
    return forward, backward[0]


@kernel
def _convert(
    frames: Floats, working: Floats, center: float, scale: float, requested: Floats, forward: Floats, backward: Floats
) -> None:
    for s in range(len(frames)):
        gain, offset = (frames[s, 1], 0.0), two_sum(center, -frames[s, 0])
        slope = multiply(gain, (scale, 0.0))
        _substitute(working, slope, multiply(gain, offset), requested, forward, s)
        _substitute(requested, divide((1.0, 0.0), slope), divide(offset, (-scale, 0.0)), working, backward, s)


@inlined_kernel
def _substitute(source: Floats, slope: Pair, offset: Pair, target: Floats, out: Floats, s: int) -> None:
    """Column k of out[:, s] becomes the source's P[k](slope·t + offset), in the target's polynomials of t."""
    out[0, s, 0, 0] = 1.0
    for k in range(out.shape[2] - 1):
        for i in range(k + 2):
            raised = (0.0, 0.0)
            if i > 0:
                raised = multiply((out[0, s, i - 1, k], out[1, s, i - 1, k]), (target[0, i - 1], 0.0))
            if i < k:
                raised = add(raised, multiply((out[0, s, i + 1, k], out[1, s, i + 1, k]), (target[1, i + 1], 0.0)))
            entry = add(multiply(slope, raised), multiply(offset, (out[0, s, i, k], out[1, s, i, k])))
            if k > 0:
                entry = add(entry, multiply((out[0, s, i, k - 1], out[1, s, i, k - 1]), (-source[1, k], 0.0)))
            out[0, s, i, k + 1], out[1, s, i, k + 1] = multiply(entry, (1 / source[0, k], 0.0))


@allocating_kernel
def differentiate(x: Floats, frame: Floats, rule: Floats, seed: Pair, count: int, order: int) -> Floats:
    """That derivative of the `count` rows that `evaluate` gives."""
    middle, gain, seeded = frame[0], frame[1], int(seed[1] > 0)
    out = np.empty((count, len(x)))
    # Row d + 1 of each holds derivative d of a polynomial, and row 0 stays 0.
    last, old = np.zeros((order + 2, len(x))), np.zeros((order + 2, len(x)))
    for n in range(len(x)):
        last[1, n], last[2, n] = ((x[n] - seed[0]) / seed[1], 1 / seed[1]) if seeded else (1.0, 0.0)
    for row in range(count):
        if row >= seeded:
            up, down = rule[0, row - seeded], rule[1, row - seeded]
            for d in range(order + 1):
                for n in range(len(x)):
                    raised = gain * (x[n] - middle) * last[d + 1, n] + gain * d * last[d, n]
                    old[d + 1, n] = (raised - down * old[d + 1, n]) / up
            last, old = old, last
        copy(out[row], last[order + 1])
    return out
