"""Numbers the distinct values of a column without sorting its rows."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from basisfit.numerics.compiled import Integers, allocating_kernel

Codes = NDArray[np.int32]
Labels = tuple[Codes, list[str]]


def number_labels(values: NDArray[Any], missing: NDArray[np.bool_] | None) -> Labels:
    codes, distinct = _encode(values, missing)
    if distinct.dtype.kind in "iu":
        return codes, list(map(str, distinct.tolist()))
    # A float32 prints with the digits that it has: 0.1, not 0.10000000149.
    return codes, [number_label(value) for value in (distinct if distinct.itemsize == 4 else distinct.tolist())]


def number_label(value: Any) -> str:
    return str(int(value)) if isinstance(value, int) or (value.is_integer() and abs(value) < 1e21) else str(value)


def time_labels(values: NDArray[np.datetime64]) -> Labels:
    codes, distinct = _encode(values.view(np.int64), np.isnat(values))
    return codes, iso_strings(distinct.view(values.dtype))


def iso_strings(times: NDArray[np.datetime64]) -> list[str]:
    """In the coarsest unit that loses nothing."""
    known = times[~np.isnat(times)]
    unit: Any = next((unit for unit in ("D", "s", "ms", "us") if (known.astype(f"M8[{unit}]") == known).all()), "ns")
    return np.datetime_as_string(times, unit, "UTC").tolist()


def sorted_codes(codes: NDArray[Any], order: NDArray[Any]) -> Codes:
    """Renumbers `codes` so that label order[0] becomes 0, and so on. -1 stays."""
    rank = np.full(len(order) + 1, -1, np.int32)
    rank[order] = np.arange(len(order))
    return rank.take(codes)


def _encode(values: NDArray[Any], missing: NDArray[np.bool_] | None) -> tuple[Codes, NDArray[Any]]:
    if missing is not None and missing.any():
        codes = np.full(len(values), -1, np.int32)
        codes[~missing], distinct = _encode(values[~missing], None)
        return codes, distinct
    if not len(values):
        return np.empty(0, np.int32), values
    with np.errstate(invalid="ignore"):
        whole, codes = values.astype(np.int64, "C"), np.empty(len(values), np.int32)
    if (values.dtype.kind == "i" or (whole == values).all()) and len(distinct := _encode_by_counting(whole, codes)):
        return codes, distinct
    return _encode_by_hashing(values + 0)  # adding 0 makes -0.0 and 0.0 one value, in native byte order


@allocating_kernel
def _encode_by_counting(values: Integers, codes: Codes) -> Integers:
    """Fills in the codes and returns the distinct values; or none, if they lie too far apart."""
    lowest = highest = values[0]
    for n in range(len(values)):
        lowest, highest = min(lowest, values[n]), max(highest, values[n])
    if lowest < -(2**62) or highest >= 2**62 or highest - lowest > 4 * len(values) + 1000:
        return np.empty(0, np.int64)
    places, count = np.zeros(highest - lowest + 1, np.int32), 0
    for n in range(len(values)):
        places[np.uint64(values[n] - lowest)] = 1
    distinct = np.empty(min(len(places), len(values)), np.int64)
    for offset in range(len(places)):
        if places[offset]:
            places[offset], distinct[count], count = count, lowest + offset, count + 1
    for n in range(len(values)):
        codes[n] = places[np.uint64(values[n] - lowest)]
    return distinct[:count]


def _encode_by_hashing(values: NDArray[Any]) -> tuple[Codes, NDArray[Any]]:
    from basisfit.tables.buffers import hash_encode

    codes, distinct = hash_encode(values)
    order = distinct.argsort()
    return sorted_codes(codes, order), distinct[order]
