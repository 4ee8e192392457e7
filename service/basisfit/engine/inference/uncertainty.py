"""The covariance of an estimate, by the method that was asked for."""

import math
from typing import Any, Literal, NamedTuple

import numpy as np

from basisfit.engine.inference.sandwich import andrews_lags, hac_roots, hc3_roots
from basisfit.engine.inference.simulation import Moments, simulate
from basisfit.engine.projection import Directions
from basisfit.engine.solution import Solution, refit
from basisfit.engine.solvers.estimator import SparseEstimator
from basisfit.numerics.compiled import Floats
from basisfit_schemas.noise import BootstrapCovariance, CovarianceMethod, HacCovariance, Hc3Covariance


class Uncertainty(NamedTuple):
    """Covariance factors, with σ in them. They are None, or NaN for a group, where there is no covariance."""

    method: CovarianceMethod
    kind: Literal["classical", "hc3", "hac", "bootstrap", "sampling"] | None
    sampling: Directions | None  # the spread over repeated experiments
    intervals: Directions | None  # the same, or for ridge the posterior
    is_proven: bool = True


def uncertainty(solution: Solution, sigma: Any) -> Uncertainty:
    """`sigma` is (g, 1, 1), or a number. The bootstrap needs a single group."""
    request, smoother = solution.reduction.plan.request, solution.smoother
    method, kind = request.covariance_method, request.regularizer and request.regularizer.kind
    if method.kind == "classical":
        if kind not in (None, "ridge") or smoother.sampling is None:
            return Uncertainty(method, None, None, None)
        sampling = smoother.sampling.scaled(sigma)
        posterior = sampling if smoother.posterior is smoother.sampling else smoother.posterior.scaled(sigma)
        return Uncertainty(method, "sampling" if kind else "classical", sampling, posterior)
    if method.kind != "bootstrap":
        return _robust(solution, method)
    if math.isnan(sigma := np.asarray(sigma).item()):
        return Uncertainty(method, None, None, None)
    spread, is_proven = _bootstrap(solution, sigma, method)
    posterior = smoother.posterior.scaled(sigma) if kind == "ridge" else spread
    return Uncertainty(method, method.kind, spread, posterior, is_proven)


def _robust(solution: Solution, method: Hc3Covariance | HacCovariance) -> Uncertainty:
    unit, dof = solution.smoother.posterior, solution.smoother.dof
    if (is_single := len(dof) == 1) and dof[0] == 0:
        return Uncertainty(method, None, None, None)
    if method.kind == "hac":
        lags = andrews_lags(solution) if method.lags is None else np.array([method.lags] * len(dof))
        method, roots = method.updated(lags=lags.item()) if is_single else method, hac_roots(solution, lags)
    else:
        roots = hc3_roots(solution)
    if is_single and roots.size and math.isnan(roots.item(0)):
        return Uncertainty(method, None, None, None)
    robust = Directions(unit.working @ roots, unit.theta @ roots)
    return Uncertainty(method, method.kind, robust, robust)


def _bootstrap(solution: Solution, sigma: float, method: BootstrapCovariance) -> tuple[Directions, bool]:
    estimator, center = solution.reduction.estimator, solution.working[0, 0]
    if isinstance(estimator, SparseEstimator) and (unshrunk := refit(estimator, solution.estimates)):
        center = unshrunk.working[0, 0]
    working, theta, is_proven = Moments(), Moments(), True
    target = solution.projection.matrix[0] @ center
    for _, estimates in simulate(solution.reduction, solution.strength, target, sigma, method.samples, method.seed):
        working.add(estimates.working[0])
        theta.add(estimates.theta[0])
        is_proven &= estimates.is_proven
    return Directions(working.root[None], theta.root[None]), is_proven


def standard_errors(root: Floats) -> Floats:
    """(g, p), from a factor (g, p, k)."""
    return np.sqrt(np.vecdot(root, root))


def reported_root(solution: Solution, errors: Uncertainty) -> Floats | None:
    """(g, p, k): the factor of the covariance of θ, with NaN for each term that the data leave open."""
    if errors.sampling is None:
        return None
    if not solution.projection.is_deficient or solution.estimates is not None:
        return errors.sampling.theta
    root = np.pad(errors.sampling.theta, [(0, 0), (0, 0), (0, 1)])  # at rank 0 it would have no place for a NaN
    return np.where(solution.projection.undetermined[:, None], np.nan, root)
