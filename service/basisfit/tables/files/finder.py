"""Finds the table in a sheet, and accounts for the lines that it leaves out."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from basisfit.errors import UnreadableFile
from basisfit.numerics.compiled import Integers, inlined_kernel
from basisfit.tables.files.cells import TEXTS
from basisfit.tables.files.headers import Header, find_header, header_of_numbers, names_in
from basisfit.tables.files.lines import Lines, Role
from basisfit.tables.files.sheet import Sheet
from basisfit.tables.shapes import shape
from basisfit_schemas.dataset import Notice

_MOST_STRETCHES = 100_000
_NEARBY = 20  # lines
_SHORT_SUMMARIES = {"min", "max", "n", "count", "sd", "std"}


@dataclass
class _Run:
    """The lines from `start` to before `stop`, which begin and end with a row."""

    start: int
    stop: int
    header: Header | None
    values: int
    is_typical: bool
    odd_rows: list[int] = field(default_factory=list)  # rows with text in place of all their values


@dataclass(frozen=True)
class Layout:
    lines: Lines
    header: Header | None
    rows: Integers  # the line of each row
    counts: NDArray[np.int64]  # how many rows have each pattern
    width: int  # up to the last cell that a row fills
    warnings: list[Notice]

    @property
    def values(self) -> int:
        return int(self.counts @ self.lines.all_values)


def find_table(sheet: Sheet, header_row: int | None) -> Layout | None:
    """The run of rows with the most values, or the first one under `header_row`."""
    if (header_row or 0) >= sheet.height:
        return None
    lines = Lines(sheet, header_row or 0)
    if not lines.value_columns:
        return _text_table(lines, header_row)
    runs = _runs(lines, header_row)
    if not runs:
        return None
    run = runs[0] if header_row else max(reversed(runs), key=lambda run: run.values)
    header = None if header_row == 0 else run.header
    start, stop = _top(lines, run, header_row), _bottom(lines, run)
    if header and header.line >= start:
        header = find_header(lines, start, max(start - _NEARBY, 0))
    if header_row is None and stop - start > 1 and (numbered := header_of_numbers(lines, start, header)):
        header, start = numbered, start + 1
    is_row = np.zeros(sheet.height, np.bool_)
    is_row[start:stop] = lines.roles[start:stop] >= Role.LABELLED.value
    for line in run.odd_rows:
        is_row[line] = start <= line < stop
    is_row[start : run.start] = is_row[run.stop : stop] = True
    if lines.width == 1 and 3 * (is_blank := lines.roles[start:stop] == Role.BLANK).sum() < stop - start:
        is_row[start:stop] |= is_blank  # the only way for a lone column to show an empty cell
    rows, others = is_row.nonzero()[0], (~is_row).nonzero()[0]
    if not len(rows):  # it had only settings and totals
        return None
    warnings = _warnings(lines, header if header_row is None else None, rows, others, header_row)
    return _layout(lines, header, rows, others, warnings)


def _layout(lines: Lines, header: Header | None, rows: Integers, others: Integers, warnings: list[Notice]) -> Layout:
    counts = lines.counts - np.bincount(lines.codes[others], minlength=len(lines.counts))
    return Layout(lines, header, rows, counts, max(lines.ends[counts.nonzero()].tolist()), warnings)


def _text_table(lines: Lines, header_row: int | None) -> Layout | None:
    """Without values, only the caller can tell a table from prose."""
    rows = np.flatnonzero(lines.roles != Role.BLANK)
    if header_row is None or not len(rows):
        return None
    header = Header(header_row - 1, lines.sheet.cells(header_row - 1)) if header_row else None
    return _layout(lines, header, rows, np.flatnonzero(lines.roles == Role.BLANK), [])


def _runs(lines: Lines, header_row: int | None) -> list[_Run]:
    """Prose parts the rows into stretches. A stretch goes on with the run before it unless it has another header."""
    runs: list[_Run] = []
    floor = header_row or 0
    for start, stop, values, is_typical in list(_stretches(lines)):
        last = runs[-1] if runs else None
        if last and _is_odd_row(lines, last, floor, start):
            last.odd_rows += range(floor, start)
            header = None
        elif header_row and not last:
            header = Header(header_row - 1, names_in(lines, header_row - 1, start))
        elif last and lines.filled[lines.codes[floor:start]].max() <= 1 and last.header:
            header = None
        else:
            header = find_header(lines, start, floor)
            if header and last and last.header and len(header.names) <= lines.value_columns[-1] and is_typical:
                header = None  # a remark that holds a delimiter
        is_repeated = header and last and last.header and last.header.names in (header.names, *header.others)
        if not (last and (is_repeated or (not header and _can_go_on(lines, last, floor, start)))):
            runs.append(_Run(start, stop, header, values, is_typical))
        elif is_typical or is_repeated or floor in last.odd_rows[-_NEARBY:]:
            last.stop, last.values = stop, last.values + values
        elif values > last.values:
            runs.append(_Run(start, stop, header, values, is_typical))
        floor = stop
    return runs


def _can_go_on(lines: Lines, run: _Run, start: int, stop: int) -> bool:
    """Numbers in a preamble do not begin the table: they are of an unusual kind, or much prose follows them."""
    if run.header and (run.is_typical or lines.sheet.delimiter != " "):
        return True
    return run.is_typical and (run.stop - run.start >= 5 or (lines.roles[start:stop] == Role.PROSE).sum() <= 2)


def _stretches(lines: Lines) -> Iterator[tuple[int, int, int, bool]]:
    stop = 0
    for _ in range(_MOST_STRETCHES + 1):
        start, stop, values, is_typical = _next_stretch(lines.roles, lines.codes, lines.facts, stop)
        if start == stop:
            return
        yield start, stop, values, is_typical
    raise UnreadableFile(f"Text breaks the table in over {_MOST_STRETCHES:,} places. Start remarks with #.")


@inlined_kernel
def _next_stretch(roles: NDArray[np.uint8], codes: Integers, facts: Any, floor: int) -> tuple[int, int, int, bool]:
    """Its first row, the line after its last, its values, and whether most rows are of the usual kind."""
    start = stop = rows = values = usual = 0
    for line in range(floor, len(roles)):
        if roles[line] == Role.ROW:
            start, stop, rows = start if rows else line, line + 1, rows + 1
            values += facts[codes[line]].all_values
            usual += facts[codes[line]].is_usual
        elif rows and roles[line] == Role.PROSE:
            break
    return start, stop, values, 2 * usual >= rows


def _is_odd_row(lines: Lines, run: _Run, start: int, stop: int) -> bool:
    """Whether the prose from `start` to `stop`, which follows `run`, is rather rows such as `B,OVER`."""
    codes = lines.codes[start:stop]
    if not ((lines.widths[codes] == lines.width) & (lines.filled[codes] >= max(len(lines.table_columns), 2))).all():
        return False
    if run.header and names_in(lines, start, stop) in (run.header.names, *run.header.others):
        return False
    is_established = run.header is not None and run.stop - run.start >= 5 and run.is_typical
    return (is_established and lines.sheet.delimiter != " ") or _resembles_rows(lines, start, run.start, stop + _NEARBY)


def _resembles_rows(lines: Lines, line: int, start: int, stop: int) -> bool:
    """Whether a line with no value has labels like those of the rows near it."""
    labels = lines.label_columns
    if not labels or lines.widths[lines.codes[line]] != lines.width:
        return False

    def shapes(line: int) -> list[bytes]:
        cells = lines.sheet.cells(line)
        return [shape(cells[column].encode()).rstrip(b"0") for column in labels if column < len(cells)]

    nearby = range(max(start, line - _NEARBY), min(stop, line + _NEARBY, len(lines.roles)))
    own = shapes(line)
    return any(own) and any(shapes(other) == own for other in nearby if lines.role(other) == Role.ROW)


def _belongs(lines: Lines, run: _Run, line: int) -> bool:
    """Whether a line with no value, which touches either end of a run, is one of its rows."""
    return lines.role(line) in (Role.PROSE, Role.VACANT) and _resembles_rows(lines, line, run.start, run.stop)


def _has_mixed_labels(lines: Lines, run: _Run) -> bool:
    """Whether the first column of values holds text anyway, so that text there does not mark a line as foreign."""
    return Role.LABELLED in lines.roles[run.start : run.stop].tobytes()


def _leading(flags: NDArray[np.bool_]) -> int:
    return int(np.append(flags, False).argmin())


def _top(lines: Lines, run: _Run, header_row: int | None) -> int:
    start, header, floor = run.start, run.header, header_row or 0
    if header is None:  # counts and settings above the rows
        rows = slice(start, run.stop - 1)
        start += _leading(lines.is_short[lines.codes[rows]] | (lines.roles[rows] != Role.ROW))
    if header_row == 0 or _has_mixed_labels(lines, run):
        is_labelled = lines.roles[floor:start] == Role.LABELLED
        # A header may hold numbers too: it is the topmost such line, unless prose stands over them.
        count = _leading(is_labelled[::-1])
        is_headed = header_row is None and count and (start == count or lines.role(start - count - 1) != Role.PROSE)
        start -= count - bool(is_headed)
    while start > floor and _belongs(lines, run, start - 1):
        if header_row is None and header and header.line == start - 1 and not header.others:
            break
        start -= 1
    return start - bool(header and header.line == start - 2 and _has_spoilt_number(lines, start - 1))


def _has_spoilt_number(lines: Lines, line: int) -> bool:
    """Whether a line is a row but for text such as `about 1.5` where its first value belongs."""
    if lines.role(line) != Role.LABELLED or lines.widths[lines.codes[line]] != lines.width:
        return False
    return any(map(str.isdecimal, lines.sheet.cells(line)[lines.value_columns[0]]))


def _bottom(lines: Lines, run: _Run) -> int:
    stop = run.stop
    # Under a column of names, totals look like rows. "Max" alone may be a name, and so may a word that rows use.
    while stop > max(run.start + 1, run.stop - _NEARBY) and _may_be_total(lines, stop - 1):
        stop -= 1
    if stop < run.stop:
        is_summary = lines.is_summary[lines.codes[run.start : run.stop]]
        is_name = is_summary & (lines.roles[run.start : run.stop] == Role.ROW)
        if not is_summary[stop - run.start :].any() or is_name[: stop - run.start].any():
            stop = run.stop
    if stop < run.stop or lines.is_short[lines.codes[stop - 1]]:
        rows = slice(run.start + 1, stop)
        is_lone_number = (lines.is_short & (lines.widths == 1))[lines.codes[rows]]  # such as a count of the rows
        stop -= _leading(((lines.roles[rows] != Role.ROW) | is_lone_number)[::-1])
    run.stop, is_cut = stop, stop < run.stop
    if not is_cut and _has_mixed_labels(lines, run):
        stop += _leading(lines.roles[stop:] == Role.LABELLED)
    while not is_cut and stop < len(lines.roles) and _belongs(lines, run, stop):
        stop += 1
    return stop


def _may_be_total(lines: Lines, line: int) -> bool:
    if lines.is_summary[lines.codes[line]] or lines.role(line) == Role.BLANK:
        return True
    return lines.sheet.line_kinds(line)[0] in TEXTS and lines.sheet.cells(line)[0].lower() in _SHORT_SUMMARIES


def _warnings(
    lines: Lines, guessed: Header | None, rows: Integers, others: Integers, header_row: int | None
) -> list[Notice]:
    left_out = others[lines.roles[others].nonzero()]
    details = []
    if len(left_out) > bool(guessed):
        details += _skipped(lines, guessed, rows, left_out[left_out != (guessed.line if guessed else -1)], header_row)
    if guessed and guessed.line == rows[0] - 1 and _may_be_row(lines, guessed.line):
        details.append(
            f"Line {rows[0]} holds numbers and was taken as the header. Set `file.header_row` to {rows[0]} to confirm "
            "that, or to 0 if it is a row."
        )
    return [Notice(code="lines_skipped", detail=detail) for detail in details]


def _skipped(
    lines: Lines, guessed: Header | None, rows: Integers, left_out: Integers, header_row: int | None
) -> list[str]:
    first, last = int(rows[0]), int(rows[-1])
    codes, roles = lines.codes[left_out], lines.roles[left_out]
    is_inside = (left_out > first) & (left_out < last)
    # Above the header, settings such as `Gain,5` are expected. Below it, any line with numbers may have been a row.
    is_below = left_out > (guessed.line if guessed else first - 2 if header_row is None else -1)
    has_numbers = (lines.values[codes] > 0) & (~lines.is_comment[codes] | (lines.widths[codes] == lines.width))
    is_numeric = has_numbers & ((roles == Role.ROW) & (lines.filled[codes] == lines.all_values[codes]) | is_below)
    is_numeric |= (
        (left_out == last + 1) & (lines.filled[codes] >= max(len(lines.table_columns), 2)) & (roles >= Role.PROSE)
    )
    details = []
    if is_inside.any():
        details.append(f"{_lines(left_out[is_inside])} left out of the table, as remarks, totals or repeated headers.")
    if (is_outside := is_numeric & ~is_inside).any():
        details.append(
            f"The table was taken to be lines {first + 1} to {last + 1}. {_lines(left_out[is_outside])} left out, "
            "with numbers or a row's form. If the table lies elsewhere, set `file.header_row`."
        )
    return details


def _may_be_row(lines: Lines, line: int) -> bool:
    code = lines.codes[line]
    return bool(lines.values[code] and lines.widths[code] == lines.width)


def _lines(lines: Integers) -> str:
    shown = ", ".join(str(line + 1) for line in lines[:8].tolist())
    rest = f" and {len(lines) - 8:,} more" if len(lines) > 8 else ""
    return f"Line {shown} was" if len(lines) == 1 else f"Lines {shown}{rest} were"
