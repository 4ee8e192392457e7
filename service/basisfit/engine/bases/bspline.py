"""B-splines, by de Boor's recurrence."""

from collections.abc import Callable, Sequence

import numpy as np

from basisfit.engine.bases.piece import BandedPiece, Setting, evenly_spaced, required
from basisfit.engine.panels import Band
from basisfit.engine.sample import Span
from basisfit.engine.survey import Survey
from basisfit.errors import InvalidRequest, quoted
from basisfit.numerics.compiled import Floats, Integers, allocating_kernel
from basisfit_schemas.basis import BSplineBasis
from basisfit_schemas.dataset import Range


class BSpline(BandedPiece):
    def __init__(self, spec: BSplineBasis, inputs: Sequence[str], setting: Setting) -> None:
        (self.input,), self.degree, self.skip = inputs, spec.degree, int(not setting.carries_constant)
        ends, inner = required(spec, "range"), required(spec, "knots")
        if inner and not ends.lower < inner[0] <= inner[-1] < ends.upper:
            raise InvalidRequest(
                f"The knots for {quoted(self.input)} must lie strictly between {ends.lower!r} and {ends.upper!r}. "
                "List interior knots only, or give a wider `range`."
            )
        self.overlap = spec.degree + 1
        self.knots = np.array([ends.lower] * (spec.degree + 1) + inner + [ends.upper] * (spec.degree + 1))
        self.terms = [f"spline{k + 1}({self.input})" for k in range(self.skip, len(inner) + spec.degree + 1)]

    @staticmethod
    def count(spec: BSplineBasis, levels: Callable[[str], int]) -> int:
        return ((spec.count or len(spec.knots or [])) + spec.degree + 1) * len(spec.inputs)

    @staticmethod
    def resolve(spec: BSplineBasis, survey: Survey) -> list[BSplineBasis]:
        resolved = []
        for name in spec.inputs:
            lower, upper = (spec.range.lower, spec.range.upper) if spec.range else survey.range_of(name)
            if lower == upper:
                raise InvalidRequest(f"Column {quoted(name)} is constant, so a spline of it needs a `range`.")
            knots = spec.knots
            if knots is None:
                knots = evenly_spaced(lower, upper, required(spec, "count", " or `knots`") + 2)[1:-1]
            ends = Range(lower=lower, upper=upper)
            resolved.append(spec.updated(inputs=[name], knots=knots, count=None, range=ends))
        return resolved

    def panel(self, span: Span) -> Band:
        return self._band(span.read(self.input), 0)

    def derivative(self, x: Floats, order: int) -> Floats:
        out = np.zeros((len(self.terms), len(x)))
        if order <= self.degree:
            self._band(x, order).fill(out)
        return out

    def _band(self, x: Floats, order: int) -> Band:
        places, values = _de_boor(x, self.knots, self.degree, order)
        places -= self.skip
        return Band(places, values, len(self.terms))

    def rounding(self) -> float:
        return 1.0

    def landmarks(self, lower: float, upper: float) -> Floats:
        knots = np.unique(self.knots)
        inside = np.linspace(knots[:-1], knots[1:], 4 * self.degree + 2).ravel()
        return np.concatenate([inside, np.nextafter(knots, -np.inf)])  # both sides of a kink or a step

    def differences_at(self) -> Floats:
        """The Greville points."""
        window = self.knots[1:-1] if self.degree else self.knots
        return np.lib.stride_tricks.sliding_window_view(window - self.knots[0], self.degree or 2).mean(axis=1)


@allocating_kernel
def _de_boor(x: Floats, knots: Floats, degree: int, order: int) -> tuple[Integers, Floats]:
    """The first spline that is not 0 at each x, and the values or derivatives of it and its `degree` followers."""
    places, values = np.zeros(len(x), np.int64), np.zeros((degree + 1, len(x)))
    # All points take each step together, so that no step waits for the one before.
    pieces = len(knots) - 2 * degree - 1
    while pieces > 1:
        half = pieces // 2
        edges = knots[degree + half :]
        for n in range(len(x)):
            places[n] += half * (edges[np.uint64(places[n])] <= x[n])
        pieces -= half
    for n in range(len(x)):
        values[0, n] = 1.0
    for level in range(1, degree + 1):
        for k in range(level - 1, -1, -1):
            own, following, lefts, rights = (
                values[k],
                values[k + 1],
                knots[degree + k + 1 - level :],
                knots[degree + k + 1 :],
            )
            for n in range(len(x)):
                left, right = lefts[np.uint64(places[n])], rights[np.uint64(places[n])]
                share = own[n] / (right - left)
                falling, rising = (-1.0 * level, 1.0 * level) if level > degree - order else (right - x[n], x[n] - left)
                own[n] = falling * share
                following[n] += rising * share
    return places, values
