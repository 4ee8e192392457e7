"""A column of strings, which holds times if they are all in ISO 8601."""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from basisfit.errors import NotNumeric, quoted
from basisfit.lazy import lazy
from basisfit.tables import buffers
from basisfit.tables.column import Column, Kind, Times
from basisfit.tables.labels import Labels, sorted_codes
from basisfit.tables.times import ISO_8601, BadCell, match_shape, read_times


class StringColumn(Column):
    """Row i holds strings[i], or strings[codes[i]] if there are codes. Null and the code -1 are missing values."""

    def __init__(self, name: str, strings: pa.Array, codes: NDArray[Any] | None = None) -> None:
        self.name, self._strings, self._codes = name, strings, codes

    @property
    def kind(self) -> Kind:
        return "text" if isinstance(self._times, BadCell) else "time"

    def numbers(self) -> NDArray[Any]:
        if isinstance(self._times, BadCell):
            raise self._refusal(self._times.row)
        return super().numbers()

    def times(self) -> Times:
        if isinstance(self._times, BadCell):
            raise self._refusal(self._times.row)
        return self._times if self._codes is None else np.append(self._times, np.datetime64("NaT"))[self._codes]

    def labels(self) -> Labels:
        return self._labels

    @lazy
    def _labels(self) -> Labels:
        codes, distinct = buffers.encode(self._strings)
        order = distinct.to_pylist()
        positions = sorted(range(len(order)), key=order.__getitem__)
        codes = sorted_codes(codes, np.array(positions, np.intp))
        if self._codes is not None:
            codes = np.append(codes, np.int32(-1)).take(self._codes)
        return codes, [order[position] for position in positions]

    @lazy
    def _first(self) -> int:
        """The index of the first string that is not missing."""
        return 0 if (missing := buffers.nulls(self._strings)) is None else int(missing.argmin())

    @lazy
    def _times(self) -> Times | BadCell:
        if not match_shape(self._strings[self._first].as_py().encode(), ISO_8601):
            return BadCell(self._first)
        try:
            return read_times(self._strings, ISO_8601)
        except BadCell as fault:
            return fault

    def _refusal(self, index: int) -> Exception:
        row = index if self._codes is None else int((self._codes == index).argmax())
        return not_a_number(self.name, row, self._strings[index].as_py(), among_times=index != self._first)


def not_a_number(name: str, row: int, value: str, among_times: bool = False) -> NotNumeric:
    remedy = (
        "which is not an ISO 8601 time as those before it are. Correct it, or send null for a missing value."
        if among_times
        else "which is text. Send numbers without quotes, times in ISO 8601 (2025-01-31T12:00:00Z) and null for a "
        "missing value, or use a `categorical` basis."
    )
    return NotNumeric(f"Column {quoted(name)} has {quoted(value)} in row {row + 1}, {remedy}")
