"""The compiled loops that make and invert upper triangular factors, for a stack of problems at once.

A block holds one term in each row, so that loops over the data are contiguous. Its columns `bounds[s]` to
`bounds[s + 1]` belong to problem s of the stack.
"""

import math

import numpy as np

from basisfit.numerics.compiled import (
    Floats,
    Integers,
    allocating_kernel,
    copy,
    dot,
    inlined_kernel,
    kernel,
    subtract_multiple,
    summing_kernel,
)
from basisfit.numerics.double_double import Pair
from basisfit.numerics.instructions import fma

NO_PIVOT = (0.0, 0.0)
TILE = 512  # data rows at a time: eight terms of that length fit the first-level cache
UNDERFLOW = 1e-300
NEGLIGIBLE = 1e-52  # as a share of a squared length: far less than its rounding


@allocating_kernel
def absorb(factors: Floats, block: Floats, bounds: Integers) -> None:
    """Updates each R so that R'R grows by its rows' Gram matrix, by Householder reflections of [R; rows].

    From R = 0 this is modified Gram-Schmidt (Björck and Paige), which does not mind rows of unequal weight.
    An R that is wider than high holds several last columns side by side, each as if the others were not there.
    """
    tile = np.empty((len(block) + 1, min(TILE // 2, bounds[-1] - bounds[0])))
    tile[-1].fill(0.0)
    _absorb(factors, block, bounds, tile)


@kernel
def _absorb(factors: Floats, block: Floats, bounds: Integers, tile: Floats) -> None:
    """Reflections go two at a time, which halves the loads. The last row of `tile` is 0, and makes up odd numbers."""
    size, last = len(block), factors.shape[1] - 1
    for s in range(len(bounds) - 1):
        r = factors[s]
        for start in range(bounds[s], bounds[s + 1], TILE // 2):
            count = min(TILE // 2, bounds[s + 1] - start)
            for j in range(size):
                copy(tile[j, :count], block[j, start:])
            for k in range(0, last, 2):
                u, v = tile[k, :count], tile[k + 1, :count]
                first, second = _pivot(r, k, u, block[k, start:]), NO_PIVOT
                subtract_multiple(v, _multiple(r, k, k + 1, first, dot(u, v)), u)
                if k + 1 < last:
                    second = _pivot(r, k + 1, v, block[k + 1, start:])
                overlap = dot(u, v)
                for j in range(k + 2, size if first[1] or second[1] else 0, 2):
                    ux, vx, uy, vy = _four_dots(u, v, tile[j], tile[j + 1])
                    a, b = _multiple(r, k, j, first, ux), _multiple(r, k, j + 1, first, uy)
                    c = _multiple(r, k + 1, j, second, vx - a * overlap)
                    d = _multiple(r, k + 1, j + 1, second, vy - b * overlap)
                    _subtract_four(u, v, (a, b, c, d), tile[j], tile[j + 1])
            for j in range(last, size):
                square = dot(tile[j, :count], tile[j])
                r[last, j] = r[last, j] if square < UNDERFLOW else math.sqrt(r[last, j] ** 2 + square)


@inlined_kernel
def _pivot(r: Floats, k: int, rest: Floats, whole: Floats) -> Pair:
    """Puts what is left of term k on the diagonal, and returns the old and the new entry."""
    square, old = dot(rest, rest), r[k, k]
    # Once more terms than rows have used these up, only the rounding of rounding is left of them.
    if square < UNDERFLOW or (k > len(rest) and square < NEGLIGIBLE * dot(whole[: len(rest)], whole)):
        return NO_PIVOT
    r[k, k] = math.sqrt(old * old + square)
    return old, r[k, k]


@inlined_kernel
def _multiple(r: Floats, k: int, j: int, pivot: Pair, product: float) -> float:
    """Updates r[k, j] by the `product` of terms k and j, and returns how much of k to take from j."""
    old, new = pivot
    if new == 0 or j == r.shape[1]:
        return 0.0
    before = r[k, j]
    r[k, j] = (old * before + product) / new
    return (before + r[k, j]) / (old + new)


@summing_kernel
def _four_dots(u: Floats, v: Floats, x: Floats, y: Floats) -> tuple[float, float, float, float]:
    ux = vx = uy = vy = 0.0
    for n in range(len(u)):
        ux, vx, uy, vy = ux + u[n] * x[n], vx + v[n] * x[n], uy + u[n] * y[n], vy + v[n] * y[n]
    return ux, vx, uy, vy


@kernel
def _subtract_four(u: Floats, v: Floats, multiples: tuple[float, float, float, float], x: Floats, y: Floats) -> None:
    a, b, c, d = multiples
    for n in range(len(u)):
        x[n], y[n] = fma(-c, v[n], fma(-a, u[n], x[n])), fma(-d, v[n], fma(-b, u[n], y[n]))


@summing_kernel
def add_gram(grams: Floats, block: Floats, bounds: Integers) -> None:
    """Adds each problem's Gram matrix to the upper triangle of `grams`, which has three spare rows and columns.

    Twelve sums at a time stay in registers, even with only sixteen. That beats BLAS, on narrow blocks by far.
    """
    last = block.shape[0] - 1
    for s in range(len(bounds) - 1):
        gram = grams[s]
        for start in range(bounds[s], bounds[s + 1], TILE):
            stop = min(start + TILE, bounds[s + 1])
            for i in range(0, last + 1, 4):
                a0, a1 = block[i, start:stop], block[min(i + 1, last), start:stop]
                a2, a3 = block[min(i + 2, last), start:stop], block[min(i + 3, last), start:stop]
                for j in range(i, last + 1, 3):
                    b0, b1 = block[j, start:stop], block[min(j + 1, last), start:stop]
                    b2 = block[min(j + 2, last), start:stop]
                    s0 = s1 = s2 = s3 = (0.0, 0.0, 0.0)
                    for n in range(stop - start):
                        b = (b0[n], b1[n], b2[n])
                        s0, s1 = _plus_multiple(s0, a0[n], b), _plus_multiple(s1, a1[n], b)
                        s2, s3 = _plus_multiple(s2, a2[n], b), _plus_multiple(s3, a3[n], b)
                    for k in range(3):
                        gram[i, j + k] += s0[k]
                        gram[i + 1, j + k] += s1[k]
                        gram[i + 2, j + k] += s2[k]
                        gram[i + 3, j + k] += s3[k]


Three = tuple[float, float, float]


@summing_kernel
def _plus_multiple(sums: Three, a: float, b: Three) -> Three:
    return sums[0] + a * b[0], sums[1] + a * b[1], sums[2] + a * b[2]


@kernel
def cholesky(grams: Floats) -> None:
    """Overwrites each matrix, of which only the upper triangle is read, with R. A failed pivot leaves a row of 0."""
    for r in grams:
        for k in range(len(r)):
            row = r[k, k:]
            for i in range(k):
                r[k, i] = 0.0
                if r[i, k] != 0.0:
                    subtract_multiple(row, r[i, k], r[i, k:])
            scale = 0.0 if row[0] <= 0.0 else 1.0 / math.sqrt(row[0])
            for j in range(len(row)):
                row[j] *= scale


@kernel
def repeats_last(matrices: Floats, s: int, size: int) -> bool:
    """Groups that were measured at the same points have the same matrix, and its cubic work is done once."""
    for i in range(size if s else 0):
        for j in range(size):
            if matrices[s, i, j] != matrices[s - 1, i, j]:
                return False
    return s > 0


@kernel
def invert(factors: Floats, inverses: Floats) -> None:
    """`inverses` starts as 0. If it is the smaller, it is that of the first rows and columns."""
    size = inverses.shape[1]
    for s in range(len(factors)):
        r, inverse = factors[s], inverses[s]
        if repeats_last(factors, s, size):
            for k in range(size):
                copy(inverse[k], inverses[s - 1, k])
            continue
        for k in range(size - 1, -1, -1):
            inverse[k, k] = 1.0
            for j in range(k + 1, size):
                if r[k, j] != 0.0:
                    subtract_multiple(inverse[k, j:], r[k, j], inverse[j, j:])
            for j in range(k, size):
                inverse[k, j] /= r[k, k]


@allocating_kernel
def column_lengths(matrices: Floats) -> Floats:
    """The length of each column of each matrix."""
    lengths = np.zeros((matrices.shape[0], matrices.shape[2]))
    column_lengths_into(matrices, lengths)
    return lengths


@kernel
def column_lengths_into(matrices: Floats, lengths: Floats) -> None:
    """`lengths` starts as 0."""
    for s in range(len(matrices)):
        own = lengths[s]
        for i in range(matrices.shape[1]):
            for j in range(len(own)):
                own[j] += matrices[s, i, j] ** 2
        for j in range(len(own)):
            own[j] = math.sqrt(own[j])


@allocating_kernel
def weighted_size(inverses: Floats, weights: Floats) -> Floats:
    """The Frobenius norm of each matrix with its rows multiplied by `weights`."""
    sizes = np.zeros(len(inverses))
    for s in range(len(inverses)):
        for i in range(inverses.shape[1]):
            for j in range(inverses.shape[2]):
                sizes[s] += (weights[s, i] * inverses[s, i, j]) ** 2
        sizes[s] = math.sqrt(sizes[s])
    return sizes


@allocating_kernel
def sorted_by(labels: Integers, skip: int, count: int, block: Floats) -> tuple[Floats, Integers]:
    """The block's columns from `skip` on, label by label, and where each label begins."""
    bounds = np.zeros(count + 2, np.int64)
    for label in labels[skip:]:
        bounds[label + 2] += 1
    for k in range(count):
        bounds[k + 2] += bounds[k + 1]
    order, out = np.empty(len(labels) - skip, np.uint64), np.empty((len(block), len(labels) - skip))
    for n in range(skip, len(labels)):
        order[bounds[labels[n] + 1]] = n
        bounds[labels[n] + 1] += 1
    for j in range(len(block)):
        for n in range(len(order)):
            out[j, n] = block[j, order[n]]
    return out, bounds[:-1]


@allocating_kernel
def factor_of(block: Floats) -> Floats:
    """R, with R'R the Gram matrix of a block, as a stack of one."""
    r, bounds = np.zeros((1, len(block), len(block))), np.zeros(2, np.int64)
    bounds[1] = block.shape[1]
    absorb(r, block, bounds)
    return r
