"""Inputs as they are. The working terms are centred."""

from collections.abc import Callable, Sequence

import numpy as np

from basisfit.engine.bases.piece import Change, Piece, Setting, shift
from basisfit.engine.sample import Span
from basisfit.engine.survey import CENTER
from basisfit.numerics.compiled import Floats
from basisfit_schemas.basis import LinearBasis


class Linear(Piece):
    mixes_inputs = True

    def __init__(self, spec: LinearBasis, inputs: Sequence[str], setting: Setting) -> None:
        survey = setting.survey
        self.terms, self.inputs = list(inputs), tuple(inputs)
        means = survey.extents[:, :, CENTER].take([survey.slots[name, False] for name in inputs], axis=1)
        self.centers = means if setting.has_constant else np.zeros(means.shape)

    @staticmethod
    def count(spec: LinearBasis, levels: Callable[[str], int]) -> int:
        return len(spec.inputs)

    def fill(self, span: Span, high: Floats, low: Floats) -> None:
        span.read_centered(self.inputs, self.centers, high, low)

    def derivative(self, x: Floats, order: int) -> Floats:
        return np.full((len(self.terms), len(x)), float(order == 1))

    def change(self) -> Change:
        return shift(self.centers)

    def rounding(self) -> Floats:
        return np.abs(self.centers)
