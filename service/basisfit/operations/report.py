"""Puts the figures of one solution into a response."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import special

from basisfit.engine.inference import figures
from basisfit.engine.inference.conditioning import conditioning
from basisfit.engine.inference.influence import influence
from basisfit.engine.inference.likelihood import information_criterion, log_likelihood
from basisfit.engine.inference.range_check import is_in_range, out_of_range
from basisfit.engine.inference.sinusoids import sinusoids
from basisfit.engine.inference.uncertainty import Uncertainty, reported_root, standard_errors, uncertainty
from basisfit.engine.numerics.compiled import Floats
from basisfit.engine.residuals import RSS, WEIGHTED_RSS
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
    if not is_in_range(solution, np.array([own.bound_variance]))[0]:
        raise out_of_range()
    errors = uncertainty(solution, own.sigma)
    dof = None if plan.stated_sigma else own.dof
    root, deviations, covariance = _covariance(solution, errors)
    crlb: Crlb | None
    if projection.null is not None:
        crlb = None
    elif errors.kind == "classical" and covariance is not None and deviations is not None:
        crlb = bound(covariance, deviations, own.variance, projection.rows[0], dof is not None)
    else:
        crlb = bound_of(projection.directions.theta[0], own.bound_variance, projection.rows[0], dof is not None)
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
            rss=solution.residuals.sums[0, RSS],
            weighted_rss=solution.residuals.sums[0, WEIGHTED_RSS],
            projection_rss=solution.projection_rss[0],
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
        estimated=own.chi2 is None,
        sigma=own.sigma,
        variance=own.variance,
        variance_unbiased=own.unbiased_variance,
        variance_ml=solution.residuals.sums[0, WEIGHTED_RSS] / solution.projection.rows[0],
        dof=own.dof,
        chi2=own.chi2,
        chi2_p_value=own.chi2_p_value,
        rho=whitener.rho if isinstance(whitener, Autoregressive) else None,
    )


def _statistics(solution: Solution, own: figures.Figures) -> Statistics:
    plan, projection, sums = solution.reduction.plan, solution.projection, solution.residuals.sums
    # numpy's scalars, unlike Python's, turn a division by 0 into a figure that is reported as null.
    rows, rss, dof = projection.rows[0], sums[0, WEIGHTED_RSS], solution.smoother.dof[0]
    effective, r_squared = solution.smoother.effective[0], own.r_squared
    constants = projection.expansion.constant is not None
    has_error = dof > figures.NO_DOF
    likelihood = log_likelihood(
        rss * (has_error or bool(plan.stated_sigma)), rows, projection.log_det[0], plan.stated_sigma
    )
    tested = projection.rank - constants
    f = own.explained / tested / (rss / dof) if has_error and tested and plan.request.regularizer is None else np.nan
    return Statistics(
        rows=int(rows),
        parameters=len(projection.expansion.terms),
        effective_parameters=effective,
        r_squared=r_squared,
        adjusted_r_squared=1 - (1 - r_squared) * (rows - constants) / dof if has_error else None,
        rmse=math.sqrt(sums[0, RSS] / rows),
        log_likelihood=likelihood,
        aic=information_criterion("aic", likelihood, effective, rows, plan),
        aicc=information_criterion("aicc", likelihood, effective, rows, plan),
        bic=information_criterion("bic", likelihood, effective, rows, plan),
        f_statistic=f,
        f_p_value=special.fdtrc(float(tested), dof, f) if math.isfinite(f) else None,
        durbin_watson=own.durbin_watson if has_error else None,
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
