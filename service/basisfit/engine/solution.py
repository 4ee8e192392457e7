"""The outcome of an estimation, from which each reported figure is a function."""

from typing import NamedTuple

import numpy as np

from basisfit.engine.numerics.compiled import Floats
from basisfit.engine.penalty import Penalty, StandardForm
from basisfit.engine.projection import Directions, Projection
from basisfit.engine.reduction import Reduction
from basisfit.engine.refinement import refine
from basisfit.engine.residuals import ResidualSums, measure
from basisfit.engine.solvers.best_subset import BestSubset
from basisfit.engine.solvers.estimator import Estimates, PenalizedEstimator, Smoother
from basisfit.errors import InvalidRequest, RankDeficient


class Solution(NamedTuple):
    reduction: Reduction
    projection: Projection
    strength: Floats  # (g, 1)
    working: Floats  # (2, g, p): c in double-double
    theta: Floats  # (g, p)
    smoother: Smoother
    residuals: ResidualSums
    residual_values: Floats | None  # one for each row sent
    projection_rss: Floats  # (g)
    estimates: Estimates | None = None  # as a penalized estimator gave them


class Refit(NamedTuple):
    """Least squares on the terms that a sparse estimator kept."""

    terms: list[int]
    working: Floats  # (1, 1, p)
    theta: Floats  # (1, 1, p)
    root: Directions
    rss: float


def solve(reduction: Reduction, strength: Floats, keep_residuals: bool) -> Solution:
    rows, projection, estimator = reduction.rows, reduction.projection, reduction.estimator
    reduction.budget.check()
    values = rows.per_row() if keep_residuals else None
    if not isinstance(estimator, PenalizedEstimator) or not (np.count_nonzero(strength) or reduction.plan.by_size):
        least_squares = reduction.least_squares()
        working = least_squares.start()
        residuals = refine(rows, projection, working, values)
        theta, smoother = least_squares.finish(working), least_squares.smoother()
        rss = residuals.weighted_rss.copy()
        return Solution(reduction, projection, strength, working, theta, smoother, residuals, values, rss)
    estimates = estimator.solve(strength)
    if isinstance(estimator, BestSubset):
        if np.isnan(estimates.phi).any():
            raise InvalidRequest(
                f"`size` is {strength.item():.0f}, but only {estimator.form.rank} of the penalized terms are "
                "independent. Ask for fewer.",
                "#/regularizer/size",
            )
        if exact := refit(estimator, estimates):
            estimates = estimates._replace(working=exact.working, theta=exact.theta)
    working = np.array([estimates.working[:, 0], np.zeros(projection.target.shape)])
    residuals, smoother = rows.reduce(measure, working, values), estimator.smoother(strength, estimates)
    theta = estimates.theta[:, 0]
    return Solution(
        reduction, projection, strength, working, theta, smoother, residuals, values, projection.rss, estimates
    )


def refit(estimator: PenalizedEstimator, estimates: Estimates | None) -> Refit | None:
    """None if those terms depend on each other. Without `estimates`, all are kept."""
    projection, penalty = estimator.projection, estimator.form.penalty
    is_zero = np.zeros(len(projection.expansion.terms), bool)
    if estimates is not None:
        is_zero[penalty.terms] = estimates.phi[0, 0] == 0
    try:
        form = StandardForm(projection, Penalty.on(is_zero))
    except RankDeficient:
        return None
    working, theta = form.coefficients(form.rotate(), np.zeros((1, 1, form.size)))
    return Refit(np.flatnonzero(~is_zero).tolist(), working, theta, form.free, projection.rss_of(working).item())
