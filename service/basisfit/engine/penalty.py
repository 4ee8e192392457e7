"""What a regularizer charges for."""

import math
from typing import NamedTuple

import numpy as np

from basisfit.engine.expansion import Expansion
from basisfit.engine.factor import Factor
from basisfit.errors import InvalidRequest
from basisfit.numerics.compiled import Floats, Integers, Mask, allocating_kernel, dot, subtract_multiple
from basisfit_schemas.regularizer import Regularizer


class Penalty(NamedTuple):
    """It charges for φ = operator·θ. θ = (free, φ)·directions, whose first rows are the `free_terms` themselves."""

    operator: Floats  # (k, p)
    directions: Floats  # (p, p)
    free_terms: Integers
    terms: Integers  # those that it touches
    of_differences: bool = False

    @staticmethod
    def on(is_penalized: Mask) -> "Penalty":
        directions, order, free = _free_first(is_penalized)
        return Penalty(directions[free:], directions, order[:free], order[free:])

    @staticmethod
    def of(regularizer: Regularizer, expansion: Expansion) -> "Penalty":
        unpenalized = set(regularizer.unpenalized)
        is_penalized = np.array([term not in unpenalized for term in expansion.terms])
        if expansion.intercept and not regularizer.penalize_intercept:
            is_penalized[0] = False
        if regularizer.kind == "ridge" and regularizer.difference_order:
            return _smoothness(expansion, is_penalized, regularizer.difference_order)
        return Penalty.on(is_penalized)

    def infinite(self) -> "Penalty":
        """One that leaves only the free directions, and so holds φ at 0."""
        return self._replace(directions=self.directions[: len(self.directions) - len(self.operator)])


@allocating_kernel
def _free_first(is_penalized: Mask) -> tuple[Floats, Integers, int]:
    """The permutation that puts the free terms first, as a matrix and as places, and their number."""
    size, place = len(is_penalized), 0
    matrix, order = np.zeros((size, size)), np.empty(size, np.int64)
    for wanted in (False, True):
        free = place
        for term in range(size):
            if is_penalized[term] == wanted:
                matrix[place, term], order[place], place = 1.0, term, place + 1
    return matrix, order, free


def _smoothness(expansion: Expansion, is_penalized: Mask, order: int) -> Penalty:
    size = len(expansion.terms)
    blocks = [(slice(0, 1), np.ones((1, 1)))] if expansion.intercept else []
    for piece, place in expansion.pieces:
        if (points := piece.differences_at()) is not None:
            if not (gaps := np.diff(points)).all():
                raise InvalidRequest("A `difference_order` needs a continuous spline. Repeat no knot so often.")
            slopes = np.diff(np.eye(len(points)), axis=0) * (gaps.sum() / max(len(gaps), 1) / gaps)[:, None]
            blocks.append((place, np.diff(slopes, order - 1, axis=0)[:, len(points) - len(piece.terms) :]))
    operators, free, penalized = [np.zeros((0, size))], [], []
    for place, block in blocks:
        block = block[~block[:, ~is_penalized[place]].any(axis=1)]  # an unpenalized term is in no difference
        if len(block):
            touched = block.any(axis=0)
            embed = np.eye(size)[:, place][:, touched]
            q, r = np.linalg.qr(block[:, touched].T, "complete")
            operators.append(block[:, touched] @ embed.T)
            penalized.append(embed @ np.linalg.solve(r[: len(block)], q[:, : len(block)].T).T)
            free.append(embed @ q[:, len(block) :])
    operator = np.vstack(operators)
    free_terms = np.flatnonzero(~operator.any(axis=0))
    directions = np.hstack([np.eye(size)[:, free_terms], *free, *penalized]).T.copy()
    return Penalty(operator, directions, free_terms, np.flatnonzero(operator.any(axis=0)), of_differences=True)


def spreads(expansion: Expansion, factor: Factor, moments: Factor | None) -> Floats:
    """(g, p): the standard deviation of each requested term, or NaN for a constant one.

    `moments` is the factor of [W | 1] weighted by the diagonal of V⁻¹, if the fit's own factor does not tell as much.
    """
    one = np.zeros(len(expansion.terms) + 1)
    one[:-1], one[-1] = (expansion.unit, 0) if moments is None else (0, 1)
    return _spreads((moments or factor).r, one, expansion.change.backward)


@allocating_kernel
def _spreads(r: Floats, one: Floats, backward: Floats) -> Floats:
    """`one` is the mix of the columns of `r` that gives the function 1."""
    groups, size, _ = backward.shape
    out, ones, lengths = np.empty((groups, size)), np.empty(size + 1), np.empty(size)
    columns, term = np.empty((size, size + 1)), np.empty(size + 1)
    for s in range(groups):
        for i in range(size + 1):
            ones[i] = dot(one, r[s, i])
            for j in range(size):
                columns[j, i] = r[s, i, j]
        total = dot(ones, ones)
        for j in range(size):
            lengths[j] = math.sqrt(dot(columns[j], columns[j]))
        for j in range(size):
            summands = 0.0
            for i in range(size + 1):
                term[i] = 0.0
            for i in range(size):
                if backward[s, i, j]:
                    subtract_multiple(term, backward[s, i, j], columns[i])
                    summands += abs(backward[s, i, j]) * lengths[i]
            subtract_multiple(term, dot(ones, term) / total, ones)
            deviation = math.sqrt(dot(term, term))
            out[s, j] = deviation / math.sqrt(total) if deviation > 1e-13 * summands else np.nan
    return out
