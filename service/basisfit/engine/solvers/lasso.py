"""LASSO and the elastic net, by an active-set method on an updated QR factor (Osborne, Presnell and Turlach).

Unlike coordinate descent it ends at the exact optimum however alike the columns are, and it never forms A'A.
The elastic net is a LASSO with extra rows.
"""

import math

import numpy as np

from basisfit.budget import Budget
from basisfit.engine.numerics.compiled import EPSILON, Floats, Integers, copy, dot, kernel, subtract_multiple
from basisfit.engine.numerics.triangular import invert
from basisfit.engine.penalty import StandardForm
from basisfit.engine.solvers.estimator import PATH_LENGTH, Estimates, SparseEstimator

STEPS = 50  # for each call of the kernel
PHI, SIGN, LENGTH, BARRED, TRIAL = range(5)


class Lasso(SparseEstimator):
    def __init__(self, form: StandardForm, l1_ratio: float, budget: Budget) -> None:
        super().__init__(form)
        self.l1_ratio, self.ridge_share, self.budget = l1_ratio, (1 - l1_ratio) / 2, budget
        self.columns = np.ascontiguousarray(form.matrix[:, : form.rank].mT)

    def solve(self, strengths: Floats, targets: Floats | None = None) -> Estimates:
        (groups, size, rank), rotated = self.columns.shape, self.form.rotate(targets)
        aims = np.ascontiguousarray(rotated[..., self.form.free_count :][..., :rank])
        forces = strengths * self.weight * np.ones(aims.shape[1])
        phi, work = np.zeros((*forces.shape, size)), np.empty((size + 1, rank + 1 + size * bool(self.ridge_share)))
        for group in (~self.projection.is_doubtful).nonzero()[0].tolist() if groups > 1 else [0]:
            self._follow_path(self.columns[group], aims[group], forces[group].tolist(), work, phi[group])
        return Estimates(*self.form.coefficients(rotated, phi), phi)

    def _follow_path(self, columns: Floats, aims: Floats, forces: list[float], work: Floats, phi: Floats) -> None:
        """Each estimate starts from the last, so the strongest penalty goes first."""
        state, order, count = np.zeros((5, len(columns))), np.arange(len(columns)), 0
        misfit = np.empty(work.shape[1])
        for turn, index in enumerate(sorted(range(len(forces)), key=forces.__getitem__, reverse=True)):
            if not turn or len(aims) > 1 or self.ridge_share:
                _restart(columns, aims[index % len(aims)], self.ridge_share * forces[index], order, count, state, work)
            for _ in range(4 + len(columns)):  # rounding could make two columns take turns for ever
                self.budget.check()
                count, is_optimal = _descend(work, order, count, state, self.l1_ratio * forces[index] / 2, misfit)
                if is_optimal:
                    break
            phi[index] = state[PHI]

    def kkt_violation(self, strength: float, phi: Floats) -> float:
        """Computed afresh from the estimate, so that it checks the solver."""
        force, misfit = strength * self.weight.item(), self._aim() - phi @ self.columns[0]
        pull = 2 * (self.columns[0] @ misfit - self.ridge_share * force * phi)
        limit = self.l1_ratio * force
        return float(
            np.where(phi == 0, np.abs(pull) - limit, np.abs(pull - limit * np.sign(phi))).max(initial=0) / force
        )

    def _aim(self) -> Floats:
        return self.form.rotate()[0, 0, self.form.free_count :][: self.form.rank]

    def default_strengths(self) -> Floats:
        """From where the first term enters to where even the least distinct one is shrunk far less than its noise."""
        form, projection = self.form, self.projection
        first = 2 * np.abs(self.columns[0] @ self._aim()).max() or 1.0
        last = 1e-4 * first
        if form.rank == form.size and (dof := projection.rows[0] - projection.rank):
            distinct = 1 / np.linalg.norm(invert(form.matrix.copy())[0], axis=1).max()
            last = np.clip(0.02 * np.sqrt(projection.rss[0] / dof) * distinct, 1e-10 * first, last)
        return np.geomspace(first * (1 + 1e-9) / max(self.l1_ratio, 1e-3), last, PATH_LENGTH) / self.weight.item()

    def penalty(self, phi: Floats) -> float:
        return float(self.l1_ratio * np.abs(phi).sum() + self.ridge_share * (phi @ phi))


@kernel
def _restart(
    columns: Floats, aim: Floats, ridge: float, order: Integers, count: int, state: Floats, work: Floats
) -> None:
    """Loads a new problem into `work`, one column in each row and the aim last, and factors the active columns."""
    size, rank = columns.shape
    for j in range(size + 1):
        for i in range(rank, work.shape[1]):
            work[j, i] = 0.0
        copy(work[j, :rank], columns[j] if j < size else aim)
    for place, j in enumerate(order):
        if ridge:
            work[j, rank + place] = math.sqrt(ridge)
        state[LENGTH, j] = math.sqrt(dot(work[j], work[j]))
    for place in range(count):
        _reflect(work, order, place, rank + place + 1 if ridge else work.shape[1], state)


@kernel
def _reflect(work: Floats, order: Integers, place: int, stop: int, state: Floats) -> None:
    """Makes column order[place], which is 0 from `stop` on, end at entry `place`."""
    pivot = work[order[place], place:stop]
    length = math.sqrt(dot(pivot, pivot))
    # A column within the active ones' span gets a pivot of one rounding. The step is then along the null space.
    floor = EPSILON * state[LENGTH, order[place]]
    if length < floor:
        pivot[0] = length = floor
    head = math.copysign(length, pivot[0])
    pivot[0] += head
    for later in range(place + 1, len(work)):
        column = work[order[later] if later < len(order) else later, place:stop]
        subtract_multiple(column, dot(pivot, column) / (head * pivot[0]), pivot)
    for i in range(len(pivot)):
        pivot[i] = 0.0
    pivot[0] = -head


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
def _descend(
    work: Floats, order: Integers, count: int, state: Floats, threshold: float, misfit: Floats
) -> tuple[int, bool]:
    """Takes at most STEPS steps. order[:count] are the active columns. Returns the new count, and if it is done."""
    phi, signs, trial = state[PHI], state[SIGN], state[TRIAL]
    for _ in range(STEPS):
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
            phi[order[blocker]], state[BARRED, order[blocker]] = 0.0, share == 0 and blocker == count - 1
            _release(work, order, blocker, count)
            count -= 1
            continue
        noise, worst, entering = 30 * EPSILON * math.sqrt(dot(misfit, misfit)), 0.0, -1
        for i in range(count, len(order) if count < work.shape[1] else 0):
            j = order[i]
            pull = dot(work[j], misfit)
            excess = (abs(pull) - threshold * (1 + 1e-11)) / state[LENGTH, j] - noise
            if excess > worst and not state[BARRED, j]:
                worst, entering, signs[j] = excess, i, math.copysign(1.0, pull)
        if entering < 0:
            for j in range(len(order)):
                state[BARRED, j] = 0.0
            return count, True
        order[count], order[entering] = order[entering], order[count]
        _reflect(work, order, count, work.shape[1], state)
        count += 1
    return count, False
