"""Singular values and norms that stay accurate when columns differ hugely in length."""

import math

import numpy as np

from basisfit.engine.numerics.compiled import EPSILON, Floats, dot, kernel
from basisfit.engine.numerics.triangular import UNDERFLOW, column_lengths

SMALL = 24  # up to this many columns, a call to LAPACK costs more than the work
GRADED = 1e4  # the ratio of column lengths from which an ordinary SVD loses the small singular values


def orthogonalize(matrices: Floats) -> tuple[Floats, Floats]:
    """For each matrix A (g, m, p), an orthogonal V such that AV has orthogonal columns: the pair AV, V.

    This is the SVD, with the singular values left in the columns, in no particular order.
    """
    if matrices.shape[2] <= SMALL:
        images = matrices.mT.copy()
        return images.mT, _jacobi(images).mT
    pairs = [_orthogonalize_large(matrix) for matrix in np.nan_to_num(matrices, posinf=0, neginf=0)]
    return np.array([pair[0] for pair in pairs]), np.array([pair[1] for pair in pairs])


def singular_values(matrix: Floats) -> Floats:
    """One for each column, largest first."""
    if matrix.shape[1] > SMALL and not _is_graded(matrix):
        values = np.linalg.svd(matrix[matrix.any(axis=1)], compute_uv=False)
        return np.concatenate([values, np.zeros(matrix.shape[1] - len(values))])
    images = orthogonalize(matrix[None])[0][0].T
    return np.sort(np.sqrt(np.vecdot(images, images)))[::-1]


def _is_graded(matrix: Floats) -> bool:
    lengths = column_lengths(matrix[None].copy())
    return bool(lengths.max() > GRADED * lengths.min(where=lengths > 0, initial=np.inf))


def _orthogonalize_large(matrix: Floats) -> tuple[Floats, Floats]:
    size = matrix.shape[1]
    images, used = np.zeros(matrix.shape), np.flatnonzero(matrix.any(axis=1))
    if _is_graded(matrix):
        from scipy.linalg.lapack import dgejsv

        tall = np.vstack([matrix[used], np.zeros((max(size - len(used), 0), size))])
        values, left, right, work, _, _ = dgejsv(tall, joba=2, jobu=0, jobv=0, jobr=0, jobt=0, jobp=0)
        images[used] = left[: len(used)] * (values * (work[0] / work[1]))
        return images, right
    left, values, right = np.linalg.svd(matrix[used], full_matrices=len(used) < size)
    images[used, : len(values)] = left * values
    return images, right.T


@kernel
def _jacobi(vectors: Floats) -> Floats:
    """Rotates pairs of rows of each matrix until all are orthogonal (Hestenes). Returns the same rotations of I."""
    size = vectors.shape[1]
    rotations = np.zeros((len(vectors), size, size))
    for s in range(len(vectors)):
        a, v = vectors[s], rotations[s]
        for i in range(size):
            v[i, i] = 1.0
        for _ in range(60):
            settled = True
            for i in range(size):
                for j in range(i):
                    first, second, cross = dot(a[i], a[i]), dot(a[j], a[j]), dot(a[i], a[j])
                    limit = 8 * EPSILON * math.sqrt(first) * math.sqrt(second)
                    if abs(cross) > limit and min(first, second) > UNDERFLOW:
                        settled = False
                        slant = (second - first) / (2 * cross)
                        length = math.sqrt(1 + slant * slant) if abs(slant) < 1e100 else abs(slant)
                        tangent = math.copysign(1 / (abs(slant) + length), slant)
                        cosine = 1 / math.sqrt(1 + tangent * tangent)
                        rotate(a[i], a[j], cosine, cosine * tangent)
                        rotate(v[i], v[j], cosine, cosine * tangent)
            if settled:
                break
    return rotations


@kernel
def rotate(first: Floats, second: Floats, cosine: float, sine: float) -> None:
    for n in range(len(first)):
        first[n], second[n] = cosine * first[n] - sine * second[n], sine * first[n] + cosine * second[n]


def condition_numbers(matrices: Floats, inverses: Floats, scales: Floats) -> Floats:
    """That of each matrix with its columns divided by `scales`.

    As ‖A‖‖A⁻¹‖ it stays accurate beyond 10¹⁶, where a ratio of computed singular values does not.
    """
    if matrices.shape[2] <= SMALL:
        return _small_condition_numbers(matrices, inverses, scales)
    numbers = np.empty(len(matrices))
    for s, (matrix, inverse, scale) in enumerate(zip(matrices, inverses, scales)):
        smallest, largest = _extreme_singular_values(matrix / scale)
        if not smallest > 1e-3 * largest:
            smallest = 1 / _extreme_singular_values(inverse.T * scale)[1]
        numbers[s] = largest / smallest
    return numbers


def _extreme_singular_values(matrix: Floats) -> Floats:
    largest = np.abs(matrix).max()
    if not 0 < largest < np.inf:
        return np.full(2, np.nan)
    matrix = matrix / largest
    return np.sqrt(np.linalg.eigvalsh(matrix.T @ matrix)[[0, -1]]) * largest


@kernel
def _small_condition_numbers(matrices: Floats, inverses: Floats, scales: Floats) -> Floats:
    size = matrices.shape[1]
    numbers, work = np.empty(len(matrices)), np.empty((5, size, size))
    for s in range(len(matrices)):
        for i in range(size):
            for j in range(size):
                work[3, i, j], work[4, i, j] = matrices[s, i, j] / scales[s, j], inverses[s, i, j] * scales[s, i]
        numbers[s] = _norm(work, 3) * _norm(work, 4)
    return numbers


@kernel
def _norm(work: Floats, index: int) -> float:
    """The 2-norm of work[index]. Squaring AA' again and again leaves only its leading eigenvector."""
    size, largest = work.shape[1], 0.0
    for i in range(size):
        for j in range(size):
            largest = max(largest, abs(work[index, i, j]))
    for i in range(size):
        for j in range(size):
            work[index, i, j] /= largest
    trace, power = _square(work, index, 0, 1.0), 0
    for _ in range(50):
        following = 1 + power % 2
        trace, power = _square(work, power, following, 1 / (trace * trace)), following
        if not trace < 1 - 1e-6:
            break
    quotient = 0.0
    for i in range(size):
        for j in range(size):
            quotient += work[0, i, j] * work[power, i, j]
    return largest * math.sqrt(quotient / trace)


@kernel
def _square(work: Floats, source: int, target: int, scale: float) -> float:
    """Sets work[target] to scale * AA' for A = work[source], and returns its trace."""
    trace = 0.0
    for i in range(work.shape[1]):
        for j in range(i + 1):
            total = 0.0
            for k in range(work.shape[1]):
                total += work[source, i, k] * work[source, j, k]
            work[target, i, j] = work[target, j, i] = total * scale
        trace += work[target, i, i]
    return trace
