"""A model's rows reduced to factors, and the one place where an estimator is chosen for them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from basisfit.budget import Budget
from basisfit.engine.autocorrelation import with_estimated_rho
from basisfit.engine.expansion import Expansion
from basisfit.engine.factor import Factor, factorize, factorize_part
from basisfit.engine.inference.range_check import out_of_range
from basisfit.engine.penalty import Penalty, spreads
from basisfit.engine.plan import Plan, prior_of
from basisfit.engine.projection import Projection
from basisfit.engine.rows import Rows
from basisfit.engine.sample import Labelling, Span
from basisfit.engine.solvers.best_subset import BestSubset
from basisfit.engine.solvers.estimator import Estimator
from basisfit.engine.solvers.lasso import Lasso
from basisfit.engine.solvers.least_squares import LeastSquares
from basisfit.engine.solvers.nested import NestedLeastSquares
from basisfit.engine.solvers.ridge import Ridge
from basisfit.engine.standard_form import StandardForm
from basisfit.engine.whitening import Whitener
from basisfit.lazy import lazy
from basisfit.numerics.compiled import Floats, Integers


@dataclass
class Reduction:
    plan: Plan
    rows: Rows
    budget: Budget
    parts: Factor  # one for each fold if `is_folded`, else for each group
    moments: Factor | None  # likewise; see `spreads`
    is_folded: bool = False
    time_share: float = 1.0  # of what is left, for a search
    orders: Integers | None = None  # if given, a strength stands for the nested model of that order

    @staticmethod
    def of(
        plan: Plan, rows: Rows, budget: Budget, folds: Labelling | None = None, keep_rho: bool = False
    ) -> "Reduction":
        if plan.estimates_rho and not keep_rho:
            rows = with_estimated_rho(rows)
        regularizer, moments = plan.request.regularizer, None
        parts = factorize(rows, folds, with_rss=bool(regularizer or plan.select))
        # Even unstandardized, `linear` terms are checked for unequal spreads.
        wants_spreads = regularizer and (
            plan.standardize or any(spec.kind == "linear" for spec in rows.expansion.specs)
        )
        if wants_spreads and (rows.expansion.constant is None or rows.whitener.is_correlated):
            moments = rows.reduce(_moments, folds)
        return Reduction(plan, rows, budget, parts, moments, folds is not None)

    def nested(self, expansion: Expansion, terms: list[int]) -> "Reduction":
        """That of a model whose working terms are those `terms` of this one."""
        rows, moments = (
            Rows(self.rows.source, expansion, self.rows.whitener),
            self.moments and self.moments.subset(terms),
        )
        return Reduction(self.plan, rows, self.budget, self.parts.subset(terms), moments, self.is_folded)

    def training_sets(self) -> list["Reduction"]:
        """For each fold, the rows of all the others."""
        count = len(self.parts.r)
        moments = self.moments.complements() if self.moments else [None] * count
        return [
            Reduction(
                self.plan, self.rows, self.budget, *factors, False, self.time_share / (count + 2 - fold), self.orders
            )
            for fold, factors in enumerate(zip(self.parts.complements(), moments))
        ]

    @lazy
    def projection(self) -> Projection:
        return Projection(self.rows.expansion, self.parts.pooled() if self.is_folded else self.parts)

    @lazy
    def spreads(self) -> Floats:
        moments = self.moments.pooled() if self.moments and self.is_folded else self.moments
        return spreads(self.rows.expansion, self.projection.factor, moments)

    def least_squares(self) -> LeastSquares:
        return LeastSquares(self.projection, self.plan.request.rank_deficient == "minimum_norm")

    @lazy
    def estimator(self) -> Estimator:
        if self.orders is not None:
            return NestedLeastSquares(self.projection, self.orders)
        regularizer = self.plan.request.regularizer
        if regularizer is None or not len((penalty := Penalty.of(regularizer, self.rows.expansion)).operator):
            return self.least_squares()
        if self.rows.expansion.groups == 1 and not math.isfinite(sum(self.projection.term_lengths[0].tolist())):
            raise out_of_range()
        scales = np.where(np.isnan(self.spreads), 1.0, self.spreads) if self.plan.standardize else None
        self.budget.check()
        form = StandardForm(self.projection, penalty, scales)
        self.budget.check()
        if regularizer.kind == "ridge":
            return Ridge(form)
        if regularizer.kind == "l0":
            return BestSubset(form, self.plan.by_size, self.budget, self.time_share)
        return Lasso(form, regularizer.l1_ratio if regularizer.kind == "elastic_net" else 1.0, self.budget)

    def named_strength(self) -> Floats:
        """(g, 1): the λ or size that the request names or its prior implies; 0 without a regularizer."""
        regularizer, totals = self.plan.request.regularizer, self.projection.factor.totals
        if regularizer is None:
            return np.zeros((totals.shape[1], 1))
        if prior := prior_of(regularizer):
            variance = np.square(self.plan.stated_sigma or 1.0) * totals[0] / totals[1]
            return (variance / np.square(prior) if regularizer.kind == "ridge" else 2 * variance / prior)[:, None]
        strength = vars(regularizer).get("size") or regularizer.lambda_
        return np.full((totals.shape[1], 1), float(strength or 0))


@dataclass(frozen=True)
class _Diagonal(Whitener):
    """Weights each ordinal by a given amount."""

    panel_types = ()
    first: int
    weights: Floats

    def apply(self, span: Span, blocks: Sequence[Floats]) -> None:
        for block in blocks:
            block[:, : len(span)] *= np.sqrt(self.precisions(span))

    def precisions(self, span: Span) -> Floats:
        return self.weights[span.start - self.first : span.stop - self.first].copy()


def _moments(rows: Rows, folds: Labelling | None) -> Factor:
    """History rows count here, for the share of the diagonal of V⁻¹ that this part gives them."""
    sample, span = rows.sample, rows.sample.whole()
    diagonal = _Diagonal(span.start, rows.whitener.precisions(span))
    sample = replace(sample, bounds=span.bounds + span.start, context=0, fitted_before=sample.fitted_before - span.lead)
    return factorize_part(Rows(sample, rows.expansion.without_response(), diagonal), folds, with_rss=True)
