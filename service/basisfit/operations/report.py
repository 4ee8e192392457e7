"""Puts the figures of one solution into a response.

Its parts are made `unchecked`, since validating them would take a tenth of the time of a small fit.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import special

from basisfit.engine.inference.conditioning import conditioning
from basisfit.engine.inference.error_bars import error_bars
from basisfit.engine.inference.figures import Figures, figures_of
from basisfit.engine.inference.range_check import out_of_range
from basisfit.engine.inference.sinusoids import sinusoids
from basisfit.engine.inference.uncertainty import Uncertainty, reported_root, standard_errors, uncertainty
from basisfit.engine.selection.choice import Choice
from basisfit.engine.solution import Solution
from basisfit.engine.whitening import Autoregressive
from basisfit.numerics.compiled import Floats
from basisfit.operations import notices
from basisfit.operations.job import Job
from basisfit.operations.report_extras import extras
from basisfit.operations.report_regularizer import regularization, selection
from basisfit.operations.stored_model import make_model
from basisfit_schemas.base import or_null
from basisfit_schemas.dataset import Notice
from basisfit_schemas.figures import Crlb, Intervals, NoiseEstimate, Residuals, Statistics
from basisfit_schemas.fit import FitResponse


class _Spread(NamedTuple):
    """What the covariance says of the coefficients, as far as it exists."""

    root: Floats | None = None  # a factor of it, with NaN for undetermined terms
    covariance: Floats | None = None
    deviations: Floats | None = None
    intervals: Intervals | None = None
    p_values: Floats | None = None


def report(
    job: Job, solution: Solution, choice: Choice | None, include: Sequence[str], earlier: list[Notice]
) -> FitResponse:
    """`earlier` are the warnings about the table."""
    projection, is_estimated = solution.projection, job.plan.stated_sigma is None
    theta, own = solution.theta[0], figures_of(solution)
    if not own.is_in_range:
        raise out_of_range()
    errors = uncertainty(solution, own.sigma)
    root, covariance, deviations, intervals, p_values = _spread(solution, errors, own.dof if is_estimated else None)
    crlb: Crlb | None
    if projection.is_deficient:
        crlb = None
    elif errors.kind == "classical" and covariance is not None and deviations is not None:
        crlb = _bound(covariance, deviations, own.variance, own.rows, is_estimated)
    else:
        crlb = bound_of(projection.directions.theta[0], own.bound_variance, own.rows, is_estimated)
    job.budget.check()
    conditions = conditioning(projection)
    job.budget.check()

    scaled = conditions.scaled or (0.0 if projection.is_deficient else np.inf)
    codes = [code for code, applies in notices.by_group(solution, own, scaled).items() if applies]
    codes += notices.of_method(solution, choice, errors)
    warnings = [*earlier, *map(notices.NOTICES.__getitem__, codes)]

    shown = Figures._make(or_null(*own))
    return FitResponse.unchecked(
        terms=projection.expansion.terms,
        coefficients=theta,
        standard_errors=deviations,
        covariance=covariance,
        covariance_kind=None if root is None else errors.kind,
        covariance_method=errors.method,
        intervals=intervals,
        p_values=p_values,
        crlb=crlb,
        noise=_noise(solution, shown),
        residuals=_residuals(solution.residual_values if "residuals" in include else None, shown),
        conditioning=conditions,
        statistics=_statistics(solution, shown),
        sinusoids=sinusoids(projection.expansion, theta, root),
        regularization=regularization(solution, choice, own.variance, "path" in include),
        selection=selection(solution, choice),
        **extras(solution, include, own, covariance),
        time=job.axis,
        model=make_model(job, solution, 0, errors, own.sigma, warnings),
        warnings=warnings,
    )


def bound_of(unit_root: Floats, variance: float, rows: float, plug_in: bool) -> Crlb | None:
    """From a factor of G⁻¹. None if σ is not known."""
    if math.isnan(variance):
        return None
    root = unit_root * math.sqrt(variance)
    return _bound(root.dot(root.T), standard_errors(root), float(variance), float(rows), plug_in)


def _bound(matrix: Floats, deviations: Floats, variance: float, rows: float, plug_in: bool) -> Crlb:
    [of_variance] = or_null(2 * variance * variance / rows)
    return Crlb.unchecked(matrix=matrix, standard_errors=deviations, plug_in=plug_in, noise_variance=of_variance)


def _spread(solution: Solution, errors: Uncertainty, dof: float | None) -> _Spread:
    roots, request = reported_root(solution, errors), solution.reduction.plan.request
    if roots is None or errors.sampling is None or errors.intervals is None:
        return _Spread()
    theta, root, level, is_determined = solution.theta[0], roots[0], request.level, roots is errors.sampling.theta
    bars = bands = error_bars(theta, root, level, dof)
    total = sum(bars.deviations.tolist())
    if math.isnan(total if is_determined else errors.sampling.theta.sum()):
        return _Spread()
    if errors.intervals is not errors.sampling:
        bands = error_bars(theta, errors.intervals.theta[0], level, dof)
    intervals = Intervals.unchecked(lower=bands.lower, upper=bands.upper, level=level)
    # An exact fit has no noise to test against.
    p_values = bars.p_values(dof) if total and request.regularizer is None else None
    return _Spread(root, root.dot(root.T) if is_determined else None, bars.deviations, intervals, p_values)


def _noise(solution: Solution, shown: Figures) -> NoiseEstimate:
    whitener = solution.reduction.rows.whitener
    return NoiseEstimate.unchecked(
        estimated=solution.reduction.plan.stated_sigma is None,
        sigma=shown.sigma,
        variance=shown.variance,
        variance_unbiased=shown.unbiased_variance,
        variance_ml=shown.weighted_rss / shown.rows,
        dof=shown.dof,
        chi2=shown.chi2,
        chi2_p_value=shown.chi2_p_value,
        rho=float(whitener.rho) if isinstance(whitener, Autoregressive) else None,
    )


def _residuals(values: Floats | None, shown: Figures) -> Residuals:
    return Residuals.unchecked(
        values=values,
        rss=shown.rss,
        weighted_rss=shown.weighted_rss,
        projection_rss=shown.projection_rss,
        orthogonality=shown.orthogonality,
    )


def _statistics(solution: Solution, shown: Figures) -> Statistics:
    f = shown.f_statistic if solution.reduction.plan.request.regularizer is None else None
    return Statistics.unchecked(
        rows=int(shown.rows),
        parameters=len(solution.projection.expansion.terms),
        effective_parameters=shown.effective,
        r_squared=shown.r_squared,
        adjusted_r_squared=shown.adjusted_r_squared,
        rmse=math.sqrt(shown.rss / shown.rows),
        log_likelihood=shown.log_likelihood,
        aic=shown.aic,
        aicc=shown.aicc,
        bic=shown.bic,
        f_statistic=f,
        f_p_value=None if f is None else float(special.fdtrc(shown.tested, shown.dof, f)),
        durbin_watson=shown.durbin_watson,
    )
