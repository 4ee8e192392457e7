"""Decides which rows are fitted, and refuses values that can be neither fitted nor dropped."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import compress

import numpy as np

from basisfit.budget import Budget
from basisfit.engine.sample import EVERY_ROW, Inputs, Sample
from basisfit.engine.survey import CENTER, UNWEIGHTED, Survey, survey
from basisfit.errors import InvalidNoise, InvalidRequest, MissingValue, NotFinite, RankDeficient, quoted
from basisfit.numerics.compiled import Integers, Mask, dot, kernel
from basisfit.operations.inputs import Needs


@dataclass
class Draw:
    sample: Sample
    survey: Survey
    dropped: Mask | None = None  # the rows left out for a missing value


@dataclass
class Screen:
    """`starts` (g + 1) gives the groups. Messages name row k as `row_numbers[k]`, counted from 0."""

    inputs: Inputs
    needs: Needs
    starts: Integers
    budget: Budget
    row_numbers: Integers | None = None
    is_stack: bool = False  # if so, a group with a fault gets no rows, and no error is raised

    def draw(self, drop: bool, allowed: Mask | None = None) -> Draw:
        """`allowed` marks the rows that may be fitted at all."""
        wanted = self._wanted(allowed)
        # Most tables are clean, and the survey, which must read every number anyway, tells if this one is.
        suspects = list(self.inputs.numbers)
        if not self._has_visible_fault():
            draw = self._draw(wanted)
            if draw.survey.is_finite():
                return draw
            suspects = list(compress(suspects, ~np.isfinite(draw.survey.extents[:, :, CENTER].sum(axis=0))))
        wanted = np.ones(self.inputs.size, bool) if wanted is None else wanted
        dropped, spoiled = np.zeros_like(wanted), np.zeros(len(self.starts) - 1, bool)
        for error, name, is_bad, window in self._faults(suspects):
            affected = wanted & (is_bad if window is None else self.reaches(is_bad, *window))
            if error is MissingValue and drop:
                dropped |= affected
                wanted &= ~affected
            elif self.is_stack:
                spoiled |= self.count_by_group(affected) > 0
            elif affected.any():
                row = int(affected.argmax())
                first = row if window is None else max(row - window[1], 0)
                raise self._refusal(error, name, first + int(is_bad[first:].argmax()))
        draw = self._draw(wanted & ~spoiled.repeat(np.diff(self.starts)) if self.is_stack else wanted)
        if not self.is_stack and not draw.survey.is_finite():
            raise NotFinite("The values or their weights are too large to be summed in float64. Rescale them.")
        return Draw(draw.sample, draw.survey, dropped if dropped.any() else None)

    def draw_if_clean(self) -> Draw | None:
        draw = None if self._has_visible_fault() else self._draw(self._wanted(None))
        return draw if draw and draw.survey.is_finite() else None

    def reaches(self, marked: Mask, first: int, last: int) -> Mask:
        """The rows that have a marked row of their group among lags `first` to `last`."""
        if not marked.any():
            return marked
        counts, rows, starts = np.append(0, marked.cumsum()), np.arange(len(marked)), self._group_starts()
        return counts[np.maximum(rows - first + 1, starts)] > counts[np.maximum(rows - last, starts)]

    def count_by_group(self, marked: Mask) -> Integers:
        return np.diff(np.flatnonzero(marked).searchsorted(self.starts))

    def _group_starts(self) -> Integers:
        return self.starts[:-1].repeat(np.diff(self.starts))

    def _wanted(self, wanted: Mask | None) -> Mask | None:
        """Leaves out the history of lags and rows of weight 0. None stands for every row."""
        needs, size = self.needs, self.inputs.size
        if needs.history:
            has_history = np.ones(size, bool)
            has_history[: needs.history] = False
            if len(self.starts) > 2:
                has_history = np.arange(size) - self._group_starts() >= needs.history
            wanted = has_history if wanted is None else wanted & has_history
        if needs.weights and not needs.weights.holds_deviations:
            counts = self.inputs.numbers[needs.weights.column] != 0
            if np.count_nonzero(counts) < size:
                wanted = counts if wanted is None else wanted & counts
        return wanted

    def _has_visible_fault(self) -> bool:
        """Of the kinds that a survey would not show."""
        inputs, weights = self.inputs, self.needs.weights
        if inputs.series and not all(math.isfinite(dot(values, values)) for values in inputs.series.values()):
            return True
        if inputs.categories and any(np.count_nonzero(category.codes < 0) for category in inputs.categories.values()):
            return True
        return bool(weights and np.count_nonzero(inputs.numbers[weights.column] < 0))

    def _faults(self, suspects: list[str]) -> Iterator[tuple[type[InvalidRequest], str, Mask, tuple[int, int] | None]]:
        """Missing values come first, so that a dropped row is not refused for what else it holds."""
        inputs, weights = self.inputs, self.needs.weights
        for name, category in inputs.categories.items():
            yield MissingValue, name, category.codes < 0, None
        unclean = {name: inputs.numbers[name] for name in suspects if not np.isfinite(inputs.numbers[name].sum())}
        for error, test in ((MissingValue, np.isnan), (NotFinite, np.isinf)):
            if error is NotFinite and weights:
                values = inputs.numbers[weights.column]
                yield InvalidNoise, weights.column, (values <= 0) | (values == np.inf), None
            for name, values in unclean.items():
                yield error, name, test(values), None
            for name, first, last in self.needs.windows:
                yield error, name, test(inputs.series[name]), (first, last)

    def _refusal(self, error: type[InvalidRequest], name: str, row: int) -> InvalidRequest:
        number = row if self.row_numbers is None else self.row_numbers[row]
        before, after = f"Column {quoted(name)} has ", f" in row {number + 1}."
        if error is MissingValue:
            return error(f'{before}no value{after} Supply it, or set `missing` to "drop" to leave out such rows.')
        if error is NotFinite:
            return error(f"{before}an infinite value{after} Correct it, or send null and drop the row.")
        holds_deviations = self.needs.weights and self.needs.weights.holds_deviations
        rule = "A standard deviation must be greater than 0" if holds_deviations else "A weight must be 0 or more"
        return error(f"{before}{self.inputs.numbers[name][row]:g}{after} {rule}, and finite.", "#/noise/column")

    def _draw(self, wanted: Mask | None) -> Draw:
        fitted, bounds = EVERY_ROW, self.starts
        if wanted is not None:
            first, stop, is_one_run = _run_of(wanted)
            if is_one_run and len(bounds) == 2:
                bounds = np.array([first, stop])
            elif stop - first < len(wanted) or not is_one_run:
                fitted = wanted.nonzero()[0]
                bounds = fitted.searchsorted(self.starts)
        sample, weights = Sample(self.inputs, self.starts, fitted, bounds, self.budget), UNWEIGHTED
        if self.needs.weights:
            weights = self.needs.weights.precisions(sample.whole())
        return Draw(sample, survey(sample, weights))


@kernel
def _run_of(marked: Mask) -> tuple[int, int, bool]:
    """Where the marked rows start and stop, and whether all between are marked."""
    first, stop, count = 0, len(marked), 0
    while first < stop and not marked[first]:
        first += 1
    while first < stop and not marked[stop - 1]:
        stop -= 1
    for n in range(len(marked)):
        count += marked[n]
    return first, stop, count == stop - first


def check_has_rows(sent: int, fitted: int, dropped: int, needs: Needs) -> None:
    if fitted:
        return
    if not sent:
        raise InvalidRequest("There are no rows. Send `data`, a `grid` with a `count`, or a file.", "#/data")
    if dropped:
        raise MissingValue("Every row lacks a value that the fit uses. Check the columns, or use fewer of them.")
    if needs.history >= sent:
        raise RankDeficient(
            f"The lags reach {needs.history} rows back, which leaves none of the {sent} rows to fit. "
            'Send more rows, use fewer taps or less delay, or set `initial` to "zeros".'
        )
    raise InvalidNoise("Every row has weight 0. Give some a positive weight.", "#/noise/column")
