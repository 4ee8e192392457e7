"""The warnings of a fit. Each says what to do."""

from typing import Any

import numpy as np

from basisfit.engine.bases.linear import Linear
from basisfit.engine.inference import figures
from basisfit.engine.inference.conditioning import ILL_CONDITIONED
from basisfit.engine.inference.uncertainty import Uncertainty
from basisfit.engine.selection.choice import Choice
from basisfit.engine.solution import Solution
from basisfit.engine.solvers.estimator import PenalizedEstimator
from basisfit.engine.whitening import Autoregressive
from basisfit.numerics.compiled import Floats, Mask
from basisfit_schemas.dataset import Notice

_DETAILS = {
    "ill_conditioned": "The terms are so alike that the coefficients may not redraw the curve in float64. Give the "
    "basis a `center`, use an orthogonal `family` or fewer terms, or evaluate the `model` with /v1/predict.",
    "noise_mismatch": "The residuals are much larger than the stated noise allows, so the error bars are too small. "
    "Check the model and the stated uncertainties, or let the noise be estimated.",
    "correlated_residuals": "Neighbouring residuals are correlated, so the model misses something or the noise is not "
    "independent. Add terms, or use `ar1` noise or the `hac` covariance.",
    "saturated": "No degree of freedom is left, so the curve meets every point and the noise can be neither "
    "estimated nor tested. Send more rows, or use fewer terms.",
    "unequal_scales": "The penalized `linear` terms differ more than tenfold in spread, so their units decide which "
    "are shrunk. Set `standardize` to true.",
    "biased": "Ridge is biased. `standard_errors` leave the bias out; report `intervals`, which allow for it.",
    "selection_ignored": "The figures treat the chosen terms as if they had been fixed beforehand, so error bars "
    "are too small. Confirm the model on new data.",
    "rank_deficient": "The terms depend on each other. This is the minimum-norm solution, and coefficients without a "
    "standard error are arbitrary. Remove dependent terms to interpret them.",
    "not_proven_optimal": "The search stopped at its limit, so a better subset may exist. Use fewer terms or a "
    "smaller `size`, or raise BASISFIT_DEADLINE_SECONDS.",
    "selection_at_edge": "The best candidate is at an end of the range, so a better one may lie beyond. Widen "
    "`select.values`.",
    "full_leverage": "A row has leverage 1, to within rounding, so its residual says nothing of its variance and HC3 "
    "does not exist. Add rows like it, or use the classical covariance.",
    "rho_at_limit": "The estimate of rho ran to its limit, as for a drift or a random walk, and the intercept's error "
    "bar means little. Add a trend, fit the differences, or state `rho`.",
}
NOTICES = {code: Notice(code=code, detail=detail) for code, detail in _DETAILS.items()}
# These concern the coefficients as requested. All others cast doubt on predictions too.
ONLY_OF_COEFFICIENTS = frozenset(
    {"ill_conditioned", "biased", "unequal_scales", "rows_dropped", "lines_skipped", "files_skipped"}
)


def of_dropped(dropped: Mask | int | None) -> list[Notice]:
    if dropped is None or not (count := int(np.count_nonzero(dropped) if type(dropped) is np.ndarray else dropped)):
        return []
    detail = f"Rows left out for a missing value: {count:,}. Check that they are missing by chance, or supply them."
    return [Notice.unchecked(code="rows_dropped", detail=detail)]


def by_group(solution: Solution, own: figures.Figures, condition: Floats | float) -> dict[str, Any]:
    """For each code, whether it applies: to each group, or to the only one."""
    applies = {
        "ill_conditioned": condition > ILL_CONDITIONED,
        "correlated_residuals": own.is_correlated > 0,
        "saturated": own.dof <= figures.NO_DOF,
        "noise_mismatch": own.chi2_p_value < figures.UNLIKELY,
    }
    plan, estimator = solution.reduction.plan, solution.reduction.estimator
    if solution.estimates and isinstance(estimator, PenalizedEstimator) and not plan.standardize:
        pieces, penalized = solution.projection.expansion.pieces, set(estimator.form.penalty.terms.tolist())
        places = [range(place.start, place.stop) for piece, place in pieces if isinstance(piece, Linear)]
        terms = [term for place in places for term in place if term in penalized]
        if len(terms) > 1 and plan.request.regularizer and plan.request.regularizer.kind != "l0":
            spreads = solution.reduction.spreads.take(terms, 1)
            applies["unequal_scales"] = np.fmax.reduce(spreads, axis=1) > 10 * np.fmin.reduce(spreads, axis=1)
    return applies


def of_method(solution: Solution, choice: Choice | None, errors: Uncertainty) -> list[str]:
    """The codes that follow from how the estimate was made."""
    plan, whitener = solution.reduction.plan, solution.reduction.rows.whitener
    kind = plan.request.regularizer.kind if plan.request.regularizer and solution.estimates else None
    is_proven = errors.is_proven and (not solution.estimates or solution.estimates.is_proven)
    applies = {
        "biased": kind == "ridge",
        "selection_ignored": plan.chooses_basis or kind not in (None, "ridge"),
        "rank_deficient": solution.projection.is_deficient and kind is None,
        "selection_at_edge": choice is not None and choice.is_at_edge,
        "not_proven_optimal": not is_proven or (choice is not None and not choice.scores.is_proven),
        "rho_at_limit": plan.estimates_rho and isinstance(whitener, Autoregressive) and abs(whitener.rho) > 1 - 1e-5,
        "full_leverage": errors.method.kind == "hc3" and errors.kind is None and solution.smoother.dof[0] > 0,
    }
    return [code for code, is_so in applies.items() if is_so]
