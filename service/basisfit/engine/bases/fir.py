"""Past values of an input. The working terms are centred."""

from collections.abc import Callable, Sequence

import numpy as np

from basisfit.engine.bases.piece import Change, Piece, Setting, required, shift
from basisfit.engine.panels import Lags
from basisfit.engine.sample import Span
from basisfit.engine.survey import CENTER
from basisfit.numerics.compiled import Floats, Integers, allocating_kernel, copy, kernel
from basisfit.numerics.double_double import two_sum
from basisfit_schemas.basis import FirBasis


class Fir(Piece):
    panel_type = Lags

    def __init__(self, spec: FirBasis, inputs: Sequence[str], setting: Setting) -> None:
        (self.input,), self.delay, self.taps = inputs, spec.delay, required(spec, "taps")
        lags = range(self.delay, self.delay + self.taps)
        self.terms = [f"{self.input}[n-{lag}]" if lag else f"{self.input}[n]" for lag in lags]
        self.centers = np.zeros((len(setting.survey.extents), self.taps))
        if setting.has_constant:
            self.centers[:] = setting.survey.of(self.input, lagged=True)[:, CENTER, None]

    @staticmethod
    def count(spec: FirBasis, levels: Callable[[str], int]) -> int:
        return (spec.taps or 0) * len(spec.inputs)

    def fill(self, span: Span, high: Floats, low: Floats) -> None:
        series, starts = span.sample.inputs.series[self.input], span.sample.starts
        _delayed(series, starts, span.positions(), span.bounds, span.group, self.delay, self.centers, high, low)

    def panel(self, span: Span) -> Lags:
        positions = span.positions()
        first, last = positions[0] - self.delay - self.taps + 1, positions[-1] - self.delay
        window = np.zeros(last + 1 - first)
        if last >= 0:
            window[max(-first, 0) :] = span.sample.inputs.series[self.input][max(first, 0) : last + 1]
        window -= self.centers[0, 0]
        return Lags(window, _runs(positions, first + self.delay), self.taps)

    def change(self) -> Change:
        return shift(self.centers)

    def rounding(self) -> Floats:
        return np.abs(self.centers)

    def differences_at(self) -> Floats:
        return np.arange(float(self.taps))


def history_of(spec: FirBasis) -> int:
    """How many rows at the start of a group cannot be fitted."""
    return spec.delay + (spec.taps or 1) - 1 if spec.initial == "discard" else 0


@kernel
def _delayed(
    series: Floats,
    starts: Integers,
    positions: Integers,
    bounds: Integers,
    group: int,
    delay: int,
    centers: Floats,
    high: Floats,
    low: Floats,
) -> None:
    """Before a group's first row the input counts as 0."""
    for s in range(len(bounds) - 1):
        rows, start = positions[bounds[s] : bounds[s + 1]], starts[group + s]
        for tap in range(len(high) if len(rows) else 0):
            values, lag = high[tap, bounds[s] : bounds[s + 1]], delay + tap
            if rows[-1] - rows[0] < len(rows) and rows[0] - lag >= start:
                copy(values, series[rows[0] - lag :])
            else:
                for n, row in enumerate(rows):
                    values[n] = series[row - lag] if row - lag >= start else 0.0
            shift, rests = -centers[group + s, tap], low[tap, bounds[s] :] if len(low) else values
            for n in range(len(values)):
                values[n], rounding = two_sum(values[n], shift)
                if len(low):
                    rests[n] = rounding


@allocating_kernel
def _runs(positions: Integers, origin: int) -> Integers:
    """Runs of consecutive rows, as `Lags` wants them. Short ones keep the sums accurate and within the cache."""
    runs, count, start = np.empty((len(positions), 3), np.int64), 0, 0
    for stop in range(1, len(positions) + 1):
        if stop == len(positions) or positions[stop] > positions[stop - 1] + 1 or stop - start == 2048:
            runs[count, 0], runs[count, 1], runs[count, 2] = start, stop, positions[start] - start - origin
            count, start = count + 1, stop
    return runs[:count]
