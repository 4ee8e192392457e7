"""LASSO and the elastic net, by an active-set method on an updated QR factor (Osborne, Presnell and Turlach).

Unlike coordinate descent it ends at the exact optimum however alike the columns are, and it never forms A'A.
The elastic net is a LASSO with extra rows.
"""

import math

import numpy as np

from basisfit.budget import Budget
from basisfit.engine.solvers.estimator import PATH_LENGTH, Estimates, SparseEstimator
from basisfit.engine.standard_form import StandardForm
from basisfit.numerics.compiled import (
    EPSILON,
    Floats,
    Integers,
    Mask,
    allocating_kernel,
    copy,
    dot,
    kernel,
    subtract_multiple,
)
from basisfit.numerics.graded import reflect
from basisfit.numerics.triangular import invert, triangle_of

STEPS = 50  # for each descent
WORK = 10**8  # operations between two looks at the budget, roughly
DISORDER = 1e4  # a pivot that outweighs an earlier one this much has spoiled as many digits of the later columns
TIE = 1e-11  # pulls this close count as equal
PHI, SIGN, LENGTH, BARRED, TRIAL = range(5)
MISFIT, ENTRY_SIZE = range(2)

# The columns (k, rank), the aim, and the λ of the ridge.
Problem = tuple[Floats, Floats, float]
# The rotated columns, one in each row, then any rows that track the rotation, then the aim; the columns' order, active
# ones first; PHI to TRIAL for each column; and MISFIT and ENTRY_SIZE for each entry.
Factor = tuple[Floats, Integers, Floats, Floats]


class Lasso(SparseEstimator):
    def __init__(self, form: StandardForm, l1_ratio: float, budget: Budget) -> None:
        super().__init__(form)
        self.l1_ratio, self.ridge_share, self.budget = l1_ratio, (1 - l1_ratio) / 2, budget
        self.columns = np.ascontiguousarray(form.columns[..., : form.rank])

    def solve(self, strengths: Floats, targets: Floats | None = None) -> Estimates:
        form, forces = self.form, strengths * self.weight
        images = form.rotate(targets).repeat(forces.shape[1], axis=1)
        phi = np.zeros((*images.shape[:2], form.size))
        turns = (-forces[0]).argsort() if targets is None else np.arange(images.shape[1])
        skipped = self.projection.is_doubtful if len(phi) > 1 else np.zeros(1, bool)
        factor, progress = self._new_factor(), (0, 0, 0)
        while progress[0] < len(phi) * len(turns):
            self.budget.check()
            progress = _follow_paths(
                self.columns, forces, self.l1_ratio, self.ridge_share, turns, skipped, factor, progress, images, phi
            )
        return Estimates(*form.coefficients(*form.steps(images, phi)), phi)

    def _new_factor(self) -> Factor:
        _, size, rank = self.columns.shape
        length = rank + 1 + size * bool(self.ridge_share)
        work = np.empty((size + rank * self.form.cancels + 1, length))
        return work, np.arange(size), np.zeros((5, size)), np.empty((2, length))

    def effective_parameters(self, strengths: Floats, estimates: Estimates) -> Floats:
        counts = super().effective_parameters(strengths, estimates)
        if self.ridge_share:
            ridges = self.ridge_share * strengths * self.weight
            _discount(self.columns, ridges, estimates.phi, self._new_factor(), counts)
        return counts

    def kkt_violation(self, strength: float, phi: Floats) -> float:
        """Computed afresh from the estimate, so that it checks the solver."""
        force = strength * self.weight.item()
        problem = (self.columns[0], self._aim(), self.ridge_share * force)
        return 2 * _worst_breach(problem, self.l1_ratio * force / 2, phi) / force

    def _aim(self) -> Floats:
        return self.form.rotate()[0, 0, self.form.free_count :][: self.form.rank]

    def default_strengths(self) -> Floats:
        """From where the first term enters to where even the least distinct one is shrunk far less than its noise."""
        form, projection = self.form, self.projection
        first = 2 * np.abs(self.columns[0] @ self._aim()).max() or 1.0
        last = 1e-4 * first
        if form.rank == form.size and (dof := projection.rows[0] - projection.rank):
            distinct = 1 / np.linalg.norm(invert(triangle_of(self.columns[0].T)[None])[0], axis=1).max()
            last = np.clip(0.02 * np.sqrt(projection.rss[0] / dof) * distinct, 1e-10 * first, last)
        return np.geomspace(first * (1 + 1e-9) / max(self.l1_ratio, 1e-3), last, PATH_LENGTH) / self.weight.item()

    def penalty(self, phi: Floats) -> float:
        return float(self.l1_ratio * np.abs(phi).sum() + self.ridge_share * (phi @ phi))


@kernel
def _follow_paths(
    columns: Floats,
    forces: Floats,
    l1_ratio: float,
    ridge_share: float,
    turns: Integers,
    skipped: Mask,
    factor: Factor,
    progress: tuple[int, int, int],
    images: Floats,
    phi: Floats,
) -> tuple[int, int, int]:
    """Each estimate of a group starts from the last, so in `turns` the strongest penalty goes first.

    `progress` counts the estimates done, the descents on the next, and its active columns. `images` come as aims.
    """
    (work, order, state, entries), (done, descents, count), (_, size, rank) = factor, progress, columns.shape
    has_one_aim = forces.shape[1] == len(turns)
    for _ in range(1 + WORK // (STEPS * work.size)):
        s, turn = divmod(done, len(turns))
        if s == len(phi):
            break
        if skipped[s]:
            done += 1
            continue
        if not turn and not descents:
            for j in range(size):
                order[j], state[PHI, j], state[BARRED, j], count = j, 0.0, 0.0, 0
        aim, force = images[s, turns[turn], -size:][:rank], forces[s, turns[turn] if has_one_aim else 0]
        is_new = not descents and (not turn or not has_one_aim or ridge_share > 0)
        problem = (columns[s], aim, ridge_share * force)
        count, is_optimal = _descend(problem, factor, count, l1_ratio * force / 2, is_new)
        descents += 1
        if is_optimal or descents > 4 + size:  # rounding could make two columns take turns for ever
            copy(phi[s, turns[turn]], state[PHI])
            for i in range(len(work) - size - 1):
                aim[i] -= dot(work[size + i], entries[MISFIT])
            done, descents = done + 1, 0
    return done, descents, count


@allocating_kernel
def _worst_breach(problem: Problem, threshold: float, phi: Floats) -> float:
    """Of the conditions for an optimum, beyond what the rounding of φ to float64 explains."""
    columns, aim, ridge = problem
    misfit, summands, worst = np.empty(len(aim)), math.sqrt(dot(aim, aim)), 0.0
    copy(misfit, aim)
    for j, column in enumerate(columns):
        subtract_multiple(misfit, phi[j], column)
        summands += abs(phi[j]) * math.sqrt(dot(column, column))
    for j, column in enumerate(columns):
        pull = dot(column, misfit) - ridge * phi[j]
        breach = abs(pull - math.copysign(threshold, phi[j])) if phi[j] else abs(pull) - threshold
        worst = max(worst, breach - 30 * EPSILON * summands * math.sqrt(dot(column, column)))
    return worst


@allocating_kernel
def _discount(columns: Floats, ridges: Floats, phi: Floats, factor: Factor, counts: Floats) -> None:
    """Takes from each count of active terms what the ridge shrinks away: λ·tr (A'A + λ)⁻¹."""
    work, order, _, _ = factor
    aim = np.zeros(columns.shape[2])
    for s in range(len(phi)):
        for m in range(phi.shape[1]):
            count = 0
            for j in range(len(order)):
                order[j] = j
                if phi[s, m, j]:
                    order[j], order[count], count = order[count], j, count + 1
            _restart((columns[s], aim, ridges[s, m]), factor, count)
            triangle = np.empty((1, count, count))
            for i in range(count):
                for j in range(count):
                    triangle[0, i, j] = work[order[j], i]
            for row in invert(triangle)[0]:
                counts[s, m] -= ridges[s, m] * dot(row, row)


@kernel
def _restart(problem: Problem, factor: Factor, count: int) -> None:
    """Loads a problem, and factors the active columns, always the one with the most left of it first."""
    (columns, aim, ridge), (work, order, state, entries) = problem, factor
    (size, rank), sizes = columns.shape, entries[ENTRY_SIZE]
    for j in range(len(work)):
        for i in range(work.shape[1]):
            work[j, i] = i == j - size and i < rank
    copy(work[-1, :rank], aim)
    for j in range(size):
        copy(work[j, :rank], columns[j])
        state[LENGTH, j] = math.sqrt(dot(columns[j], columns[j]) + ridge)
    # Rounding in an entry is relative to the largest in that or a later place, not to the column's length.
    largest = math.sqrt(ridge)
    for i in range(rank - 1, -1, -1):
        for j in range(size):
            largest = max(largest, abs(columns[j, i]))
        sizes[i] = largest
    for i in range(len(sizes)):
        if i >= rank or not sizes[i]:
            sizes[i] = sizes[i - 1] if i else largest
    for place in range(size):
        if place < count:
            pick, most = place, 0.0
            for later in range(place, count):
                rest = work[order[later], place : rank + place]
                square = dot(rest, rest)
                if square > most:
                    pick, most = later, square
            order[place], order[pick] = order[pick], order[place]
        if work.shape[1] > rank + 1:  # only the elastic net has these entries, whatever `ridge` is
            work[order[place], rank + place] = math.sqrt(ridge)
        if place < count:
            _activate(factor, place)


@kernel
def _activate(factor: Factor, place: int) -> None:
    """A column within the active ones' span gets a pivot of one rounding. The step is then along the null space."""
    work, order, state, entries = factor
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
def _descend(problem: Problem, factor: Factor, count: int, threshold: float, is_new: bool) -> tuple[int, bool]:
    """Takes at most STEPS steps. order[:count] are the active columns. Returns the new count, and if it is done."""
    work, order, state, entries = factor
    phi, signs, trial, misfit, newest = state[PHI], state[SIGN], state[TRIAL], entries[MISFIT], -1
    for step in range(STEPS):
        if (is_new and not step) or _is_disordered(work, order, count):
            _restart(problem, factor, count)
        # The optimum for the present signs. Its misfit comes from the factor, with no subtraction to cancel.
        copy(misfit, work[-1])
        for i in range(count):
            column = work[order[i]]
            misfit[i] = (threshold * signs[order[i]] - dot(column[:i], misfit)) / column[i]
            trial[i] = work[-1, i] - misfit[i]
        for i in range(count - 1, -1, -1):
            trial[i] /= work[order[i], i]
            subtract_multiple(trial[:i], trial[i], work[order[i]])
        share, blocker = 1.0, -1
        for i in range(count):
            if not trial[i] * signs[order[i]] > 0:
                reach = phi[order[i]] / (phi[order[i]] - trial[i]) if phi[order[i]] else 0.0
                if reach <= share:
                    share, blocker = reach, i
        for i in range(count if share else 0):
            phi[order[i]] = trial[i] if blocker < 0 else phi[order[i]] + share * (trial[i] - phi[order[i]])
        if blocker >= 0:
            # A column that leaves as soon as it has entered was let in by rounding.
            phi[order[blocker]], state[BARRED, order[blocker]] = 0.0, share == 0 and order[blocker] == newest
            _release(work, order, blocker, count)
            count -= 1
            continue
        length, summands, strongest, entering = math.sqrt(dot(misfit, misfit)), 0.0, 0.0, -1
        for i in range(len(misfit)):
            summands += entries[ENTRY_SIZE, i] * abs(misfit[i])
        for i in range(count, len(order) if count < work.shape[1] else 0):
            j = order[i]
            pull, noise = dot(work[j], misfit), 30 * EPSILON * min(state[LENGTH, j] * length, summands)
            if abs(pull) > threshold * (1 + TIE) + noise and not state[BARRED, j]:
                # Of terms that are the same on these rows, the first enters, and not the one that rounding favours.
                margin = -TIE if entering >= 0 and j < order[entering] else TIE
                if abs(pull) > strongest * (1 + margin):
                    strongest, entering, signs[j] = abs(pull), i, math.copysign(1.0, pull)
        if entering < 0:
            for j in range(len(order)):
                state[BARRED, j] = 0.0
            return count, True
        order[count], order[entering] = order[entering], order[count]
        _activate(factor, count)
        newest, count = order[count], count + 1
    return count, False
