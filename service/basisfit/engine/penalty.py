"""Turns every penalty into one standard form: min ‖z - Aφ‖² + λ·penalty(φ), with each φ penalized alike.

Free terms, standardization and differences are transformed away here, so that no solver knows of them.
"""

from dataclasses import dataclass

import numpy as np

from basisfit.engine.expansion import Expansion
from basisfit.engine.factor import Factor
from basisfit.engine.numerics.compiled import Floats, Integers, Mask
from basisfit.engine.numerics.triangular import invert, is_triangular
from basisfit.engine.projection import RANK_CUT, Directions, Projection, is_undetermined
from basisfit.errors import InvalidRequest
from basisfit.lazy import lazy
from basisfit_schemas.regularizer import Regularizer


@dataclass(frozen=True)
class Penalty:
    """φ = operator·θ. θ = directions·(free, φ), whose first columns are the `free_terms` themselves."""

    operator: Floats  # (k, p)
    directions: Floats  # (p, p)
    free_terms: Integers

    @staticmethod
    def on(is_penalized: Mask) -> "Penalty":
        identity, free = np.eye(len(is_penalized)), np.flatnonzero(~is_penalized)
        return Penalty(identity[is_penalized], identity[:, np.argsort(is_penalized, stable=True)], free)

    @staticmethod
    def of(regularizer: Regularizer, expansion: Expansion) -> "Penalty":
        unpenalized = set(regularizer.unpenalized)
        is_penalized = np.array([term not in unpenalized for term in expansion.terms])
        if expansion.intercept:
            is_penalized[0] &= regularizer.penalize_intercept
        if regularizer.kind == "ridge" and regularizer.difference_order:
            return _smoothness(expansion, is_penalized, regularizer.difference_order)
        return Penalty.on(is_penalized)

    @lazy
    def terms(self) -> Integers:
        """Those that it touches."""
        return np.flatnonzero(self.operator.any(axis=0))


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
    return Penalty(operator, np.hstack([np.eye(size)[:, free_terms], *free, *penalized]), free_terms)


def spreads(expansion: Expansion, factor: Factor, moments: Factor | None) -> Floats:
    """(g, p): the standard deviation of each requested term, or NaN for a constant one.

    `moments` is the factor of [W | 1] weighted by the diagonal of V⁻¹, if the fit's own factor does not tell as much.
    """
    terms = (moments or factor).r[:, :, :-1]
    one = (terms @ expansion.unit if moments is None else moments.r[:, :, -1])[:, None]
    summands = (np.linalg.norm(terms, axis=1)[:, None] @ np.abs(expansion.change.backward))[:, 0]
    total, terms = np.vecdot(one, one), terms @ expansion.change.backward
    deviations = np.linalg.norm(terms - one.mT * (one @ terms / total[:, None]), axis=1)
    return np.where(deviations > 1e-13 * summands, deviations / np.sqrt(total), np.nan)


class StandardForm:
    """With u = rotate(z): the coefficients are base + free·u[:f] + penalized·φ, and the misfit is u[f:] - matrix·φ."""

    def __init__(self, projection: Projection, penalty: Penalty, scales: Floats | None = None) -> None:
        """The penalty applies to θ times `scales` (g, p)."""
        expansion = projection.expansion
        self.projection, self.penalty, self.size = projection, penalty, len(penalty.operator)
        self.free_count = f = len(expansion.terms) - self.size
        scales = np.ones(projection.target.shape) if scales is None else scales
        operator = penalty.operator * scales[:, None]
        working, theta = _directions(expansion, penalty, operator, scales)
        if projection.null is not None and f:
            _check_rank(projection, working[0, :, :f])
        reduced = projection.matrix @ working
        self.rotation = np.eye(f + self.size)[None]
        if not is_triangular(reduced):
            self.rotation, reduced = np.linalg.qr(reduced)
        if projection.null is not None:  # a solver must not take what rounding left of a column for a term
            is_lost = np.linalg.norm(reduced[0, f:], axis=0) <= RANK_CUT * (projection.scales[0] @ np.abs(working[0]))
            reduced[0, f:, is_lost] = 0
        inverse, coupling = invert(reduced[:, :f, :f].copy()), reduced[:, :f, f:]
        self.free = Directions(working[..., :f] @ inverse, theta[..., :f] @ inverse)
        self.penalized = Directions(
            working[..., f:] - self.free.working @ coupling, theta[..., f:] - self.free.theta @ coupling
        )
        self.matrix, self.rank = reduced[:, f:, f:], projection.rank - f
        # The response was centred. A free constant takes that offset back; a penalized one must pay for it.
        offset = (expansion.offset * expansion.unit)[:, None]
        is_free = _is_blind_to(operator, expansion.unit[:, None]).all()
        self.base = Directions(0 * offset, offset) if is_free else Directions(-offset, 0 * offset)

    def rotate(self, targets: Floats | None = None) -> Floats:
        """(g, m, p), from m targets in place of the projection's own."""
        targets = self.projection.target[:, None] if targets is None else targets
        return (targets - self.base.working @ self.projection.matrix.mT) @ self.rotation

    def coefficients(self, rotated: Floats, phi: Floats, penalized: Directions | None = None) -> tuple[Floats, Floats]:
        """c and θ, each (g, m, p)."""
        fixed = rotated[..., : self.free_count]
        working, theta = (
            base + fixed @ free.mT + phi @ steps.mT + 0.0  # the last term turns -0 into 0
            for base, free, steps in zip(self.base, self.free, penalized or self.penalized)
        )
        return working, theta

    def with_free(self, directions: Directions) -> Directions:
        return Directions(*(np.concatenate(pair, axis=2) for pair in zip(self.free, directions)))


def _is_blind_to(operator: Floats, vectors: Floats) -> Mask:
    """Whether each column of `vectors` costs no penalty in any group."""
    return ~(np.abs(operator @ vectors) > 1e-12 * (np.abs(operator) @ np.abs(vectors))).any(axis=(0, 1))


def _directions(expansion: Expansion, penalty: Penalty, operator: Floats, scales: Floats) -> Directions:
    """The penalty's directions, with working terms in place of requested ones wherever they are free too.

    Powers of a timestamp are all but parallel. Taking out their free part here is exact; a QR would round it.
    """
    forward = expansion.change.forward[0]
    theta = penalty.directions / scales[:, :, None]
    working = expansion.change.backward @ theta
    places = np.flatnonzero(_is_blind_to(operator, forward[:, :, penalty.free_terms]))
    terms = penalty.free_terms[places]
    theta -= forward[:, :, terms] @ working[:, terms]
    theta[:, :, places] = forward[:, :, terms]
    working[:, terms], working[:, :, places] = 0, 0
    working[:, terms, places] = 1
    return Directions(working, theta)


def _check_rank(projection: Projection, free: Floats) -> None:
    """No penalty settles a dependence among the `free` working directions (p, f)."""
    scales = projection.scales[0]
    basis = np.linalg.qr(free * scales[:, None])[0]
    _, values, right = np.linalg.svd(projection.matrix[0] / scales @ basis, full_matrices=False)
    if len(loose := right[values <= RANK_CUT]):
        dependent = is_undetermined(projection.expansion.change.forward[0, 0].T, scales, basis @ loose.T)
        raise projection.refusal(dependent, "or let the penalty cover them")
