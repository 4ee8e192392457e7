"""Makes columns of the cells of a table: numbers, times or text."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from basisfit.errors import InvalidRequest, NotNumeric, UnreadableFile, quoted
from basisfit.lazy import lazy
from basisfit.tables import buffers
from basisfit.tables.column import Column, Kind, NumberColumn, TimeColumn, Times, UnusableColumn
from basisfit.tables.files import dates, decimals
from basisfit.tables.files.cells import SURE, UNSURE, Cell, Kinds, is_number, is_text, is_value
from basisfit.tables.files.finder import Layout
from basisfit.tables.labels import Labels, sorted_codes
from basisfit.tables.strings import StringColumn
from basisfit.tables.times import BadCell, match_shape, read_times
from basisfit_schemas.dataset import FileOptions

_KINDS = range(len(Cell))
_AMONG_NUMBERS = {Cell.ABSENT, Cell.EMPTY, Cell.MISSING, Cell.DASH, *range(Cell.NUMBER, Cell.DATE)}


class _CellColumn(Column):
    """Its cells serve as labels, even where `reading` them as numbers or times has failed."""

    def __init__(self, reading: Column, labels: Callable[[], Labels]) -> None:
        self.name, self.problem, self._reading, self._labels = reading.name, reading.problem, reading, labels

    @property
    def kind(self) -> Kind:
        return self._reading.kind

    def numbers(self) -> NDArray[Any]:
        return self._reading.numbers()

    def times(self) -> Times:
        return self._reading.times()

    def labels(self) -> Labels:
        return self._labels()


class Values:
    def __init__(self, layout: Layout, options: FileOptions) -> None:
        self._layout, self._options, self._sheet = layout, options, layout.lines.sheet
        first, last = int(layout.rows[0]), int(layout.rows[-1])
        self._rows = slice(first, last + 1) if last + 1 - first == len(layout.rows) else layout.rows
        self._columns: dict[int, tuple[Kinds, set[int]]] = {}
        self.time_format = options.time_format

    def column(self, index: int, name: str) -> Column:
        try:
            reading = self._read(index, name)
        except InvalidRequest as error:
            reading = UnusableColumn(name, error)
            if max(self._present(index)) < Cell.NUMBER:
                reading.problem = None  # plain text
        return _CellColumn(reading, lambda: self._labels(index, reading))

    @lazy
    def marks(self) -> set[str]:
        """The decimal marks that some cell of the table proves."""
        present = set[int]().union(*map(self._present, range(self._layout.width)))
        return {mark for mark, kind in SURE.items() if kind in present}

    def _read(self, index: int, name: str) -> Column:
        present = self._present(index)
        if Cell.UNCALCULATED in present:
            raise UnreadableFile(
                f"Column {quoted(name)} holds formulas whose results are not stored, or are all stored as 0. Open the "
                "workbook in a spreadsheet, recalculate it and save it. If they truly are 0, paste them as values."
            )
        if (times := self._as_stated(index, name)) is not None:
            return TimeColumn(name, times)
        if present <= _AMONG_NUMBERS:
            return NumberColumn(name, self._numbers(index, name))
        kinds = self._kinds(index)
        families = {"numbers": is_number(kinds), "dates": kinds == Cell.DATE, "times of day": kinds == Cell.CLOCK}
        family = max(families, key=lambda family: families[family].sum())
        if not families[family].any():
            raise NotNumeric(
                f"{self._cell(index, name, int((kinds > Cell.MISSING).argmax()))}, which is text. Name a column of "
                "bare numbers, use a `categorical` basis, or set `file.time_format` if these are times."
            )
        if (strays := (is_text(kinds) | is_value(kinds)) & ~families[family]).any():
            raise NotNumeric(
                f"{self._cell(index, name, int(strays.argmax()))}, among {family}. Correct that cell, or empty it to "
                'make it a missing value, which `"missing": "drop"` leaves out.'
            )
        if family == "numbers":
            return NumberColumn(name, self._numbers(index, name))
        return TimeColumn(name, self._dates(index, name) if family == "dates" else self._clocks(index, name))

    def _numbers(self, index: int, name: str) -> NDArray[np.float64]:
        kinds, present, mark = self._kinds(index), self._present(index), self._mark(index)
        if mark is None:
            row = int(np.isin(kinds, list(UNSURE.values())).argmax())
            raise UnreadableFile(
                f"{self._cell(index, name, row)}, whose mark may set off decimals or thousands. "
                'Set `file.decimal` to "." or ",".',
                "#/file/decimal",
            )
        other = decimals.OTHER[mark]
        if SURE[other] in present:
            raise UnreadableFile(
                f'{self._cell(index, name, int((kinds == SURE[other]).argmax()))}, but its decimal mark is "{mark}". '
                "Correct that cell, or set `file.decimal`.",
                "#/file/decimal",
            )
        numbers = self._sheet.numbers(index)[self._rows]
        is_unread = np.isnan(numbers)
        if UNSURE[other] in present:  # the scanner took this mark as a decimal one
            is_unread |= kinds == UNSURE[other]
        if np.count_nonzero(is_unread) and (is_unread := is_unread & is_number(kinds)).any():
            numbers[is_unread] = decimals.parse(self._strings(index), is_unread, mark)
        return numbers

    def _mark(self, index: int) -> str | None:
        """As stated; else as the column proves; else as the table does; else the point, unless that is in doubt."""
        if self._options.decimal:
            return self._options.decimal
        present = self._present(index)
        proven = [mark for mark, kind in SURE.items() if kind in present]
        if len(proven) > 1:
            return max(proven, key=lambda mark: np.count_nonzero(self._kinds(index) == SURE[mark]))
        if proven or present.isdisjoint(UNSURE.values()):
            return proven[0] if proven else "."
        if len(self.marks) == 1:
            return next(iter(self.marks))
        # Semicolons suggest that 1.234 has thousands, and so do whole numbers beside it unless commas part the cells.
        delimiter = self._sheet.delimiter
        is_continental = "," in self.marks or delimiter == ";" or (delimiter != "," and Cell.PLAIN in present)
        return None if Cell.COMMA_OR_THOUSANDS in present or is_continental else "."

    def _as_stated(self, index: int, name: str) -> Times | None:
        """The times of a column that is spelled as `time_format` says."""
        pattern = self._sheet.classifier.time_pattern
        if pattern is None or not (has_value := is_value(self._kinds(index))).any():
            return None
        if not match_shape(self._cell_text(index, int(has_value.argmax())).encode(), pattern):
            return None
        try:
            return read_times(self._strings(index, self._kinds(index) < Cell.TEXT), pattern, *dates.DATES[:-1])
        except BadCell as fault:
            if Cell.DATE not in self._present(index):
                return None  # numbers that only look like times
            where = self._cell(index, name, fault.row)
            raise UnreadableFile(f"{where}, which does not fit `file.time_format`. Correct either.") from None

    def _dates(self, index: int, name: str) -> Times:
        kinds = self._kinds(index)
        try:
            times, order = dates.read_dates(self._strings(index, kinds != Cell.DATE), self._options.time_format)
        except BadCell as fault:
            raise UnreadableFile(
                f"{self._cell(index, name, fault.row)}, which is no date if read like the others. "
                "Correct that cell, or set `file.time_format`."
            ) from None
        except dates.Ambiguous as doubt:
            raise UnreadableFile(
                f"{self._cell(index, name, doubt.row)}, and no row tells the order of day, month and year. "
                f'Set `file.time_format` to "{doubt.formats[0]}" or "{doubt.formats[1]}".',
                "#/file/time_format",
            ) from None
        if order and not self.time_format:
            self.time_format = dates.spelling(self._cell_text(index, int((kinds == Cell.DATE).argmax())), order)
        return times

    def _clocks(self, index: int, name: str) -> Times:
        """A time of day takes its date from the column beside it. Without one, it counts from the start of 1970."""
        try:
            clocks = read_times(self._strings(index, self._kinds(index) != Cell.CLOCK), *dates.CLOCKS)
        except BadCell as fault:
            raise NotNumeric(f"{self._cell(index, name, fault.row)}, which is no time. Correct that cell.") from None
        for beside in (index - 1, index + 1):
            if beside >= 0 and Cell.DATE in self._present(beside):
                days = self._read(beside, f"column{beside + 1}").times()
                if (np.isnat(days) | (days == days.astype("M8[D]"))).all():
                    return days + (clocks - np.datetime64(0, "s"))
        known = np.flatnonzero(~np.isnat(clocks))
        if (goes_back := np.diff(clocks[known]) < np.timedelta64(-12, "h")).any():
            raise UnreadableFile(
                f"{self._cell(index, name, int(known[goes_back.argmax() + 1]))}, as if midnight had passed. Put a "
                "column of dates beside it, or set `file.time_format` to read all rows as times of one day."
            )
        return clocks

    def _labels(self, index: int, reading: Column) -> Labels:
        if reading.kind == "number" and not self._are_identifiers(index, reading.numbers()):
            return reading.labels()
        is_missing = self._kinds(index) <= (Cell.MISSING if reading.kind == "text" else Cell.HASH)
        if Cell.UNCALCULATED in self._present(index):
            return reading.labels()
        codes, labels = StringColumn(reading.name, self._strings(index, is_missing)).labels()
        if reading.kind != "number":
            return codes, labels
        values = np.empty(len(labels) + 1)
        values[codes] = reading.numbers()
        order = values[:-1].argsort(kind="stable")
        return sorted_codes(codes, order), [labels[position] for position in order.tolist()]

    def _are_identifiers(self, index: int, numbers: NDArray[np.float64]) -> bool:
        """Numbers such as 007, or with more digits than a float holds, are labels as they were written."""
        if (abs(numbers) >= 2**53).any():
            return True
        return bool(buffers.matches(self._strings(index), "^0[0-9]+$").any())

    def _kinds(self, index: int) -> Kinds:
        return self._column(index)[0]

    def _present(self, index: int) -> set[int]:
        return self._column(index)[1]

    def _column(self, index: int) -> tuple[Kinds, set[int]]:
        if index not in self._columns:
            kinds = self._sheet.kinds(index)[self._rows]
            self._columns[index] = kinds, set(filter(kinds.tobytes().__contains__, _KINDS))
        return self._columns[index]

    def _strings(self, index: int, missing: NDArray[np.bool_] | None = None) -> pa.Array:
        strings = self._sheet.strings(index)
        strings = strings[self._rows] if isinstance(self._rows, slice) else strings.take(buffers.from_numpy(self._rows))
        return strings if missing is None else buffers.with_nulls(strings, missing)

    def _cell_text(self, index: int, row: int) -> str:
        return "".join(self._sheet.cells(int(self._layout.rows[row]))[index : index + 1])

    def _cell(self, index: int, name: str, row: int) -> str:
        value, line = quoted(self._cell_text(index, row)), self._layout.rows[row] + 1
        return f"Column {quoted(name)} has {value} in row {row + 1} (line {line} of the file)"
