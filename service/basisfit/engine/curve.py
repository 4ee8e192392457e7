"""A fitted curve, evaluated in the working basis. In raw powers, φ'Cov φ would cancel catastrophically."""

from dataclasses import dataclass

import numpy as np

from basisfit.engine.expansion import Expansion
from basisfit.engine.inference.influence import Nothing
from basisfit.engine.numerics.compiled import Floats
from basisfit.engine.numerics.triangular import column_lengths
from basisfit.engine.projection import is_undetermined
from basisfit.engine.rows import Block, Rows
from basisfit.engine.sample import Sample
from basisfit.engine.whitening import WHITE


@dataclass(frozen=True)
class Curve:
    expansion: Expansion  # of a single group, without a response
    offset: float
    working: Floats  # (p)
    root: Floats | None = None  # (p, k): a factor of the covariance of `working`
    undetermined: Floats | None = None  # the scales (p), then each null direction (p)

    def at(self, sample: Sample, order: int = 0) -> tuple[Floats, Floats | None]:
        """The curve or that derivative, and its standard error, at each row sent; NaN where a row is not fitted."""
        rows = Rows(sample, self.expansion, WHITE)
        mean, errors = rows.per_row(), None if self.root is None else rows.per_row()
        assert mean is not None

        def visit(_: Nothing, block: Block) -> None:
            places, terms = block.span.rows(), block.matrix[:-1]
            if order:
                terms = self.expansion.derivative(block.span.read(self.expansion.specs[0].inputs[0]), order)
            terms, offset = self._with_constant(terms, order)
            mean[places] = self.working @ terms + offset
            if errors is not None and self.root is not None:
                spread = column_lengths((self.root.T @ terms)[None])[0]
                if self.undetermined is not None:
                    spread[is_undetermined(terms, self.undetermined[0], self.undetermined[1:].T)] = np.nan
                errors[places] = spread

        rows.accumulate(Nothing, visit)
        return mean, errors

    def _with_constant(self, terms: Floats, order: int) -> tuple[Floats, Floats | float]:
        """An input that was constant in the fit stood for 1 in the centring. Here it may have other values."""
        expansion = self.expansion
        if expansion.constant_input is None or expansion.constant is None:
            return terms, 0.0 if order else self.offset
        index = expansion.constant.start
        centring = expansion.change.forward[0, 0, index] - np.eye(len(terms))[index]
        surplus = terms[index] - (0 if order else expansion.constant_value)
        return terms + centring[:, None] * surplus, self.offset * terms[index] / expansion.constant_value
