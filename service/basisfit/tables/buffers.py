"""Moves memory between numpy and Arrow.

pyarrow's own converters import pandas wherever it is installed, which takes longer than reading most files.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from basisfit.numerics.compiled import Integers, inlined_kernel
from basisfit.tables.characters import Bytes, read_only

TEXT = pa.large_string()


def whole(array: pa.Array | pa.ChunkedArray) -> pa.Array:
    if not isinstance(array, pa.ChunkedArray):
        return array
    return pa.concat_arrays(array.chunks or [pa.nulls(0, array.type)]) if array.num_chunks != 1 else array.chunk(0)


def to_numpy(array: pa.Array, dtype: Any) -> NDArray[Any]:
    """A view of fixed-width values. Those that are null mean nothing."""
    if not len(array):
        return np.empty(0, dtype)
    return np.frombuffer(array.buffers()[1], dtype, len(array), array.offset * np.dtype(dtype).itemsize)


def to_flags(array: pa.Array | pa.ChunkedArray) -> NDArray[np.bool_]:
    """Arrow's booleans, with null as false."""
    flags = to_numpy(whole(array.cast(pa.uint8())), np.bool_)
    return flags & to_flags(array.is_valid()) if array.null_count else flags


def nulls(array: pa.Array | pa.ChunkedArray) -> NDArray[np.bool_] | None:
    return to_flags(array.is_null()) if array.null_count else None


def from_numpy(values: NDArray[Any], missing: NDArray[np.bool_] | None = None) -> pa.Array:
    values = np.ascontiguousarray(values)
    kind = pa.binary(values.itemsize) if values.dtype.kind in "SU" else pa.from_numpy_dtype(values.dtype)
    data = _bits(values) if values.dtype.kind == "b" else pa.py_buffer(values.view(np.uint8))
    return pa.Array.from_buffers(kind, len(values), [None if missing is None else _bits(~missing), data])


def from_bytes(data: Any, offsets: NDArray[np.int64], missing: NDArray[np.bool_] | None = None) -> pa.Array:
    """The strings data[offsets[i]:offsets[i + 1]]."""
    buffers = [None if missing is None else _bits(~missing), pa.py_buffer(offsets), pa.py_buffer(data)]
    return pa.Array.from_buffers(TEXT, len(offsets) - 1, buffers)


def from_spans(data: Any, starts: NDArray[Any], ends: NDArray[Any]) -> pa.Array | None:
    """The strings data[starts[i]:ends[i]], which lie in order. None unless they are UTF-8."""
    edges = np.empty(2 * len(starts), np.int64)
    edges[::2], edges[1::2] = starts, ends
    strings = from_bytes(data, edges).take(from_numpy(np.arange(0, len(edges), 2)))
    try:
        strings.validate(full=True)
    except pa.ArrowInvalid:
        return None
    return strings


def from_strings(strings: Sequence[str], missing: NDArray[np.bool_] | None = None) -> pa.Array:
    return from_bytes(*joined(strings), missing)


def joined(strings: Sequence[str]) -> tuple[Bytes, Integers]:
    """Their characters, and where each starts. Raises TypeError for anything but strings."""
    text = np.frombuffer("\0".join(strings).encode(), np.uint8)
    data, offsets = np.empty(len(text), np.uint8), np.zeros(len(strings) + 1, np.int64)
    if not _part_at_nuls(text, data, offsets):  # they have NULs of their own
        encoded = [string.encode() for string in strings]
        data, offsets[1:] = np.frombuffer(b"".join(encoded), np.uint8), np.cumsum(list(map(len, encoded)))
    return read_only(data[: offsets[-1]]), offsets


@inlined_kernel
def _part_at_nuls(text: Bytes, data: Bytes, offsets: Integers) -> bool:
    count = size = 0
    for character in text:
        if character:
            data[np.uint64(size)] = character
            size += 1
        elif (count := count + 1) < len(offsets) - 1:
            offsets[count] = size
        else:
            return False
    offsets[-1] = size
    return True


def to_bytes(strings: pa.Array) -> tuple[NDArray[np.uint8], NDArray[np.int64]]:
    """The inverse of `from_bytes`, with offsets that start at 0."""
    _, ends, data = strings.buffers()
    offsets = np.frombuffer(ends, np.int64, len(strings) + 1, 8 * strings.offset)
    return np.frombuffer(data or b"", np.uint8)[offsets[0] : offsets[-1]], offsets - offsets[0]


def with_nulls(strings: pa.Array, missing: NDArray[np.bool_]) -> pa.Array:
    """The same strings, null exactly where `missing`."""
    return from_bytes(*to_bytes(strings), missing)


def compute(function: str, *arguments: Any) -> pa.Array:
    """One of Arrow's functions. They take 30 ms to import, and a table of bare numbers needs none."""
    import pyarrow.compute

    return getattr(pyarrow.compute, function)(*arguments)


def matches(strings: pa.Array, pattern: str) -> NDArray[np.bool_]:
    return to_flags(compute("match_substring_regex", strings, pattern))


def encode(array: pa.Array) -> tuple[NDArray[np.int32], pa.Array]:
    """Codes, -1 for null, and the distinct values in order of first appearance."""
    encoded = array.dictionary_encode()
    codes = to_numpy(encoded.indices, np.int32)
    return codes if (missing := nulls(array)) is None else np.where(missing, -1, codes), encoded.dictionary


def hash_encode(values: NDArray[Any]) -> tuple[NDArray[np.int32], NDArray[Any]]:
    codes, distinct = encode(from_numpy(values))
    return codes, to_numpy(distinct, values.dtype)


def _bits(flags: NDArray[np.bool_]) -> pa.Buffer:
    return pa.py_buffer(np.packbits(flags, bitorder="little"))
