"""Reduces rows to the triangular factor R of [W | y], whose size does not depend on their number."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from basisfit.engine.banded import factorize_banded
from basisfit.engine.panels import Band, Lags
from basisfit.engine.rows import Block, Rows
from basisfit.engine.sample import Labelling, Summary
from basisfit.engine.whitening import WHITE
from basisfit.numerics.compiled import Floats
from basisfit.numerics.factors import absorb, cholesky, invert, merged, pooled, triangle_of
from basisfit.numerics.triangular import add_gram, column_lengths, sorted_by

# Going through the Gram matrix loses a factor κ² where QR loses κ. Refinement restores the coefficients, but not
# the covariance, so the shortcut is taken only if no term's variance is inflated by more than this.
MOST_INFLATION = 1e4
SHORTCUTS_FROM_ROWS = 1000


@dataclass
class Factor:
    """A stack of factors: one for each group, or for each fold of one group."""

    r: Floats  # (g, p + 1, p + 1)
    totals: Floats  # (3, g): the number of rows, tr V⁻¹ and log det V

    def merge(self, later: Self) -> "Factor":
        return Factor(merged(self.r, later.r), self.totals + later.totals)

    def __getitem__(self, index: int) -> "Factor":
        return Factor(self.r[index, None], self.totals[:, index, None].copy())

    def pooled(self) -> "Factor":
        """That of all the stack's rows together."""
        if len(self.r) == 1:
            return self
        return Factor(pooled(self.r), self.totals.sum(axis=1, keepdims=True))

    def complements(self) -> list["Factor"]:
        """For each fold, that of all the others. They are merged, never subtracted, so no digit is lost."""
        count = len(self.r)
        after = [self[count - 1]]
        for index in range(count - 2, 0, -1):
            after.append(after[-1].merge(self[index]))
        complements, before = [after.pop()], self[0]
        for index in range(1, count - 1):
            complements.append(before.merge(after.pop()))
            before = before.merge(self[index])
        return [*complements, before]

    def subset(self, terms: list[int]) -> "Factor":
        """That of a nested model."""
        return Factor(np.array([triangle_of(r[:, [*terms, -1]]) for r in self.r]), self.totals)


def factorize(rows: Rows, folds: Labelling | None = None, *, with_rss: bool = False) -> Factor:
    """`with_rss` says that the last pivot, √RSS, must be accurate too, since no pass over the residuals will follow."""
    return rows.reduce(factorize_part, folds, with_rss)


def factorize_part(rows: Rows, folds: Labelling | None, with_rss: bool) -> Factor:
    totals = rows.whitener.totals(rows.sample)
    if rows.sample.responses:
        return _of_shared_rows(rows, totals)
    if folds is not None:
        totals = _fold_totals(rows, folds, totals)
    count, size = totals.shape[1], len(rows.expansion.terms) + 1
    if rows.sample.count > SHORTCUTS_FROM_ROWS:
        by_gram, by_band = partial(_by_gram, rows, folds, count, with_rss), partial(factorize_banded, rows, folds)
        # The Gram matrices of folds can make no use of a band.
        for shortcut in (by_band, by_gram) if folds else (by_gram, by_band):
            if (r := shortcut()) is not None:
                return Factor(r, totals)

    def start() -> Factor:
        return Factor(np.zeros((count, size, size)), totals)

    return Factor(rows.accumulate(start, _visitor(_absorb, folds), length=_length(folds)).r, totals)


def _of_shared_rows(rows: Rows, totals: Floats) -> Factor:
    """The terms are factored once, and each response only adds its own last column."""
    count, terms = rows.expansion.groups, len(rows.expansion.terms)
    wide = rows.accumulate(lambda: Factor(np.zeros((1, terms + 1, rows.width)), totals), _absorb).r[0]
    r = np.empty((count, terms + 1, terms + 1))
    r[:, :, :-1], r[:, :, -1] = wide[:, :terms], wide[:, terms:].T
    return Factor(r, totals.repeat(count, axis=1))


def _by_gram(rows: Rows, folds: Labelling | None, count: int, with_rss: bool) -> Floats | None:
    """None if that would save little or lose digits."""
    size = len(rows.expansion.terms) + 1
    if rows.sample.count <= count * max(SHORTCUTS_FROM_ROWS, size):
        return None
    r = rows.accumulate(
        lambda: _Gram(np.zeros((count, size + 3, size + 3))),
        _visitor(_Gram.add, folds),
        panels=() if folds else rows.wide_pieces(Band, Lags),
        length=_length(folds),
        is_rough=True,
    ).finish()
    return r if _inflation(r, size if with_rss else size - 1) <= MOST_INFLATION else None


def _length(folds: Labelling | None) -> int:
    """Each fold should get a useful run of rows from each block."""
    return 256 * min(folds.count, 16) if folds else 0


def _fold_totals(rows: Rows, folds: Labelling, totals: Floats) -> Floats:
    span = rows.sample.whole()
    labels = folds.labels(span)
    counts = np.bincount(labels[span.lead :], minlength=folds.count)
    precisions = counts if rows.whitener is WHITE else np.bincount(labels, rows.whitener.precisions(span), folds.count)
    return np.array([counts, precisions, np.full(folds.count, totals[2, 0] / folds.count)])


def _visitor(add: Callable[[Summary, Block], None], folds: Labelling | None) -> Callable[[Summary, Block], None]:
    if folds is None:
        return add

    def visit(summary: Summary, block: Block) -> None:
        high, bounds = sorted_by(folds.labels(block.span), block.span.lead, folds.count, block.high)
        add(summary, Block(block.span, high, block.low, [], None, bounds))

    return visit


def _absorb(factor: Factor, block: Block) -> None:
    absorb(factor.r[block.span.group :], block.high, block.bounds)


@dataclass
class _Gram:
    upper: Floats  # (g, p + 4, p + 4)

    def merge(self, later: Self) -> Self:
        self.upper += later.upper
        return self

    def add(self, block: Block) -> None:
        if block.terms is None:
            add_gram(self.upper[block.span.group :], block.high, block.bounds)
            return
        gram, terms = self.upper[0], block.terms
        dense = np.zeros((1, len(terms) + 3, len(terms) + 3))
        add_gram(dense, block.high, block.bounds)
        gram[np.ix_(terms, terms)] += dense[0, :-3, :-3]
        products = np.zeros((len(terms), len(gram)))
        for index, panel in enumerate(block.panels):
            for row, out in zip(block.high, products):
                panel.add_products(row, out)
            for later in block.panels[index:]:
                panel.add_gram(later, gram)  # type: ignore[arg-type]
        gram[terms] += products
        gram[:, terms] += products.T

    def finish(self) -> Floats:
        return cholesky(self.upper[:, :-3, :-3])


def _inflation(r: Floats, size: int) -> float:
    """The largest variance inflation factor of the first `size` columns; NaN if a matrix is singular."""
    inverse = invert(r, size)
    return float((np.vecdot(inverse, inverse) * column_lengths(r)[:, :size] ** 2).max())
