"""Polynomials. The working terms are Chebyshev polynomials on each group's own range, where the span allows."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import combinations_with_replacement

import numpy as np

from basisfit.engine.bases import recurrence
from basisfit.engine.bases.piece import Change, Piece, Setting, required
from basisfit.engine.sample import Span
from basisfit.engine.survey import LOWER, UPPER, Survey
from basisfit.numerics.compiled import Floats, Integers, allocating_kernel, copy, kernel
from basisfit.numerics.double_double import multiply
from basisfit_schemas.basis import PolynomialBasis


class Polynomial(Piece):
    mixes_inputs = True

    def __init__(self, spec: PolynomialBasis, inputs: Sequence[str], setting: Setting) -> None:
        self.inputs, self.degree, self.family = inputs, spec.degree or 0, spec.family
        self.center, self.scale = spec.center or 0.0, spec.scale or 1.0
        self.terms, self.exponents = _monomials(tuple(inputs), self.degree, spec.family)
        survey = setting.survey
        # Without a constant, the powers u, u², … span the same as u times the polynomials of one degree less.
        self.is_seeded = not setting.has_constant and spec.family == "power" and len(inputs) == 1
        self.seed = (self.center, self.scale if self.is_seeded else 0.0)
        self.frames = np.empty((len(inputs), len(survey.extents), 2))
        self.sizes = np.zeros((len(survey.extents), len(self.terms)))
        for index, name in enumerate(inputs):
            _frame(survey.extents, survey.slots[name, False], self.exponents, index, self.frames, self.sizes)
        working = "chebyshev"
        if self.is_seeded:
            self.sizes *= np.abs(survey.of(inputs[0])[:, LOWER : UPPER + 1] - self.center).max(1)[:, None] / self.scale
        elif not setting.has_constant:
            working, self.frames[:], self.sizes[:] = spec.family, (self.center, 1 / self.scale), 0
        self.rule = recurrence.rule_of(working, max(self.degree - self.is_seeded, 0))

    @staticmethod
    def count(spec: PolynomialBasis, levels: Callable[[str], int]) -> int:
        degree, inputs = spec.degree or 0, len(spec.inputs)
        if inputs == 1:
            return degree
        return math.comb(degree + inputs, inputs) - 1 if min(degree, inputs) < 64 else 2**64

    @staticmethod
    def resolve(spec: PolynomialBasis, survey: Survey) -> list[PolynomialBasis]:
        required(spec, "degree")
        center, scale = 0.0, 1.0
        if spec.family != "power":
            lower, upper = survey.range_of(spec.inputs[0])
            center, scale = lower / 2 + upper / 2, upper / 2 - lower / 2 or 1.0
        center = center if spec.center is None else spec.center
        return [spec.updated(center=center, scale=spec.scale or scale)]

    def fill(self, span: Span, high: Floats, low: Floats) -> None:
        if not self.degree:
            return
        if len(self.inputs) == 1:
            self._evaluate(0, span, high, low)
            return
        highs = np.empty((len(self.inputs), self.degree, len(span)))
        lows = np.empty((len(self.inputs), min(self.degree, len(low)), len(span)))
        for index in range(len(self.inputs)):
            self._evaluate(index, span, highs[index], lows[index])
        _multiply_out(highs, lows, self.exponents, high, low)

    def _evaluate(self, index: int, span: Span, high: Floats, low: Floats) -> None:
        x, frames = span.read(self.inputs[index]), self.frames[index, span.group :]
        recurrence.evaluate(x, span.bounds, frames, self.rule, self.seed, high, low)

    def derivative(self, x: Floats, order: int) -> Floats:
        return recurrence.differentiate(x, self.frames[0, 0], self.rule, self.seed, self.degree, order)

    def change(self) -> Change | None:
        if not self.degree:
            return None
        requested = recurrence.rule_of(self.family, self.degree)
        parts = [recurrence.convert(frames, self.rule, self.center, self.scale, requested) for frames in self.frames]
        forward, backward = parts[0]
        if self.is_seeded:
            forward, backward = (np.pad(m, [(0, 0)] * (m.ndim - 2) + [(1, 0)] * 2) for m in parts[0])
            forward[0, :, 0, 0] = backward[:, 0, 0] = 1
        elif len(parts) > 1:
            exponents = np.pad(self.exponents, [(1, 0), (0, 0)])
            forward = _tensor_product(np.array([part[0] for part in parts]), exponents)
            backward = _tensor_product(np.array([(part[1], 0 * part[1]) for part in parts]), exponents)[0]
        return Change(forward, backward)

    def rounding(self) -> Floats:
        return self.sizes

    def orders(self) -> Integers:
        return self.exponents.sum(axis=1)

    def landmarks(self, lower: float, upper: float) -> Floats:
        # A polynomial turns fastest near the ends of the range that it was fitted on.
        middle, gain = self.frames[0, 0].tolist()
        nodes = _nodes(16 * self.degree)
        return np.concatenate([middle + nodes / gain, lower + (upper - lower) / 2 * (1 + nodes)])


@lru_cache(32)
def _nodes(gaps: int) -> Floats:
    return np.cos(np.arange(gaps + 1) * (np.pi / max(gaps, 1)))


@lru_cache(32)
def _monomials(inputs: tuple[str, ...], degree: int, family: str) -> tuple[list[str], Integers]:
    """The name of each term, and its degree in each input."""
    if len(inputs) == 1:
        products = [Counter({0: total}) for total in range(1, degree + 1)]
    else:
        choices = (combinations_with_replacement(range(len(inputs)), total) for total in range(1, degree + 1))
        products = [Counter(choice) for of_one_degree in choices for choice in of_one_degree]
    exponents = np.zeros((len(products), len(inputs)), np.int64)
    for row, product in zip(exponents, products):
        row[list(product)] = list(product.values())
    if family != "power":
        return [f"{'T' if family == 'chebyshev' else 'P'}{k}({inputs[0]})" for k in range(1, degree + 1)], exponents
    return ["*".join(inputs[i] + f"^{k}" * (k > 1) for i, k in product.items()) for product in products], exponents


@kernel
def _frame(extents: Floats, slot: int, exponents: Integers, index: int, frames: Floats, sizes: Floats) -> None:
    """Maps each group's range of one input onto [-1, 1]. Each term inherits its size there, once for each degree."""
    for s in range(len(extents)):
        lower, upper = extents[s, slot, LOWER] / 2, extents[s, slot, UPPER] / 2
        middle = lower + upper
        gain = 1 / (upper - lower if upper > lower else abs(middle) if middle else 1.0)
        frames[index, s, 0], frames[index, s, 1] = middle, gain
        for term in range(len(exponents)):
            sizes[s, term] += (abs(middle) * gain + 1) * exponents[term, index]


@kernel
def _multiply_out(tables: Floats, table_lows: Floats, exponents: Integers, high: Floats, low: Floats) -> None:
    for term in range(len(exponents)):
        out, is_first = high[term, : tables.shape[2]], True
        for i, k in enumerate(exponents[term]):
            if k and is_first:
                copy(out, tables[i, k - 1])
                if len(low):
                    copy(low[term, : len(out)], table_lows[i, k - 1])
                is_first = False
            elif k and len(low):
                factor, factor_low, out_low = tables[i, k - 1], table_lows[i, k - 1], low[term]
                for n in range(len(out)):
                    out[n], out_low[n] = multiply((out[n], out_low[n]), (factor[n], factor_low[n]))
            elif k:
                for n in range(len(out)):
                    out[n] *= tables[i, k - 1, n]


@allocating_kernel
def _tensor_product(changes: Floats, exponents: Integers) -> Floats:
    """The change of basis for products, from that of each input: (inputs, 2, g, degree + 1, degree + 1)."""
    size = len(exponents)
    out = np.zeros((2, changes.shape[2], size, size))
    for a in range(size):
        for b in range(a, size):
            divides = True
            for i in range(len(changes)):
                if exponents[a, i] > exponents[b, i]:
                    divides = False
                    break
            for s in range(out.shape[1] if divides else 0):
                entry = (1.0, 0.0)
                for i in range(len(changes)):
                    j, k = exponents[a, i], exponents[b, i]
                    entry = multiply(entry, (changes[i, 0, s, j, k], changes[i, 1, s, j, k]))
                out[0, s, a, b], out[1, s, a, b] = entry
    return out
