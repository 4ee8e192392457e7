"""The rows to be fitted, held in memory, and how runs of them are read."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from basisfit.budget import Budget
from basisfit.engine.gathering import gather_groups, locate
from basisfit.errors import InvalidRequest, listed, quoted
from basisfit.numerics.compiled import Floats, Integers

EVERY_ROW: Integers = np.empty(0, np.int64)


class Mergeable(Protocol):
    def merge(self, later: Self) -> Self:
        """The summary of these rows and of those that follow them. It may reuse the memory of either."""


Summary = TypeVar("Summary", bound=Mergeable)


class Source(Protocol):
    """Rows that can be read again, in one part or many. `Sample` is the source of one part."""

    def reduce(self, task: Callable[["Sample"], Summary], context: int = 0) -> Summary:
        """Merges the task's summary of each part, in order. A part also sees the `context` fitted rows before it."""


class Labelling(Protocol):
    """Assigns each row to one of `count` folds."""

    @property
    def count(self) -> int: ...

    def labels(self, span: "Span") -> Integers: ...


class Category(NamedTuple):
    codes: NDArray[np.int32]  # -1 where missing
    labels: list[str]
    is_numeric: bool


@dataclass
class Inputs:
    """The columns that a fit reads, each with `size` entries."""

    size: int
    numbers: dict[str, Floats]  # float32 too, and of any stride; NaN where missing
    series: dict[str, Floats]  # those read at a lag; contiguous float64
    categories: dict[str, Category]

    def take(self, rows: slice | Integers) -> "Inputs":
        size = len(range(self.size)[rows]) if isinstance(rows, slice) else len(rows)
        return Inputs(
            size,
            {name: values[rows] for name, values in self.numbers.items()},
            {name: values[rows] for name, values in self.series.items()},
            {name: category._replace(codes=category.codes[rows]) for name, category in self.categories.items()},
        )


@dataclass
class Sample:
    """Inputs, their groups, and which of their rows are fitted.

    Fitted rows are counted by ordinal: ordinal k is row `fitted[k]`, or row k if `fitted` is EVERY_ROW.
    """

    inputs: Inputs
    starts: Integers  # (g + 1) the first row of each group
    fitted: Integers
    bounds: Integers  # (g + 1) the first ordinal of each group
    budget: Budget
    # The next three are for one part of a larger table.
    context: int = 0  # how many ordinals before bounds[0] may be read as history, though they are counted elsewhere
    row_numbers: Integers | None = None  # each row's number in the whole table
    fitted_before: int = 0  # the number of fitted rows in earlier parts
    responses: tuple[str, ...] = ()  # if given, each of these columns is a group, and has all the rows
    count: int = field(init=False)  # of fitted rows
    _layouts: dict[tuple[str, ...], Integers] = field(default_factory=dict, init=False, repr=False)
    _lookups: dict[tuple[str, int], Integers] = field(default_factory=dict, init=False, repr=False)

    def __post_init__(self) -> None:
        self.count = self.bounds.item(-1) - self.bounds.item(0)

    def reduce(self, task: Callable[["Sample"], Summary], context: int = 0) -> Summary:
        return task(self)

    def per_row(self) -> Floats:
        """An array with a place for each row sent, NaN where it is not fitted. Any `responses` follow each other."""
        size = self.inputs.size * (len(self.responses) or 1)
        return np.empty(size) if self.count == self.inputs.size else np.full(size, np.nan)

    def whole(self) -> "Span":
        """All fitted rows, and the context before them."""
        start, bounds = self.bounds.item(0) - self.context, self.bounds
        if start or self.context:
            bounds = bounds - start
            bounds[0] = 0
        return Span(self, start, start + bounds.item(-1), 0, bounds, self.context)

    def spans(self, start: int, stop: int, length: int, behind: int = 0) -> Iterator["Span"]:
        """Cuts ordinals `start` to `stop` into even spans. Each reaches up to `behind` rows back within its group."""
        bounds = self.bounds
        for begin, end in _cuts(start, stop, math.ceil((stop - start) / length)):
            self.budget.check()
            group = 0 if len(bounds) == 2 else int(bounds.searchsorted(begin, "right")) - 1
            lead = behind and min(behind, begin - int(bounds[group]) + self.context)
            if len(bounds) == 2:
                edges = np.array([0, end - begin + lead])
            else:
                edges = bounds[group : bounds.searchsorted(end) + 1] - (begin - lead)
                edges[0], edges[-1] = 0, end - begin + lead
            yield Span(self, begin - lead, end, group, edges, lead)

    def layout(self, names: tuple[str, ...]) -> Integers:
        """Where those columns lie, so that one compiled loop can read any number of them."""
        if (layout := self._layouts.get(names)) is None:
            numbers = self.inputs.numbers
            if names == (every := tuple(numbers)):
                layout = np.empty((len(names), 3), np.int64)
                for slot, column in enumerate(numbers.values()):
                    locate(column, layout, slot)
            else:
                slots = dict(zip(every, range(len(every))))
                layout = self.layout(every).take([slots[name] for name in names], 0)
            self._layouts[names] = layout
        return layout

    def level_lookup(self, name: str, levels: Sequence[str]) -> Integers:
        """For each code of a categorical column, its place among `levels`, or -1."""
        if (lookup := self._lookups.get((name, id(levels)))) is None:
            places = {level: place for place, level in enumerate(levels)}
            found = [places.get(label, -1) for label in self.inputs.categories[name].labels]
            lookup = self._lookups[name, id(levels)] = np.array(found, np.int64)
        return lookup


@dataclass(slots=True)
class Span:
    """Ordinals `start` to `stop` of a sample. The first `lead` of them are history only."""

    sample: Sample
    start: int
    stop: int
    group: int  # that of the first row
    bounds: Integers  # where in the span that group and the following ones begin
    lead: int

    def __len__(self) -> int:
        return self.stop - self.start

    def rows(self, skip: int = 0) -> slice | Integers:
        """An index into the inputs."""
        ordinals = slice(self.start + skip, self.stop)
        return self.sample.fitted[ordinals] if len(self.sample.fitted) else ordinals

    def positions(self) -> Integers:
        """The same, always as an array."""
        rows = self.rows()
        return np.arange(self.start, self.stop) if isinstance(rows, slice) else rows

    def row_numbers(self) -> Integers:
        """The numbers of the rows as sent, by which their distance is measured."""
        return self.positions() if self.sample.row_numbers is None else self.sample.row_numbers[self.rows()]

    def read(self, name: str) -> Floats:
        return self.sample.inputs.numbers[name][self.rows()].astype(np.float64)

    def read_centered(self, names: tuple[str, ...], centers: Floats, high: Floats, low: Floats) -> None:
        """Writes each column less its group's centre (g, k) to a row of `high`, and the rounding to `low`, if any."""
        sample = self.sample
        gather_groups(sample.layout(names), sample.fitted, self.start, self.bounds, centers[self.group :], high, low)

    def read_levels(self, name: str, levels: Sequence[str]) -> Integers:
        """Each row's place among `levels`."""
        category = self.sample.inputs.categories[name]
        codes = category.codes[self.rows()]
        places = self.sample.level_lookup(name, levels).take(codes)
        if np.count_nonzero(places < 0):
            raise InvalidRequest(
                f"Column {quoted(name)} holds {quoted(category.labels[codes[places.argmin()]])}, which is not among "
                f"the levels of the model: {listed(levels)}. Leave out those rows, or fit with that level present."
            )
        return places


def shares(start: int, stop: int, length: int, most: int) -> list[tuple[int, int]]:
    """Cuts more than `length` ordinals into equal shares for threads: an even number, or the `most`."""
    return _cuts(start, stop, min(2 * math.ceil((stop - start) / (2 * length)), most))


def _cuts(start: int, stop: int, count: int) -> list[tuple[int, int]]:
    return [(start + (stop - start) * k // count, start + (stop - start) * (k + 1) // count) for k in range(count)]
