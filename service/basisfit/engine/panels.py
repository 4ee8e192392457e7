"""Wide bases whose structure makes products cheap: banded ones (splines, categories) and lagged ones (filters).

A panel stands for terms `first` to `first + width` of a block, without ever holding them whole.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from basisfit.numerics.compiled import Floats, Integers, dot, kernel, subtract_multiple, summing_kernel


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
        self.add_images(-coefficients[:, None], vector[None])

    def add_products(self, vector: Floats, out: Floats) -> None:
        _band_products(self.places, self.values, vector, out[self.first :])

    def add_images(self, vectors: Floats, images: Floats) -> None:
        _band_images(self.places, self.values, vectors[self.first : self.first + self.width].T.copy(), images)

    def add_gram(self, later: Self, gram: Floats) -> None:
        _band_gram(self.places, self.values, self.first, later.places, later.values, later.first, gram)


@dataclass
class Lags:
    """Term l in data row n of run r is `series[runs[r, 2] + n - l]`, for n from `runs[r, 0]` to `runs[r, 1]`."""

    series: Floats
    runs: Integers
    width: int
    first: int = 0

    @property
    def _joined(self) -> Integers:
        """The runs, with those that were cut only for length made whole."""
        firsts = np.append(True, self.runs[1:, 2] != self.runs[:-1, 2])
        joined = self.runs[firsts]
        joined[:, 1] = self.runs[np.roll(firsts, -1), 1]
        return joined

    def subtract_from(self, vector: Floats, coefficients: Floats) -> None:
        _lag_subtract(self.series, self.runs, vector, coefficients[self.first : self.first + self.width])

    def add_products(self, vector: Floats, out: Floats) -> None:
        _lag_products(self.series, self.runs, vector, out[self.first : self.first + self.width])

    def add_gram(self, later: Self, gram: Floats) -> None:
        top, side = np.zeros(later.width), np.zeros(self.width)
        _correlate_runs(self.series, self.runs, later.series, later.runs, top)
        if later is not self:
            _correlate_runs(later.series, later.runs, self.series, self.runs, side)
        changes = np.zeros((self.width, later.width))
        _lag_changes(self.series, self._joined, later.series, later._joined, changes)
        _lag_gram(top, side, changes, self.first, later.first, gram)


Panel = Band | Lags


def images_of(vectors: Floats, dense: Floats, places: Integers | None, bands: Sequence[Panel]) -> Floats:
    """(k, n): what each vector of coefficients (p, k) makes of each data row.

    The terms at `places`, less the last, are the rows of `dense`, and the rest are `bands`.
    """
    images = (vectors if places is None else vectors[places[:-1]]).T.dot(dense)
    for band in bands:
        assert isinstance(band, Band)
        band.add_images(vectors, images)
    return images


# Unsigned indices spare these loops a test for counting from the end, which would double their time.
_at = np.uint64


@kernel
def _scatter(places: Integers, values: Floats, block: Floats) -> None:
    for k in range(len(values)):
        for n in range(len(places)):
            if places[n] + k >= 0:
                block[_at(places[n] + k), n] = values[k, n]


@kernel
def _band_images(places: Integers, values: Floats, vectors: Floats, images: Floats) -> None:
    for m in range(len(vectors)):
        for k in range(len(values)):
            for n in range(len(places)):
                if places[n] + k >= 0:
                    images[m, n] += values[k, n] * vectors[m, _at(places[n] + k)]


@kernel
def _band_products(places: Integers, values: Floats, vector: Floats, out: Floats) -> None:
    for k in range(len(values)):
        for n in range(len(places)):
            if places[n] + k >= 0:
                out[_at(places[n] + k)] += values[k, n] * vector[n]


@kernel
def _band_gram(
    places: Integers, values: Floats, row: int, later_places: Integers, later: Floats, column: int, gram: Floats
) -> None:
    for i in range(len(values)):
        for j in range(i if row == column else 0, len(later)):
            for n in range(len(places)):
                down, across = places[n] + i, later_places[n] + j
                if min(down, across) >= 0:
                    gram[_at(row + down), _at(column + across)] += values[i, n] * later[j, n]


@summing_kernel
def _lag_subtract(series: Floats, runs: Integers, vector: Floats, coefficients: Floats) -> None:
    fours = len(coefficients) // 4 * 4
    for start, stop, shift in runs:
        target = vector[start:stop]
        for lag in range(0, fours, 4):
            window, (a, b, c, d) = series[shift + start - lag - 3 :], coefficients[lag : lag + 4]
            for n in range(len(target)):
                target[n] -= a * window[n + 3] + b * window[n + 2] + c * window[n + 1] + d * window[n]
        for lag in range(fours, len(coefficients)):
            subtract_multiple(target, coefficients[lag], series[shift + start - lag :])


@kernel
def _lag_products(series: Floats, runs: Integers, vector: Floats, out: Floats) -> None:
    for start, stop, shift in runs:
        _correlate(vector[start:stop], series, shift + start, out)


@kernel
def _correlate_runs(left: Floats, runs: Integers, right: Floats, right_runs: Integers, out: Floats) -> None:
    for r, (start, stop, shift) in enumerate(runs):
        _correlate(left[shift + start : shift + stop], right, right_runs[r, 2] + start, out)


@summing_kernel
def _correlate(vector: Floats, series: Floats, origin: int, out: Floats) -> None:
    """out[l] += Σ vector[n]·series[origin + n - l]. Lags that are four apart share what they load."""
    tiled = len(out) // 16 * 16
    for tile in range(0, tiled, 16):
        for lag in range(tile, tile + 4):
            window = series[origin - lag - 12 :]
            a = b = c = d = 0.0
            for n in range(len(vector)):
                a, b = a + vector[n] * window[n + 12], b + vector[n] * window[n + 8]
                c, d = c + vector[n] * window[n + 4], d + vector[n] * window[n]
            for k, total in enumerate((a, b, c, d)):
                out[lag + 4 * k] += total
    for lag in range(tiled, len(out)):
        out[lag] += dot(vector, series[origin - lag :])


@kernel
def _lag_changes(left: Floats, runs: Integers, right: Floats, right_runs: Integers, changes: Floats) -> None:
    """How the product of lags i and j differs from that of i - 1 and j - 1: only at the ends of runs.

    It is stored at [i, -1 - j], so that the series is read forwards.
    """
    height, width = changes.shape
    for r in range(len(runs)):
        for end, sign in ((runs[r, 0], -1.0), (runs[r, 1], 1.0)):
            window = right[right_runs[r, 2] + end - width + 1 :]
            for i in range(1, height):
                subtract_multiple(changes[i, :-1], sign * left[runs[r, 2] + end - i], window)


@kernel
def _lag_gram(top: Floats, side: Floats, changes: Floats, row: int, column: int, gram: Floats) -> None:
    """From its first row and column, along each diagonal."""
    height, width = changes.shape
    for diagonal in range(0 if row == column else 1 - height, width):
        i, j = max(-diagonal, 0), max(diagonal, 0)
        total, change = side[i] if i else top[j], 0.0
        for step in range(min(height - i, width - j)):
            change += changes[i + step, width - 1 - j - step]
            gram[row + i + step, column + j + step] += total + change
