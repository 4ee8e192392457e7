"""What the data decide about a basis: the ranges, centres and levels of the fitted rows."""

from dataclasses import dataclass
from itertools import compress
from typing import Self

import numpy as np

from basisfit.engine import threads
from basisfit.engine.gathering import end_of_matrix, gather
from basisfit.engine.sample import Sample, shares
from basisfit.numerics.compiled import Floats, Integers, allocating_kernel, dot, kernel
from basisfit.numerics.instructions import add_in_any_order, greatest, least

LOWER, UPPER, CENTER, WEIGHT = range(4)
UNWEIGHTED: Floats = np.empty(0)
SHARE_VALUES = 2**19
TILE = 256  # rows at a time


@dataclass
class Survey:
    """`extents[group, slot]` holds LOWER, UPPER, the weighted mean CENTER, and the total WEIGHT behind it."""

    slots: dict[tuple[str, bool], int]  # by column name and whether it is read at a lag
    extents: Floats
    levels: dict[str, list[str]]
    numeric_levels: frozenset[str]  # the columns whose levels sort as numbers
    rows: int

    def of(self, name: str, lagged: bool = False) -> Floats:
        """(g, 4)"""
        return self.extents[:, self.slots[name, lagged]]

    def range_of(self, name: str) -> tuple[float, float]:
        """That of the first group."""
        lower, upper, _, _ = self.extents[0, self.slots[name, False]].tolist()
        return lower, upper

    def is_finite(self) -> bool:
        """Whether every number that was surveyed is."""
        return _has_finite_centers(self.extents)

    def merge(self, later: Self) -> Self:
        self.extents = _pooled(np.concatenate([self.extents, later.extents]))
        for name, levels in later.levels.items():
            union = {*self.levels[name], *levels}
            self.levels[name] = sorted(sorted(union), key=float) if name in self.numeric_levels else sorted(union)
        self.rows += later.rows
        return self

    def pooled(self) -> "Survey":
        """That of all groups together."""
        return Survey(self.slots, _pooled(self.extents), self.levels, self.numeric_levels, self.rows)


def survey(sample: Sample, weights: Floats = UNWEIGHTED) -> Survey:
    """`weights` has one for each fitted row. A missing or infinite number shows as a CENTER that is not finite."""
    inputs, bounds = sample.inputs, sample.bounds
    names, count = tuple(inputs.numbers), sample.count
    if not names:
        extents = np.empty((len(bounds) - 1, 0, 4))
    elif len(bounds) > 2 or count * len(names) <= 2 * SHARE_VALUES:
        extents = _scan(sample.layout(names), sample.fitted, bounds, weights)
    else:
        extents = _scan_in_shares(sample, sample.layout(names), weights)
    found = Survey({(name, False): slot for slot, name in enumerate(names)}, extents, {}, frozenset(), count)

    for name, values in inputs.series.items():
        found.slots[name, True] = len(found.slots)
        found.extents = np.concatenate([found.extents, _scan_series(values, sample.starts)], axis=1)
    for name, (codes, labels, is_numeric) in inputs.categories.items():
        seen = np.zeros(len(labels) + 1, bool)
        seen[codes[sample.whole().rows(sample.context)]] = True
        found.levels[name] = list(compress(labels, seen.tolist()))
        if is_numeric:
            found.numeric_levels |= {name}
    return found


def _scan_in_shares(sample: Sample, layout: Integers, weights: Floats) -> Floats:
    start, stop = sample.bounds.tolist()
    cuts = shares(start, stop, SHARE_VALUES // len(layout) + 1, 16)
    scans = threads.spread(lambda cut: _scan(layout, sample.fitted, np.array(cut), weights[cut[0] - start :]), cuts)
    return _pooled(np.concatenate(scans))


def _pooled(extents: Floats) -> Floats:
    lower, upper, weight = extents[..., LOWER].min(0), extents[..., UPPER].max(0), extents[..., WEIGHT].sum(0)
    center = np.where(weight > 0, (extents[..., CENTER] * (extents[..., WEIGHT] / weight)).sum(0), 0)
    is_inside = np.isfinite(center) & (weight > 0)
    return np.stack([lower, upper, np.where(is_inside, center.clip(lower, upper), center), weight], axis=-1)[None]


def _scan(layout: Integers, fitted: Integers, bounds: Integers, weights: Floats) -> Floats:
    extents = np.zeros((len(bounds) - 1, len(layout), 4))
    _scan_into(layout, fitted, bounds, weights, extents)
    return extents


@allocating_kernel
def _scan_into(layout: Integers, fitted: Integers, bounds: Integers, weights: Floats, extents: Floats) -> None:
    _scan_tiles(layout, fitted, bounds, weights, extents, np.empty((len(layout), TILE + 8)), np.zeros(len(layout)))


@kernel
def _scan_tiles(
    layout: Integers, fitted: Integers, bounds: Integers, weights: Floats, extents: Floats, tile: Floats, zeros: Floats
) -> None:
    first = 0
    while first < len(layout):
        stop = end_of_matrix(layout, first)
        for s in range(len(bounds) - 1):
            own, weight = extents[s, first:stop], 0.0
            for extent in own:
                extent[LOWER], extent[UPPER] = np.inf, -np.inf
            for start in range(bounds[s], bounds[s + 1], TILE):
                count = min(TILE, bounds[s + 1] - start)
                gather(layout[first:stop], fitted, start, 0, count, zeros, tile, tile[:0])
                weight += _extend(own, tile, count, weights[start - bounds[0] : start - bounds[0] + count])
            for extent in own:
                _finish(extent, weight)
        first = stop


@kernel
def _extend(extents: Floats, tile: Floats, count: int, weights: Floats) -> float:
    """By `count` values in each row of `tile`. Returns their weight."""
    weight = 0.0 if len(weights) else float(count)
    for n in range(len(weights)):
        weight = add_in_any_order(weight, weights[n])
    for j in range(len(extents)):
        values, lower, upper, total = tile[j, :count], extents[j, LOWER], extents[j, UPPER], 0.0
        for n in range(count):
            lower, upper = least(lower, values[n]), greatest(upper, values[n])
            total = add_in_any_order(total, values[n])
        extents[j, LOWER], extents[j, UPPER] = lower, upper
        extents[j, CENTER] += dot(values, weights) if len(weights) else total
    return weight


@allocating_kernel
def _scan_series(values: Floats, starts: Integers) -> Floats:
    """Any row of a group can be some fitted row's history, so all that are finite count."""
    extents = np.zeros((len(starts) - 1, 1, 4))
    for s in range(len(starts) - 1):
        lower, upper, total, count = np.inf, -np.inf, 0.0, 0
        for value in values[starts[s] : starts[s + 1]]:
            if abs(value) < np.inf:
                lower, upper, total, count = least(lower, value), greatest(upper, value), total + value, count + 1
        extents[s, 0, LOWER], extents[s, 0, UPPER], extents[s, 0, CENTER] = lower, upper, total
        _finish(extents[s, 0], float(count))
    return extents


@kernel
def _has_finite_centers(extents: Floats) -> bool:
    total = 0.0
    for s in range(len(extents)):
        for j in range(extents.shape[1]):
            total += 0.0 * extents[s, j, CENTER]
    return total == 0


@kernel
def _finish(extent: Floats, weight: float) -> None:
    """Turns a total into a mean. Rounding must not move that of a constant column off the constant."""
    extent[WEIGHT] = weight
    if weight > 0 and abs(extent[CENTER]) < np.inf:
        extent[CENTER] = min(max(extent[CENTER] / weight, extent[LOWER]), extent[UPPER])
