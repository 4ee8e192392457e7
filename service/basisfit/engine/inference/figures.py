"""Figures of noise and goodness of fit, each (g). One that does not exist is NaN."""

from functools import lru_cache

import numpy as np
from scipy import special

from basisfit.engine.numerics.compiled import Floats, Mask, dot, kernel
from basisfit.engine.residuals import LAGS
from basisfit.engine.solution import Solution
from basisfit.engine.survey import LOWER, UPPER

UNLIKELY = 0.001
NO_DOF = 1e-9
_LJUNG_BOX_LIMITS = np.array([np.inf, *special.chdtri(np.arange(1, LAGS + 1), UNLIKELY)])


def unbiased_variance(solution: Solution) -> Floats:
    return _mean_square(solution.residuals.weighted_rss, solution.smoother.dof)


def variance(solution: Solution) -> Floats:
    """The σ² in use."""
    return _stated_variance(solution) if solution.reduction.plan.stated_sigma else unbiased_variance(solution)


def bound_variance(solution: Solution) -> Floats:
    """The σ² of the Fisher information and the CRLB, which no regularizer changes."""
    if solution.reduction.plan.stated_sigma:
        return _stated_variance(solution)
    return _mean_square(solution.projection_rss, solution.projection.rows - solution.projection.rank)


def _stated_variance(solution: Solution) -> Floats:
    return np.full(len(solution.theta), solution.reduction.plan.stated_sigma) ** 2


def _mean_square(rss: Floats, dof: Floats) -> Floats:
    return np.where(dof > NO_DOF, rss / dof, np.nan)


def chi2(solution: Solution) -> tuple[Floats, Floats]:
    """For a stated noise: the statistic and its p-value."""
    statistic, dof = solution.residuals.weighted_rss / _stated_variance(solution), solution.smoother.dof
    return statistic, np.where(dof > NO_DOF, special.chdtrc(dof, statistic), np.nan)


def explained_squares(solution: Solution) -> Floats:
    """TSS less the least-squares RSS. Taking it from the factor spares R² and F a subtraction."""
    projection, expansion = solution.projection, solution.projection.expansion
    assert expansion.response is not None
    return _explained(projection.matrix, projection.target, expansion.unit(), expansion.survey.of(expansion.response))


def r_squared(solution: Solution, explained: Floats) -> Floats:
    lost = solution.residuals.weighted_rss - solution.projection_rss
    return (explained - lost) / (explained + solution.projection_rss)


def response_length(solution: Solution) -> Floats:
    """‖ỹ‖, with its offset."""
    projection, expansion = solution.projection, solution.projection.expansion
    return _response_length(projection.factor.r, expansion.unit(), expansion.offset)


def orthogonality(solution: Solution, length: Floats) -> Floats:
    projection = solution.projection
    products = np.abs(solution.residuals.gradient[0, :, None] @ projection.expansion.change.backward)[:, 0]
    return np.fmax.reduce(products / projection.term_lengths, axis=1) / length


def durbin_watson(solution: Solution) -> Floats:
    return solution.residuals.squared_steps / solution.residuals.weighted_rss


def has_correlated_residuals(solution: Solution, length: Floats) -> Mask:
    """By a Ljung-Box test. Residuals at the level of rounding have patterns that mean nothing."""
    statistic, lags = solution.residuals.ljung_box()
    return (statistic > _LJUNG_BOX_LIMITS[lags]) & (solution.residuals.weighted_rss > (1e-14 * length) ** 2)


@lru_cache(256)
def coverage_factor(level: float, dof: float | None) -> float:
    """Half the width of an interval in standard errors: Student's t, or normal without `dof`."""
    tail = (1 - level) / 2
    return -float(special.ndtri(tail) if dof is None else special.stdtrit(dof, tail))


def p_values(ratios: Floats, dof: float | None) -> Floats:
    """Two-sided, for estimates over their standard errors."""
    tails = -np.abs(ratios)
    return 2 * (special.ndtr(tails) if dof is None else special.stdtr(dof, tails))


@kernel
def _explained(matrix: Floats, target: Floats, unit: Floats, response: Floats) -> Floats:
    explained, constant = np.zeros(len(matrix)), np.empty(len(unit))
    for s in range(len(matrix)):
        along = 0.0
        for j in range(len(unit)):
            constant[j] = dot(matrix[s, j], unit)
            along += constant[j] * target[s, j]
        level = along / dot(constant, constant) if along else 0.0
        for j in range(len(unit)):
            explained[s] += (target[s, j] - level * constant[j]) ** 2
        if response[s, LOWER] == response[s, UPPER]:
            explained[s] = np.nan
    return explained


@kernel
def _response_length(r: Floats, unit: Floats, offset: Floats) -> Floats:
    lengths = np.zeros(len(r))
    for s in range(len(r)):
        for j in range(r.shape[1]):
            lengths[s] += (r[s, j, -1] + offset[s, 0] * dot(unit, r[s, j])) ** 2
        lengths[s] **= 0.5
    return lengths
