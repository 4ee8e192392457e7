"""Products of matrices that may be mostly zeros, as changes of basis and penalties are."""

import numpy as np

from basisfit.numerics.compiled import Floats, Integers, kernel, subtract_multiple

FEW = 100  # below this many rows or columns, looking for zeros takes longer than multiplying by them
BLAS_SPEED = 20  # how many more products BLAS makes in a given time


def product(left: Floats, right: Floats) -> Floats:
    """left @ right, for stacks."""
    if left.shape[-1] < FEW or left.shape[-2] < FEW or len(left) != len(right):
        return left @ right
    are_used = right != 0
    products = np.vecdot(np.count_nonzero(left, axis=1), counts := np.count_nonzero(are_used, axis=2)).sum()
    if BLAS_SPEED * products > left.size * right.shape[2]:
        return left @ right
    out = np.zeros((*left.shape[:2], right.shape[2]))
    for s, own in enumerate(are_used):
        places = np.flatnonzero(own) % own.shape[1]
        _add_sparse(out[s], np.ascontiguousarray(left[s]), np.append(0, counts[s].cumsum()), places, right[s][own])
    return out


@kernel
def _add_sparse(out: Floats, left: Floats, starts: Integers, places: Integers, values: Floats) -> None:
    """Row k of the right factor has `values` at `places`, from starts[k] to starts[k + 1]."""
    for i in range(len(left)):
        for k in range(left.shape[1]):
            if left[i, k] != 0:
                for n in range(starts[k], starts[k + 1]):
                    out[i, np.uint64(places[n])] += left[i, k] * values[n]


@kernel
def add_product(out: Floats, left: Floats, right: Floats) -> None:
    """out += left @ right. It skips zeros, and a change of basis holds little else."""
    for k in range(len(right)):
        first, stop = 0, right.shape[1]
        while first < stop and right[k, first] == 0:
            first += 1
        while first < stop and right[k, stop - 1] == 0:
            stop -= 1
        for i in range(len(left)):
            if left[i, k] != 0:
                subtract_multiple(out[i, first:stop], -left[i, k], right[k, first:])
