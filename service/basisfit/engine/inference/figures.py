"""Figures of noise and goodness of fit. One compiled loop finds them all: each numpy call costs as much as that."""

import math
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from basisfit.engine.numerics.compiled import Floats, dot, kernel
from basisfit.engine.residuals import COUNT, LAGS, PRODUCTS, SQUARED_STEPS, WEIGHTED_RSS
from basisfit.engine.solution import Solution
from basisfit.engine.survey import LOWER, UPPER

UNLIKELY = 0.001
NO_DOF = 1e-9
_LJUNG_BOX_LIMITS = np.array([np.inf, *special.chdtri(np.arange(1, LAGS + 1), UNLIKELY)])


class Figures(NamedTuple):
    """Each is (g), or a number for a single group. One that does not exist is NaN."""

    variance: Any  # the σ² in use
    sigma: Any
    dof: Any
    unbiased_variance: Any
    bound_variance: Any  # the σ² of the Fisher information and the CRLB, which no regularizer changes
    explained: Any  # TSS less the least-squares RSS
    r_squared: Any
    orthogonality: Any
    durbin_watson: Any
    is_correlated: Any  # 1 or 0
    chi2: Any = None  # for a stated noise
    chi2_p_value: Any = None


def figures_of(solution: Solution, group: int | slice = 0) -> Figures:
    projection, residuals, dof = solution.projection, solution.residuals, solution.smoother.dof
    expansion, sigma = projection.expansion, solution.reduction.plan.stated_sigma
    assert expansion.response is not None
    table = np.empty((len(Figures._fields) - len(Figures._field_defaults), len(dof)))
    _fill(
        (projection.factor.r, projection.matrix, projection.target, projection.rows, projection.term_lengths),
        (expansion.unit, expansion.offset, expansion.change.backward, expansion.survey.extents),
        (residuals.sums, residuals.ends, residuals.gradient, solution.projection_rss, dof),
        projection.rank,
        expansion.survey.slots[expansion.response, False],
        sigma or 0.0,
        _LJUNG_BOX_LIMITS,
        table,
        np.empty(len(expansion.terms)),
    )
    own = Figures(*(table[:, group] if isinstance(group, slice) else table[:, group].tolist()))
    if not sigma:
        return own
    chi2 = residuals.sums[group, WEIGHTED_RSS] / own.variance
    return own._replace(chi2=chi2, chi2_p_value=special.chdtrc(np.where(own.dof > NO_DOF, own.dof, np.nan), chi2))


@lru_cache(256)
def coverage_factor(level: float, dof: float | None) -> float:
    """Half the width of an interval in standard errors: Student's t, or normal without `dof`."""
    tail = (1 - level) / 2
    return -float(special.ndtri(tail) if dof is None else special.stdtrit(dof, tail))


def p_values(ratios: Floats, dof: float | None) -> Floats:
    """Two-sided, for estimates over their standard errors."""
    return 2 * special.ndtr(-np.abs(ratios)) if dof is None else special.fdtrc(1.0, dof, ratios * ratios)


@kernel
def _fill(
    of_projection: tuple[Floats, ...],
    of_expansion: tuple[Floats, ...],
    of_fit: tuple[Floats, ...],
    rank: int,
    response: int,
    stated_sigma: float,
    limits: Floats,
    table: Floats,
    work: Floats,
) -> None:
    """`table` has a row for each field of `Figures` that has no default."""
    r, matrix, target, rows, term_lengths = of_projection
    unit, offset, backward, extents = of_expansion
    sums, ends, gradient, projection_rss, dof = of_fit
    for s in range(len(r)):
        rss, length = sums[s, WEIGHTED_RSS], _response_length(r[s], unit, offset[s, 0])
        unbiased = _mean_square(rss, dof[s])
        variance = stated_sigma**2 if stated_sigma else unbiased
        is_constant = extents[s, response, LOWER] == extents[s, response, UPPER]
        explained = np.nan if is_constant else _explained(matrix[s], target[s], unit, work)
        figures = (
            variance,
            math.sqrt(variance),
            dof[s],
            unbiased,
            variance if stated_sigma else _mean_square(projection_rss[s], rows[s] - rank),
            explained,
            (explained - (rss - projection_rss[s])) / (explained + projection_rss[s]),
            _largest_product(gradient[0, s], backward[s], term_lengths[s], work) / length,
            (sums[s, SQUARED_STEPS] - ends[s, 0, 0] ** 2) / rss,
            # Residuals at the level of rounding have patterns that mean nothing.
            1.0 if rss > (1e-14 * length) ** 2 and _fails_ljung_box(sums[s], limits) else 0.0,
        )
        for index, figure in enumerate(figures):
            table[index, s] = figure


@kernel
def _mean_square(rss: float, dof: float) -> float:
    return rss / dof if dof > NO_DOF else np.nan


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
def _fails_ljung_box(sums: Floats, limits: Floats) -> bool:
    """On min(10, N/5) lags."""
    count, statistic = sums[COUNT], 0.0
    lags = min(LAGS, int(count) // 5)
    for lag in range(1, lags + 1):
        statistic += count * (count + 2) * (sums[PRODUCTS + lag - 1] / sums[WEIGHTED_RSS]) ** 2 / (count - lag)
    return statistic > limits[lags]
