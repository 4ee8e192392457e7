"""Least squares, and its minimum-norm solution when terms depend on each other."""

from contextlib import suppress

import numpy as np

from basisfit.engine.dependence import lost_among_powers
from basisfit.engine.penalty import Penalty
from basisfit.engine.projection import Projection
from basisfit.engine.solvers.estimator import Estimates, Estimator, Smoother
from basisfit.engine.solvers.ridge import Ridge
from basisfit.engine.standard_form import StandardForm
from basisfit.errors import RankDeficient
from basisfit.lazy import lazy
from basisfit.numerics.compiled import EPSILON, Floats, dot, kernel
from basisfit.numerics.double_double import add_to
from basisfit.numerics.lapack import pivot_order
from basisfit.numerics.triangular import weighted_size

AGREE = 1e-7


class LeastSquares(Estimator):
    is_linear = True

    def __init__(self, projection: Projection, minimum_norm: bool) -> None:
        if projection.is_deficient and not minimum_norm:
            remedy = 'add a `regularizer`, or set `rank_deficient` to "minimum_norm"'
            raise projection.refusal(projection.undetermined, remedy)
        self.projection = projection

    def start(self) -> Floats:
        """(2, g, p): the estimate in double-double, ready to be refined."""
        projection = self.projection
        working = np.zeros((2, *projection.target.shape))
        _apply(projection.root, projection.target, working)
        return working

    def finish(self, working: Floats) -> Floats:
        """θ (g, p). If the fit leaves directions open, `working` first moves along them to the shortest θ."""
        expansion = self.projection.expansion
        if not self.projection.is_deficient:
            return expansion.to_requested(working)
        for _ in range(3):  # later rounds mend the rounding of earlier ones
            step = self._shortening(expansion.to_requested(working))
            add_to(working, np.array([step, 0 * step]))
        if not self._is_ridges_limit(theta := expansion.to_requested(working)):
            raise self._beyond_float64()
        return theta

    def _is_ridges_limit(self, theta: Floats) -> bool:
        """Either way to the shortest θ can lose it among raw powers, but they seldom lose it alike."""
        form = StandardForm(self.projection, Penalty.on(np.ones(theta.shape[1], bool)))
        if self.projection.expansion.constant is None and lost_among_powers(form).any():
            return False
        return bool(np.abs(Ridge(form).solve(np.zeros((1, 1))).theta[0] - theta).max() <= AGREE * np.abs(theta).max())

    @lazy
    def _null(self) -> tuple[Floats, Floats, Floats]:
        """Working directions along which the fit does not change, and Q and R of the same in θ.

        Each is one dependence among as few terms as possible, with rounding cleared from the others. Else the
        rounding of a large coefficient would decide how a small one is shared out.
        """
        projection, forward = self.projection, self.projection.expansion.change.forward[0, 0]
        working, sizes = projection.null / projection.scales[0, :, None], np.abs(forward) @ (1 / projection.scales[0])
        scaled = forward @ working / sizes[:, None]
        order = pivot_order(scaled)
        mixing = np.linalg.inv(scaled[order[: scaled.shape[1]]])
        rounding = 10 * EPSILON * max(weighted_size(projection.root, projection.scales)[0], 1)
        scaled = scaled @ mixing
        scaled[np.abs(scaled) < np.minimum(rounding * np.linalg.norm(mixing, axis=0), 0.5)] = 0
        q, r = np.linalg.qr((scaled * sizes[:, None])[order])  # with the pivots first, it mixes no unrelated terms
        return working @ mixing, q[np.argsort(order)], r

    def _shortening(self, theta: Floats) -> Floats:
        with suppress(np.linalg.LinAlgError):
            working, q, r = self._null
            step = -(working @ np.linalg.solve(r, q.T @ theta.T)).T
            if self._keeps_the_curve(step):
                return step
        raise self._beyond_float64()

    def _beyond_float64(self) -> RankDeficient:
        remedy = "or give the basis a `center` and `scale`, since at these magnitudes float64 cannot find the shortest"
        return self.projection.refusal(self.projection.undetermined, f"{remedy} coefficients")

    def _keeps_the_curve(self, steps: Floats) -> bool:
        """Where θ cannot hold the curve, its null directions are rounding, and steps along them are vast."""
        projection, r = self.projection, self.projection.factor.r[0]
        response = np.linalg.norm(r[:, -1]) + abs(projection.expansion.offset.item()) * projection.precision[0] ** 0.5
        drift = np.linalg.norm(steps @ r[:, :-1].T, axis=1) + 1000 * EPSILON * (np.abs(steps) @ projection.lengths[0])
        return bool(drift.max() <= 1e-7 * response)

    def solve(self, strengths: Floats, targets: Floats | None = None) -> Estimates:
        projection, expansion = self.projection, self.projection.expansion
        targets = projection.target[:, None].repeat(strengths.shape[1], axis=1) if targets is None else targets
        working = targets[..., : projection.rank] @ projection.root.mT
        offset = (expansion.offset * expansion.unit)[:, None]
        if projection.is_deficient:
            self.finish(self.start())  # refuses what a plain fit would refuse
            working += self._shortening((working @ expansion.change.forward[0].mT + offset)[0])
        return Estimates(working, working @ expansion.change.forward[0].mT + offset, working[..., :0])

    def effective_parameters(self, strengths: Floats, estimates: Estimates) -> Floats:
        return np.full(estimates.working.shape[:2], float(self.projection.rank))

    def smoother(self) -> Smoother:
        projection, effective = self.projection, np.empty(len(self.projection.rows))
        effective.fill(projection.rank)
        return Smoother(projection.directions, projection.directions, effective, projection.rows - effective)

    def shrinkage(self, strengths: Floats) -> tuple[Floats, Floats]:
        return self.projection.root[0], np.ones((strengths.shape[1], self.projection.rank))


@kernel
def _apply(root: Floats, target: Floats, working: Floats) -> None:
    for s in range(len(root)):
        for j in range(root.shape[1]):
            working[0, s, j] = dot(root[s, j], target[s])
