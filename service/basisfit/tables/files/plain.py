"""A shortcut to the finder's table, for text as programs write it: a line of names, then only rows."""

import csv
import itertools
from concurrent.futures import ThreadPoolExecutor
from mmap import mmap
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from basisfit.budget import Limits
from basisfit.errors import UnreadableFile, quoted
from basisfit.tables import buffers
from basisfit.tables.column import Column, NumberColumn
from basisfit.tables.files.cells import Cell, Classifier
from basisfit.tables.files.encoding import as_utf_8
from basisfit.tables.files.named import FileTable, header_advice
from basisfit.tables.files.scanner import GAVE_UP, POINT, POINT_OR_THOUSANDS, scan
from basisfit.tables.files.splitting import count_lines
from basisfit.tables.files.values import text_refusal
from basisfit.tables.strings import StringColumn
from basisfit.tables.times import shape
from basisfit_schemas.dataset import FileOptions, Grid

_LONGEST_START = 2**16
_PIECE_BYTES = 2**21
_NUMBERS = (Cell.PLAIN, Cell.POINT, Cell.POINT_OR_THOUSANDS)
_CLASSIFIER = Classifier(None)


class _PlainTable(FileTable):
    advice = header_advice(1)
    settled: FileOptions

    def options(self) -> FileOptions:
        return self.settled


class _Names(StringColumn):
    def _refusal(self, index: int) -> Exception:
        value = quoted(self._strings[0].as_py())
        return text_refusal(f"Column {quoted(self.name)} has {value} in row 1 (line 2 of the file)")


def read_plain(content: bytes | mmap, grid: Grid | None, limits: Limits) -> FileTable | None:
    """None unless the file is of that kind."""
    start = content.find(b"\n", 0, _LONGEST_START) + 1
    if (end := content.find(b"\n", start, _LONGEST_START)) < 0:
        return None
    try:
        top, encoding = as_utf_8(content[:end], None)
        delimiter = next(each for each in "\t;," if each.encode() in top)
        header, first_row = csv.reader(top.decode().split("\n"), delimiter=delimiter, strict=True)
    except (UnreadableFile, ValueError, StopIteration, csv.Error):
        return None
    names = [name.strip() for name in header]
    is_number = [_kind(cell) in _NUMBERS for cell in first_row]
    is_serial = first_row == [str(column + 1) for column in range(len(names))]  # it may number the columns
    if len(first_row) != len(names) or is_serial or not _are_names(names, is_number):
        return None
    cells, met = _scan(content, start, delimiter, np.array(is_number), limits)
    if met & GAVE_UP or (met == POINT_OR_THOUSANDS and delimiter != ","):
        return None
    columns: list[Column] = []
    slots = iter(cells)
    for name, holds_numbers in zip(names, is_number):
        if holds_numbers:
            columns.append(NumberColumn(name or "column1", next(slots)))
        elif column := _strings(name, buffers.from_spans(content, next(slots), next(slots))):
            columns.append(column)
        else:
            return None
    table = _PlainTable(names, cells.shape[1], lambda index, _: columns[index], grid, limits)
    table.settled = FileOptions(
        encoding=encoding, delimiter=delimiter, decimal="." if met & POINT else None, header_row=1
    )
    return table


def _kind(cell: str) -> Cell:
    return _CLASSIFIER.kind(shape(cell.encode()).decode())


def _are_names(names: list[str], is_number: list[bool]) -> bool:
    if not 1 < len(set(names)) == len(names) or not any(is_number):
        return False
    named = names[1:] if is_number[0] and not names[0] else names  # an index has no name
    return all(_kind(name) in (Cell.TEXT, Cell.SUMMARY) and name.isprintable() and '"' not in name for name in named)


def _scan(
    content: bytes | mmap, start: int, delimiter: str, is_number: NDArray[np.bool_], limits: Limits
) -> tuple[NDArray[Any], int]:
    cuts = [start]
    while cuts[-1] < len(content):
        cuts.append(content.find(b"\n", cuts[-1] + _PIECE_BYTES) + 1 or len(content))
    pieces: list[Any] = [memoryview(content)[before:after] for before, after in itertools.pairwise(cuts)]
    if content[-1:] != b"\n":
        pieces[-1] = bytes(pieces[-1]) + b"\n"
    *firsts, rows = itertools.accumulate(map(count_lines, pieces), initial=0)
    slots = 2 * len(is_number) - int(is_number.sum())
    if rows > limits.max_rows or 8 * rows * slots > limits.max_unpacked_bytes or rows * len(is_number) > len(content):
        return np.empty(0), GAVE_UP  # only the finder can tell how many of the lines are rows
    cells = np.empty((slots, rows))

    def read(piece: Any, row: int, base: int) -> int:
        return scan(np.frombuffer(piece, np.uint8), ord(delimiter), is_number, cells, row, base)

    met = read(pieces.pop(), firsts[-1], cuts[-2])  # first, since a footer would waste the rest
    if pieces and not met & GAVE_UP:
        with ThreadPoolExecutor(min(pa.cpu_count(), 4)) as pool:
            for bits in pool.map(read, pieces, firsts, cuts):
                met |= bits
    return cells, met


def _strings(name: str, strings: pa.Array | None) -> Column | None:
    """Only if all are ISO 8601 times, or all are text that cannot be a value, a gap or a total."""
    if strings is None:
        return None
    if (times := StringColumn(name, strings)).kind == "time":
        return times
    codes, distinct = buffers.encode(strings)
    distinct = pc.utf8_trim_whitespace(distinct)
    return _Names(name, distinct, codes) if (_CLASSIFIER.classify(distinct) == Cell.TEXT).all() else None
