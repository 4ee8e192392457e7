"""Refuses fits whose figures float64 cannot hold. A variance that underflowed would be a plausible wrong number."""

import numpy as np

from basisfit.engine.numerics.compiled import Floats, Mask, allocating_kernel, dot, kernel
from basisfit.engine.projection import Projection
from basisfit.engine.residuals import RSS, WEIGHTED_RSS
from basisfit.engine.solution import Solution
from basisfit.engine.survey import LOWER, UPPER
from basisfit.errors import NotFinite

LARGEST = 1e300


def is_in_range(solution: Solution, variance: Floats) -> Mask:
    """(g). `variance` is the σ² of the CRLB."""
    projection, plan, survey = solution.projection, solution.reduction.plan, solution.projection.expansion.survey
    is_fine, response = bound_is_in_range(projection, variance), survey.slots[plan.request.response, False]
    _check_fit(solution.theta, solution.residuals.sums, survey.extents, response, plan.stated_sigma or 1.0, is_fine)
    return is_fine


def bound_is_in_range(projection: Projection, variance: Floats) -> Mask:
    return _bound_is_in_range(projection.term_lengths, projection.directions.theta, variance, projection.null is None)


def out_of_range() -> NotFinite:
    return NotFinite(
        "A term, a coefficient or its variance is too large or too small for float64. Rescale the inputs, the "
        "response or the noise, or give the basis a `center` and `scale`."
    )


@kernel
def _check_fit(theta: Floats, sums: Floats, extents: Floats, response: int, sigma: float, is_fine: Mask) -> None:
    for s in range(len(theta)):
        width = extents[s, response, UPPER] - extents[s, response, LOWER]
        is_fine[s] &= dot(theta[s], theta[s]) + sums[s, RSS] + sums[s, WEIGHTED_RSS] < LARGEST
        is_fine[s] &= 1 / LARGEST < sigma * sigma < LARGEST and not 0 < width < 1e-130


@allocating_kernel
def _bound_is_in_range(lengths: Floats, root: Floats, variance: Floats, has_full_rank: bool) -> Mask:
    is_fine = np.ones(len(root), np.bool_)
    for s in range(len(root)):
        for j in range(root.shape[1]):
            spread = dot(root[s, j], root[s, j]) * (variance[s] if variance[s] > 0 else 1.0)
            is_fine[s] &= (
                lengths[s, j] ** 2 < LARGEST and spread < LARGEST and (spread > 1 / LARGEST or not has_full_rank)
            )
    return is_fine
