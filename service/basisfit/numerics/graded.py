"""Factors vectors that are all but parallel, such as raw powers of a timestamp, without losing how they differ.

A rotation would bury the differences under the rounding of what the vectors share. Gaussian elimination keeps them, and
splits the vectors into distinct ones times multipliers of falling size (Demmel and others, 1999). Only the distinct
ones are then rotated. Each vector is a row here, so that loops are contiguous.
"""

import math

import numpy as np

from basisfit.numerics.compiled import (
    Floats,
    Integers,
    allocating_kernel,
    copy,
    dot,
    kernel,
    subtract_multiple,
    summing_kernel,
)

OUTWEIGHS = 100.0  # a smaller ratio of sizes is worth neither a change of order nor care about cancellation


@kernel
def largest_entry(vector: Floats, weights: Floats) -> tuple[int, float]:
    """Its place, and its size times its weight."""
    place, size = 0, 0.0
    for i in range(len(vector)):
        if abs(vector[i]) * weights[i] > size:
            place, size = i, abs(vector[i]) * weights[i]
    return place, size


@kernel
def swap(first: Floats, second: Floats) -> None:
    for n in range(len(first)):
        first[n], second[n] = second[n], first[n]


@kernel
def divide(vector: Floats, divisor: float) -> None:
    for n in range(len(vector)):
        vector[n] /= divisor


@allocating_kernel
def eliminate(vectors: Floats, weights: Floats, multipliers: Floats, order: Integers) -> float:
    """Makes `vectors` distinct, the largest first, so that the old ones are `multipliers @ vectors`.

    `multipliers` starts as 0, and `order` gets the old place of each. Returns the cancellation: the largest factor by
    which a vector shrank.
    """
    count, cancellation = len(vectors), 1.0
    sizes, first_sizes = np.empty(count), np.empty(count)
    for j in range(count):
        order[j] = j
        sizes[j] = first_sizes[j] = largest_entry(vectors[j], weights)[1]
    for place in range(count):
        pick, most = place, 0.0
        for j in range(place, count):
            most = max(most, sizes[j])
        while sizes[pick] * OUTWEIGHS < most:
            pick += 1
        pivot = vectors[place]
        swap(pivot, vectors[pick])
        order[place], order[pick], sizes[pick] = order[pick], order[place], sizes[place]
        at, size = largest_entry(pivot, weights)
        cancellation = max(cancellation, first_sizes[order[place]] / size if size else 1.0)
        multipliers[order[place], place] = pivot[at] if size else 1.0
        divide(pivot, multipliers[order[place], place])
        for j in range(place + 1, count if size else 0):
            if vectors[j, at]:
                multipliers[order[j], place] = vectors[j, at]
                subtract_multiple(vectors[j], vectors[j, at], pivot)
                sizes[j] = largest_entry(vectors[j], weights)[1]
    return cancellation


@summing_kernel
def reflect(vectors: Floats, order: Integers, place: int, start: int, floor: float) -> None:
    """Makes vector order[place] end at entry `start`, which becomes at least `floor`, and reflects later ones alike.

    Vectors beyond those in `order` count as later ones.
    """
    stop = vectors.shape[1]
    while stop > start + 1 and vectors[order[place], stop - 1] == 0:
        stop -= 1
    pivot = vectors[order[place], start:stop]
    length = math.sqrt(dot(pivot, pivot))
    if length < floor:
        for i in range(len(pivot)):
            pivot[i] = 0.0 if i else floor
    if length < floor or len(pivot) == 1:
        return
    head = math.copysign(length, pivot[0])
    pivot[0] += head
    for later in range(place + 1, len(vectors)):
        other = vectors[order[later] if later < len(order) else later, start:stop]
        subtract_multiple(other, dot(pivot, other) / (head * pivot[0]), pivot)
    for i in range(len(pivot)):
        pivot[i] = 0.0
    pivot[0] = -head


@allocating_kernel
def echelon_form(stack: Floats, noise: Floats, weights: Floats) -> tuple[Floats, Floats, Integers]:
    """Rotates n vectors (g, n, p) until each ends one entry after the last. Returns them, the rotation and those ends.

    The last vectors take turns by what is left of them times their `weights` (g, m), so that no entry outweighs its
    pivot. A vector that adds no more than its `noise` (g, n) ends at -1 and loses it, so that no solver takes it for a
    term.
    """
    groups, count, length = stack.shape
    rotated, rotations = np.empty(stack.shape), np.empty((groups, length, length))
    vectors, ends, order = (
        np.empty((count + length, length)),
        np.empty(noise.shape, np.int64),
        np.empty(count, np.int64),
    )
    for s in range(groups):
        for j in range(count + length):
            for i in range(length):
                vectors[j, i] = stack[s, j, i] if j < count else j - count == i
        _make_echelon(vectors, noise[s], weights[s], order, ends[s])
        for j in range(count + length):
            copy(rotated[s, j] if j < count else rotations[s, j - count], vectors[j])
    return rotated, rotations, ends


@kernel
def _make_echelon(vectors: Floats, noise: Floats, weights: Floats, order: Integers, ends: Integers) -> None:
    start, unweighted = 0, len(order) - len(weights)
    for j in range(len(order)):
        order[j] = j
    for place in range(len(order)):
        pick, most = place, 0.0
        for later in range(place, len(order) if place >= unweighted else 0):
            j = order[later]
            rest = math.sqrt(dot(vectors[j, start:], vectors[j, start:]))
            if not rest > noise[j]:  # it goes before its noise can be taken for part of another
                pick = later
                break
            if rest * weights[j - unweighted] > most:
                pick, most = later, rest * weights[j - unweighted]
        order[place], order[pick] = order[pick], order[place]
        j, vector = order[place], vectors[order[place]]
        if math.sqrt(dot(vector[start:], vector[start:])) > noise[j]:
            reflect(vectors, order, place, start, 0.0)
            ends[j], start = start, start + 1
            continue
        ends[j], square = -1, 0.0
        for i in range(len(vector) - 1, -1, -1):
            square += vector[i] ** 2
            if math.sqrt(square) <= noise[j]:
                vector[i] = 0.0
