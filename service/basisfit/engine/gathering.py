"""The compiled loops that read the callers' columns where they lie, whatever their stride and precision.

A *layout* has a row for each column: its address, stride and item size.
"""

import numpy as np

from basisfit.numerics.compiled import Floats, Integers, column_kernel, inlined_kernel, kernel
from basisfit.numerics.double_double import two_sum
from basisfit.numerics.instructions import load_float32, load_float64, prefetch
from basisfit.numerics.lanes import WIDTH, packed, store

ADDRESS, STRIDE, ITEM_SIZE = range(3)
_at = np.uint64  # an unsigned index is not tested for counting from the end


@column_kernel
def locate(column: Floats, layout: Integers, slot: int) -> None:
    """In Python, `column.ctypes` would build an object for each."""
    layout[slot, 0], layout[slot, 1], layout[slot, 2] = column.ctypes.data, column.strides[0], column.itemsize


@kernel
def end_of_matrix(layout: Integers, first: int) -> int:
    """Columns `first` up to this one belong to one row-major matrix, and are best read together."""
    for stop in range(first + 1, len(layout)):
        is_alike = layout[stop, STRIDE] == layout[first, STRIDE] and layout[stop, ITEM_SIZE] == layout[first, ITEM_SIZE]
        if not (is_alike and abs(layout[stop, ADDRESS] - layout[first, ADDRESS]) < abs(layout[first, STRIDE])):
            return stop
    return len(layout)


@kernel
def gather_groups(
    layout: Integers, fitted: Integers, start: int, bounds: Integers, centers: Floats, high: Floats, low: Floats
) -> None:
    """Place n of `high` is ordinal `start` + n. Each group lies between two `bounds`, and has a row of `centers`."""
    first = 0
    while first < len(layout):
        stop = end_of_matrix(layout, first)
        columns, own, own_low = layout[first:stop], high[first:], low[first:]
        for s in range(len(bounds) - 1):
            gather(columns, fitted, start, bounds[s], bounds[s + 1], centers[s, first:], own, own_low)
        first = stop


@kernel
def gather(
    layout: Integers, fitted: Integers, start: int, first: int, stop: int, centers: Floats, high: Floats, low: Floats
) -> None:
    """Writes each column of one matrix, less its centre, to places `first` to `stop` of a row of `high`.

    The rounding goes to `low`, unless that has no rows.
    """
    stride, size = layout[0, STRIDE], layout[0, ITEM_SIZE]
    # Sizes are passed as constants, which lets the compiler choose its instructions.
    if stride == size == 8 and not len(fitted):
        _one_by_one(layout, 8, 8, fitted[:0], start, first, stop, centers, high, low)
        return
    rest = stop - (stop - first) % WIDTH if len(layout) > 1 else first
    if size == 8:
        _in_turns(layout, stride, 8, fitted, start, first, rest, centers, high, low)
    else:
        _in_turns(layout, stride, 4, fitted, start, first, rest, centers, high, low)
    _one_by_one(layout, stride, size, fitted, start, rest, stop, centers, high, low)


@inlined_kernel
def _one_by_one(
    layout: Integers,
    stride: int,
    size: int,
    fitted: Integers,
    start: int,
    first: int,
    stop: int,
    centers: Floats,
    high: Floats,
    low: Floats,
) -> None:
    for j in range(len(layout)):
        address, shift = layout[j, ADDRESS], -centers[j]
        for n in range(first, stop):
            high[j, _at(n)], rounding = two_sum(_load(address, stride * _row(fitted, start + n), size), shift)
            if len(low):
                low[j, _at(n)] = rounding


@inlined_kernel
def _in_turns(
    layout: Integers,
    stride: int,
    size: int,
    fitted: Integers,
    start: int,
    first: int,
    stop: int,
    centers: Floats,
    high: Floats,
    low: Floats,
) -> None:
    """The columns share cache lines, so each takes only a few rows before the next has its turn."""
    for n in range(first, stop, WIDTH):
        k = start + n
        a, b, c, d = _row(fitted, k), _row(fitted, k + 1), _row(fitted, k + 2), _row(fitted, k + 3)
        e, f, g, h = _row(fitted, k + 4), _row(fitted, k + 5), _row(fitted, k + 6), _row(fitted, k + 7)
        for j in range(len(layout)):
            address = layout[j, ADDRESS]
            prefetch(address + stride * (a + 2 * WIDTH + (j & 7)))
            values = (
                _load(address, stride * a, size), _load(address, stride * b, size),
                _load(address, stride * c, size), _load(address, stride * d, size),
                _load(address, stride * e, size), _load(address, stride * f, size),
                _load(address, stride * g, size), _load(address, stride * h, size),
            )  # fmt: skip
            shift = -centers[j]
            centered, rounding = two_sum(
                packed(values), packed((shift, shift, shift, shift, shift, shift, shift, shift))
            )
            store(high, j, n, centered)
            if len(low):
                store(low, j, n, rounding)


@inlined_kernel
def _row(fitted: Integers, ordinal: int) -> int:
    return fitted[_at(ordinal)] if len(fitted) else ordinal


@inlined_kernel
def _load(address: int, offset: int, size: int) -> float:
    return load_float64(address, offset) if size == 8 else load_float32(address, offset)
