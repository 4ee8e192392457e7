"""Assigns rows to folds. A row's fold follows from its place alone, so the parts of a large table agree."""

from dataclasses import dataclass

import numpy as np

from basisfit.engine.plan import Plan
from basisfit.engine.sample import Labelling, Span
from basisfit.engine.survey import Survey
from basisfit.errors import InvalidRequest, TooLarge, quoted
from basisfit.numerics.compiled import Integers, allocating_kernel

MOST_FOLD_VALUES = 2**26  # in the factors of all folds together


@dataclass(frozen=True)
class CountedFolds:
    count: int
    rows: int
    seed: int | None  # None for contiguous folds

    def labels(self, span: Span) -> Integers:
        first = span.start - int(span.sample.bounds[0]) + span.sample.fitted_before
        if self.seed is not None:
            return _shuffled(first, len(span), self.count, self.seed)
        folds = np.arange(1, self.count)
        starts = folds * (self.rows // self.count) + np.minimum(folds, self.rows % self.count)
        return starts.searchsorted(np.arange(first, first + len(span)), "right")


@dataclass(frozen=True)
class GivenFolds:
    column: str
    levels: list[str]

    @property
    def count(self) -> int:
        return len(self.levels)

    def labels(self, span: Span) -> Integers:
        return span.read_levels(self.column, self.levels)


def folds_of(plan: Plan, survey: Survey, is_ordered: bool, terms: int) -> Labelling | None:
    """None if the criterion needs none. `is_ordered` says that neighbouring rows are alike."""
    select, regularizer = plan.select, plan.request.regularizer
    folds: Labelling
    if plan.criterion == "loo" and regularizer and regularizer.kind != "ridge":
        folds = CountedFolds(survey.rows, survey.rows, None)  # a sparse estimator has no shortcut
    elif select is None or plan.criterion != "kfold":
        return None
    elif select.fold_column:
        folds = GivenFolds(select.fold_column, survey.levels[select.fold_column])
    else:
        count = min(select.folds, survey.rows) if select.folds == 10 else select.folds
        shuffle = not is_ordered if select.shuffle is None else select.shuffle
        folds = CountedFolds(count, survey.rows, select.seed if shuffle else None)
    if not 2 <= folds.count <= survey.rows:
        source = f"Column {quoted(select.fold_column)} gives" if select and select.fold_column else "That makes"
        raise InvalidRequest(
            f"Cross-validation needs at least 2 folds and a row for each. {source} {folds.count} of "
            f"{survey.rows} rows. Change the folds, or use the criterion `aicc`.",
            "#/select",
        )
    if folds.count * (terms + 4) ** 2 > MOST_FOLD_VALUES:
        raise TooLarge(
            f"{folds.count:,} folds of {terms} terms need over {MOST_FOLD_VALUES * 8 >> 20} MiB. "
            "Use the criterion `kfold` with fewer folds."
        )
    return folds


@allocating_kernel
def _shuffled(first: int, length: int, count: int, seed: int) -> Integers:
    """Each run of `count` rows is dealt to the folds in a random order of its own, so folds are equal in size."""
    labels, deck = np.empty(length, np.int64), np.empty(count, np.int64)
    for run in range(first // count, (first + length - 1) // count + 1):
        state = np.uint64(seed) * np.uint64(0xD1342543DE82EF95) + np.uint64(run * count) * np.uint64(0x9E3779B97F4A7C15)
        for card in range(count):
            # A Fisher-Yates shuffle, driven by the SplitMix64 generator.
            state += np.uint64(0x9E3779B97F4A7C15)
            bits = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
            bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
            other = np.int64(bits >> np.uint64(32)) * (card + 1) >> 32
            deck[card] = deck[other]
            deck[other] = card
        for place in range(max(run * count, first), min((run + 1) * count, first + length)):
            labels[place - first] = deck[place - run * count]
    return labels
