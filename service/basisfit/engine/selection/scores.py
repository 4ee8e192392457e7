"""Scores one model at several strengths. Lower is better, and NaN means that it cannot be fitted or scored."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from basisfit.engine import threads
from basisfit.engine.inference.influence import least_room
from basisfit.engine.inference.likelihood import information_criteria, log_likelihood
from basisfit.engine.panels import Band
from basisfit.engine.reduction import Reduction
from basisfit.engine.rows import Block, Rows
from basisfit.engine.solvers.estimator import Estimates
from basisfit.errors import RankDeficient
from basisfit.numerics.compiled import EPSILON, Floats, kernel
from basisfit.numerics.instructions import add_in_any_order, least

FOLDS_AT_ONCE = 2  # each holds a dozen matrices of its own
THREADS_FROM_TERMS = 50
FORMULAS = ("gcv", "aic", "aicc", "bic")  # the criteria that need only the RSS


class Scores(NamedTuple):
    values: Floats  # (m)
    errors: Floats | None  # (m), if cross-validated
    is_proven: bool


def score(reduction: Reduction, strengths: Floats) -> Scores:
    """`strengths` is (1, m)."""
    plan, projection = reduction.plan, reduction.projection
    rows, offset = projection.rows[0], projection.expansion.offset[0, 0]
    # Below the rounding of the response every exact fit scores alike, and the simplest wins.
    response = projection.factor.r[0, :, -1]
    floor = (8 * EPSILON) ** 2 * (response @ response + projection.precision[0] * offset**2)
    if reduction.is_folded:
        values, errors, is_proven = _cross_validate(reduction, strengths)
        return Scores(np.maximum(values, floor / rows), errors, is_proven)
    estimator, estimates = reduction.estimator, _estimates(reduction, strengths)
    if plan.criterion == "loo":
        directions, weights = estimator.shrinkage(strengths)
        rooms = least_room(projection.lengths[0], directions, weights)
        errors = reduction.rows.reduce(_leave_one_out, directions, weights, estimates.working[0], rooms).sums
        mean = errors[0] / rows
        return Scores(np.maximum(mean, floor / rows), np.sqrt(np.abs(errors[1] / rows - mean**2) / (rows - 1)), True)
    values = np.maximum(projection.rss_of(estimates.working)[0], max(floor, 1e-300))
    effective = estimator.effective_parameters(strengths, estimates)[0]
    noise = (projection.log_det[0], plan.stated_sigma or 0.0, plan.estimates_rho)
    _apply_criterion(FORMULAS.index(plan.criterion), values, effective, rows, *noise)
    return Scores(values, None, estimates.is_proven)


@kernel
def _apply_criterion(
    formula: int, values: Floats, effective: Floats, rows: float, log_det: float, sigma: float, estimates_rho: bool
) -> None:
    """Turns each weighted RSS into its score by one of the FORMULAS."""
    for m, rss in enumerate(values):
        likelihood, spare = log_likelihood(rss, rows, log_det, sigma), rows - effective[m]
        aic, aicc, bic = information_criteria(likelihood, effective[m], rows, sigma, estimates_rho)
        values[m] = (rows * rss / spare**2, aic, aicc, bic)[formula]
        if spare < 1e-6 and not (formula and sigma):
            values[m] = np.nan  # a curve through every point says nothing of its own error


def _estimates(reduction: Reduction, strengths: Floats) -> Estimates:
    estimates = reduction.estimator.solve(strengths)
    plan = reduction.plan
    if reduction.projection.is_deficient and not plan.by_size and plan.request.rank_deficient == "error":
        estimates.working[strengths == 0] = np.nan  # without a penalty, a plain fit would be refused
    return estimates


def _cross_validate(reduction: Reduction, strengths: Floats) -> Scores:
    plan, counts = reduction.plan, reduction.parts.totals[0]
    total, trainings = counts.sum(), dict(enumerate(reduction.training_sets()))
    scales_with_rows = plan.criterion == "kfold" and not plan.by_size and reduction.orders is None
    errors = np.full((len(counts), strengths.shape[1]), np.nan)

    def hold_out(folds: range) -> bool:
        is_proven = True
        for fold in folds:
            reduction.budget.check()
            share, held_out = 1 - counts[fold] / total if scales_with_rows else 1, reduction.parts.r[fold]
            try:
                estimates = _estimates(trainings.pop(fold), strengths * share)
            except RankDeficient:
                break
            misses = estimates.working[0] @ held_out[:, :-1].T - held_out[:, -1]
            errors[fold], is_proven = np.vecdot(misses, misses), is_proven and estimates.is_proven
        return is_proven

    # A search for subsets shares out its time among folds that follow each other.
    is_search = plan.request.regularizer and plan.request.regularizer.kind == "l0"
    lanes = FOLDS_AT_ONCE if reduction.parts.r.shape[1] >= THREADS_FROM_TERMS and not is_search else 1
    is_proven = all(threads.spread(hold_out, [range(lane, len(counts), lanes) for lane in range(lanes)]))
    spread = np.std(errors / counts[:, None], axis=0, ddof=1)
    return Scores(errors.sum(axis=0) / total, spread / np.sqrt(len(counts)), is_proven)


@dataclass
class _Errors:
    sums: Floats  # (2, m): of the squared held-out errors, and of their squares

    def merge(self, later: Self) -> Self:
        self.sums += later.sums
        return self


def _leave_one_out(rows: Rows, directions: Floats, weights: Floats, working: Floats, rooms: Floats) -> _Errors:
    """For a linear smoother S, leaving out row n multiplies its residual by 1/(1 - Sₙₙ)."""
    bands = rows.wide_pieces(Band)

    def visit(errors: _Errors, block: Block) -> None:
        images = block.images(directions)
        leverages = weights @ np.square(images, out=images)
        response = block.high[-1, block.span.lead : len(block.span)]
        _add_errors(response, block.images(working.T), leverages, rooms, errors.sums)

    outputs = max(len(working), len(directions))
    return rows.accumulate(lambda: _Errors(np.zeros((2, len(working)))), visit, panels=bands, outputs=outputs)


@kernel
def _add_errors(response: Floats, fitted: Floats, leverages: Floats, rooms: Floats, sums: Floats) -> None:
    for m in range(len(fitted)):
        total = squares = 0.0
        room = 1.0
        for n in range(len(response)):
            error = ((response[n] - fitted[m, n]) / (1 - leverages[m, n])) ** 2
            total, squares = add_in_any_order(total, error), add_in_any_order(squares, error * error)
            room = least(room, 1 - leverages[m, n])
        sums[0, m] += total if room > rooms[m] else np.nan  # nothing else determines the fit at that row
        sums[1, m] += squares
