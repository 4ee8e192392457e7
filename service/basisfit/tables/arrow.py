"""Columns from Arrow arrays."""

from typing import Any

import numpy as np
import pyarrow as pa

from basisfit.errors import InvalidRequest, quoted
from basisfit.tables import buffers
from basisfit.tables.column import Column, NumberColumn, TimeColumn
from basisfit.tables.strings import StringColumn


def arrow_column(name: str, values: pa.Array | pa.ChunkedArray) -> Column:
    kind = values.type
    if pa.types.is_dictionary(kind):
        return _dictionary_column(name, buffers.whole(values))
    if values.null_count == len(values) and (len(values) or is_text(kind) or pa.types.is_null(kind)):
        return NumberColumn(name, np.full(len(values), np.nan))
    if is_text(kind):
        return StringColumn(name, buffers.whole(values if kind == buffers.TEXT else values.cast(buffers.TEXT)))
    if pa.types.is_decimal(kind):
        # By way of the digits: Arrow's direct cast is not correctly rounded.
        return arrow_column(name, values.cast(buffers.TEXT).cast(pa.float64()))
    if pa.types.is_boolean(kind):
        return arrow_column(name, values.cast(pa.uint8()))
    array = buffers.whole(values)
    if pa.types.is_integer(kind) or pa.types.is_floating(kind):
        letter = "f" if pa.types.is_floating(kind) else "i" if pa.types.is_signed_integer(kind) else "u"
        return NumberColumn(name, buffers.to_numpy(array, f"{letter}{kind.byte_width}"), buffers.nulls(array))
    if pa.types.is_temporal(kind) and not pa.types.is_interval(kind):
        unit = "D" if pa.types.is_date32(kind) else getattr(kind, "unit", "ms")
        times = buffers.to_numpy(array, f"i{kind.byte_width}").astype(np.int64, copy=False).view(f"M8[{unit}]")
        missing = buffers.nulls(array)
        return TimeColumn(name, times if missing is None else np.where(missing, np.datetime64("NaT"), times))
    raise InvalidRequest(f"Column {quoted(name)} has the type {quoted(kind)}. Send numbers, times or strings.")


def is_text(kind: pa.DataType) -> bool:
    return kind in (pa.string(), pa.large_string(), pa.string_view())


def _dictionary_column(name: str, array: Any) -> Column:
    """Strings stay encoded: a long one that many rows repeat would fill the memory."""
    if not is_text(array.type.value_type):
        if not pa.types.is_primitive(array.type.value_type) and not pa.types.is_decimal(array.type.value_type):
            return arrow_column(name, array.dictionary)
        return arrow_column(name, array.dictionary_decode())
    codes, used = buffers.encode(array.indices)
    strings = array.dictionary.cast(buffers.TEXT).take(used)
    if strings.null_count == len(strings):
        return NumberColumn(name, np.full(len(array), np.nan))
    return StringColumn(name, strings, codes)
