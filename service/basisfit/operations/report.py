"""Puts the figures of one solution into a response."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import special

from basisfit.engine.inference import figures
from basisfit.engine.inference.conditioning import conditioning
from basisfit.engine.inference.influence import influence
from basisfit.engine.inference.range_check import out_of_range
from basisfit.engine.inference.sinusoids import sinusoids
from basisfit.engine.inference.uncertainty import Uncertainty, reported_root, standard_errors, uncertainty
from basisfit.engine.numerics.compiled import Floats
from basisfit.engine.selection.choice import Choice
from basisfit.engine.solution import Solution
from basisfit.engine.whitening import Autoregressive
from basisfit.operations import notices
from basisfit.operations.job import Job
from basisfit.operations.report_regularizer import regularization, selection
from basisfit.operations.stored_model import make_model
from basisfit_schemas.dataset import Notice
from basisfit_schemas.figures import Crlb, Intervals, NoiseEstimate, Residuals, Statistics
from basisfit_schemas.fit import FitResponse


def report(
    job: Job, solution: Solution, choice: Choice | None, include: Sequence[str], earlier: list[Notice]
) -> FitResponse:
    """`earlier` are the warnings about the table."""
    plan, projection, rows = job.plan, solution.projection, solution.reduction.rows
    theta, own = solution.theta[0], figures.figures_of(solution)
    if not own.is_in_range:
        raise out_of_range()
    errors = uncertainty(solution, own.sigma)
    dof = None if plan.stated_sigma else own.dof
    root, deviations, covariance = _covariance(solution, errors)
    crlb: Crlb | None
    if projection.null is not None:
        crlb = None
    elif errors.kind == "classical" and covariance is not None and deviations is not None:
        crlb = bound(covariance, deviations, own.variance, own.rows, dof is not None)
    else:
        crlb = bound_of(projection.directions.theta[0], own.bound_variance, own.rows, dof is not None)
    job.budget.check()
    conditions = conditioning(projection)
    job.budget.check()

    scaled = conditions.scaled or (0.0 if projection.null is not None else np.inf)
    codes = [code for code, applies in notices.by_group(solution, own, scaled).items() if applies]
    codes += notices.of_method(solution, choice, errors)
    warnings = earlier + [notices.NOTICES[code] for code in codes]

    return FitResponse(
        terms=rows.expansion.terms,
        coefficients=theta,
        standard_errors=deviations,
        covariance=covariance,
        covariance_kind=None if root is None else errors.kind,
        covariance_method=errors.method,
        intervals=_intervals(theta, errors, deviations, plan.request.level, dof),
        p_values=_p_values(theta, deviations, dof) if plan.request.regularizer is None else None,
        crlb=crlb,
        noise=_noise(solution, own),
        residuals=Residuals(
            values=solution.residual_values if "residuals" in include else None,
            rss=own.rss,
            weighted_rss=own.weighted_rss,
            projection_rss=own.projection_rss,
            orthogonality=own.orthogonality,
        ),
        conditioning=conditions,
        statistics=_statistics(solution, own),
        sinusoids=sinusoids(rows.expansion, theta, root),
        regularization=regularization(solution, choice, own.variance, "path" in include),
        selection=selection(solution, choice),
        time=job.axis,
        model=make_model(job, solution, 0, errors, own.sigma, warnings),
        warnings=warnings,
        **_extras(solution, include, own.sigma, own.bound_variance, covariance),
    )


def bound(matrix: Floats, deviations: Floats, variance: float, rows: float, plug_in: bool) -> Crlb:
    return Crlb(
        matrix=matrix, standard_errors=deviations, plug_in=plug_in, noise_variance=2 * variance * variance / rows
    )


def bound_of(unit_root: Floats, variance: float, rows: float, plug_in: bool) -> Crlb | None:
    """From a factor of G⁻¹. None if σ is not known."""
    if math.isnan(variance):
        return None
    root = unit_root * math.sqrt(variance)
    return bound(root @ root.T, standard_errors(root), variance, rows, plug_in)


def _covariance(solution: Solution, errors: Uncertainty) -> tuple[Floats | None, Floats | None, Floats | None]:
    """A factor of the covariance, with NaN for undetermined terms; the standard errors; and the matrix."""
    if (roots := reported_root(solution, errors)) is None or errors.sampling is None:
        return None, None, None
    root = roots[0]
    if roots is not errors.sampling.theta:
        return (None, None, None) if np.isnan(errors.sampling.theta).any() else (root, standard_errors(root), None)
    covariance = root @ root.T
    deviations = np.sqrt(covariance.diagonal())
    return (None, None, None) if math.isnan(sum(deviations.tolist())) else (root, deviations, covariance)


def _intervals(
    theta: Floats, errors: Uncertainty, deviations: Floats | None, level: float, dof: float | None
) -> Intervals | None:
    if deviations is None or errors.intervals is None:
        return None
    if errors.intervals is not errors.sampling:
        deviations = standard_errors(errors.intervals.theta[0])
    margins = figures.coverage_factor(level, dof) * deviations
    return Intervals(level=level, lower=theta - margins, upper=theta + margins)


def _p_values(theta: Floats, deviations: Floats | None, dof: float | None) -> Floats | None:
    """An exact fit has no noise to test against."""
    return (
        figures.p_values(theta / deviations, dof) if deviations is not None and np.count_nonzero(deviations) else None
    )


def _noise(solution: Solution, own: figures.Figures) -> NoiseEstimate:
    whitener = solution.reduction.rows.whitener
    return NoiseEstimate(
        estimated=solution.reduction.plan.stated_sigma is None,
        sigma=own.sigma,
        variance=own.variance,
        variance_unbiased=own.unbiased_variance,
        variance_ml=own.weighted_rss / own.rows,
        dof=own.dof,
        chi2=own.chi2,
        chi2_p_value=own.chi2_p_value,
        rho=whitener.rho if isinstance(whitener, Autoregressive) else None,
    )


def _statistics(solution: Solution, own: figures.Figures) -> Statistics:
    has_test = math.isfinite(own.f_statistic) and solution.reduction.plan.request.regularizer is None
    return Statistics(
        rows=int(own.rows),
        parameters=len(solution.projection.expansion.terms),
        effective_parameters=own.effective,
        r_squared=own.r_squared,
        adjusted_r_squared=own.adjusted_r_squared,
        rmse=math.sqrt(own.rss / own.rows),
        log_likelihood=own.log_likelihood,
        aic=own.aic,
        aicc=own.aicc,
        bic=own.bic,
        f_statistic=own.f_statistic if has_test else None,
        f_p_value=special.fdtrc(own.tested, own.dof, own.f_statistic) if has_test else None,
        durbin_watson=own.durbin_watson,
    )


def _extras(
    solution: Solution, include: Sequence[str], sigma: float, bound_variance: float, covariance: Floats | None
) -> dict[str, Any]:
    extras: dict[str, Any] = {}
    rows, projection = solution.reduction.rows, solution.projection
    if "fitted" in include and solution.residual_values is not None:
        extras["fitted"] = (
            rows.sample.inputs.numbers[solution.reduction.plan.request.response] - solution.residual_values
        )
    if "influence" in include:
        root, effective = solution.smoother.posterior.working[0], solution.smoother.effective.item()
        extras["influence"] = influence(rows, root, solution.working, sigma, effective)
    if "gram" in include:
        extras["gram"] = projection.gram()
    if "fisher" in include and bound_variance > 0:
        extras["fisher"] = projection.gram() / bound_variance
        if not np.isfinite(extras["fisher"]).all():
            raise out_of_range()
    if "correlation" in include and covariance is not None and covariance.diagonal().all():
        deviations = np.sqrt(covariance.diagonal())
        extras["correlation"] = (covariance / deviations / deviations[:, None]).clip(-1, 1)
    return extras
