"""Figures of noise and goodness of fit. One compiled loop finds them all: each numpy call costs as much as that."""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from basisfit.engine.inference.likelihood import information_criteria, log_likelihood
from basisfit.engine.inference.range_check import bound_is_in_range, fit_is_in_range
from basisfit.engine.residuals import COUNT, LAGS, PRODUCTS, RSS, SQUARED_STEPS, WEIGHTED_RSS
from basisfit.engine.solution import Solution
from basisfit.engine.survey import LOWER, UPPER
from basisfit.numerics.compiled import Floats, dot, kernel

UNLIKELY = 0.001
NO_DOF = 1e-9
_LJUNG_BOX_LIMITS = np.array([np.inf, *special.chdtri(np.arange(1, LAGS + 1), UNLIKELY)])


class Figures(NamedTuple):
    """Each is (g), or a number for a single group. One that does not exist is NaN."""

    rows: Any
    dof: Any
    effective: Any
    rss: Any
    weighted_rss: Any
    projection_rss: Any
    variance: Any  # the σ² in use
    sigma: Any
    unbiased_variance: Any
    bound_variance: Any  # the σ² of the Fisher information and the CRLB, which no regularizer changes
    r_squared: Any
    adjusted_r_squared: Any
    tested: Any  # the number of terms that F tests
    f_statistic: Any  # that of least squares
    log_likelihood: Any
    aic: Any
    aicc: Any
    bic: Any
    orthogonality: Any
    durbin_watson: Any
    is_correlated: Any  # 1 or 0
    is_in_range: Any  # likewise
    chi2: Any  # for a stated noise
    chi2_p_value: Any


def figures_of(solution: Solution, group: int | slice = 0) -> Figures:
    projection, residuals, smoother = solution.projection, solution.residuals, solution.smoother
    expansion, plan = projection.expansion, solution.reduction.plan
    assert expansion.response is not None
    table = np.empty((len(Figures._fields), len(smoother.dof)))
    _fill(
        (projection.factor.r, projection.factor.totals, projection.matrix, projection.target),
        (projection.term_lengths, projection.directions.theta, expansion.change.backward),
        (expansion.unit, expansion.offset, expansion.survey.extents, expansion.survey.slots[expansion.response, False]),
        (residuals.sums, residuals.ends, residuals.gradient),
        (solution.theta, solution.projection_rss, smoother.effective, smoother.dof),
        (plan.stated_sigma or 0.0, plan.estimates_rho),
        table,
        np.empty(len(expansion.terms)),
    )
    if plan.stated_sigma:
        special.chdtrc(table[-1], table[-2], table[-1])
    return Figures._make(table[:, group] if type(group) is slice else table[:, group].tolist())


@kernel
def _fill(
    of_factor: tuple[Floats, ...],
    of_terms: tuple[Floats, ...],
    of_response: tuple[Floats, Floats, Floats, int],
    of_residuals: tuple[Floats, ...],
    of_estimate: tuple[Floats, ...],
    of_noise: tuple[float, bool],
    table: Floats,
    work: Floats,
) -> None:
    """`table` has a row for each field of `Figures`. That of `chi2_p_value` gets its degrees of freedom."""
    r, totals, matrix, target = of_factor
    term_lengths, root, backward = of_terms
    unit, offset, extents, response = of_response
    sums, ends, gradient = of_residuals
    theta, projection_rss, effective, dofs = of_estimate
    stated, estimates_rho = of_noise
    rank, constants = root.shape[2], dot(unit, unit) > 0
    for s in range(len(r)):
        rows, rss, dof = totals[0, s], sums[s, WEIGHTED_RSS], dofs[s] if dofs[s] > NO_DOF else np.nan
        length = _response_length(r[s], unit, offset[s, 0])
        width = extents[s, response, UPPER] - extents[s, response, LOWER]
        variance = stated**2 if stated else rss / dof
        spare = rows - rank
        bound_variance = variance if stated else projection_rss[s] / spare if spare > 0 else np.nan
        explained = _explained(matrix[s], target[s], unit, work) if width else np.nan
        r_squared = (explained - (rss - projection_rss[s])) / (explained + projection_rss[s])
        likelihood = log_likelihood(rss, rows, totals[2, s], stated) if stated or dof > 0 else np.nan
        aic, aicc, bic = information_criteria(likelihood, effective[s], rows, stated, estimates_rho)
        is_in_range = fit_is_in_range(theta[s], sums[s, RSS] + rss, width, stated or 1.0)
        is_in_range &= bound_is_in_range(term_lengths[s], root[s], bound_variance)
        figures = Figures(
            rows,
            dofs[s],
            effective[s],
            sums[s, RSS],
            rss,
            projection_rss[s],
            variance,
            math.sqrt(variance),
            rss / dof,
            bound_variance,
            r_squared,
            1 - (1 - r_squared) * (rows - constants) / dof,
            float(rank - constants),
            explained / (rank - constants) / (rss / dof),
            likelihood,
            aic,
            aicc,
            bic,
            _largest_product(gradient[0, s], backward[s], term_lengths[s], work) / length,
            (sums[s, SQUARED_STEPS] - ends[s, 0, 0] ** 2) / rss if dof > 0 else np.nan,
            # Residuals at the level of rounding have patterns that mean nothing.
            1.0 * (rss > (1e-14 * length) ** 2 and _fails_ljung_box(sums[s])),
            1.0 * is_in_range,
            rss / variance if stated else np.nan,
            dof if stated else np.nan,
        )
        for index, figure in enumerate(figures):
            table[index, s] = figure


@kernel
def _explained(matrix: Floats, target: Floats, unit: Floats, constant: Floats) -> float:
    """Taking it from the factor spares R² and F a subtraction. `constant` is overwritten."""
    for j in range(len(unit)):
        constant[j] = dot(matrix[j], unit)
    along, explained = dot(constant, target), 0.0
    level = along / dot(constant, constant) if along else 0.0
    for j in range(len(unit)):
        explained += (target[j] - level * constant[j]) ** 2
    return explained


@kernel
def _response_length(r: Floats, unit: Floats, offset: float) -> float:
    """‖ỹ‖, with its offset."""
    total = 0.0
    for j in range(len(r)):
        total += (r[j, -1] + offset * dot(unit, r[j])) ** 2
    return math.sqrt(total)


@kernel
def _largest_product(gradient: Floats, backward: Floats, lengths: Floats, products: Floats) -> float:
    """Of the residual with any requested term of length 1. `products` is overwritten."""
    for j in range(len(products)):
        products[j] = 0.0
    for i in range(len(products)):
        for j in range(len(products)):
            products[j] += gradient[i] * backward[i, j]
    largest = np.nan
    for j in range(len(products)):
        if lengths[j] and not abs(products[j] / lengths[j]) <= largest:
            largest = abs(products[j] / lengths[j])
    return largest


@kernel
def _fails_ljung_box(sums: Floats) -> bool:
    """On min(10, N/5) lags."""
    count, statistic = sums[COUNT], 0.0
    lags = min(LAGS, int(count) // 5)
    for lag in range(1, lags + 1):
        statistic += count * (count + 2) * (sums[PRODUCTS + lag - 1] / sums[WEIGHTED_RSS]) ** 2 / (count - lag)
    return statistic > _LJUNG_BOX_LIMITS[lags]
