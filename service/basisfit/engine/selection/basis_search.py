"""Scores each value of one field of a basis, on rows and folds that the candidates share."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from basisfit.budget import Budget
from basisfit.engine.autocorrelation import with_estimated_rho
from basisfit.engine.plan import Plan
from basisfit.engine.reduction import Reduction
from basisfit.engine.rows import Rows
from basisfit.engine.sample import Labelling
from basisfit.engine.selection import candidates
from basisfit.engine.selection.choice import Choice, choose, choose_strength
from basisfit.engine.selection.scores import Scores, score
from basisfit.engine.solvers.estimator import PenalizedEstimator
from basisfit.engine.whitening import Whitener
from basisfit.errors import InvalidRequest, RankDeficient
from basisfit.numerics.compiled import Floats
from basisfit_schemas.basis import Basis

SCORE, ERROR, STRENGTH = range(3)


class BasisSearch:
    """Candidates are known by their index among `values`."""

    def __init__(
        self, plan: Plan, values: Sequence[float], expand: Callable[[Sequence[Basis]], Rows], budget: Budget
    ) -> None:
        assert plan.select is not None
        self.plan, self.select, self.values, self.expand, self.budget = plan, plan.select, values, expand, budget
        self.kind = plan.request.basis[plan.select.basis].kind
        self.folds: Labelling | None = None
        self.whitener: Whitener | None = None  # if all are scored under one estimate of ρ
        self.richest: Reduction | None = None  # if all the others are nested in it
        self.orders = np.empty(0, np.int64)  # of its terms
        self._models: dict[int, Rows] = {}
        self._failures: dict[int, InvalidRequest] = {}

    def models(self) -> Iterator[Rows]:
        """Those that can be built, richest first."""
        indices = range(len(self.values))
        has_more_terms = self.select.over not in ("delay", "width")
        for index in sorted(indices, key=lambda index: -self.values[index] * has_more_terms):
            if rows := self._model(index):
                yield rows

    def run(self, folds_for: Callable[[int], Labelling | None]) -> tuple[Reduction, Floats, Choice]:
        """The winner's reduction and strength. `folds_for` takes the most terms that a fold must hold."""
        plan, over, values = self.plan, self.select.over, np.array(self.values, float)
        table, is_proven = np.full((3, len(values)), np.nan), True
        if richest := next(self.models(), None):
            self._share(richest, folds_for(len(richest.expansion.terms)))
        if self.richest and plan.request.regularizer is None:
            self._score_together(self.richest, values, table)
        pending = np.isnan(table[SCORE]).nonzero()[0].tolist()
        for turn, index in enumerate(pending):
            is_proven &= self._score_alone(index, 1 / (len(pending) + 1 - turn), table)
        if len(self._failures) == len(values):
            raise self._failures[0]

        scores = Scores(table[SCORE], table[ERROR] if plan.criterion in ("loo", "kfold") else None, is_proven)
        choice = choose(plan, over, values, scores, (candidates.least_value(over, self.kind), np.inf))
        winner = self._model(choice.winner)
        assert winner is not None
        reduction = (
            Reduction.of(plan, winner, self.budget) if plan.estimates_rho else self._reduce(winner, choice.winner)
        )
        strength = table[STRENGTH:, choice.winner, None] if plan.chooses_strength else reduction.named_strength()
        return reduction, strength, choice

    def _model(self, index: int) -> Rows | None:
        if index not in self._models and index not in self._failures:
            specs = candidates.with_value(
                self.plan.request.basis, self.select.over, self.select.basis, self.values[index]
            )
            try:
                self._models[index] = self.expand(specs)
            except InvalidRequest as error:
                self._failures[index] = error
        return self._models.get(index)

    def _share(self, richest: Rows, folds: Labelling | None) -> None:
        self.folds = folds
        if self.plan.estimates_rho and self.plan.criterion in ("gcv", "loo", "kfold"):
            # Whitened errors compare only under one ρ. The richest model's is least biased by what a model misses.
            self.whitener = next(_whiteners(self.models()), None)
        is_nested = self.select.over in ("degree", "harmonics", "taps") and self.kind != "bspline"
        if is_nested and (self.whitener or not self.plan.estimates_rho):
            self.orders = richest.expansion.orders(self.plan.request.basis, self.select.basis)
            self.richest = self._factorize(richest)

    def _score_together(self, richest: Reduction, values: Floats, table: Floats) -> None:
        """A candidate that this leaves without a score may still get one alone."""
        with suppress(RankDeficient):
            scores = score(replace(richest, orders=self.orders), values[None])
            table[SCORE], table[ERROR] = scores.values, np.nan if scores.errors is None else scores.errors
            table[:, list(self._failures)] = np.nan

    def _score_alone(self, index: int, time_share: float, table: Floats) -> bool:
        """Returns whether any search within was finished."""
        if (rows := self._model(index)) is None:
            return True
        try:
            reduction = self._reduce(rows, index)
            reduction.time_share = time_share
            if self.plan.chooses_strength and isinstance(reduction.estimator, PenalizedEstimator):
                inner = choose_strength(reduction, None)
                scores, place, strength = inner.scores, inner.winner, inner.chosen
            else:
                named = reduction.named_strength()
                scores, place, strength = score(reduction, named), 0, named.item()
        except InvalidRequest as error:
            self._failures[index] = error
            return True
        table[:, index] = scores.values[place], np.nan if scores.errors is None else scores.errors[place], strength
        return scores.is_proven

    def _reduce(self, rows: Rows, index: int) -> Reduction:
        self.budget.check()
        if self.richest:
            return self.richest.nested(rows.expansion, (self.orders <= self.values[index]).nonzero()[0].tolist())
        return self._factorize(rows)

    def _factorize(self, rows: Rows) -> Reduction:
        rows = rows.whitened_by(self.whitener or rows.whitener)  # a copy, so that no candidate keeps its block
        return Reduction.of(self.plan, rows, self.budget, self.folds, bool(self.whitener))


def _whiteners(models: Iterator[Rows]) -> Iterator[Whitener]:
    for rows in models:
        with suppress(InvalidRequest):
            yield with_estimated_rho(rows).whitener
