"""Singular values that stay accurate when columns differ hugely in length."""

import math

import numpy as np

from basisfit.numerics.compiled import EPSILON, Floats, allocating_kernel, copy, dot, kernel, summing_kernel
from basisfit.numerics.graded import swap
from basisfit.numerics.lapack import jacobi_svd
from basisfit.numerics.triangular import UNDERFLOW

GRADED = 1e4  # the ratio of lengths from which an ordinary SVD loses the small singular values
FEW = 22  # up to this many vectors, Jacobi's method is also the faster


def orthogonalize(vectors: Floats, cancellation: float) -> tuple[Floats, Floats]:
    """For each matrix A (g, k, n), with k ≤ n, an orthogonal U such that UA has orthogonal rows: the pair UA, U.

    This is the SVD, with the singular values left in the rows, in no particular order. `cancellation` tells how
    far the entries of a row fall in size.
    """
    if len(vectors) > 1 and (vectors == vectors[0]).all():
        images, axes = orthogonalize(vectors[:1], cancellation)
        return images.repeat(len(vectors), 0), axes.repeat(len(vectors), 0)
    if vectors.shape[1] <= FEW:
        return _jacobi_pairs(vectors)
    images, axes = np.zeros(vectors.shape), np.zeros((len(vectors), vectors.shape[1], vectors.shape[1]))
    for matrix, own_images, own_axes in zip(vectors, images, axes):
        grading, used = _survey(matrix)
        if math.isnan(grading):  # a group of a batch that is redone alone
            continue
        if max(grading, cancellation) > GRADED:
            right, values, left = jacobi_svd(matrix[:, : max(used, len(matrix))].T)
            right = right.T
        else:
            left, values, right = np.linalg.svd(matrix[:, :used], full_matrices=used < len(matrix))
        own_images[: len(values), : right.shape[1]], own_axes[:] = values[:, None] * right, left.T
    return images, axes


def singular_values(matrix: Floats) -> Floats:
    """One for each column of a square matrix, largest first."""
    if len(matrix) <= FEW:
        _jacobi_values(matrix, values := np.empty(len(matrix)))
        return values
    (grading, used), values = _survey(matrix.T.copy()), np.zeros(len(matrix))
    if math.isnan(grading):
        return values + np.nan
    rows = matrix[:used]  # the others are 0
    if used:
        values[:used] = (
            jacobi_svd(rows.T if used < len(matrix) else rows)[1] if grading > GRADED else np.linalg.svdvals(rows)
        )
    return values


@kernel
def _survey(vectors: Floats) -> tuple[float, int]:
    """The ratio of the longest row to the shortest but 0, or NaN if one is not finite; and where all rows end."""
    longest, shortest, used = 0.0, np.inf, 0
    for vector in vectors:
        square = dot(vector, vector)
        if not square < np.inf:
            return np.nan, 0
        longest, shortest = max(longest, square), min(shortest, square or np.inf)
        for i in range(used, len(vector)):
            used = i + 1 if vector[i] else used
    return math.sqrt(longest) / math.sqrt(shortest), used


@allocating_kernel
def _jacobi_pairs(matrices: Floats) -> tuple[Floats, Floats]:
    count, size, length = matrices.shape
    images, axes = np.empty(matrices.shape), np.empty((count, size, size))
    vectors, angles = np.empty((size, length + size)), np.empty((3, size))
    for s in range(count):
        for i in range(size):
            for j in range(length + size):
                vectors[i, j] = matrices[s, i, j] if j < length else j - length == i
        _jacobi(vectors, length, angles)
        for i in range(size):
            copy(images[s, i], vectors[i])
            copy(axes[s, i], vectors[i, length:])
    return images, axes


@allocating_kernel
def _jacobi_values(matrix: Floats, values: Floats) -> None:
    size = len(matrix)
    vectors = np.empty((size, size))
    for i in range(size):
        for j in range(size):
            vectors[i, j] = matrix[j, i]
    _jacobi(vectors, size, np.empty((3, size)))
    _sort(vectors, size, values)


@kernel
def _sort(vectors: Floats, length: int, lengths: Floats) -> None:
    """Puts the longest first, judged by the first `length` entries."""
    for i in range(len(vectors)):
        lengths[i] = math.sqrt(dot(vectors[i, :length], vectors[i]))
    for i in range(len(vectors)):
        pick = i
        for j in range(i, len(vectors)):
            pick = j if lengths[j] > lengths[pick] else pick
        swap(vectors[i], vectors[pick])
        lengths[i], lengths[pick] = lengths[pick], lengths[i]


@kernel
def _jacobi(vectors: Floats, length: int, angles: Floats) -> None:
    """Rotates pairs of rows until their first `length` entries are all orthogonal (Hestenes). `angles` is scratch."""
    # A short row is then rid of the long ones before it meets its equals, which keeps its small entries.
    _sort(vectors, length, angles[0])
    for _ in range(60):
        left_over = 0.0
        for total in range(1, 2 * len(vectors) - 2):
            left_over = max(left_over, _rotate_pairs(vectors, length, total, angles))
        if left_over < EPSILON:
            break


@summing_kernel
def _rotate_pairs(a: Floats, length: int, total: int, angles: Floats) -> float:
    """Those whose places sum to `total` share no row, so the slow square roots of their angles can overlap.

    Returns about how far this may have disturbed pairs that were orthogonal.
    """
    first, left_over = max(0, total - len(a) + 1), 0.0
    count = (total + 1) // 2 - first
    for m in range(count):
        i, j = np.uint64(total - first - m), np.uint64(first + m)
        square = other = cross = 0.0
        for n in range(np.uint64(length)):
            square, other, cross = square + a[i, n] ** 2, other + a[j, n] ** 2, cross + a[i, n] * a[j, n]
        angles[0, m], angles[1, m], angles[2, m] = square, other, cross
    _find_angles(angles, count)
    for m in range(count):
        i, j = np.uint64(total - first - m), np.uint64(first + m)
        cosine, sine, overlap = angles[0, m], angles[1, m], angles[2, m]
        if sine:
            left_over = max(left_over, overlap * max(overlap, abs(sine)))
            for n in range(np.uint64(a.shape[1])):
                a[i, n], a[j, n] = cosine * a[i, n] - sine * a[j, n], sine * a[i, n] + cosine * a[j, n]
    return left_over


@kernel
def _find_angles(angles: Floats, count: int) -> None:
    """From two squared lengths and a dot product, to the rotation's cosine and sine, and how far the rows overlap."""
    for m in range(count):
        square, other, cross = angles[0, m], angles[1, m], angles[2, m]
        overlap, slant = abs(cross) / (math.sqrt(square) * math.sqrt(other)), (other - square) / (2 * cross)
        radius = math.sqrt(1 + slant * slant) if abs(slant) < 1e100 else abs(slant)
        is_needed = overlap > 8 * EPSILON and min(square, other) > UNDERFLOW
        tangent = math.copysign(1 / (abs(slant) + radius), slant) if is_needed else 0.0
        cosine = 1 / math.sqrt(1 + tangent * tangent)
        angles[0, m], angles[1, m], angles[2, m] = cosine, cosine * tangent, overlap
