"""Named columns of one length, each converted when it is first asked for."""

import itertools
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from basisfit.budget import Limits
from basisfit.errors import InvalidRequest, LengthMismatch, UnknownColumn, listed, quoted
from basisfit.tables.column import Column, NumberColumn
from basisfit.tables.sources import length, make_column
from basisfit_schemas.dataset import FileOptions, Grid, Notice


class Table:
    """`load` makes the column at an index into `names`. A grid comes after those columns."""

    advice = ""  # what else to try when a column is not found

    def __init__(
        self, names: list[str], rows: int, load: Callable[[int], Column], grid: Grid | None, limits: Limits
    ) -> None:
        self.names, self.rows = names, rows
        self.warnings: list[Notice] = []
        self._load, self._grid = load, grid
        self._columns: dict[int, Column] = {}
        self._named: dict[str, Column] = {}
        if grid is not None:
            self._add_grid(grid)
        limits.check("max_rows", self.rows, "rows")
        self._indices = dict(zip(self.names, itertools.count()))

    @staticmethod
    def from_data(data: Any, grid: Grid | None, limits: Limits) -> "Table":
        """`data` is None, a mapping of columns, a structured array, or a pandas, polars or Arrow table."""
        if data is None or type(data) is dict or isinstance(data, Mapping):
            keys, rows = list(data or ()), _common_length(data or {})
        else:
            keys, rows = _frame_keys(data), len(data)
        names = list(map(str, keys))
        if len(set(names)) < len(names):
            names.sort()
            repeated = next(name for name, following in zip(names, names[1:]) if name == following)  # noqa: RUF007
            raise InvalidRequest(f"`data` has two columns named {quoted(repeated)}. Rename one.", "#/data")
        return Table(names, rows, lambda index: make_column(names[index], data[keys[index]]), grid, limits)

    def has(self, name: str) -> bool:
        return self._find(name) is not None

    def column(self, name: str) -> Column:
        if (column := self._named.get(name)) is None:
            if (index := self._find(name)) is None:
                present = f"The columns are {listed(self.names)}." if self.names else "Send `data`, a `grid` or a file."
                raise UnknownColumn(f"There is no column {quoted(name)}. {present}{self.advice}")
            column = self._named[name] = self.column_at(index)
        return column

    def column_at(self, index: int) -> Column:
        if (column := self._columns.get(index)) is None:
            grid = self._grid if index == len(self.names) - 1 else None
            column = self._load(index) if grid is None else grid_column(grid, self.rows, range(self.rows))
            self._columns[index] = column
        return column

    def header(self, index: int) -> str | None:
        """What a file has above a column, if that could not become its name."""
        return None

    def options(self) -> FileOptions | None:
        """How a file was read."""
        return None

    def _find(self, name: str) -> int | None:
        return self._indices.get(name)

    def _add_grid(self, grid: Grid) -> None:
        if grid.name in self.names:
            raise InvalidRequest(
                f"The table already has a column {quoted(grid.name)}. Give the grid another `name`.", "#/grid/name"
            )
        if not self.names:
            if grid.count is None:
                raise InvalidRequest("A grid without `data` needs a `count`.", "#/grid/count")
            self.rows = grid.count
        elif grid.count not in (None, self.rows):
            raise LengthMismatch(
                f"The grid has {grid.count} values and the other columns have {self.rows}. Leave out its `count`.",
                "#/grid/count",
            )
        if self.rows == 1 and grid.stop not in (None, grid.start):
            raise InvalidRequest("A grid of one value cannot run from `start` to `stop`. Give `step`.", "#/grid/stop")
        self.names = [*self.names, grid.name]


def grid_column(grid: Grid, rows: int, wanted: range) -> Column:
    """The `wanted` part of a grid of so many rows."""
    values = np.arange(wanted.start, wanted.stop, dtype=np.float64)
    with np.errstate(all="ignore"):  # the engine reports what overflows
        values *= (grid.step or 0.0) if grid.stop is None else (grid.stop - grid.start) / max(rows - 1, 1)
        values += grid.start
    if grid.stop is not None and wanted and wanted.stop == rows > 1:
        values[-1] = grid.stop
    return NumberColumn(grid.name, values)


def _common_length(columns: Mapping[Any, Any]) -> int:
    lengths = list(map(length, columns, columns.values()))
    if len(set(lengths)) > 1:
        names, other = list(columns), next(index for index, count in enumerate(lengths) if count != lengths[0])
        raise LengthMismatch(
            f"Column {quoted(str(names[0]))} has {lengths[0]} values and column {quoted(names[other])} has "
            f"{lengths[other]}. All columns need one length: send null for a missing value.",
            "#/data",
        )
    return lengths[0] if lengths else 0


def _frame_keys(data: Any) -> list[Any]:
    if isinstance(data, np.ndarray) and data.dtype.names and data.ndim == 1:
        return list(data.dtype.names)
    if hasattr(data, "__len__") and hasattr(data, "columns"):
        return list(data.column_names if hasattr(type(data), "column_names") else data.columns)
    raise InvalidRequest('`data` must map each column\'s name to its values: {"x": [1, 2], "y": [3, 4]}.', "#/data")
