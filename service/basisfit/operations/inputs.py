"""Which columns a model needs, and reading them from a table."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from basisfit.engine.bases.fir import history_of
from basisfit.engine.sample import Category, Inputs
from basisfit.engine.whitening import Weighted, Whitener
from basisfit.errors import InvalidRequest, quoted
from basisfit.operations.time_axis import as_numbers, earliest
from basisfit.tables.table import Table
from basisfit_schemas.basis import Basis
from basisfit_schemas.dataset import TimeAxis


@dataclass
class Needs:
    """Dictionaries stand in for sets, to keep the order of first use."""

    response: str | None = None
    weights: Weighted | None = None
    numbers: dict[str, None] = field(default_factory=dict)  # the numeric inputs of bases, but for lagged ones
    categories: dict[str, None] = field(default_factory=dict)
    series: dict[str, None] = field(default_factory=dict)  # the lagged ones
    windows: dict[tuple[str, int, int], None] = field(default_factory=dict)  # an input, its first and last lag
    periodic: dict[str, None] = field(default_factory=dict)
    history: int = 0  # how many rows at the start of each group serve only as history

    @staticmethod
    def of(specs: Iterable[Basis], response: str | None = None, whitener: Whitener | None = None) -> "Needs":
        needs = Needs(response, whitener if isinstance(whitener, Weighted) else None)
        for spec in specs:
            names = dict.fromkeys(spec.inputs)
            if spec.kind == "fir":
                needs.series |= names
                needs.windows |= {(name, spec.delay, spec.delay + (spec.taps or 1) - 1): None for name in names}
                needs.history = max(needs.history, history_of(spec))
            elif spec.kind == "categorical":
                needs.categories |= names
            else:
                needs.numbers |= names
                if spec.kind == "fourier":
                    needs.periodic |= names
        return needs

    def check_response(self, table: Table, responses: Sequence[str]) -> None:
        """A response may be an input only through its past."""
        present = [*self.numbers, *self.categories, *(name for name, first, _ in self.windows if not first)]
        inputs = set(map(table.column, present))
        for name in responses:
            if table.column(name) in inputs:
                raise InvalidRequest(
                    f"Column {quoted(name)} is both the response and an input, so it would explain itself. "
                    "Only a `fir` basis with a `delay` of 1 or more may read the response.",
                    "#/response",
                )

    def time_inputs(self, table: Table) -> list[str]:
        return [name for name in (*self.numbers, *self.series) if table.column(name).kind == "time"]

    def time_axis(self, requested: TimeAxis | None, table: Table, times: Sequence[str]) -> TimeAxis | None:
        """With origin and unit filled in; None if no input holds `times`."""
        if not times:
            return None
        origin, unit = (requested.origin, requested.unit) if requested else (None, None)
        if unit is None and (periodic := [name for name in times if name in self.periodic]):
            raise InvalidRequest(
                f"A `fourier` basis reads the times in {quoted(periodic[0])}, so its periods need a unit. "
                'Set `time.unit` to "s", "min", "h", "d" or "year".',
                "#/time/unit",
            )
        return TimeAxis(origin=origin or earliest(table.column(name).times() for name in times), unit=unit or "s")

    def read(self, table: Table, axis: TimeAxis | None, times: Sequence[str]) -> Inputs:
        """Of the inputs, only those in `times` may hold times."""
        inputs = Inputs(table.rows, {}, {}, {})
        for name in self.numbers | self.series:
            column = table.column(name)
            is_time = axis is not None and name in times and column.kind == "time"
            values = as_numbers(column.times(), axis) if axis and is_time else column.numbers()
            if name in self.numbers:
                inputs.numbers[name] = values
            if name in self.series:
                inputs.series[name] = np.require(values, np.float64, ["C", "W", "A"])
        for other in (self.response, self.weights and self.weights.column):
            if other:
                inputs.numbers[other] = table.column(other).numbers()
        for name in self.categories:
            column = table.column(name)
            inputs.categories[name] = Category(*column.labels(), column.kind == "number")
        return inputs
