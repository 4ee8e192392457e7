"""Turns every penalty into one standard form: min ‖z - Aφ‖² + λ·penalty(φ), with each φ penalized alike.

Free terms, standardization and differences are transformed away here, so that no solver knows of them.
"""

import math

import numpy as np

from basisfit.engine.penalty import Penalty
from basisfit.engine.projection import RANK_CUT, Directions, Projection, is_undetermined
from basisfit.numerics.compiled import (
    EPSILON,
    Floats,
    Integers,
    allocating_kernel,
    copy,
    dot,
    kernel,
    subtract_multiple,
)
from basisfit.numerics.graded import OUTWEIGHS, divide, echelon_form, eliminate, largest_entry
from basisfit.numerics.products import product

LARGE = 100  # from this many terms on, LAPACK's blocked QR is faster
HELD = 1e-8  # the share of the response that the rounding of coefficients may cost


class StandardForm:
    """With u = rotate(z), the free directions fit u[:f] exactly, and the misfit is u[f:] - φ·columns.

    If the terms are all but parallel, the form `cancels`: φ then no longer tells the curve, and a solver must also give
    its image φ·columns. The entries of the columns fall in size, and each is accurate for its own size.
    """

    def __init__(self, projection: Projection, penalty: Penalty, scales: Floats | None = None) -> None:
        """The penalty applies to θ times `scales` (g, p)."""
        expansion, (groups, terms) = projection.expansion, projection.target.shape
        self.projection, self.penalty = projection, penalty
        self.free_count = f = terms - len(penalty.operator)
        self.size, self.rank = len(penalty.directions) - f, projection.rank - f
        self.scales = scales = np.ones((groups, terms)) if scales is None else scales
        # Row j of `_theta` is direction j. `_working` holds distinct directions, of which `mixing` makes the others.
        self._theta = penalty.directions / scales[:, None]
        self._working = product(self._theta, expansion.change.backward.mT)
        mixing, order, is_constant_free, self.cancellation = _make_distinct(
            *(penalty.operator, penalty.free_terms, penalty.of_differences, expansion.change.forward, expansion.unit),
            *(scales, projection.lengths, self._working, self._theta),
        )
        self.cancels = self.cancellation > OUTWEIGHS
        if projection.is_deficient and f:
            _check_rank(projection, self._working[0, :f].T)
        sizes = np.abs(mixing).sum(axis=1) if self.cancels else np.empty((groups, 0))
        factor, self._rotation, ends = _rotated(projection, self._working, f, sizes)
        self.columns = product(mixing, factor[:, f:, f:])  # (g, k, k)
        self._mixing, self._factors = mixing, (mixing, order, factor, ends, sizes)
        # The response was centred. A free constant takes that offset back; a penalized one must pay for it.
        self._offset, self._pays_offset = (expansion.offset * expansion.unit)[:, None], not is_constant_free

    def rotate(self, targets: Floats | None = None) -> Floats:
        """(g, m, p), from m targets in place of the projection's own."""
        targets = self.projection.target[:, None] if targets is None else targets
        if self._pays_offset:
            targets = targets + self._offset @ self.projection.matrix.mT
        return targets @ self._rotation

    def steps(self, images: Floats, phi: Floats) -> tuple[Floats, Floats]:
        """The m changes of c and θ, each (g, m, p), that change the rotated fit by `images` and φ by `phi`."""
        distinct, requested = np.empty((2, *phi.shape[:2], self.free_count + self.size))
        _substitute(*self._factors, images, phi, product(phi, self._mixing), distinct, requested)
        return product(distinct, self._working), product(requested, self._theta)

    def directions(self, images: Floats, phi: Floats) -> Directions:
        working, theta = self.steps(images, phi)
        return Directions(working.mT.copy(), theta.mT.copy())

    def with_free(self, images: Floats, phi: Floats) -> tuple[Floats, Floats]:
        """The images and φ of the free directions, followed by the given ones of m penalized directions (g, m, k)."""
        return _with_free(self.free_count, images, phi)

    def coefficients(self, working: Floats, theta: Floats) -> tuple[Floats, Floats]:
        """c and θ from the steps that lead to them. They are NaN if float64 cannot hold the curve."""
        projection = self.projection
        if projection.is_deficient and self.cancels:  # dependent terms can get vast coefficients that cancel
            response = np.linalg.norm(projection.factor.r[0, :, -1]) + np.abs(self._offset[0]) @ projection.lengths[0]
            is_lost = EPSILON * (np.abs(working) @ projection.lengths[0]) > HELD * response
            working[is_lost] = theta[is_lost] = np.nan
        # Adding 0 turns -0 into 0.
        return (working - self._offset, theta + 0.0) if self._pays_offset else (working, theta + (self._offset + 0.0))


@allocating_kernel
def _make_distinct(
    operator: Floats,
    free_terms: Integers,
    of_differences: bool,
    forward: Floats,
    unit: Floats,
    scales: Floats,
    lengths: Floats,
    working: Floats,
    theta: Floats,
) -> tuple[Floats, Integers, bool, float]:
    """Takes the free terms out of the other directions, and then `eliminate`s among the penalized ones.

    Returns their multipliers and order, whether the constant is free, and the cancellation.
    """
    f, is_constant_free, cancellation = len(unit) - len(operator), True, 1.0
    size = working.shape[1] - f
    mixing, order = np.zeros((len(working), size, size)), np.empty((len(working), size), np.int64)
    is_exact, term = np.empty(len(free_terms), np.bool_), np.empty(len(unit))
    support = np.empty(len(unit), np.int64)
    for s in range(len(working)):
        is_constant_free &= _is_blind_to(operator, scales[s], unit, support)
        # Where a working term is free too, it takes the place of the requested one, and nothing is rounded.
        for place, at in enumerate(free_terms):
            for i in range(len(term)):
                term[i] = forward[0, s, i, at]
            is_exact[place] = _is_blind_to(operator, scales[s], term, support)
            if is_exact[place]:
                for i in range(len(term)):
                    working[s, place, i], theta[s, place, i] = i == at, term[i]
                _take_out(working[s], theta[s], place, at)
        for place in range(len(free_terms)):
            if not is_exact[place]:
                _take_out(working[s], theta[s], place, largest_entry(working[s, place], lengths[s])[0])
        if of_differences:  # they are of splines and filters, whose terms are distinct as they are
            for j in range(size):
                mixing[s, j, j], order[s, j] = 1.0, j
        else:
            cancellation = max(cancellation, eliminate(working[s, f:], lengths[s], mixing[s], order[s]))
    return mixing, order, is_constant_free, cancellation


@kernel
def _is_blind_to(operator: Floats, scales: Floats, theta: Floats, support: Integers) -> bool:
    """Whether `theta` costs no penalty. `support` is scratch."""
    count = 0
    for i in range(len(theta)):
        support[count] = i
        count += theta[i] != 0
    for row in operator:
        total = summands = 0.0
        for i in support[:count]:
            total += row[i] * scales[i] * theta[i]
            summands += abs(row[i] * scales[i] * theta[i])
        if abs(total) > 1e-12 * summands:
            return False
    return True


@kernel
def _take_out(working: Floats, theta: Floats, place: int, at: int) -> None:
    """Clears working term `at` from all other directions, by multiples of the one at `place`."""
    pivot = working[place, at]
    if pivot:
        divide(working[place], pivot)
        divide(theta[place], pivot)
        for j in range(len(working)):
            multiple = working[j, at]
            if multiple and j != place:
                subtract_multiple(working[j], multiple, working[place])
                subtract_multiple(theta[j], multiple, theta[place])


def _rotated(projection: Projection, working: Floats, free: int, sizes: Floats) -> tuple[Floats, Floats, Integers]:
    """The images of n directions (g, n, p) in echelon form, the rotation to it, and the last entry of each image.

    Given the `sizes` of their multipliers, the penalized ones go largest first.
    """
    groups, count, terms = working.shape
    images = product(working, projection.matrix.mT)
    if terms >= LARGE and not (projection.is_deficient or sizes.size) and np.triu(images, 1).any():
        rotation, factor = np.linalg.qr(images.mT, "complete")
        return factor.mT.copy(), rotation, np.tile(np.arange(count), (groups, 1))
    noise = np.zeros((groups, count))
    if projection.is_deficient:
        noise[:, free:] = RANK_CUT * np.abs(working[:, free:]) @ projection.scales[0]
    return echelon_form(images, noise, sizes)


@allocating_kernel
def _with_free(f: int, images: Floats, phi: Floats) -> tuple[Floats, Floats]:
    groups, count, size = phi.shape
    all_images, all_phi = np.zeros((groups, f + count, f + size)), np.zeros((groups, f + count, size))
    for s in range(groups):
        for j in range(f):
            all_images[s, j, j] = 1.0
        for j in range(count):
            copy(all_images[s, f + j, f:], images[s, j])
            copy(all_phi[s, f + j], phi[s, j])
    return all_images, all_phi


@allocating_kernel
def _substitute(
    mixing: Floats,
    order: Integers,
    factor: Floats,
    ends: Integers,
    sizes: Floats,
    images: Floats,
    phi: Floats,
    mixed: Floats,
    distinct: Floats,
    requested: Floats,
) -> None:
    """Finds how far to go along each of the `distinct` and of the `requested` directions.

    A penalized distance is known twice: as `mixed` from φ, and by back substitution from the image. The first cancels
    if the requested terms are alike, and the second if the working ones are. It takes the one that cancels less.
    """
    count, size = ends.shape[1], phi.shape[2]
    f, rest, changes = count - size, np.empty(count), np.empty(size)
    turns = np.empty(size, np.int64)
    for s in range(len(phi)):
        _order_by_end(ends[s, f:], f, turns)
        for m in range(phi.shape[1]):
            copy(rest, images[s, m])
            copy(distinct[s, m, f:], mixed[s, m])
            copy(requested[s, m, f:], phi[s, m])
            if sizes.shape[1]:
                _mend_distances(
                    factor[s, f:], ends[s, f:], turns, sizes[s], phi[s, m], rest, distinct[s, m, f:], changes
                )
                _mend_phi(mixing[s], order[s], changes, requested[s, m, f:])
            for j in range(count - 1, -1, -1):
                if j < f:
                    distinct[s, m, j] = requested[s, m, j] = rest[j] / factor[s, j, j]
                for i in range(min(j, f)):
                    rest[i] -= distinct[s, m, j] * factor[s, j, i]


@kernel
def _order_by_end(ends: Integers, first: int, turns: Integers) -> None:
    """Those without an end, and then the others from the last end to the `first`."""
    endless = 0
    for j, end in enumerate(ends):
        turns[endless if end < first else len(ends) - 1 - (end - first)] = j
        endless += end < first


@kernel
def _mend_distances(
    factor: Floats,
    ends: Integers,
    turns: Integers,
    sizes: Floats,
    phi: Floats,
    image: Floats,
    distances: Floats,
    changes: Floats,
) -> None:
    """Takes a distance from the `image`, which it uses up, wherever that errs less. Other `changes` are NaN."""
    f = factor.shape[1] - len(ends)
    rest = image[f:]
    of_phi, of_image = math.sqrt(dot(phi, phi)), math.sqrt(dot(rest, rest))
    for j in turns:
        end, column, changes[j] = ends[j] - f, factor[j, f:], np.nan
        if end >= 0 and of_phi * sizes[j] * abs(column[end]) > of_image:
            changes[j] = rest[end] / column[end] - distances[j]
            distances[j] = rest[end] / column[end]
        before = column[:end] if end >= 0 else column
        subtract_multiple(rest[: len(before)], distances[j], before)
        of_image += abs(distances[j]) * math.sqrt(dot(before, before))


@kernel
def _mend_phi(mixing: Floats, order: Integers, changes: Floats, phi: Floats) -> None:
    """Makes φ give the distances that were changed, but leaves it 0 where it is."""
    for j in range(len(order) - 1, -1, -1):
        own = order[j]
        if phi[own] and not math.isnan(changes[j]):
            change = changes[j] / mixing[own, j]
            phi[own] += change
            subtract_multiple(changes[:j], change, mixing[own])


def _check_rank(projection: Projection, free: Floats) -> None:
    """No penalty settles a dependence among the `free` working directions (p, f)."""
    scales = projection.scales[0]
    basis = np.linalg.qr(free * scales[:, None])[0]
    _, values, right = np.linalg.svd(projection.matrix[0] / scales @ basis, full_matrices=False)
    if len(loose := right[values <= RANK_CUT]):
        dependent = is_undetermined(projection.expansion.change.forward[0, 0].T, scales, basis @ loose.T)
        raise projection.refusal(dependent, "or let the penalty cover them")
