"""One indicator for each level."""

from collections.abc import Callable, Sequence

import numpy as np

from basisfit.engine.bases.piece import BandedPiece, Setting, required
from basisfit.engine.panels import Band
from basisfit.engine.sample import Span
from basisfit.engine.survey import Survey
from basisfit_schemas.basis import CategoricalBasis


class Categorical(BandedPiece):
    def __init__(self, spec: CategoricalBasis, inputs: Sequence[str], setting: Setting) -> None:
        (self.input,), self.levels, self.skip = inputs, required(spec, "levels"), int(not setting.carries_constant)
        self.terms = [f"{self.input}={level}" for level in self.levels[self.skip :]]

    @staticmethod
    def count(spec: CategoricalBasis, levels: Callable[[str], int]) -> int:
        return sum(len(spec.levels) if spec.levels else levels(name) for name in spec.inputs)

    @staticmethod
    def resolve(spec: CategoricalBasis, survey: Survey) -> list[CategoricalBasis]:
        return [spec.updated(inputs=[name], levels=spec.levels or survey.levels[name]) for name in spec.inputs]

    def panel(self, span: Span) -> Band:
        return Band(span.read_levels(self.input, self.levels) - self.skip, np.ones((1, len(span))), len(self.terms))
