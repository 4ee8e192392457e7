"""Worksheets of an xlsx workbook."""

import datetime
import io
import itertools
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from python_calamine import CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from basisfit.budget import Budget, Limits
from basisfit.errors import BasisfitError, InvalidRequest, UnreadableFile, listed, quoted
from basisfit.numerics.compiled import Integers
from basisfit.tables import buffers
from basisfit.tables.characters import Bytes
from basisfit.tables.files.cells import Cell, Classifier
from basisfit.tables.files.finder import Layout, find_table
from basisfit.tables.files.found import FoundTable, no_table
from basisfit.tables.files.sheet import Block, Sheet
from basisfit.tables.files.xlsx_parts import Parts, uncalculated
from basisfit.tables.labels import number_label
from basisfit.tables.table import Table
from basisfit_schemas.dataset import FileOptions, Grid

_BLOCK_CELLS = 2**16
_UNCALCULATED = object()


def read_workbook(content: bytes, options: FileOptions, grid: Grid | None, limits: Limits, budget: Budget) -> Table:
    """Reads the sheet that is named; else the first visible one that has a proper table; else the fullest."""
    classifier = Classifier(options.time_format)
    with _reading():
        parts = Parts(content, limits)
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
    layouts: dict[str, Layout] = {}
    for name in budget.watch(_sheet_names(workbook, options.sheet)):
        with _reading():
            formulas = uncalculated(parts.checked_sheet(name))
            sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
            rows = _rows(sheet, budget)
        blocks = list(budget.watch(_blocks(rows, formulas, classifier)))
        if blocks and (layout := find_table(Sheet(blocks, classifier, limits), options.header_row)):
            layouts[name] = layout
            if layout.header and len(layout.rows) > 2 and len(layout.lines.value_columns) > 1:
                layouts = {name: layout}
                break
    if not layouts:
        raise no_table(f"The sheet {quoted(options.sheet)}" if options.sheet else "The workbook", options)
    name = max(layouts, key=lambda name: layouts[name].values)
    table = FoundTable(layouts[name], options, grid, limits, sheet=name)
    if others := [other for other in workbook.sheet_names if other != name]:
        table.advice += f" This is the sheet {quoted(name)}; `file.sheet` can name {listed(others, 5)}."
    return table


def _sheet_names(workbook: CalamineWorkbook, wanted: str | None) -> list[str]:
    sheets = [sheet for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    if wanted is None:
        return [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    names = [sheet.name for sheet in sheets]
    if found := [name for name in names if name.strip().casefold() == wanted.strip().casefold()]:
        return [wanted] if wanted in found else found[:1]
    raise InvalidRequest(f"There is no sheet {quoted(wanted)}. The sheets are {listed(names)}.", "#/file/sheet")


def _rows(sheet: CalamineSheet, budget: Budget) -> list[list[Any]]:
    """A few at a time, so that other threads get their turn. calamine leaves out the empty columns at the left."""
    margin, remaining = [""] * (sheet.start[1] if sheet.start else 0), sheet.iter_rows()
    batches = budget.watch(iter(lambda: list(itertools.islice(remaining, 64)), []))
    return [margin + row if margin else row for batch in batches for row in batch]


def _blocks(rows: list[list[Any]], formulas: list[tuple[int, int]], classifier: Classifier) -> Iterator[Block]:
    width = max([len(rows[0]) if rows else 0, *(column + 1 for _, column in formulas)])
    rows += [[] for _ in range(len(rows), max((line + 1 for line, _ in formulas), default=0))]
    for row in rows if formulas else ():
        row += [""] * (width - len(row))
    for line, column in formulas:
        rows[line][column] = _UNCALCULATED
    height = max(_BLOCK_CELLS // max(width, 1), 1)
    for start in range(0, len(rows) if width else 0, height):
        yield _CellBlock(rows[start : start + height], classifier)


class _CellBlock(Block):
    def __init__(self, rows: list[list[Any]], classifier: Classifier) -> None:
        self._rows = rows
        cells = list(itertools.chain.from_iterable(rows))
        others = [index for index, cell in enumerate(cells) if type(cell) is not float and type(cell) is not int]
        kinds = np.full(len(cells), Cell.NUMBER.value, np.uint8)
        kinds[others] = classifier.classify(*buffers.joined([_text(cells[index]) for index in others]))
        for index in others:
            if cells[index] is _UNCALCULATED:
                kinds[index] = Cell.UNCALCULATED
            cells[index] = np.nan
        numbers = np.fromiter(cells, np.float64, len(cells)).reshape(len(rows), -1)
        super().__init__(kinds.reshape(numbers.shape), numbers.T.copy())

    def strings(self, column: int) -> tuple[Bytes, Integers]:
        return buffers.joined([_text(row[column]) for row in self._rows])

    def cells(self, line: int) -> list[str]:
        return list(map(_text, self._rows[line]))


def _text(cell: Any) -> str:
    if isinstance(cell, str):
        return cell.strip()
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, float | int):
        return number_label(cell)
    if isinstance(cell, datetime.timedelta):
        minutes, seconds = divmod(cell.total_seconds(), 60)
        return f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:09.6f}"
    return "" if cell is _UNCALCULATED else cell.isoformat()


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except (BasisfitError, KeyboardInterrupt, SystemExit, MemoryError):
        raise
    except BaseException as error:  # calamine's panics are not Exceptions
        raise UnreadableFile(
            "The file is a damaged workbook, or an archive of another kind. Save it again as xlsx or CSV."
        ) from error
