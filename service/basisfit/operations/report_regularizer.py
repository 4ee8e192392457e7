"""The parts of a response that tell what a regularizer or a selection did."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from basisfit.engine.inference.uncertainty import standard_errors
from basisfit.engine.selection.choice import Choice
from basisfit.engine.solution import Solution, refit
from basisfit.engine.solvers.estimator import PenalizedEstimator
from basisfit.engine.solvers.lasso import Lasso
from basisfit.engine.solvers.ridge import Ridge
from basisfit.numerics.compiled import Floats
from basisfit_schemas.figures import Refit, Regularization, RegularizationPath, Selection


def selection(solution: Solution, choice: Choice | None) -> Selection | None:
    if choice is None:
        return None
    scores = choice.scores
    return Selection(
        over=choice.over,
        criterion=solution.reduction.plan.criterion,
        values=choice.values,
        scores=np.where(np.isfinite(scores.values), scores.values, np.nan),
        score_errors=scores.errors,
        chosen=choice.chosen,
    )


def regularization(
    solution: Solution, choice: Choice | None, variance: float, with_path: bool
) -> Regularization | None:
    plan, projection, estimator = solution.reduction.plan, solution.projection, solution.reduction.estimator
    if plan.request.regularizer is None:
        return None
    strength = 0.0 if plan.by_size else solution.strength.item()
    objective = (solution.residuals.weighted_rss * projection.rows / projection.precision).item()
    if not isinstance(estimator, PenalizedEstimator):  # a chosen basis can leave nothing to penalize
        return Regularization(lambda_=strength, standardize=plan.standardize, objective=objective, active=[])
    estimates, theta = solution.estimates, solution.theta[0].tolist()
    own: dict[str, Any]
    if isinstance(estimator, Ridge):
        factors = estimator.filter_factors(solution.strength)[0, 0]
        root = solution.smoother.posterior.theta[0] * math.sqrt(variance)
        has_posterior = not math.isnan(variance) and (estimates or not projection.is_deficient)
        own = {
            "filter_factors": np.sort(factors)[::-1],
            "posterior_covariance": root @ root.T if has_posterior else None,
        }
    elif isinstance(estimator, Lasso):
        own = {
            "refit": _refit(solution, estimator),
            "kkt_violation": estimates and estimator.kkt_violation(strength, estimates.phi[0, 0]),
        }
    else:
        own = {"refit": _refit(solution, estimator), "proven_optimal": not estimates or estimates.is_proven}
    return Regularization(
        lambda_=strength,
        standardize=plan.standardize,
        objective=objective + (strength * estimator.penalty(estimates.phi[0, 0]) if estimates else 0),
        active=[projection.expansion.terms[term] for term in estimator.form.penalty.terms.tolist() if theta[term]],
        path=_path(solution, choice.values if choice and choice.over == "lambda" else None) if with_path else None,
        **own,
    )


def _refit(solution: Solution, estimator: PenalizedEstimator) -> Refit | None:
    if (unshrunk := refit(estimator, solution.estimates)) is None:
        return None
    terms, sigma = unshrunk.terms, solution.reduction.plan.stated_sigma
    if sigma is None and (dof := solution.projection.rows[0] - len(terms)):
        sigma = math.sqrt(unshrunk.rss / dof)
    root = None if sigma is None else unshrunk.root.take(terms, 0) * sigma
    return Refit(
        terms=[solution.projection.expansion.terms[term] for term in terms.tolist()],
        coefficients=unshrunk.theta.take(terms),
        standard_errors=None if root is None else standard_errors(root),
        covariance=None if root is None else root @ root.T,
    )


def _path(solution: Solution, lambdas: Floats | None) -> RegularizationPath:
    reduction = solution.reduction
    if reduction.plan.by_size:
        reduction = replace(reduction, plan=reduction.plan._replace(by_size=False))
    estimator = reduction.estimator
    assert isinstance(estimator, PenalizedEstimator)
    lambdas = estimator.default_strengths() if lambdas is None else lambdas
    return RegularizationPath(lambdas=lambdas, coefficients=estimator.solve(lambdas[None]).theta[0])
