"""What a factor says of the span of the terms: its rank, and the least-squares problem within it."""

import math
from typing import NamedTuple

import numpy as np

from basisfit.engine.expansion import Expansion
from basisfit.engine.factor import Factor
from basisfit.engine.numerics.compiled import EPSILON, Floats, Mask, allocating_kernel, kernel
from basisfit.engine.numerics.triangular import column_lengths, column_lengths_into, invert_into, product, weighted_size
from basisfit.errors import NotFinite, RankDeficient, listed
from basisfit.lazy import lazy

RANK_CUT = 100 * EPSILON
UNDETERMINED = 1e-8  # the share of a quantity that may lie in the null space before it counts as undetermined


class Directions(NamedTuple):
    """The same k vectors of coefficients in both bases, each (g, p, k). As a covariance factor F, Cov = FF'."""

    working: Floats
    theta: Floats

    def scaled(self, factors: Floats) -> "Directions":
        return Directions(self.working * factors, self.theta * factors)


class Projection:
    """RSS(c) = ‖target - matrix·c‖² + rss. `matrix @ root` is the identity on the first `rank` rows.

    In a stack, groups that may be rank-deficient are only marked `is_doubtful`: their figures mean nothing.
    """

    def __init__(self, expansion: Expansion, factor: Factor) -> None:
        self.expansion, self.factor = expansion, factor
        self.rows, self.precision, self.log_det = factor.totals[0], factor.totals[1], factor.totals[2]
        count, size = len(factor.r), len(expansion.terms)
        self.matrix, self.root = np.empty((count, size, size)), np.zeros((count, size, size))
        self.target, self.lengths, self.rss = np.empty((count, size)), np.zeros((count, size)), np.empty(count)
        self.scales, self.is_doubtful = expansion.rounding(), np.empty(count, bool)
        _examine(factor.r, self.matrix, self.target, self.rss, self.root, self.lengths)
        _judge_rank(self.root, self.lengths, factor.totals, self.scales, self.is_doubtful)
        self.rank = size
        self.null: Floats | None = None  # (p, p - rank), orthonormal where coefficients are multiplied by `scales`
        if len(factor.r) == 1 and self.is_doubtful[0]:
            self._find_rank()

    def _find_rank(self) -> None:
        if not (np.isfinite(self.factor.r).all() and np.isfinite(self.scales).all()):
            raise NotFinite(
                "The terms overflow float64. Rescale the inputs, the response or the weights, or give the basis a "
                "`center` and `scale`."
            )
        size, scales = self.rank, self.scales[0]
        scaled = self.matrix[0] / scales
        used = np.abs(scaled).max(axis=1) > RANK_CUT / (10 * size)
        left, values, right = np.linalg.svd(scaled[used])
        rank = min(int((values > RANK_CUT).sum()), int(self.rows[0]))
        if rank == size:
            return
        target, basis = self.target[0], np.zeros((size, rank))
        basis[used] = left[:, :rank]
        self.rss = self.rss + np.sum((target - basis @ (target @ basis)) ** 2)
        # Made triangular again, it keeps a high power's own small part from the rounding of its lower ones.
        rotation, matrix = np.linalg.qr(basis.T @ self.matrix[0])
        self.matrix = np.pad(matrix, [(0, size - rank), (0, 0)])[None]
        self.target = np.pad(target @ basis @ rotation, (0, size - rank))[None]
        self.root = np.ascontiguousarray(right[:rank].T / values[:rank] / scales[:, None] @ rotation)[None]
        self.rank, self.null = rank, right[rank:].T

    @lazy
    def directions(self) -> Directions:
        """The factor of G⁻¹, or of a generalized inverse."""
        return Directions(self.root, product(self.expansion.change.forward[0], self.root))

    @lazy
    def design(self) -> Floats:
        """(g, p, p): the factor of the whitened design matrix as requested."""
        return product(self.matrix, self.expansion.change.backward)

    @lazy
    def term_lengths(self) -> Floats:
        return column_lengths(self.design)

    @lazy
    def undetermined(self) -> Mask:
        """(p): the terms that depend on others."""
        if self.null is None:
            return np.zeros(self.rank, bool)
        return is_undetermined(self.expansion.change.forward[0, 0].T, self.scales[0], self.null)

    def gram(self) -> Floats:
        """G, for a single group."""
        return self.design[0].T @ self.design[0]

    def rss_of(self, working: Floats, targets: Floats | None = None) -> Floats:
        """(g, m), for m vectors of coefficients (g, m, p)."""
        misses = (self.target[:, None] if targets is None else targets) - working @ self.matrix.mT
        return self.rss[:, None] + np.vecdot(misses, misses)

    def refusal(self, dependent: Mask, remedy: str) -> RankDeficient:
        terms = [term for term, is_dependent in zip(self.expansion.terms, dependent) if is_dependent]
        if self.rows[0] < len(dependent):
            cause = f"{self.rows[0]:.0f} rows cannot determine {len(dependent)} terms. Send more rows, use fewer terms"
        elif len(terms) == 1:
            cause = f"The term {listed(terms)} is 0 on the fitted rows, to within rounding. Remove it"
        else:
            cause = (
                f"The terms {listed(terms)} depend on each other on the fitted rows. Remove one, vary the inputs more"
            )
        return RankDeficient(f"{cause}, {remedy}.", terms=terms)


def is_undetermined(functionals: Floats, scales: Floats, null: Floats) -> Mask:
    """Whether the data leave open each quantity φ'c, for the columns φ of `functionals`."""
    scaled = functionals / scales[:, None]
    scaled /= np.abs(scaled).max(axis=0)
    return np.linalg.norm(null.T @ scaled, axis=0) > UNDETERMINED * np.linalg.norm(scaled, axis=0)


@kernel
def _examine(r: Floats, matrix: Floats, target: Floats, rss: Floats, root: Floats, lengths: Floats) -> None:
    """Fills in the arrays after `r`. Returning them would take longer than the work."""
    size = matrix.shape[1]
    for s in range(len(r)):
        for i in range(size):
            for j in range(size):
                matrix[s, i, j] = r[s, i, j]
            target[s, i] = r[s, i, size]
        rss[s] = r[s, size, size] ** 2
    invert_into(matrix, root)
    column_lengths_into(matrix, lengths)


@allocating_kernel
def _judge_rank(root: Floats, lengths: Floats, totals: Floats, scales: Floats, is_doubtful: Mask) -> None:
    """Turns the rounding that each term inherits, in `scales`, into the length of its column's uncertainty.

    Measured against this, units do not matter, and a sine sampled at its zeros is not promoted to a term.
    """
    for s in range(len(scales)):
        for j in range(scales.shape[1]):
            of_factoring = lengths[s, j] * (1 + math.sqrt(totals[0, s]) / 300)
            scales[s, j] = max(of_factoring, scales[s, j] * math.sqrt(totals[1, s])) or 1.0
    # ‖scales·R⁻¹‖ bounds the smallest singular value, so that an SVD is seldom needed.
    for s, bound in enumerate(weighted_size(root, scales)):
        is_doubtful[s] = not bound < 1 / RANK_CUT
