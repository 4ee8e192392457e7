"""From rows to a solution, choosing what the request leaves open. Candidates go the same way as a plain fit."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from basisfit.budget import Budget
from basisfit.engine.autocorrelation import with_estimated_rho
from basisfit.engine.bases import resolve, term_count
from basisfit.engine.bases.fir import history_of
from basisfit.engine.expansion import Expansion
from basisfit.engine.factor import Labelling
from basisfit.engine.numerics.compiled import Floats
from basisfit.engine.plan import Plan
from basisfit.engine.reduction import Reduction
from basisfit.engine.rows import Rows
from basisfit.engine.sample import Source
from basisfit.engine.selection import candidates
from basisfit.engine.selection.choice import Choice, choose
from basisfit.engine.selection.folds import folds_of
from basisfit.engine.selection.scores import Scores, score
from basisfit.engine.solution import Solution, solve
from basisfit.engine.solvers.estimator import PenalizedEstimator
from basisfit.engine.survey import Survey
from basisfit.engine.whitening import Whitener
from basisfit.errors import InvalidRequest, RankDeficient, listed, quoted
from basisfit_schemas.basis import Basis, GaussianBasis


@dataclass
class Estimation:
    plan: Plan
    source: Source
    survey: Survey
    whitener: Whitener
    budget: Budget
    is_measured: bool = True  # false for an experiment that is only planned
    reads_times: bool = False
    history: float = np.inf  # how many rows were left out at the start as the history of lags
    table_survey: Survey | None = None  # in a batch, bases are resolved on the whole table

    def run(self, keep_residuals: bool, values: Sequence[float] | None = None) -> tuple[Solution, Choice | None]:
        """`values` are the candidates of a basis field, if they were needed to pick the rows."""
        plan, choice = self.plan, None
        if plan.chooses_basis:
            reduction, strength, choice = self._choose_basis(values)
        else:
            reduction = self.reduce(plan.request.basis)
            if plan.chooses_strength:
                choice = _choose_strength(reduction, plan.select.values if plan.select else None)
            strength = np.array([[choice.chosen]]) if choice else reduction.named_strength()
        return solve(reduction, strength, keep_residuals), choice

    def reduce(self, specs: Sequence[Basis]) -> Reduction:
        rows = self.rows(specs)
        reduction = Reduction.of(self.plan, rows, self.budget, self._folds(len(rows.expansion.terms)))
        if self.plan.request.regularizer:
            self.check_unpenalized(rows.expansion.terms)
            if not isinstance(reduction.estimator, PenalizedEstimator):
                raise InvalidRequest(
                    "The regularizer has no term to penalize. Leave it out, or add terms.", "#/regularizer"
                )
        return reduction

    def rows(self, specs: Sequence[Basis]) -> Rows:
        request, survey = self.plan.request, self.table_survey or self.survey
        count = term_count(specs, request.intercept, lambda name: len(survey.levels[name]))
        self.budget.limits.check("max_terms", count, "terms")
        if any(spec.kind == "fir" and history_of(spec) > self.history for spec in specs):
            raise RankDeficient(
                "The lags leave fewer rows than terms. Send more rows, or use fewer taps or less delay."
            )
        response = request.response if self.is_measured else None
        expansion = Expansion(resolve(specs, survey), request.intercept, response, self.survey)
        return Rows(self.source, expansion, self.whitener)

    def _folds(self, terms: int) -> Labelling | None:
        if self.plan.select is None:
            return None
        has_lags = any(spec.kind == "fir" for spec in self.plan.request.basis)
        return folds_of(self.plan, self.survey, self.reads_times or has_lags or self.whitener.is_correlated, terms)

    def check_unpenalized(self, terms: list[str]) -> None:
        regularizer, known = self.plan.request.regularizer, set(terms)
        for index, name in enumerate(regularizer.unpenalized if regularizer else []):
            if name not in known:
                raise InvalidRequest(
                    f"`unpenalized` names {quoted(name)}, which is not a term. The terms are {listed(terms)}.",
                    f"#/regularizer/unpenalized/{index}",
                )

    def _choose_basis(self, values: Sequence[float] | None) -> tuple[Reduction, Floats, Choice]:
        plan, select, specs = self.plan, self.plan.select, self.plan.request.basis
        assert select is not None
        tuned = specs[select.basis]
        if values is None:
            assert isinstance(tuned, GaussianBasis)
            values = candidates.default_widths(tuned, self.survey)
        models, failures = {}, []
        for index, value in enumerate(values):
            try:
                models[index] = self.rows(candidates.with_value(specs, select.over, select.basis, value))
            except InvalidRequest as error:
                failures.append(error)
        if models:
            self.check_unpenalized([term for rows in models.values() for term in rows.expansion.terms])
        table, is_proven = np.full((3, len(values)), np.nan), True  # scores, their errors, strengths
        shared = self._shared(
            models, is_nested=select.over in ("degree", "harmonics", "taps") and tuned.kind != "bspline"
        )
        for turn, (index, rows) in enumerate(models.items()):
            try:
                reduction = replace(shared.reduce(rows), time_share=1 / (len(models) + 1 - turn))
                if plan.chooses_strength and isinstance(reduction.estimator, PenalizedEstimator):
                    inner = _choose_strength(reduction, None)
                    scores, place, strength = inner.scores, inner.winner, inner.chosen
                else:
                    named = reduction.named_strength()
                    scores, place, strength = score(reduction, named), 0, named.item()
            except InvalidRequest as error:
                failures.append(error)
                continue
            table[:, index] = scores.values[place], np.nan if scores.errors is None else scores.errors[place], strength
            is_proven &= scores.is_proven
        if len(failures) == len(values):
            raise failures[0]
        scores = Scores(table[0], table[1] if plan.criterion in ("loo", "kfold") else None, is_proven)
        limits = (candidates.least_value(select.over, tuned.kind), np.inf)
        choice = choose(plan, select.over, np.array(values), scores, limits)
        winner = models[choice.winner]
        reduction = Reduction.of(plan, winner, self.budget) if plan.estimates_rho else shared.reduce(winner)
        return (
            reduction,
            table[2:, choice.winner, None] if plan.chooses_strength else reduction.named_strength(),
            choice,
        )

    def _shared(self, models: dict[int, Rows], is_nested: bool) -> "_Shared":
        richest_first = sorted(models.values(), key=lambda rows: -len(rows.expansion.terms))
        shared = _Shared(self, self._folds(len(richest_first[0].expansion.terms)) if models else None)
        if self.plan.estimates_rho and self.plan.criterion in ("gcv", "loo", "kfold"):
            # Whitened errors compare only under one ρ. The richest model's is least biased by what a model misses.
            shared.whitener = next(_whiteners(richest_first), None)
        if is_nested and models and (shared.whitener or not self.plan.estimates_rho):
            shared.richest = shared.reduce(richest_first[0])
        return shared


@dataclass
class _Shared:
    """What the candidates of one selection have in common."""

    estimation: Estimation
    folds: Labelling | None
    whitener: Whitener | None = None
    richest: Reduction | None = None  # if all the others are nested in it

    def reduce(self, rows: Rows) -> Reduction:
        self.estimation.budget.check()
        if self.richest:
            return self.richest.nested(rows.expansion)
        rows = rows.whitened_by(self.whitener or rows.whitener)  # a copy, so that no candidate keeps its block
        return Reduction.of(self.estimation.plan, rows, self.estimation.budget, self.folds, bool(self.whitener))


def _whiteners(models: list[Rows]) -> Iterator[Whitener]:
    for rows in models:
        with suppress(InvalidRequest):
            yield with_estimated_rho(rows).whitener


def _choose_strength(reduction: Reduction, values: Sequence[float] | None) -> Choice:
    estimator, plan = reduction.estimator, reduction.plan
    assert isinstance(estimator, PenalizedEstimator)
    strengths = estimator.default_strengths() if values is None else np.array(values)
    limits = (0, estimator.form.rank if plan.by_size else np.inf)
    return choose(plan, "size" if plan.by_size else "lambda", strengths, score(reduction, strengths[None]), limits)
