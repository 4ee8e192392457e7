"""Least squares, and its minimum-norm solution when terms depend on each other."""

import numpy as np

from basisfit.engine.numerics.compiled import Floats, dot, kernel
from basisfit.engine.numerics.double_double import add_to
from basisfit.engine.projection import Projection
from basisfit.engine.solvers.estimator import Estimates, Estimator, Smoother


class LeastSquares(Estimator):
    is_linear = True

    def __init__(self, projection: Projection, minimum_norm: bool) -> None:
        if projection.null is not None and not minimum_norm:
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
        for _ in range(0 if self.projection.null is None else 3):  # later rounds mend the rounding of earlier ones
            step = self._shortening(expansion.to_requested(working))
            add_to(working, np.array([step, 0 * step]))
        return expansion.to_requested(working)

    def _shortening(self, theta: Floats) -> Floats:
        null = self.projection.null_directions
        q, r = np.linalg.qr(null.theta)
        return -(null.working @ np.linalg.lstsq(r, q.T @ theta.T, rcond=1e-300)[0]).T

    def solve(self, strengths: Floats, targets: Floats | None = None) -> Estimates:
        projection, expansion = self.projection, self.projection.expansion
        targets = projection.target[:, None].repeat(strengths.shape[1], axis=1) if targets is None else targets
        working = targets[..., : projection.rank] @ projection.root.mT
        offset = (expansion.offset * expansion.unit)[:, None]
        if projection.null is not None:
            working += self._shortening((working @ expansion.change.forward[0].mT + offset)[0])
        return Estimates(working, working @ expansion.change.forward[0].mT + offset, working[..., :0])

    def effective_parameters(self, strengths: Floats, estimates: Estimates) -> Floats:
        return np.full(estimates.working.shape[:2], float(self.projection.rank))

    def smoother(self, strength: Floats | None = None, estimate: Estimates | None = None) -> Smoother:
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
