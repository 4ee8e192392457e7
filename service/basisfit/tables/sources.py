"""Makes a column of whatever a caller holds its values in."""

from collections.abc import Mapping, Sized
from typing import Any

import numpy as np
from numpy.typing import NDArray

from basisfit.errors import InvalidRequest, quoted
from basisfit.tables.column import Column, NumberColumn, TimeColumn
from basisfit.tables.json_arrays import JsonArray
from basisfit.tables.lists import json_column, list_column


def length(name: str, values: Any) -> int:
    if type(values) is list or (type(values) is np.ndarray and values.ndim == 1):
        return len(values)
    is_sequence = isinstance(values, Sized) and not isinstance(values, str | bytes | Mapping | set | frozenset)
    if not is_sequence or len(getattr(values, "shape", [0])) != 1:
        raise InvalidRequest(f"Column {quoted(name)} must be a flat array, with one value for each row.", "#/data")
    return len(values)


def make_column(name: str, values: Any) -> Column:
    if type(values) is np.ndarray and values.dtype.kind == "f":
        return NumberColumn(name, values)
    if isinstance(values, np.ndarray):
        return _array_column(name, values)
    if isinstance(values, list | tuple):
        return list_column(name, lambda: (values,))
    if isinstance(values, JsonArray):
        return json_column(name, values)
    if isinstance(values, range) and max(abs(values.start), abs(values.stop)) < 2**53:
        return NumberColumn(name, np.arange(values.start, values.stop, values.step))
    if isinstance(getattr(values, "dtype", None), np.dtype):  # a pandas Series that holds a numpy array
        return _array_column(name, np.asarray(values))
    if any(hasattr(values, method) for method in ("__arrow_c_stream__", "__arrow_c_array__", "isna")):
        return _arrow_column(name, values)
    return make_column(name, list(values))


def _arrow_column(name: str, values: Any) -> Column:
    import pyarrow as pa

    from basisfit.tables.arrow import arrow_column

    try:
        if not isinstance(values, pa.Array | pa.ChunkedArray):
            values = pa.chunked_array(values) if hasattr(values, "__arrow_c_stream__") else pa.array(values)
    except (pa.ArrowException, TypeError):  # such as sparse or mixed values
        return make_column(name, list(values))
    return arrow_column(name, values)


def _array_column(name: str, values: NDArray[Any]) -> Column:
    kind, missing = values.dtype.kind, None
    if type(values) is not np.ndarray:
        if kind not in "fiubMm" and np.ma.is_masked(values):
            return make_column(name, values.tolist())
        values, missing = np.asarray(values), np.ma.getmaskarray(values) if np.ma.is_masked(values) else None
    if kind in "fiub":
        return NumberColumn(name, values, missing)
    if kind in "Mm":
        return TimeColumn(name, values if missing is None else np.where(missing, values.dtype.type("NaT"), values))
    if kind in "SU" and len(values):
        return _fixed_width_strings(name, values)
    if kind in "OTSU":
        return make_column(name, values.tolist())
    raise InvalidRequest(f"Column {quoted(name)} has the dtype {values.dtype}. Send real numbers, times or strings.")


def _fixed_width_strings(name: str, values: NDArray[Any]) -> Column:
    """Hashes the raw memory, so that only the distinct strings are decoded."""
    import pyarrow as pa

    from basisfit.tables import buffers
    from basisfit.tables.strings import StringColumn

    codes, distinct = buffers.hash_encode(values)
    try:
        return StringColumn(name, buffers.whole(pa.array(distinct.tolist(), buffers.TEXT)), codes)
    except (UnicodeError, pa.ArrowInvalid):
        raise InvalidRequest(f"Column {quoted(name)} has a string that is not valid Unicode. Correct it.") from None
