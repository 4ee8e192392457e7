"""Finds what only the whole table can say of its columns, so that every chunk reads them alike."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Self

import numpy as np

from basisfit.budget import LOCAL_LIMITS
from basisfit.engine.sample import Inputs
from basisfit.errors import InvalidRequest, quoted
from basisfit.operations.inputs import Needs
from basisfit.streaming.dataset import Partition
from basisfit.tables.column import Column, Kind, NumberColumn, TimeColumn
from basisfit.tables.table import Table, grid_column
from basisfit_schemas.dataset import Grid, TimeAxis


@dataclass
class Scan:
    """A summary of the columns, by the names that the request gives them."""

    lengths: list[int]  # of each partition
    kinds: dict[str, dict[Kind, str]] = field(default_factory=dict)  # the first partition with values of each kind
    earliest: dict[str, np.datetime64] = field(default_factory=dict)
    resolutions: dict[str, np.dtype[Any]] = field(default_factory=dict)  # what times used as levels need to print

    def merge(self, later: Self) -> Self:
        self.lengths += later.lengths
        for name, kinds in later.kinds.items():
            self.kinds[name] = kinds | self.kinds.get(name, {})
        for name, time in later.earliest.items():
            self.earliest[name] = np.fmin(time, self.earliest.get(name, time))
        for name, resolution in later.resolutions.items():
            self.resolutions[name] = np.promote_types(resolution, self.resolutions.get(name, resolution))
        return self

    def kind(self, name: str) -> Kind:
        kinds = self.kinds.get(name) or {"number": ""}
        if len(kinds) > 1:
            places = " and ".join(f"{kind} values in {title}" for kind, title in kinds.items())
            raise InvalidRequest(f"Column {quoted(name)} has {places}. Give it one type.")
        return next(iter(kinds))

    def witness(self, name: str) -> Column:
        """One value that stands for the whole column when the time axis is settled."""
        if name in self.earliest:
            return TimeColumn(name, np.array([self.earliest[name]]))
        return NumberColumn(name, np.zeros(1))


def scan(needs: Needs, names: dict[str, str], partition: Partition) -> Scan:
    total, rows = Scan([]), 0
    for chunk in partition.chunks(list(dict.fromkeys(names.values()))):
        own = Scan([])
        with located(partition, partition.offset + rows):
            for name, stored in names.items():
                _scan_column(own, name, chunk.column(stored), needs, partition.title)
        total, rows = total.merge(own), rows + chunk.rows
    return replace(total, lengths=[rows])


def _scan_column(summary: Scan, name: str, column: Column, needs: Needs, title: str) -> None:
    kind = column.kind
    if name in needs.numbers or name in needs.series:
        if kind == "time":
            summary.earliest[name] = np.fmin.reduce(column.times())
        else:
            column.numbers()  # refuses text
    if name in needs.categories and isinstance(column, TimeColumn):
        summary.resolutions[name] = _as_times(column.labels()[1][:1], "M8").dtype
    elif name in needs.categories and kind == "time":
        kind = "text"  # strings are levels as they are spelled, whether or not they read as times
    if kind != "number" or not np.isnan(column.numbers()).all():
        summary.kinds[name] = {kind: title}


def _as_times(labels: list[str], resolution: Any) -> Any:
    return np.array([label.removesuffix("Z") for label in labels], resolution)


@dataclass
class Columns:
    """Turns chunks into the inputs of a fit."""

    needs: Needs
    names: dict[str, str]  # from the request's names to the dataset's
    grid: Grid | None
    rows: int
    axis: TimeAxis | None
    times: Sequence[str]
    numeric: frozenset[str]
    resolutions: dict[str, np.dtype[Any]]

    def read(self, partition: Partition, first: int) -> Iterator[Inputs]:
        """`first` is the number of the partition's first row in the table."""
        names, rows = [*self.names, *([self.grid.name] if self.grid else [])], 0
        for chunk in partition.chunks(list(dict.fromkeys(self.names.values()))):
            table = Table(names, chunk.rows, partial(self._load, chunk, names, first + rows), None, LOCAL_LIMITS)
            with located(partition, partition.offset + rows):
                inputs = self.needs.read(table, self.axis, self.times)
            for name, category in inputs.categories.items():
                labels = category.labels
                if name in self.resolutions:
                    labels = np.datetime_as_string(_as_times(labels, self.resolutions[name]), timezone="UTC").tolist()
                inputs.categories[name] = category._replace(labels=labels, is_numeric=name in self.numeric)
            rows += chunk.rows
            yield inputs

    def _load(self, chunk: Table, names: list[str], first: int, index: int) -> Column:
        if self.grid and index == len(self.names):
            return grid_column(self.grid, self.rows, range(first, first + chunk.rows))
        return chunk.column(self.names[names[index]])


@contextmanager
def located(partition: Partition, skipped: int | None) -> Iterator[None]:
    """Says where a fault lies. Its message counts rows after `skipped` rows of the file, or else through the table."""
    try:
        yield
    except InvalidRequest as error:
        place = f"In {partition.title}" + (f", counting from its row {skipped + 1}" if skipped else "")
        if skipped is None:
            place = f"In or just before {partition.title}, counting the rows of the whole table"
        raise type(error)(f"{place}: {error.detail}", errors=error.errors) from None
