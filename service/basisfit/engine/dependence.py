"""Refuses a penalized fit if rounding, and not the penalty, would share it out among dependent terms."""

import numpy as np

from basisfit.engine.bases.polynomial import Polynomial
from basisfit.engine.projection import RANK_CUT
from basisfit.engine.solvers.estimator import Estimates, Smoother
from basisfit.engine.standard_form import StandardForm
from basisfit.numerics.compiled import EPSILON, Mask

BLUR = 1e-4  # in units of σ. It adds to an error bar in quadrature.
MOST_GRADING = 1e12  # from the longest of such terms to the least difference between them
REMEDY = (
    "strengthen the penalty, set `standardize`, or give the basis a `center` and `scale`, since at these magnitudes "
    "float64 cannot share the fit among them"
)


def check_held(form: StandardForm, estimates: Estimates, smoother: Smoother) -> None:
    """For a single group of less than full rank."""
    projection = form.projection
    if (is_lost := lost_among_powers(form)).any():
        raise projection.refusal(is_lost, REMEDY)
    rounding = EPSILON * projection.lengths[0] @ np.abs(smoother.posterior.working[0])
    if np.isnan(estimates.working).any() or rounding.max(initial=0) > BLUR:
        dependent = projection.undetermined
        raise projection.refusal(dependent if dependent.sum() > 1 else np.ones_like(dependent), REMEDY)


def lost_among_powers(form: StandardForm) -> Mask:
    """The terms of powers and other bases that depend on each other, if the rounding of the largest hides how."""
    projection, expansion = form.projection, form.projection.expansion
    pieces, is_lost = expansion.pieces, np.zeros(len(expansion.terms), bool)
    if len(pieces) < 2 or projection.rank >= projection.rows[0]:
        return is_lost
    is_involved = np.abs(projection.null).max(axis=1) > RANK_CUT
    pieces = [(piece, place) for piece, place in pieces if is_involved[place].any()]
    if len(pieces) > 1 and any(isinstance(piece, Polynomial) for piece, _ in pieces):
        for _, place in pieces:
            is_lost[place] = True
    lengths = (projection.term_lengths / form.scales)[0, is_lost]
    grading = form.cancellation * lengths.max(initial=0) / lengths.min(where=lengths > 0, initial=np.inf)
    return is_lost & (grading > MOST_GRADING)
