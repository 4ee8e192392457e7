"""Solves function(x) = aim in many brackets at once, by Anderson and Björck's regula falsi.

Only the step between two evaluations is compiled, so the function may be any Python code.
"""

from collections.abc import Callable

import numpy as np

from basisfit.numerics.compiled import EPSILON, Floats, kernel

MOST_STEPS = 200
# The columns of a table of brackets. B is the end that moved last.
BRACKET = 7
A, B, MISS_AT_A, MISS_AT_B, AIM, TOLERANCE, PLACE = range(BRACKET)

Function = Callable[[Floats], Floats]


@kernel
def set_bracket(brackets: Floats, n: int, a: float, b: float, at_a: float, at_b: float, aim: float) -> None:
    brackets[n, A], brackets[n, B], brackets[n, AIM] = a, b, aim
    brackets[n, MISS_AT_A], brackets[n, MISS_AT_B] = at_a - aim, at_b - aim


def roots(function: Function, brackets: Floats, precision: float = 2 * EPSILON) -> Floats:
    """Overwrites `brackets` (n, BRACKET). `precision` is relative to the larger end.

    Where the function misses the aim on the same side at both ends, the answer is the end that misses less.
    """
    found, x = np.empty(len(brackets)), np.empty(len(brackets))
    count = _start(brackets, precision, x, found)
    for step in range(1, MOST_STEPS):
        if not count:
            break
        # Every few steps a halving makes sure of progress, as at a kink.
        count = _step(brackets, function(x[:count]), step > 4 and step % 3 == 0, x, found)
    return found


@kernel
def _start(brackets: Floats, precision: float, x: Floats, found: Floats) -> int:
    """Like `_step`, it moves the brackets that are still open to the front, counts them, and gives each an x to try."""
    count = 0
    for place, own in enumerate(brackets):
        found[place] = own[A] if abs(own[MISS_AT_A]) < abs(own[MISS_AT_B]) else own[B]
        if own[MISS_AT_A] < 0 < own[MISS_AT_B] or own[MISS_AT_B] < 0 < own[MISS_AT_A]:
            own[TOLERANCE], own[PLACE] = precision * max(abs(own[A]), abs(own[B])), place
            x[count] = _keep(own, brackets[count], False)
            count += 1
    return count


@kernel
def _step(brackets: Floats, values: Floats, is_halving: bool, x: Floats, found: Floats) -> int:
    count = 0
    for n in range(len(values)):
        own = brackets[n]
        miss = values[n] - own[AIM]
        if (miss < 0) != (own[MISS_AT_B] < 0):
            own[A], own[MISS_AT_A] = own[B], own[MISS_AT_B]
        else:
            ratio = 1 - miss / own[MISS_AT_B]
            own[MISS_AT_A] *= ratio if ratio > 0 else 0.5
        own[B], own[MISS_AT_B] = x[n], miss
        found[int(own[PLACE])] = x[n]
        if not abs(miss) > 2 * EPSILON * abs(own[AIM]):
            continue
        if abs(own[B] - own[A]) <= 2 * own[TOLERANCE]:
            found[int(own[PLACE])] -= (own[B] - own[A]) * _share(own)
        else:
            x[count] = _keep(own, brackets[count], is_halving)
            count += 1
    return count


@kernel
def _keep(own: Floats, kept: Floats, is_halving: bool) -> float:
    """The next x stays clear of both ends. A short step proves nothing, so it must be long enough to cross the root."""
    for column in range(len(own)):
        kept[column] = own[column]
    least = min(own[TOLERANCE] / abs(own[B] - own[A]), 0.5)
    return own[B] - (own[B] - own[A]) * (0.5 if is_halving else min(max(_share(own), least), 1 - least))


@kernel
def _share(own: Floats) -> float:
    """How far from B towards A the chord meets the aim."""
    return own[MISS_AT_B] / (own[MISS_AT_B] - own[MISS_AT_A])
