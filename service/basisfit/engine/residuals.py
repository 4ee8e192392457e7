"""One pass over the residuals of given coefficients: their sums, their correlations, and the gradient W'r."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from basisfit.engine.panels import Band, Lags
from basisfit.engine.rows import Block, Rows
from basisfit.numerics.compiled import Floats, Integers, copy, dot, kernel, summing_kernel
from basisfit.numerics.double_double import add, add_to, exact_dot
from basisfit.numerics.instructions import add_in_any_order, greatest

LAGS = 10
TILE = 1024  # rows at a time
# The columns of `ResidualSums.sums`. All but RSS are of whitened residuals.
COUNT, RSS, WEIGHTED_RSS, SQUARED_STEPS, LARGEST, PRODUCTS = range(6)


@dataclass
class ResidualSums:
    gradient: Floats  # (2, g, p)
    sums: Floats  # (g, PRODUCTS + LAGS); the first step is taken from 0; then Σ r[n]·r[n - l] for l = 1…LAGS
    ends: Floats  # (g, 2, LAGS): the first and the last residuals, padded with 0 on the inside and outside

    @classmethod
    def empty(cls, groups: int, terms: int) -> Self:
        return cls(np.zeros((2, groups, terms)), np.zeros((groups, PRODUCTS + LAGS)), np.zeros((groups, 2, LAGS)))

    def merge(self, later: Self) -> Self:
        """For a single group."""
        (head, tail), (later_head, later_tail) = self.ends[0], later.ends[0]
        sums, count, later_count = self.sums[0], int(self.sums[0, COUNT]), int(later.sums[0, COUNT])
        if not later_count:
            return self
        add_to(self.gradient, later.gradient)
        largest = max(sums[LARGEST], later.sums[0, LARGEST])
        sums += later.sums[0]
        sums[LARGEST] = largest
        sums[SQUARED_STEPS] += tail[-1] * (tail[-1] - 2 * later_head[0])
        sums[PRODUCTS:] += np.convolve(later_head, tail[::-1])[:LAGS]
        head[count:] = later_head[: max(LAGS - count, 0)]
        tail[:] = np.concatenate([tail, later_tail[-later_count:]])[-LAGS:]
        return self

    @property
    def rss(self) -> Floats:
        return self.sums[:, RSS]

    @property
    def weighted_rss(self) -> Floats:
        return self.sums[:, WEIGHTED_RSS]

    @property
    def largest(self) -> Floats:
        return self.sums[:, LARGEST]


def measure(rows: Rows, working: Floats, values: Floats | None) -> ResidualSums:
    """Of one part, for coefficients (2, g, p). Each row's residual is written to `values`."""

    def visit(summary: ResidualSums, block: Block) -> None:
        residual, raw, span = block.residual, block.raw_residual, block.span
        assert residual is not None and raw is not None
        if values is not None:
            values.reshape(len(raw) // 2, -1)[:, span.rows(span.lead)] = raw[::2, span.lead :]
        _add_sums(residual, raw, block.bounds, span.group, summary.sums, summary.ends, np.empty(LAGS + TILE))
        if block.terms is None:
            _add_gradient(block.high, block.low, residual, block.bounds, span.group, summary.gradient)
            return
        dense, gradient = np.zeros((2, 1, len(block.terms) - 1)), np.zeros_like(summary.gradient)
        _add_gradient(block.high, block.low, residual, block.bounds, 0, dense)
        gradient[:, :, block.terms[:-1]] = dense
        for panel in block.panels:
            panel.add_products(residual[0], gradient[0, 0])
        add_to(summary.gradient, gradient)

    return rows.accumulate(
        lambda: ResidualSums.empty(*working.shape[1:]), visit, coefficients=working, panels=rows.wide_pieces(Band, Lags)
    )


@kernel
def _add_gradient(high: Floats, low: Floats, residual: Floats, bounds: Integers, group: int, out: Floats) -> None:
    for s in range(len(bounds) - 1):
        for start in range(bounds[s], bounds[s + 1], TILE):
            stop = min(start + TILE, bounds[s + 1])
            for m in range(len(residual) // 2):
                g, values, rests = group + s + m, residual[2 * m, start:], residual[2 * m + 1, start:]
                for j in range(out.shape[2]):
                    product = exact_dot(high[j, start:stop], low[j, start:], values, rests)
                    out[0, g, j], out[1, g, j] = add((out[0, g, j], out[1, g, j]), product)


@kernel
def _add_sums(
    residual: Floats, raw: Floats, bounds: Integers, group: int, sums: Floats, ends: Floats, window: Floats
) -> None:
    for s in range(len(bounds) - 1):
        for m in range(len(raw) // 2):
            for start in range(bounds[s], bounds[s + 1], TILE):
                own = slice(start, min(start + TILE, bounds[s + 1]))
                _add_run(residual[2 * m, own], raw[2 * m, own], sums[group + s + m], ends[group + s + m], window)


@kernel
def _add_run(whitened: Floats, raw: Floats, sums: Floats, ends: Floats, window: Floats) -> None:
    count, seen = len(raw), int(sums[COUNT])
    values, previous = window[LAGS : LAGS + count], window[LAGS - 1 :]
    copy(window[:LAGS], ends[1])
    copy(values, whitened)
    copy(ends[0, seen : seen + count], values)
    copy(ends[1], window[count:])
    steps = largest = 0.0
    for n in range(count):
        steps = add_in_any_order(steps, (values[n] - previous[n]) ** 2)
        largest = greatest(largest, abs(values[n]))
    sums[COUNT] += count
    sums[RSS] += dot(raw, raw)
    sums[WEIGHTED_RSS] += dot(values, values)
    sums[SQUARED_STEPS] += steps
    sums[LARGEST] = max(sums[LARGEST], largest)
    for lag in range(0, LAGS, 5):
        _add_five_lags(values, window[LAGS - 5 - lag :], sums[PRODUCTS + lag :])


@summing_kernel
def _add_five_lags(values: Floats, earlier: Floats, out: Floats) -> None:
    """In one loop, since loading the values takes longer than multiplying them."""
    a = b = c = d = e = 0.0
    for n in range(len(values)):
        a, b, c = a + values[n] * earlier[n + 4], b + values[n] * earlier[n + 3], c + values[n] * earlier[n + 2]
        d, e = d + values[n] * earlier[n + 1], e + values[n] * earlier[n]
    for lag, total in enumerate((a, b, c, d, e)):
        out[lag] += total
