"""Gaussian bumps."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from basisfit.engine.bases.piece import Piece, Setting, evenly_spaced, required
from basisfit.engine.sample import Span
from basisfit.engine.survey import Survey
from basisfit.errors import InvalidRequest, quoted
from basisfit.numerics.compiled import Floats, kernel
from basisfit.numerics.instructions import fma
from basisfit_schemas.basis import GaussianBasis

LOG_2 = (math.log(2), 2.3190468138462996e-17)
EXPONENT_SHIFT = 1.5 * 2**52 + 1023
SERIES = tuple(1 / math.factorial(k) for k in range(13, -1, -1))


class Gaussian(Piece):
    mixes_inputs = True

    def __init__(self, spec: GaussianBasis, inputs: Sequence[str], setting: Setting) -> None:
        self.inputs, self.width = tuple(inputs), required(spec, "width")
        self.centers = np.array(spec.center_points or spec.centers or []).reshape(-1, len(inputs))
        names = ",".join(inputs)
        self.terms = [f"gauss{k + 1}({names})" for k in range(len(self.centers))]

    @staticmethod
    def count(spec: GaussianBasis, levels: Callable[[str], int]) -> int:
        return spec.count or len(spec.centers or spec.center_points or [])

    @staticmethod
    def resolve(spec: GaussianBasis, survey: Survey) -> list[GaussianBasis]:
        if spec.centers or spec.center_points:
            return [spec]
        count = required(spec, "count", ", `centers` or `center_points`")
        lower, upper = (spec.range.lower, spec.range.upper) if spec.range else survey.range_of(spec.inputs[0])
        if spec.width is None and lower == upper:
            raise InvalidRequest(f"Column {quoted(spec.inputs[0])} is constant, so Gaussians need a `range`.")
        centers = evenly_spaced(lower, upper, count) if count > 1 else [lower / 2 + upper / 2]
        width = spec.width or (upper - lower) / max(count - 1, 1)
        return [spec.updated(centers=centers, width=width, count=None, range=None)]

    def fill(self, span: Span, high: Floats, low: Floats) -> None:
        _bumps(np.array([span.read(name) for name in self.inputs]), self.centers, self.width, high)

    def derivative(self, x: Floats, order: int) -> Floats:
        z = (x - self.centers) / self.width
        return (-z if order == 1 else z * z - 1) * np.exp(-z * z / 2) / np.float64(self.width) ** order

    def landmarks(self, lower: float, upper: float) -> Floats:
        return (self.centers + self.width * np.linspace(-6, 6, 49)).ravel()


@kernel
def _bumps(points: Floats, centers: Floats, width: float, out: Floats) -> None:
    for k in range(len(centers)):
        row = out[k]
        for i in range(len(points)):
            values, center = points[i], centers[k, i]
            for n in range(len(values)):
                row[n] = (row[n] if i else 0.0) - ((values[n] - center) / width) ** 2 / 2
        for n in range(points.shape[1]):
            row[n] = _exp(row[n])


@kernel
def _exp(x: float) -> float:
    """For x ≤ 0, to within one rounding. Unlike libm's it can use vector instructions."""
    shifted = fma(x, 1 / LOG_2[0], EXPONENT_SHIFT)  # its lowest bits are the exponent of the result
    halvings = EXPONENT_SHIFT - shifted
    rest, series = fma(halvings, LOG_2[1], fma(halvings, LOG_2[0], x)), 0.0
    for i in range(len(SERIES)):
        series = fma(series, rest, SERIES[i])
    power = np.int64(np.float64(shifted).view(np.int64) << 52).view(np.float64)
    return 0.0 if x < -708 else series * power
