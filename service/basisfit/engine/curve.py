"""A fitted curve, evaluated in the working basis. In raw powers, φ'Cov φ would cancel catastrophically."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from basisfit.budget import Budget
from basisfit.engine import threads
from basisfit.engine.bases.piece import Piece
from basisfit.engine.expansion import Expansion
from basisfit.engine.panels import Band, Panel, images_of
from basisfit.engine.projection import is_undetermined
from basisfit.engine.rows import PANELS_FROM_VALUES, block_rows
from basisfit.engine.sample import EVERY_ROW, Inputs, Sample, Span
from basisfit.numerics.compiled import Floats, Integers
from basisfit.numerics.triangular import column_lengths


@dataclass(frozen=True)
class Curve:
    expansion: Expansion  # of a single group, without a response
    offset: float
    working: Floats  # (p)
    root: Floats | None = None  # (p, k): a factor of the covariance of `working`
    undetermined: Floats | None = None  # the scales (p), then each null direction (p)

    def at(self, sample: Sample, order: int = 0) -> tuple[Floats, Floats | None]:
        """The curve or that derivative, and its standard error, at each row sent; NaN where a row is not fitted."""
        length, size = block_rows(len(self.working) + 1), sample.inputs.size
        is_plain = order == 0 and self.undetermined is None and size * len(self.working) > PANELS_FROM_VALUES
        pieces = self.expansion.wide_pieces([Band]) if is_plain else ()
        others = self.expansion.places_beside(pieces) if pieces else None
        if 0 < sample.count == size <= length:
            return self._on(sample.whole(), order, pieces, others)
        mean, errors = sample.per_row(), None if self.root is None else sample.per_row()

        def visit(span: Span) -> None:
            mean[span.rows()], spread = self._on(span, order, pieces, others)
            if errors is not None:
                errors[span.rows()] = spread

        first, stop = sample.bounds.tolist()
        threads.spread(visit, [*sample.spans(first, stop, length)])
        return mean, errors

    def along(self, x: Floats, order: int, budget: Budget) -> tuple[Floats, Floats | None]:
        """The same for a curve of one input."""
        inputs, bounds = Inputs(len(x), {self.expansion.specs[0].inputs[0]: x}, {}, {}), np.array([0, len(x)])
        return self.at(Sample(inputs, bounds, EVERY_ROW, bounds, budget), order)

    def _on(
        self, span: Span, order: int, as_bands: Sequence[Piece], others: Integers | None
    ) -> tuple[Floats, Floats | None]:
        span.sample.budget.check()
        terms, bands = self._terms(span, order, as_bands, others)
        terms, offset = self._with_constant(terms, order)
        mean = images_of(self.working[:, None], terms, others, bands)[0] + offset
        if self.root is None:
            return mean, None
        errors = column_lengths(images_of(self.root, terms, others, bands)[None])[0]
        if self.undetermined is not None:
            errors[is_undetermined(terms, self.undetermined[0], self.undetermined[1:].T)] = np.nan
        return mean, errors

    def _terms(
        self, span: Span, order: int, as_bands: Sequence[Piece], others: Integers | None
    ) -> tuple[Floats, list[Panel]]:
        if order:
            return self.expansion.derivative(span.read(self.expansion.specs[0].inputs[0]), order), []
        height = len(self.working) + 1 if others is None else len(others)
        block = np.zeros((2, height, len(span)))
        return block[0, :-1], self.expansion.fill(span, block[0], block[1], as_bands)

    def _with_constant(self, terms: Floats, order: int) -> tuple[Floats, Floats | float]:
        """An input that was constant in the fit stood for 1 in the centring. Here it may have other values."""
        expansion = self.expansion
        if expansion.constant_input is None or expansion.constant is None:
            return terms, 0.0 if order else self.offset
        index = expansion.constant.start
        centring = expansion.change.forward[0, 0, index] - np.eye(len(terms))[index]
        surplus = terms[index] - (0 if order else expansion.constant_value)
        return terms + centring[:, None] * surplus, self.offset * terms[index] / expansion.constant_value
