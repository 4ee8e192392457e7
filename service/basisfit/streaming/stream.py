"""The engine's `Source` for a dataset: each `reduce` is one pass over the partitions."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate
from typing import Any, Self

import numpy as np

from basisfit.budget import LOCAL_LIMITS, Budget
from basisfit.engine.sample import Sample, Summary
from basisfit.engine.survey import Survey
from basisfit.errors import TooLarge, UnreadableFile, quoted
from basisfit.streaming.dataset import Each, Partition, Runner, merged
from basisfit.streaming.history import Stretch, histories
from basisfit.streaming.parts import Place, Reader

MOST_HISTORY_ROWS = 2**24  # of all partitions together, since one process holds them


@dataclass
class Census:
    survey: Survey | None
    dropped: int
    fitted: list[int]  # in each partition
    tails: list[Stretch | None]

    def merge(self, later: Self) -> Self:
        self.survey, self.dropped = merged([self.survey, later.survey]), self.dropped + later.dropped
        self.fitted += later.fitted
        self.tails += later.tails
        for name, levels in self.survey.levels.items() if self.survey else ():
            if len(levels) > LOCAL_LIMITS.max_terms:  # before the levels alone fill the memory
                raise TooLarge(
                    f"Column {quoted(name)} has over {LOCAL_LIMITS.max_terms:,} distinct values, too many to be "
                    "levels. Use a numeric basis for it, or a coarser column."
                )
        return self


class Stream:
    def __init__(
        self, reader: Reader, partitions: Sequence[Any], lengths: Sequence[int], run: Runner, budget: Budget
    ) -> None:
        self._reader, self._partitions, self._run, self._budget = reader, partitions, run, budget
        self._places = [Place(first, rows) for first, rows in zip(accumulate(lengths, initial=0), lengths)]
        self.rows = sum(lengths)
        self._context = 0  # how many fitted rows the places hold as history
        self._failure: UnreadableFile | None = None
        if reader.reach:
            self._check_history(0)
            self._set_histories(self.each(_raw_tail), 0)

    def census(self, context: int) -> Census:
        """Screens and surveys the rows, and gathers the history for passes that need up to `context` rows of it."""
        self._check_history(context)
        census: Census = self.each(_census, context)
        counts = zip(self._places, accumulate(census.fitted, initial=0), census.fitted)
        self._places = [replace(place, fitted_before=before, fitted=fitted) for place, before, fitted in counts]
        self._set_histories(census.tails, context)
        return census

    def reduce(self, task: Callable[[Sample], Summary], context: int = 0) -> Summary:
        if context > self._context:
            self._check_history(context)
            self._set_histories(self.each(_tail, context), context)
        return self.each(_reduce, task, context)

    def each(self, work: Callable[..., Any], *arguments: Any) -> Any:
        """One pass: merges the summaries that `work(reader, partition, place, *arguments)` makes."""
        if self._failure:  # a selection takes an error for a bad candidate, and goes on
            raise self._failure
        started = time.monotonic()
        try:
            return self._run(
                [partial(_at, work, self._reader, place, arguments) for place in self._places], self._partitions
            )
        except UnreadableFile as error:
            self._failure = error
            raise
        finally:
            self._budget.started += time.monotonic() - started  # reading does not use up the time of a subset search

    def _set_histories(self, tails: list[Stretch | None], context: int) -> None:
        befores = histories(tails, context, self._reader.reach)
        self._places = [replace(place, before=before) for place, before in zip(self._places, befores)]
        self._context = context

    def _check_history(self, context: int) -> None:
        lags = context + self._reader.reach
        if sum(min(lags, place.first + place.rows) for place in self._places) > MOST_HISTORY_ROWS:
            raise TooLarge(
                f"Lags of {lags:,} rows are too long to carry across {len(self._places):,} partitions. "
                "Use fewer `lags` or `taps`, less `delay`, or fewer and larger files."
            )


def _at(
    work: Callable[..., Any], reader: Reader, place: Place, arguments: tuple[Any, ...], partition: Partition
) -> Any:
    with np.errstate(all="ignore"):  # as for every operation, but a worker has its own setting
        return work(reader, partition, place, *arguments)


def _raw_tail(reader: Reader, partition: Partition, place: Place) -> Each[Stretch | None]:
    return Each([reader.raw_tail(partition, place)])


def _tail(reader: Reader, partition: Partition, place: Place, context: int) -> Each[Stretch | None]:
    tail = None
    for part in reader.parts(partition, place, context):
        tail = part.tail
    return Each([tail and tail.since(place.first)])


def _census(reader: Reader, partition: Partition, place: Place, context: int) -> Census:
    census, tail = Census(None, 0, [], []), None
    for part in reader.parts(partition, place, context):
        dropped = 0 if part.draw is None or part.draw.dropped is None else int(part.draw.dropped.sum())
        census, tail = census.merge(Census(part.survey(), dropped, [], [])), part.tail
    fitted = census.survey.rows if census.survey else 0
    return replace(census, fitted=[fitted], tails=[tail and tail.since(place.first)])


def _reduce(
    reader: Reader, partition: Partition, place: Place, task: Callable[[Sample], Summary], context: int
) -> Summary | None:
    if not place.fitted:
        return None
    return merged(task(part.sample) for part in reader.parts(partition, place, context) if part.fitted)
