"""Cosines and sines. Phases are reduced to a fraction of a turn in double-double, so a large input costs no digit."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from basisfit.engine.bases.piece import Piece, Setting
from basisfit.engine.sample import Span
from basisfit.engine.survey import LOWER, UPPER
from basisfit.errors import InvalidRequest
from basisfit.numerics.compiled import Floats, Integers, kernel
from basisfit.numerics.double_double import Pair, divide, multiply, two_sum
from basisfit.numerics.instructions import fma
from basisfit_schemas.basis import FourierBasis

TURN = (2 * math.pi, 2.4492935982947064e-16)
MOST_CYCLES = 50_000
# Taylor series in the square of the angle, highest power first. Both are exact to rounding within ±π/4.
COSINE = tuple((-1) ** k / math.factorial(2 * k) for k in range(8, -1, -1))
SINE = tuple((-1) ** k / math.factorial(2 * k + 1) for k in range(8, -1, -1))


class Fourier(Piece):
    def __init__(self, spec: FourierBasis, inputs: Sequence[str], setting: Setting) -> None:
        (self.input,), self.origin, self.harmonics = inputs, spec.origin, spec.harmonics
        unit = TURN if spec.angular_frequencies else (1.0, 0.0)
        self.frequencies = np.empty((len(_listed(spec)) * spec.harmonics, 2))
        _find_frequencies(np.array(_listed(spec)), bool(spec.periods), unit, self.frequencies)
        numbers = range(1, len(self.frequencies) + 1)
        self.terms = [f"{wave}{number}({self.input})" for wave in ("cos", "sin") for number in numbers]
        self.sizes = np.empty((len(setting.survey.extents), len(self.terms)))
        _find_sizes(setting.survey.extents, setting.survey.slots[self.input, False], self.frequencies, self.sizes)

    @staticmethod
    def count(spec: FourierBasis, levels: Callable[[str], int]) -> int:
        return 2 * len(_listed(spec)) * spec.harmonics * len(spec.inputs)

    def fill(self, span: Span, high: Floats, low: Floats) -> None:
        _waves(span.read(self.input), self.origin, self.frequencies, high)

    def derivative(self, x: Floats, order: int) -> Floats:
        waves = np.empty((len(self.terms), len(x)))
        _waves(x, self.origin, self.frequencies, waves)
        cosines, sines = np.split(waves, 2)
        rates = (TURN[0] * self.frequencies[:, :1]) ** order
        return np.vstack([-rates * sines, rates * cosines] if order == 1 else [-rates * cosines, -rates * sines])

    def rounding(self) -> Floats:
        return self.sizes

    def landmarks(self, lower: float, upper: float) -> Floats:
        if not (cycles := self.frequencies[:, 0].max() * (upper - lower)) <= MOST_CYCLES:
            raise InvalidRequest(f"The model has over {MOST_CYCLES:,} cycles in the range. Give a narrower `range`.")
        return np.linspace(lower, upper, int(16 * cycles) + 2)

    def orders(self) -> Integers:
        return np.arange(len(self.terms)) % self.harmonics + 1


def _listed(spec: FourierBasis) -> list[float]:
    return spec.frequencies or spec.angular_frequencies or spec.periods or []


@kernel
def _find_frequencies(listed: Floats, are_periods: bool, unit: Pair, out: Floats) -> None:
    """(k, 2): cycles for each unit of the input."""
    harmonics = len(out) // len(listed)
    for k in range(len(out)):
        value, harmonic = (listed[k // harmonics], 0.0), (k % harmonics + 1.0, 0.0)
        out[k, 0], out[k, 1] = divide(harmonic, value) if are_periods else divide(multiply(harmonic, value), unit)


@kernel
def _find_sizes(extents: Floats, slot: int, frequencies: Floats, sizes: Floats) -> None:
    """The rank test allows for a hundred roundings. An input is off by a few at most, hence a tenth of the phase."""
    for s in range(len(sizes)):
        reach = max(abs(extents[s, slot, LOWER]), abs(extents[s, slot, UPPER]))
        for term in range(sizes.shape[1]):
            sizes[s, term] = 1 + TURN[0] * frequencies[term % len(frequencies), 0] * reach / 10


@kernel
def _waves(x: Floats, origin: float, frequencies: Floats, out: Floats) -> None:
    """libm's sine takes radians and cannot use vector instructions; this is ten times as fast."""
    for k in range(len(frequencies)):
        cosines, sines, frequency = out[k], out[len(frequencies) + k], (frequencies[k, 0], frequencies[k, 1])
        for n in range(len(x)):
            turns, rest = multiply(frequency, two_sum(x[n], -origin))
            turns, rest = turns - np.rint(turns), rest - np.rint(rest)
            quarters = np.rint(4 * (turns + rest))
            angle = TURN[0] * ((turns - quarters / 4) + rest)
            cosine = sine = 0.0
            for i in range(9):
                cosine, sine = fma(cosine, angle * angle, COSINE[i]), fma(sine, angle * angle, SINE[i])
            sine *= angle
            quarters -= 4 * np.floor(quarters / 4)
            if quarters == 1 or quarters == 3:
                cosine, sine = -sine, cosine
            cosines[n], sines[n] = (-cosine, -sine) if quarters >= 2 else (cosine, sine)
