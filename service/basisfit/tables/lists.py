"""Columns from lists of Python objects. Nothing is coerced: true is not 1, and "3" is not 3."""

import datetime
import decimal
import math
import numbers
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from basisfit.errors import InvalidRequest, NotFinite, quoted
from basisfit.tables.column import Column, NumberColumn, TimeColumn, UnusableColumn
from basisfit.tables.json_arrays import JsonArray
from basisfit.tables.labels import Labels, number_label

# Gives a column's values in consecutive pieces, each time it is called, so that they need never all be objects at once.
Pieces = Callable[[], Iterable[Sequence[Any]]]
_PLAIN_NUMBERS = {float, int, type(None)}
_BIG_ENDIAN = np.dtype(">f8")


class _ListedNumbers(NumberColumn):
    def __init__(self, name: str, values: NDArray[np.float64], pieces: Pieces) -> None:
        super().__init__(name, values)
        self.pieces = pieces

    def labels(self) -> Labels:
        if not (abs(self.numbers()) >= 2**53).any():
            return super().labels()
        # Long identifiers that differ can round to one float.
        values = [None if _is_missing(value) else value for piece in self.pieces() for value in piece]
        values = [int(value) if isinstance(value, np.integer) else value for value in values]
        distinct = sorted({value for value in values if value is not None})
        codes = {None: -1} | {value: code for code, value in enumerate(distinct)}
        labels = [number_label(value if isinstance(value, int) else float(value)) for value in distinct]
        return np.fromiter(map(codes.__getitem__, values), np.int32, len(values)), labels


def list_column(name: str, pieces: Pieces) -> Column:
    arrays = []
    for piece in pieces():
        if (floats := _all_floats(piece)) is None:
            if (piece and type(piece[0]) is str) or not set(map(type, piece)) <= _PLAIN_NUMBERS:
                return _other_column(name, pieces)
            floats = _floats(name, piece)
        arrays.append(floats)
    return _ListedNumbers(name, arrays[0] if len(arrays) == 1 else np.concatenate(arrays), pieces)


def json_column(name: str, array: JsonArray) -> Column:
    if (values := array.numbers()) is not None:
        return _ListedNumbers(name, values, array.pieces)
    from basisfit.tables.strings import StringColumn

    strings = array.strings()
    return list_column(name, array.pieces) if strings is None else StringColumn(name, strings)


def _all_floats(values: Sequence[Any]) -> NDArray[np.float64] | None:
    """MessagePack writes each float as a tag and eight bytes, six times as fast as numpy checks and converts it."""
    if len(values) < 32 or type(values[0]) is not float:
        return None
    try:
        packed = msgspec.msgpack.encode(values)
    except (TypeError, ValueError, OverflowError, RecursionError):
        return None
    header = 3 if len(values) < 2**16 else 5
    if packed[header::9] != b"\xcb" * len(values) or len(packed) != header + 9 * len(values):
        return None
    return np.ndarray(len(values), _BIG_ENDIAN, packed, header + 1, (9,)).astype(np.float64)


def _floats(name: str, values: Sequence[Any]) -> NDArray[np.float64]:
    try:
        return np.fromiter(values, np.float64, len(values))
    except OverflowError:
        raise NotFinite(f"Column {quoted(name)} has a whole number beyond 1.8e308. Rescale it.") from None


def _other_column(name: str, pieces: Pieces) -> Column:
    import pyarrow as pa

    from basisfit.tables.arrow import arrow_column

    try:
        arrays = list(map(_strings, pieces()))
    except TypeError:
        return _mixed_column(name, pieces)
    except UnicodeError:
        raise InvalidRequest(f"Column {quoted(name)} has a string that is not valid Unicode. Correct it.") from None
    return arrow_column(name, arrays[0] if len(arrays) == 1 else pa.chunked_array(arrays))


def _strings(values: Sequence[Any]) -> Any:
    """Raises TypeError unless each is a string or None. Arrow's own converter would take bytes too."""
    from basisfit.tables.buffers import from_strings

    try:
        return from_strings(values)
    except TypeError:
        missing = np.array([value is None for value in values])
        return from_strings(["" if value is None else value for value in values], missing)


def _mixed_column(name: str, pieces: Pieces) -> Column:
    """The slow way, for types that JSON does not have and for finding what is wrong."""
    from basisfit.tables.strings import not_a_number

    first: dict[str, tuple[int, Any]] = {}
    for row, value in enumerate(value for piece in pieces() for value in piece):
        if not _is_missing(value):
            first.setdefault(_kind(name, row, value), (row, value))
        if len(first) > 1 and "text" in first:
            return UnusableColumn(name, not_a_number(name, *first["text"]))
        if len(first) > 1:
            raise InvalidRequest(f"Column {quoted(name)} mixes numbers and times in row {row + 1}. Send one kind.")
    values = [None if _is_missing(value) else value for piece in pieces() for value in piece]
    if "time" in first:
        return TimeColumn(name, np.array([_utc(value) for value in values], "M8"))
    convert = str.__str__ if "text" in first else _plain_number
    plain = [None if value is None else convert(value) for value in values]
    return list_column(name, lambda: [plain])


def _is_missing(value: Any) -> bool:
    if isinstance(value, float | np.floating):
        return math.isnan(value)
    return value is None or type(value).__name__ in ("NAType", "NaTType", "MaskedConstant")


def _kind(name: str, row: int, value: Any) -> str:
    if isinstance(value, str):
        return "text"
    if isinstance(value, datetime.date | np.datetime64):
        return "time"
    if isinstance(value, numbers.Real | decimal.Decimal) and not isinstance(value, bool | np.timedelta64):
        return "number"
    if isinstance(value, bool | np.bool_):
        found, remedy = str(value).lower(), "Send 1 and 0, or strings."
    elif isinstance(value, bytes | bytearray | memoryview):
        found, remedy = "bytes", "Decode them to a string."
    else:
        found = "an object" if isinstance(value, dict) else f"a {type(value).__name__}"
        remedy = "Each value must be a number, a string or null."
    raise InvalidRequest(f"Column {quoted(name)} has {found} in row {row + 1}. {remedy}")


def _plain_number(value: Any) -> float:
    return int(value) if isinstance(value, numbers.Integral) else float(value)


def _utc(value: Any) -> np.datetime64:
    if hasattr(value, "to_datetime64"):  # pandas keeps nanoseconds
        return value.to_datetime64()
    if isinstance(value, datetime.datetime) and (offset := value.utcoffset()) is not None:
        return np.datetime64(value.replace(tzinfo=None)) - np.timedelta64(offset)
    return np.datetime64(value)
