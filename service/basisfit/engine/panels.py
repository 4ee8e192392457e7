"""Wide bases whose structure makes products cheap: banded ones (splines, categories) and lagged ones (filters).

A panel stands for terms `first` to `first + width` of a block, without ever holding them whole.
"""

from dataclasses import dataclass
from typing import Self

from basisfit.engine.numerics.compiled import Floats, Integers, dot, kernel, subtract_multiple


@dataclass
class Band:
    """In data row n only terms `places[n]` + k are not 0, with `values[k, n]`. A place of -1 is a left-out term."""

    places: Integers
    values: Floats
    width: int
    first: int = 0

    def fill(self, block: Floats) -> None:
        block[:] = 0
        _scatter(self.places, self.values, block)

    def subtract_from(self, vector: Floats, coefficients: Floats) -> None:
        _band_subtract(self.places, self.values, vector, coefficients[self.first :])

    def add_products(self, vector: Floats, out: Floats) -> None:
        _band_products(self.places, self.values, vector, out[self.first :])

    def add_gram(self, later: Self, gram: Floats) -> None:
        _band_gram(self.places, self.values, self.first, later.places, later.values, later.first, gram)


@dataclass
class Lags:
    """Term l in data row n of run r is `series[runs[r, 2] + n - l]`, for n from `runs[r, 0]` to `runs[r, 1]`."""

    series: Floats
    runs: Integers
    width: int
    first: int = 0

    def subtract_from(self, vector: Floats, coefficients: Floats) -> None:
        _lag_subtract(self.series, self.runs, vector, coefficients[self.first : self.first + self.width])

    def add_products(self, vector: Floats, out: Floats) -> None:
        _lag_products(self.series, self.runs, vector, out[self.first : self.first + self.width])

    def add_gram(self, later: Self, gram: Floats) -> None:
        place = (self.first, later.first, self.width, later.width)
        _lag_gram(self.series, self.runs, later.series, later.runs, place, gram)


Panel = Band | Lags


@kernel
def _scatter(places: Integers, values: Floats, block: Floats) -> None:
    for k in range(len(values)):
        for n, place in enumerate(places):
            if place + k >= 0:
                block[place + k, n] = values[k, n]


@kernel
def _band_subtract(places: Integers, values: Floats, vector: Floats, coefficients: Floats) -> None:
    for k in range(len(values)):
        for n, place in enumerate(places):
            if place + k >= 0:
                vector[n] -= values[k, n] * coefficients[place + k]


@kernel
def _band_products(places: Integers, values: Floats, vector: Floats, out: Floats) -> None:
    for n, place in enumerate(places):
        for k in range(max(-place, 0), len(values)):
            out[place + k] += values[k, n] * vector[n]


@kernel
def _band_gram(
    places: Integers, values: Floats, row: int, later_places: Integers, later: Floats, column: int, gram: Floats
) -> None:
    for n, place in enumerate(places):
        later_place = later_places[n]
        for i in range(max(-place, 0), len(values)):
            for j in range(i if row == column else max(-later_place, 0), len(later)):
                gram[row + place + i, column + later_place + j] += values[i, n] * later[j, n]


@kernel
def _lag_subtract(series: Floats, runs: Integers, vector: Floats, coefficients: Floats) -> None:
    for start, stop, shift in runs:
        for lag in range(len(coefficients)):
            subtract_multiple(vector[start:stop], coefficients[lag], series[shift + start - lag :])


@kernel
def _lag_products(series: Floats, runs: Integers, vector: Floats, out: Floats) -> None:
    for start, stop, shift in runs:
        for lag in range(len(out)):
            out[lag] += dot(vector[start:stop], series[shift + start - lag :])


@kernel
def _lag_gram(
    left: Floats, runs: Integers, right: Floats, right_runs: Integers, place: tuple[int, int, int, int], gram: Floats
) -> None:
    """The first entry of each diagonal is a correlation; each next one differs from it only at the ends of runs."""
    row, column, height, width = place
    for diagonal in range(0 if row == column else 1 - height, width):
        i, j, total = max(-diagonal, 0), max(diagonal, 0), 0.0
        for r, (start, stop, shift) in enumerate(runs):
            total += dot(left[shift + start - i : shift + stop - i], right[right_runs[r, 2] + start - j :])
        gram[row + i, column + j] += total
        change = 0.0
        for step in range(1, min(height - i, width - j)):
            for r in range(len(runs)):
                a, b = runs[r, 2] - i - step, right_runs[r, 2] - j - step
                change += left[a + runs[r, 0]] * right[b + runs[r, 0]] - left[a + runs[r, 1]] * right[b + runs[r, 1]]
            gram[row + i + step, column + j + step] += total + change
