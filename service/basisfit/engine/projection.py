"""What a factor says of the span of the terms: its rank, and the least-squares problem within it."""

import math
from typing import NamedTuple

import numpy as np

from basisfit.engine.expansion import Expansion
from basisfit.engine.factor import Factor
from basisfit.errors import NotFinite, RankDeficient, listed
from basisfit.lazy import lazy
from basisfit.numerics.compiled import EPSILON, Floats, Mask, copy, kernel
from basisfit.numerics.factors import invert
from basisfit.numerics.products import add_product
from basisfit.numerics.triangular import column_lengths_into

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
        square, flat = (count, size, size), (count, size)
        self.matrix, self.target, self.rss = np.empty(square), np.empty(flat), np.empty(count)
        self.root, self.lengths = invert(factor.r, size), np.zeros(flat)
        self.scales, self.is_doubtful = expansion.rounding(), np.empty(count, bool)
        arrays = (self.matrix, self.target, self.rss, self.root, self.lengths, self.scales, self.is_doubtful)
        _examine(factor.r, factor.totals, *arrays)
        self.rank = size
        self.is_deficient = False
        if count == 1 and self.is_doubtful[0]:
            self._find_rank()

        # The factor of the whitened design matrix as requested, and that of G⁻¹ or of a generalized inverse.
        self.design, self.term_lengths = np.zeros(square), np.zeros(flat)
        self.directions = Directions(self.root, np.zeros(self.root.shape))
        _as_requested(*expansion.change, self.matrix, self.root, self.design, self.term_lengths, self.directions.theta)

    def _find_rank(self) -> None:
        if not (np.isfinite(self.factor.r).all() and np.isfinite(self.scales).all()):
            raise NotFinite(
                "The terms overflow float64. Rescale the inputs, the response or the weights, or give the basis a "
                "`center` and `scale`."
            )
        size, scales = self.rank, self.scales[0]
        scaled = self.matrix[0] / scales
        used = np.abs(scaled).max(axis=1) > RANK_CUT / (10 * size)
        self._scaled = scaled[used]
        left, values, right = np.linalg.svd(self._scaled, full_matrices=False)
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
        self.rank, self.is_deficient = rank, True

    @lazy
    def null(self) -> Floats:
        """(p, p - rank), if it `is_deficient`: orthonormal where coefficients are multiplied by `scales`."""
        return np.linalg.svd(self._scaled)[2][self.rank :].T

    @lazy
    def undetermined(self) -> Mask:
        """(p): the terms that depend on others."""
        if not self.is_deficient:
            return np.zeros(self.rank, bool)
        return is_undetermined(self.expansion.change.forward[0, 0].T, self.scales[0], self.null)

    @lazy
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
def _examine(
    r: Floats,
    totals: Floats,
    matrix: Floats,
    target: Floats,
    rss: Floats,
    root: Floats,
    lengths: Floats,
    scales: Floats,
    is_doubtful: Mask,
) -> None:
    """Fills in the arrays after `totals`, but for `root`. Returning them would take longer than the work.

    `scales` comes as the rounding that each term inherits, and becomes the length of its column's uncertainty.
    Measured against this, units do not matter, and a sine sampled at its zeros is not promoted to a term.
    """
    size = matrix.shape[1]
    for s in range(len(r)):
        for i in range(size):
            copy(matrix[s, i], r[s, i])
            target[s, i] = r[s, i, size]
        rss[s] = r[s, size, size] ** 2
    column_lengths_into(matrix, lengths)
    for s in range(len(r)):
        square = 0.0  # of ‖scales·R⁻¹‖, which bounds the smallest singular value, so that an SVD is seldom needed
        for j in range(size):
            of_factoring = lengths[s, j] * (1 + math.sqrt(totals[0, s]) / 300)
            scales[s, j] = max(of_factoring, scales[s, j] * math.sqrt(totals[1, s])) or 1.0
            for k in range(j, size):
                square += (scales[s, j] * root[s, j, k]) ** 2
        is_doubtful[s] = not square < RANK_CUT**-2


@kernel
def _as_requested(
    forward: Floats, backward: Floats, matrix: Floats, root: Floats, design: Floats, lengths: Floats, theta_root: Floats
) -> None:
    for s in range(len(matrix)):
        add_product(design[s], matrix[s], backward[s])
        add_product(theta_root[s], forward[0, s], root[s])
    column_lengths_into(design, lengths)
