"""All the terms of a model: how rows become working terms, and working coefficients become requested ones."""

from collections.abc import Sequence
from copy import copy as twin_of

import numpy as np

from basisfit.engine.bases import FAMILIES
from basisfit.engine.bases.linear import Linear
from basisfit.engine.bases.piece import Change, Piece, Setting, shift
from basisfit.engine.panels import Panel
from basisfit.engine.sample import Span
from basisfit.engine.survey import CENTER, LOWER, UPPER, Survey
from basisfit.errors import InvalidRequest
from basisfit.lazy import lazy
from basisfit.numerics.compiled import Floats, Integers, copy, kernel
from basisfit.numerics.double_double import add, divide, exact_dot
from basisfit_schemas.basis import Basis

WIDE = 12  # from this many terms on, a piece with structure is cheaper as a panel


class Expansion:
    """Resolved bases in the working basis of each group. It holds no rows, so it can travel to workers.

    The terms in `constant` sum to `constant_value`. If there are such terms, inputs and response are centred.
    Without a `response`, a column of ones takes its place.
    """

    def __init__(self, specs: Sequence[Basis], intercept: bool, response: str | None, survey: Survey) -> None:
        self.specs, self.intercept, self.response, self.survey = specs, intercept, response, survey
        self.groups = len(survey.extents)
        self.terms = ["intercept"] if intercept else []
        self.pieces: list[tuple[Piece, slice]] = []
        self.constant, self.constant_value = slice(0, 1) if intercept else None, 1.0
        has_constant = intercept or any(FAMILIES[spec.kind].sums_to_one for spec in specs)
        self.constant_input = None if has_constant else _constant_input(specs, survey)
        has_constant = has_constant or self.constant_input is not None
        for spec in specs:
            family = FAMILIES[spec.kind]
            for inputs in [spec.inputs] if family.mixes_inputs else [[name] for name in spec.inputs]:
                carries = family.sums_to_one and self.constant is None
                self._append(family(spec, inputs, Setting(survey, has_constant, carries)), carries)
        if not self.terms:
            raise InvalidRequest("The model has no terms. Add a basis, or set `intercept` to true.", "#/basis")
        # (g, 1): what is subtracted from the response
        if has_constant and response is not None:
            self.offset = survey.extents[:, survey.slots[response, False], CENTER, None].copy()
        else:
            self.offset = np.zeros((self.groups, 1))

    def _append(self, piece: Piece, carries_constant: bool) -> None:
        place = slice(len(self.terms), len(self.terms) + len(piece.terms))
        self.pieces.append((piece, place))
        self.terms += piece.terms
        if carries_constant:
            self.constant = place
        elif self.constant is None and isinstance(piece, Linear) and self.constant_input in piece.terms:
            index = piece.terms.index(self.constant_input)
            self.constant = slice(place.start + index, place.start + index + 1)
            self.constant_value, piece.centers[:, index] = float(self.survey.of(piece.terms[index])[:, LOWER].min()), 0

    def without_response(self) -> "Expansion":
        twin = twin_of(self)
        twin.response, twin.offset = None, np.zeros_like(self.offset)
        return twin

    def fill(self, span: Span, high: Floats, low: Floats, as_panels: Sequence[Piece] = ()) -> list[Panel]:
        """Writes the working terms and then the response to the rows of a block, skipping pieces `as_panels`."""
        row, panels = int(self.intercept), []
        if self.intercept:
            high[0] = 1.0
        for piece, place in self.pieces:
            if as_panels and piece in as_panels:
                panels.append(piece.panel(span))
                panels[-1].first = place.start
            else:
                stop = row + place.stop - place.start
                piece.fill(span, high[row:stop], low[row:stop])
                row = stop
        if self.response is None:
            high[row] = 1.0
        else:
            names = span.sample.responses or (self.response,)
            span.read_centered(names, self.offset.reshape(-1, len(names)), high[row:], low[row:])
        return panels

    def wide_pieces(self, panel_types: Sequence[type]) -> list[Piece]:
        """Those best held as panels, all of one of these types."""
        wide = [piece for piece, _ in self.pieces if piece.panel_type in panel_types and len(piece.terms) >= WIDE]
        widest = max(wide, key=lambda piece: len(piece.terms), default=None)
        return [piece for piece in wide if widest and piece.panel_type is widest.panel_type]

    def places_beside(self, pieces: Sequence[Piece]) -> Integers:
        """Those of all other terms, and of the response."""
        is_other = np.ones(len(self.terms) + 1, bool)
        for piece, place in self.pieces:
            is_other[place] = piece not in pieces
        return is_other.nonzero()[0]

    def derivative(self, x: Floats, order: int) -> Floats:
        """(p, n), for a model of one input."""
        out = np.zeros((len(self.terms), len(x)))
        for piece, place in self.pieces:
            out[place] = piece.derivative(x, order)
        return out

    @lazy
    def change(self) -> Change:
        """T (2, g, p, p), for θ = Tc, and its inverse (g, p, p)."""
        if self.intercept and len(self.pieces) == 1 and (change := self.pieces[0][0].change()):
            return change
        whole, constant = shift(np.zeros((self.groups, len(self.terms) - 1))), self.constant or slice(0, 0)
        for piece, place in self.pieces:
            if change := piece.change():
                _embed(*change, place.start, constant.start, constant.stop, self.constant_value, *whole)
        return whole

    @lazy
    def unit(self) -> Floats:
        """(p): the coefficients, working or requested, of the function 1; zeros if the model has no constant."""
        unit = np.zeros(len(self.terms))
        if self.constant is not None:
            unit[self.constant] = 1 / self.constant_value
        return unit

    def to_requested(self, working: Floats) -> Floats:
        """θ (g, p) from c (2, g, p), with the response's offset put back. Tc cancels, hence the double-double."""
        constant = self.constant or slice(0, 0)
        theta = np.empty(working.shape[1:])
        _transform(self.change.forward, working, self.offset, constant.start, constant.stop, self.constant_value, theta)
        return theta

    def rounding(self) -> Floats:
        """(g, p): see `Piece.rounding`."""
        sizes = np.zeros((self.groups, len(self.terms)))
        for piece, place in self.pieces:
            sizes[:, place] = piece.rounding()
        return sizes

    def orders(self, requested: Sequence[Basis], index: int) -> Integers:
        """(p): `Piece.orders` for the terms of one of the `requested` bases, and 0 for all others."""
        counts = [1 if FAMILIES[spec.kind].mixes_inputs else len(spec.inputs) for spec in requested]
        orders = np.zeros(len(self.terms), np.int64)
        for piece, place in self.pieces[sum(counts[:index]) : sum(counts[: index + 1])]:
            orders[place] = piece.orders()
        return orders


def _constant_input(specs: Sequence[Basis], survey: Survey) -> str | None:
    """A `linear` input that is one non-zero number throughout, as in a design matrix of one's own."""
    for spec in specs:
        for name in spec.inputs if spec.kind == "linear" else ():
            if survey.of(name)[:, LOWER].min() == survey.of(name)[:, UPPER].max() != 0:
                return name
    return None


@kernel
def _embed(
    own: Floats, own_backward: Floats, at: int, first: int, stop: int, value: float, forward: Floats, backward: Floats
) -> None:
    """Puts a piece's change at its place. Its term 0 is shared out among the terms that sum to `value`."""
    for s in range(len(backward)):
        for part, whole in ((own[0, s], forward[0, s]), (own[1, s], forward[1, s]), (own_backward[s], backward[s])):
            for i in range(1, len(part)):
                copy(whole[at + i - 1, at : at + len(part) - 1], part[i, 1:])
            for i in range(first, stop):
                for j in range(1, len(part)):
                    whole[i, at + j - 1] += part[0, j] / value


@kernel
def _transform(
    forward: Floats, working: Floats, offset: Floats, first: int, stop: int, value: float, out: Floats
) -> None:
    for s in range(len(out)):
        level = divide((offset[s, 0], 0.0), (value, 0.0))
        for j in range(out.shape[1]):
            total = exact_dot(forward[0, s, j], forward[1, s, j], working[0, s], working[1, s])
            out[s, j] = (add(total, level) if first <= j < stop else total)[0]
