"""QR of rows that hold a wide spline or many levels, at a cost for each row that does not depend on their number.

Rows with the same terms of the band are reduced among themselves, and those small factors are then chained.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from basisfit.engine.bases.piece import BandedPiece
from basisfit.engine.panels import Band
from basisfit.engine.rows import Block, Rows
from basisfit.engine.sample import Labelling
from basisfit.numerics.compiled import Floats, Integers
from basisfit.numerics.factors import absorb, merged, triangle_of
from basisfit.numerics.triangular import sorted_by

FEW_VALUES = 2**18  # beyond this, the small factors of a share may take no more memory than a few whole ones


@dataclass
class _Factors:
    r: Floats  # (folds · places, m, m): of the band's values, the other terms and the response

    def merge(self, later: Self) -> "_Factors":
        return _Factors(merged(self.r, later.r))


def factorize_banded(rows: Rows, folds: Labelling | None) -> Floats | None:
    """R for each fold of one part; None if there is no such band, or too many terms beside it."""
    bands = [piece for piece in rows.wide_pieces(Band) if isinstance(piece, BandedPiece)]
    if not bands:
        return None
    piece = max(bands, key=lambda piece: len(piece.terms))
    others = rows.expansion.places_beside([piece])
    count, places, size = folds.count if folds else 1, len(piece.terms) + 1, piece.overlap + len(others)
    if count * places * size**2 > max(FEW_VALUES, 3 * count * (places + len(others)) ** 2):
        return None

    def visit(factors: _Factors, block: Block) -> None:
        [band] = block.panels
        assert isinstance(band, Band)
        labels = band.places + 1 + (folds.labels(block.span) * places if folds else 0)
        absorb(factors.r, *sorted_by(labels, 0, count * places, np.concatenate([band.values, block.matrix])))

    factors = rows.accumulate(lambda: _Factors(np.zeros((count * places, size, size))), visit, panels=[piece])
    own = np.setdiff1d(np.arange(len(rows.expansion.terms) + 1), others)
    return _chained(factors.r.reshape(count, places, size, size), own, others)


def _chained(factors: Floats, own: Integers, others: Integers) -> Floats:
    """A window moves along the band. The term that leaves it is in no later row, so its row of R is final."""
    count, places, size, _ = factors.shape
    overlap = size - len(others)
    columns = np.append(own, [-1] * overlap)  # a spare last column takes what belongs to no term
    rows, window = np.zeros((count, places + size, len(own) + len(others) + 1)), np.zeros((count, size, size))
    moved = [*range(1, overlap), 0, *range(overlap, size)]
    for place in range(places):
        window = merged(window, factors[:, place])
        rows[:, place, [*columns.take(range(place - 1, place - 1 + overlap)), *others]] = window[:, 0]
        window[:, 0] = 0
        window = window[:, moved][:, :, moved]
    rows[:, places:, others] = window[:, :, overlap:]
    return np.array([triangle_of(own_rows[:, :-1]) for own_rows in rows])
