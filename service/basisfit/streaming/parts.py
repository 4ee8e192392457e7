"""Reads one partition as samples for the engine. All of this runs where the rows are."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from basisfit.budget import Budget
from basisfit.engine.sample import EVERY_ROW, Inputs, Sample
from basisfit.engine.survey import Survey, survey
from basisfit.errors import UnreadableFile
from basisfit.operations.sampling import Draw, Screen
from basisfit.streaming.columns import Columns, located
from basisfit.streaming.dataset import Partition
from basisfit.streaming.history import Stretch, joined


@dataclass(frozen=True)
class Place:
    """Where a partition lies in the table."""

    first: int
    rows: int
    before: Stretch | None = None
    fitted_before: int = 0
    fitted: int | None = None  # once its rows have been screened


@dataclass
class Part:
    sample: Sample
    lead: int  # how many of its rows are history
    tail: Stretch | None
    draw: Draw | None  # None if the rows are known to be clean

    @property
    def fitted(self) -> int:
        return int(self.sample.bounds[1] - self.sample.bounds[0])

    def survey(self) -> Survey:
        """Of its own rows alone: the engine's counts every row of a lagged series."""
        assert self.draw is not None
        own, inputs = self.draw.survey, self.sample.inputs.take(slice(self.lead, None))
        if self.lead and inputs.series:
            starts = np.array([0, inputs.size])
            series = Sample(Inputs(inputs.size, {}, inputs.series, {}), starts, EVERY_ROW, starts, self.sample.budget)
            own.extents[:, len(inputs.numbers) :] = survey(series).extents
        return own


@dataclass(frozen=True)
class Reader:
    columns: Columns
    drop: bool
    reach: int  # the longest lag of any filter

    def raw_tail(self, partition: Partition, place: Place) -> Stretch | None:
        """The rows that the next partition's filters read. Without them, not even its first rows can be screened."""
        tail = None
        for stretch in self._stretches(partition, place):
            tail = joined(tail, stretch.tail(0, self.reach)).tail(0, self.reach)
        return tail

    def parts(self, partition: Partition, place: Place, context: int) -> Iterator[Part]:
        history = place.before and place.before.tail(context, self.reach)
        fitted_before = place.fitted_before
        for own in self._stretches(partition, place):
            stretch, draw = joined(history if history and history.inputs.size else None, own), None
            lead = stretch.inputs.size - own.inputs.size
            if place.fitted == place.rows:
                stretch.is_fitted[lead:] = True
            else:
                draw = self._screen(stretch, lead, partition, place)
                stretch.is_fitted[draw.sample.whole().rows()] = True
            history = stretch.tail(context, self.reach) if context or self.reach else None
            part = Part(_sample(stretch, lead, fitted_before), lead, history, draw)
            fitted_before += part.fitted
            yield part
        if place.fitted not in (None, fitted_before - place.fitted_before):
            raise _changed(partition)

    def _stretches(self, partition: Partition, place: Place) -> Iterator[Stretch]:
        first = place.first
        for inputs in self.columns.read(partition, first):
            yield Stretch(inputs, np.arange(first, first + inputs.size), np.zeros(inputs.size, bool))
            first += inputs.size
        if first != place.first + place.rows:
            raise _changed(partition)

    def _screen(self, stretch: Stretch, lead: int, partition: Partition, place: Place) -> Draw:
        size = stretch.inputs.size
        # A message counts the rows of the file, unless a filter may find the fault in an earlier one.
        numbers = stretch.numbers if self.reach else stretch.numbers - (place.first - partition.offset)
        screen = Screen(stretch.inputs, self.columns.needs, np.array([0, size]), Budget(), numbers)
        with located(partition, None if self.reach else 0):
            return screen.draw(self.drop, np.arange(size) >= lead if lead else None)


def _sample(stretch: Stretch, lead: int, fitted_before: int) -> Sample:
    is_fitted, size = stretch.is_fitted, stretch.inputs.size
    context, count, first = int(is_fitted[:lead].sum()), int(np.count_nonzero(is_fitted)), int(is_fitted.argmax())
    if is_fitted[first : first + count].all():
        fitted, bounds = EVERY_ROW, np.array([first + context, first + count])
    else:
        fitted, bounds = np.flatnonzero(is_fitted), np.array([context, count])
    return Sample(
        stretch.inputs, np.array([0, size]), fitted, bounds, Budget(), context, stretch.numbers, fitted_before
    )


def _changed(partition: Partition) -> UnreadableFile:
    return UnreadableFile(
        f"The rows of {partition.title} differ from one pass to the next. Fit data that no longer change; "
        "a Dask DataFrame that is random must be persisted first."
    )
