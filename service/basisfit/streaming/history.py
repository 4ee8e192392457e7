"""The few earlier rows that lags reach across a border."""

from dataclasses import dataclass

import numpy as np

from basisfit.engine.sample import Category, Inputs
from basisfit.numerics.compiled import Integers, Mask


@dataclass
class Stretch:
    """Rows of the table in order, though perhaps with gaps."""

    inputs: Inputs
    numbers: Integers  # of each row in the table
    is_fitted: Mask

    def tail(self, context: int, reach: int) -> "Stretch":
        """The last `context` fitted rows, each with the `reach` rows before it, and the last `reach` rows.

        No gap lies within reach of a fitted row or of the row that comes next, so a filter can ignore the gaps.
        """
        size = self.inputs.size
        fitted = np.flatnonzero(self.is_fitted)[-context:] if context else np.empty(0, np.int64)
        ends = np.append(fitted, size)
        rows = np.arange(max(ends[0] - reach, 0), size)
        rows = rows[ends[ends.searchsorted(rows)] - rows <= reach]
        return Stretch(_take(self.inputs, rows), self.numbers[rows], np.isin(rows, fitted))

    def since(self, number: int) -> "Stretch":
        rows = slice(int(self.numbers.searchsorted(number)), None)
        return Stretch(self.inputs.take(rows), self.numbers[rows], self.is_fitted[rows])


def joined(early: Stretch | None, late: Stretch) -> Stretch:
    if early is None:
        return late
    a, b = early.inputs, late.inputs
    inputs = Inputs(
        a.size + b.size,
        {name: np.concatenate([values, b.numbers[name]]) for name, values in a.numbers.items()},
        {name: np.concatenate([values, b.series[name]]) for name, values in a.series.items()},
        {name: _joined_categories(category, b.categories[name]) for name, category in a.categories.items()},
    )
    return Stretch(inputs, np.append(early.numbers, late.numbers), np.append(early.is_fitted, late.is_fitted))


def histories(tails: list[Stretch | None], context: int, reach: int) -> list[Stretch | None]:
    """What each partition needs of all those before it, from the tail of each. A short one passes on older rows."""
    befores: list[Stretch | None] = [None]
    for tail in tails[:-1]:
        befores.append(befores[-1] if tail is None else joined(befores[-1], tail).tail(context, reach))
    return befores


def _take(inputs: Inputs, rows: Integers) -> Inputs:
    """Keeps only the labels that those rows use."""
    taken = inputs.take(rows)
    for name, (codes, labels, is_numeric) in taken.categories.items():
        used = np.unique(codes[codes >= 0])
        codes = np.where(codes < 0, -1, used.searchsorted(codes)).astype(np.int32)
        taken.categories[name] = Category(codes, [labels[code] for code in used], is_numeric)
    return taken


def _joined_categories(early: Category, late: Category) -> Category:
    """The labels are no longer sorted. Merging the surveys of the parts sorts them again."""
    places = {label: code for code, label in enumerate(late.labels)}
    recoded = np.array([*(places.setdefault(label, len(places)) for label in early.labels), -1], np.int32)
    return Category(np.concatenate([recoded[early.codes], late.codes]), list(places), late.is_numeric)
