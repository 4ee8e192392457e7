"""Picks the winner among scored candidates."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from basisfit.engine.plan import Plan
from basisfit.engine.reduction import Reduction
from basisfit.engine.selection.scores import Scores, score
from basisfit.engine.solvers.estimator import PenalizedEstimator
from basisfit.errors import InvalidRequest
from basisfit.numerics.compiled import Floats


class Choice(NamedTuple):
    over: str
    values: Floats
    scores: Scores
    winner: int
    limits: tuple[float, float]  # the values beyond which there is nothing to try

    @property
    def chosen(self) -> float:
        return float(self.values[self.winner])

    @property
    def is_at_edge(self) -> bool:
        lower, upper = min(values := self.values.tolist()), max(values)
        return bool(lower < upper and (self.limits[0] < lower == self.chosen or self.chosen == upper < self.limits[1]))


def choose(plan: Plan, over: str, values: Floats, scores: Scores, limits: tuple[float, float]) -> Choice:
    is_scored = np.isfinite(scores.values)
    if not is_scored.any():
        remedy = "another criterion" + " (a fold may hold all the rows that some term needs)" * (
            scores.errors is not None
        )
        raise InvalidRequest(
            f"No value of `{over}` can be scored by `{plan.criterion}` on these rows. Send more rows, or use "
            f"simpler candidates, a fixed value, or {remedy}.",
            "#/select",
        )
    best = int(np.where(is_scored, scores.values, np.inf).argmin())
    margin = 1e-12 * abs(scores.values[best])
    if plan.select and plan.select.rule == "one_se" and scores.errors is not None:
        margin += scores.errors[best]
    complexity = -values if over in ("lambda", "width") else values
    winner = np.where(scores.values <= scores.values[best] + margin, complexity, np.inf).argmin()
    return Choice(over, values, scores, int(winner), limits)


def choose_strength(reduction: Reduction, values: Sequence[float] | None) -> Choice:
    estimator, plan = reduction.estimator, reduction.plan
    assert isinstance(estimator, PenalizedEstimator)
    strengths = estimator.default_strengths() if values is None else np.array(values)
    limits = (0, estimator.form.rank if plan.by_size else np.inf)
    return choose(plan, "size" if plan.by_size else "lambda", strengths, score(reduction, strengths[None]), limits)
