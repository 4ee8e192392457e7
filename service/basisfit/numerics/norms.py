"""Condition numbers in the 2-norm, from the two extreme eigenvalues of a Gram matrix alone."""

import math

import numpy as np

from basisfit.numerics.compiled import Floats, kernel, summing_kernel
from basisfit.numerics.triangular import repeats_last

LARGE = 300  # from this many columns on, LAPACK's blocked reduction is faster
# From this κ on, the smallest eigenvalue drowns in the rounding of the largest. As ‖A‖‖A⁻¹‖, κ holds beyond 10¹⁶.
BY_INVERSE_FROM = 100


def condition_numbers(matrices: Floats, inverses: Floats, scales: Floats) -> Floats:
    """That of each matrix with its columns divided by `scales`, which depend on the matrix alone."""
    if matrices.shape[2] < LARGE:
        count, size, _ = matrices.shape
        numbers = np.empty(count)
        _condition_numbers(matrices, inverses, scales, numbers, np.empty((2 * size + 3, size)))
        return numbers
    return np.array([_large_condition_number(*each) for each in zip(matrices, inverses, scales)])


def _large_condition_number(matrix: Floats, inverse: Floats, scale: Floats) -> float:
    smallest, largest = _extreme_singular_values(matrix / scale)
    if largest < BY_INVERSE_FROM * smallest:
        return largest / smallest
    return largest * _extreme_singular_values(inverse.T * scale)[1]


def _extreme_singular_values(matrix: Floats) -> Floats:
    if not 0 < (largest := np.abs(matrix).max()) < np.inf:
        return np.full(2, np.nan)
    matrix = matrix / largest
    return np.sqrt(np.linalg.eigvalsh(matrix.T @ matrix)[[0, -1]]) * largest


@kernel
def _condition_numbers(matrices: Floats, inverses: Floats, scales: Floats, numbers: Floats, work: Floats) -> None:
    size = matrices.shape[1]
    scaled, gram = work[:size], work[size:]
    for s in range(len(matrices)):
        if repeats_last(matrices, s, size):
            numbers[s] = numbers[s - 1]
            continue
        for i in range(size):
            for j in range(size):
                scaled[i, j] = matrices[s, i, j] / scales[s, j]
        unit = _tridiagonalize_gram(scaled, gram)
        largest = _extreme_eigenvalue(gram, 1.0)
        numbers[s] = math.sqrt(largest / _extreme_eigenvalue(gram, -1.0))
        if not numbers[s] < BY_INVERSE_FROM:
            for i in range(size):
                for j in range(size):
                    scaled[i, j] = inverses[s, i, j] * scales[s, i]
            numbers[s] = unit * math.sqrt(largest) * _tridiagonalize_gram(scaled, gram)
            numbers[s] *= math.sqrt(_extreme_eigenvalue(gram, 1.0))


@summing_kernel
def _tridiagonalize_gram(matrix: Floats, work: Floats) -> float:
    """Scales A to a largest entry of 1, and returns the factor. By Householder reflections, AA' then becomes a
    tridiagonal matrix, whose diagonal is work[-2] and whose squared subdiagonal is work[-1, 1:].
    """
    size, unit = len(matrix), 0.0
    for i in range(size):
        for j in range(size):
            unit = max(unit, abs(matrix[i, j]))
    for i in range(size):
        for j in range(size):
            matrix[i, j] /= unit
        for j in range(i + 1):
            total = 0.0
            for k in range(size):
                total += matrix[i, k] * matrix[j, k]
            work[i, j] = work[j, i] = total
    for last in range(size - 1, -1, -1):
        square = 0.0
        for j in range(last):
            square += work[last, j] ** 2
        work[-2, last], work[-1, last] = work[last, last], square
        if last < 2 or square < 1e-290:
            continue
        head = math.copysign(math.sqrt(square), work[last, last - 1])
        work[last, last - 1] += head
        gain, along = 1 / (head * work[last, last - 1]), 0.0
        for i in range(last):
            total = 0.0
            for j in range(last):
                total += work[i, j] * work[last, j]
            work[size, i] = total * gain
            along += total * gain * work[last, i]
        for i in range(last):
            work[size, i] -= along * gain / 2 * work[last, i]
        for i in range(last):
            a, b = work[last, i], work[size, i]
            for j in range(last):
                work[i, j] -= a * work[size, j] + b * work[last, j]
    return unit


@kernel
def _extreme_eigenvalue(work: Floats, sign: float) -> float:
    """The largest or, for a `sign` of -1, the smallest. Laguerre's method nears it steadily from outside."""
    size, x = work.shape[1], 0.0
    for k in range(size if sign > 0 else 0):  # Gershgorin's bound
        x = max(x, work[-2, k] + math.sqrt(work[-1, k]) + (math.sqrt(work[-1, k + 1]) if k + 1 < size else 0.0))
    for _ in range(1000):
        # The pivots q of x - T multiply to its determinant. `slope` and `bend` are q'/q and q''/q.
        inverse = slope = bend = first = second = 0.0
        for k in range(size):
            coupling = work[-1, k] * inverse
            pivot = x - work[-2, k] - coupling
            if pivot * sign <= 0:
                return x
            inverse = 1 / pivot
            slope, bend = (1 + coupling * slope) * inverse, coupling * (bend - 2 * slope * slope) * inverse
            first, second = first + slope, second + slope * slope - bend
        step = size / (first + sign * math.sqrt(max((size - 1) * (size * second - first * first), 0.0)))
        x -= step
        if not abs(step) > 1e-14 * x:
            break
    return x
