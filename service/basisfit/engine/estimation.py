"""From rows to a solution, choosing what the request leaves open. Candidates go the same way as a plain fit."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from basisfit.budget import Budget
from basisfit.engine.bases import resolve, term_count
from basisfit.engine.bases.fir import history_of
from basisfit.engine.expansion import Expansion
from basisfit.engine.plan import Plan
from basisfit.engine.reduction import Reduction
from basisfit.engine.rows import Rows
from basisfit.engine.sample import Labelling, Source
from basisfit.engine.selection import candidates
from basisfit.engine.selection.basis_search import BasisSearch
from basisfit.engine.selection.choice import Choice, choose_strength
from basisfit.engine.selection.folds import folds_of
from basisfit.engine.solution import Solution, solve
from basisfit.engine.solvers.estimator import PenalizedEstimator
from basisfit.engine.survey import Survey
from basisfit.engine.whitening import Whitener
from basisfit.errors import InvalidRequest, RankDeficient, listed, quoted
from basisfit.numerics.compiled import Floats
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
                choice = choose_strength(reduction, plan.select.values if plan.select else None)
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
        request, select = self.plan.request, self.plan.select
        if values is None:
            tuned = select and request.basis[select.basis]
            assert isinstance(tuned, GaussianBasis)
            values = candidates.default_widths(tuned, self.survey)
        search = BasisSearch(self.plan, values, self.rows, self.budget)
        if request.regularizer and (terms := [term for rows in search.models() for term in rows.expansion.terms]):
            self.check_unpenalized(terms)
        return search.run(self._folds)
