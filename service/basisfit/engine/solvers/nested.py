"""Least squares on nested sets of terms, all from one factor."""

import numpy as np

from basisfit.engine.projection import Projection
from basisfit.engine.solvers.estimator import Estimates, Estimator
from basisfit.errors import RankDeficient
from basisfit.numerics.compiled import Floats, Integers
from basisfit.numerics.factors import invert, triangle_of


class NestedLeastSquares(Estimator):
    """A strength k keeps the terms whose order is k or less. It serves to score them, for a single group."""

    is_linear = True

    def __init__(self, projection: Projection, orders: Integers) -> None:
        if projection.is_deficient:
            raise RankDeficient("The terms of the richest candidate depend on each other.")
        sequence = orders.argsort(kind="stable")
        r = triangle_of(projection.factor.r[0][:, [*sequence.tolist(), -1]])
        self.projection, self.orders, self.target = projection, orders[sequence], r[:-1, -1]
        self.root = np.empty(projection.root.shape[1:])
        self.root[sequence] = invert(r[None], len(r) - 1)[0]

    def solve(self, strengths: Floats, targets: Floats | None = None) -> Estimates:
        working = (self.target * (self.orders <= strengths[..., None])) @ self.root.T
        working[strengths < self.orders[0]] = np.nan  # a model needs a term
        return Estimates(working, working[..., :0], working[..., :0])  # a score needs no θ

    def effective_parameters(self, strengths: Floats, estimates: Estimates) -> Floats:
        return self.orders.searchsorted(strengths, "right").astype(float)

    def shrinkage(self, strengths: Floats) -> tuple[Floats, Floats]:
        return self.root, (self.orders <= strengths.T).astype(float)
