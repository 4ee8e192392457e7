"""LASSO and the elastic net: their paths, and the figures that check them."""

import math

import numpy as np

from basisfit.budget import Budget
from basisfit.engine.solvers.active_set import BARRED, MISFIT, PHI, STEPS, Factor, Problem, descend, new_factor, restart
from basisfit.engine.solvers.estimator import PATH_LENGTH, Estimates, SparseEstimator
from basisfit.engine.standard_form import StandardForm
from basisfit.numerics import triangular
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
from basisfit.numerics.factors import invert, triangle_of

MANY = 24  # from this many distinct terms on, the elastic net does not factor them again for each λ
WORK = 10**8  # operations between two looks at the budget, roughly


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
        return new_factor(size, rank, bool(self.ridge_share), self.form.cancels)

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
    (work, order, state, entries, _), (done, descents, count), (_, size, rank) = factor, progress, columns.shape
    has_one_aim, keeps_factor = forces.shape[1] == len(turns), size >= MANY and len(work) == size + 1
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
        is_new = not descents and (not turn or not has_one_aim or (ridge_share > 0 and not keeps_factor))
        problem = (columns[s], aim, ridge_share * force)
        count, is_optimal = descend(problem, factor, count, l1_ratio * force / 2, is_new)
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
    work, order, _, _, _ = factor
    aim = np.zeros(columns.shape[2])
    for s in range(len(phi)):
        for m in range(phi.shape[1]):
            count = 0
            for j in range(len(order)):
                order[j] = j
                if phi[s, m, j]:
                    order[j], order[count], count = order[count], j, count + 1
            restart((columns[s], aim, ridges[s, m]), factor, count)
            triangle, inverse = np.empty((1, count, count)), np.zeros((1, count, count))
            for i in range(count):
                for j in range(count):
                    triangle[0, i, j] = work[order[j], i]
            triangular.invert(triangle, inverse)
            for row in inverse[0]:
                counts[s, m] -= ridges[s, m] * dot(row, row)
