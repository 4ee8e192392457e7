"""Finds a LASSO's optimum by an active-set method on an updated QR factor (Osborne, Presnell and Turlach).

Unlike coordinate descent it ends at the exact optimum however alike the columns are, and it never forms A'A.
The elastic net is a LASSO with extra rows, which hold the root of its ridge.
"""

import math

import numpy as np

from basisfit.numerics.compiled import EPSILON, Floats, Integers, copy, dot, kernel, subtract_multiple
from basisfit.numerics.graded import reflect

STEPS = 50  # for each descent
DISORDER = 1e4  # a pivot that outweighs an earlier one this much has spoiled as many digits of the later columns
TIE = 1e-11  # pulls this close count as equal
SETTLED = 1e-14  # a surplus of ridge that errs by this share of λ is made up for
SLOW = 0.6  # if a step leaves more than this share of that error, factoring again is faster
PHI, SIGN, LENGTH, BARRED, LACKS_ROW, TRIAL = range(6)
FACTORED, NEXT_ROW = range(2)
MISFIT, ENTRY_SIZE = range(2)

# The columns (k, rank), the aim, and the λ of the ridge.
Problem = tuple[Floats, Floats, float]
# The rotated columns, one in each row, then any rows that track the rotation, then the aim; the columns' order, active
# ones first; PHI to TRIAL for each column; MISFIT and ENTRY_SIZE for each entry; and the ridge that was FACTORED, with
# the NEXT_ROW that is free for it.
Factor = tuple[Floats, Integers, Floats, Floats, Floats]


def new_factor(size: int, rank: int, has_ridge: bool, tracks_rotation: bool) -> Factor:
    length = rank + 1 + size * has_ridge
    work = np.empty((size + rank * tracks_rotation + 1, length))
    return work, np.arange(size), np.zeros((6, size)), np.empty((2, length)), np.zeros(2)


@kernel
def restart(problem: Problem, factor: Factor, count: int) -> None:
    """Loads a problem, and factors the active columns, always the one with the most left of it first."""
    (columns, aim, ridge), (work, order, state, entries, ridge_rows) = problem, factor
    (size, rank), sizes = columns.shape, entries[ENTRY_SIZE]
    ridge_rows[FACTORED], ridge_rows[NEXT_ROW] = ridge, rank
    for j in range(len(work)):
        for i in range(work.shape[1]):
            work[j, i] = i == j - size and i < rank
    copy(work[-1, :rank], aim)
    for j in range(size):
        copy(work[j, :rank], columns[j])
        state[LENGTH, j] = math.sqrt(dot(columns[j], columns[j]) + ridge)
        state[LACKS_ROW, j] = work.shape[1] > rank + 1  # only the elastic net has such rows, whatever `ridge` is
    # Rounding in an entry is relative to the largest in that or a later place, not to the column's length.
    largest = math.sqrt(ridge)
    for i in range(rank - 1, -1, -1):
        for j in range(size):
            largest = max(largest, abs(columns[j, i]))
        sizes[i] = largest
    for i in range(len(sizes)):
        if i >= rank or not sizes[i]:
            sizes[i] = sizes[i - 1] if i else largest
    for place in range(count):
        pick, most = place, 0.0
        for later in range(place, count):
            rest = work[order[later], place : rank + place]
            square = dot(rest, rest)
            if square > most:
                pick, most = later, square
        order[place], order[pick] = order[pick], order[place]
        _activate(factor, place)


@kernel
def _activate(factor: Factor, place: int) -> None:
    """A column within the active ones' span gets a pivot of one rounding. The step is then along the null space."""
    work, order, state, entries, ridge_rows = factor
    if state[LACKS_ROW, order[place]]:  # rows are given out in turn, so that the used ones stay together
        work[order[place], int(ridge_rows[NEXT_ROW])] = math.sqrt(ridge_rows[FACTORED])
        state[LACKS_ROW, order[place]], ridge_rows[NEXT_ROW] = False, ridge_rows[NEXT_ROW] + 1
    reflect(work, order, place, place, EPSILON * min(state[LENGTH, order[place]], entries[ENTRY_SIZE, place]))


@kernel
def _is_disordered(work: Floats, order: Integers, count: int) -> bool:
    least = np.inf
    for i in range(count):
        least = min(least, abs(work[order[i], i]))
        if abs(work[order[i], i]) > DISORDER * least:
            return True
    return False


@kernel
def _release(work: Floats, order: Integers, place: int, count: int) -> None:
    """Moves an active column behind the others, and restores their triangle by Givens rotations."""
    for i in range(place, count - 1):
        order[i], order[i + 1] = order[i + 1], order[i]
        length = math.hypot(work[order[i], i], work[order[i], i + 1])
        cosine, sine = work[order[i], i] / length, work[order[i], i + 1] / length
        for later in range(i, len(work)):
            j = order[later] if later < len(order) else later
            work[j, i], work[j, i + 1] = (
                cosine * work[j, i] + sine * work[j, i + 1],
                cosine * work[j, i + 1] - sine * work[j, i],
            )
        work[order[i], i + 1] = 0.0


@kernel
def descend(problem: Problem, factor: Factor, count: int, threshold: float, is_new: bool) -> tuple[int, bool]:
    """Takes at most STEPS steps. order[:count] are the active columns. Returns the new count, and if it is done.

    The factor may hold a stronger ridge than the problem. Each step then makes up for the surplus at the last φ, which
    lowers the objective too, and has the same optimum as its limit.
    """
    work, order, state, _, _ = factor
    phi, ridge, newest, last_error = state[PHI], problem[2], -1, np.inf
    for step in range(STEPS):
        if (is_new and not step) or _is_disordered(work, order, count):
            restart(problem, factor, count)
        error = _try_signs(factor, count, threshold, ridge)
        blocker, share = _advance(factor, count)
        if blocker >= 0:
            # A column that leaves as soon as it has entered was let in by rounding.
            phi[order[blocker]], state[BARRED, order[blocker]] = 0.0, share == 0 and order[blocker] == newest
            _release(work, order, blocker, count)
            count, last_error = count - 1, np.inf
            continue
        is_settling = last_error < np.inf and error > SETTLED  # and no column wanted in when it began
        entering = -1 if is_settling else _strongest(problem[0], factor, count, threshold)
        if entering >= 0:
            order[count], order[entering] = order[entering], order[count]
            _activate(factor, count)
            newest, count, last_error = -1 if error > SETTLED else order[count], count + 1, np.inf
            continue
        for j in range(len(order)):
            state[BARRED, j] = 0.0
        if not error > SETTLED:
            return count, True
        if not error < SLOW * last_error:
            restart(problem, factor, count)
        last_error = error
    return count, False


@kernel
def _try_signs(factor: Factor, count: int, threshold: float, ridge: float) -> float:
    """Puts the optimum for the present signs in TRIAL. Its MISFIT comes from the factor, with nothing to cancel.

    Returns how far a surplus of ridge leaves it from the conditions for an optimum, relative to the penalty's pull.
    """
    work, order, state, entries, ridge_rows = factor
    phi, trial, misfit, surplus, error = state[PHI], state[TRIAL], entries[MISFIT], ridge_rows[FACTORED] - ridge, 0.0
    copy(misfit, work[-1])
    for i in range(count):
        column, push = work[order[i]], threshold * state[SIGN, order[i]] - surplus * phi[order[i]]
        misfit[i] = (push - dot(column[:i], misfit)) / column[i]
        trial[i] = work[-1, i] - misfit[i]
    for i in range(count - 1, -1, -1):
        trial[i] /= work[order[i], i]
        subtract_multiple(trial[:i], trial[i], work[order[i]])
        if surplus:
            error = max(error, surplus * abs(trial[i] - phi[order[i]]) / (threshold + ridge * abs(trial[i])))
    return error


@kernel
def _advance(factor: Factor, count: int) -> tuple[int, float]:
    """Moves φ towards TRIAL until a sign would change. Returns the place of that column or -1, and the share gone."""
    _, order, state, _, _ = factor
    phi, trial, share, blocker = state[PHI], state[TRIAL], 1.0, -1
    for i in range(count):
        if not trial[i] * state[SIGN, order[i]] > 0:
            reach = phi[order[i]] / (phi[order[i]] - trial[i]) if phi[order[i]] else 0.0
            if reach <= share:
                share, blocker = reach, i
    for i in range(count if share else 0):
        phi[order[i]] = trial[i] if blocker < 0 else phi[order[i]] + share * (trial[i] - phi[order[i]])
    return blocker, share


@kernel
def _strongest(columns: Floats, factor: Factor, count: int, threshold: float) -> int:
    """The place of the idle column that the misfit pulls on most, beyond the threshold; or -1. It gets its SIGN."""
    work, order, state, entries, _ = factor
    misfit = entries[MISFIT]
    length, summands, strongest, entering = math.sqrt(dot(misfit, misfit)), 0.0, 0.0, -1
    while len(misfit) and not misfit[-1]:  # the ridge rows of columns that have never been active
        misfit = misfit[:-1]
    for i in range(len(misfit)):
        summands += entries[ENTRY_SIZE, i] * abs(misfit[i])
    for i in range(count, len(order) if count < work.shape[1] else 0):
        j = order[i]
        pull, noise = dot(misfit, work[j]), 30 * EPSILON * min(state[LENGTH, j] * length, summands)
        if 0 < abs(pull) - threshold * (1 + TIE) <= noise:
            noise = min(noise, 30 * EPSILON * _own_summands(columns[j], work[j], misfit))
        if abs(pull) > threshold * (1 + TIE) + noise and not state[BARRED, j]:
            # Of terms that are the same on these rows, the first enters, and not the one that rounding favours.
            margin = -TIE if entering >= 0 and j < order[entering] else TIE
            if abs(pull) > strongest * (1 + margin):
                strongest, entering, state[SIGN, j] = abs(pull), i, math.copysign(1.0, pull)
    return entering


@kernel
def _own_summands(column: Floats, rotated: Floats, misfit: Floats) -> float:
    """A closer bound than ENTRY_SIZE gives, for a column that is far shorter than others."""
    size = total = 0.0
    for i in range(max(len(misfit), len(column)) - 1, -1, -1):
        size = max(size, abs(rotated[i]), abs(column[i]) if i < len(column) else 0.0)
        total += size * abs(misfit[i]) if i < len(misfit) else 0.0
    return total
