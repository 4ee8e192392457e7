"""What every family of basis functions provides."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np

from basisfit.engine.panels import Band, Panel
from basisfit.engine.sample import Span
from basisfit.engine.survey import Survey
from basisfit.errors import InvalidRequest
from basisfit.numerics.compiled import Floats, Integers, kernel


class Setting(NamedTuple):
    """What a piece must know of the model around it."""

    survey: Survey
    has_constant: bool  # only then may the working basis shift a term
    carries_constant: bool  # whether this very piece must span the constant


class Change(NamedTuple):
    """T and its inverse for one piece, with the constant as term 0."""

    forward: Floats  # (2, g, k + 1, k + 1), double-double: column j is working term j in requested terms
    backward: Floats  # (g, k + 1, k + 1)


class Piece(ABC):
    """The terms that one basis makes from one input, or from inputs that it mixes."""

    mixes_inputs: ClassVar[bool] = False
    sums_to_one: ClassVar[bool] = False
    panel_type: ClassVar[type | None] = None
    terms: list[str]

    @abstractmethod
    def __init__(self, spec: Any, inputs: Sequence[str], setting: Setting) -> None:
        """`spec` is resolved."""

    @staticmethod
    @abstractmethod
    def count(spec: Any, levels: Callable[[str], int]) -> int:
        """How many terms the whole basis has before any is left out, without building them."""

    @staticmethod
    def resolve(spec: Any, survey: Survey) -> Sequence[Any]:
        """The basis with all that the data decide filled in; one for each input if they decide differently."""
        return [spec]

    @abstractmethod
    def fill(self, span: Span, high: Floats, low: Floats) -> None:
        """Writes a working term to each row of `high`, and any further digits to `low`, which starts as 0.

        If those digits are not wanted, `low` has no rows.
        """

    def derivative(self, x: Floats, order: int) -> Floats:
        """(k, n): that of each working term of a smooth function of one input."""
        raise NotImplementedError

    def panel(self, span: Span) -> Panel:
        """The working terms in the form of `panel_type`."""
        raise NotImplementedError

    def change(self) -> Change | None:
        """None if the working terms are the requested ones."""
        return None

    def rounding(self) -> Floats | float:
        """(g, k): the size of the numbers whose rounding each working term inherits, if more than its own."""
        return 0.0

    def landmarks(self, lower: float, upper: float) -> Floats:
        """Inputs so close together that between two neighbours no mix of the terms can wiggle."""
        return np.empty(0)

    def differences_at(self) -> Floats | None:
        """Where each term sits, a left-out one too, if neighbouring coefficients should be alike."""
        return None

    def orders(self) -> Integers:
        """The least degree, harmonics or taps with which the basis has each working term."""
        return np.arange(1, len(self.terms) + 1)


class BandedPiece(Piece):
    """Terms that sum to 1, of which only a few neighbours are not 0 in any row."""

    sums_to_one = True
    panel_type = Band
    overlap = 1  # how many terms are not 0 in a row

    @abstractmethod
    def panel(self, span: Span) -> Band: ...

    def fill(self, span: Span, high: Floats, low: Floats) -> None:
        self.panel(span).fill(high)


def required(spec: Any, field: str, otherwise: str = "") -> Any:
    """A field that may be left out only where it is selected or swept."""
    if (value := getattr(spec, field)) is None:
        raise InvalidRequest(f"A `{spec.kind}` basis needs `{field}`{otherwise}. Give it, or `select` over it.")
    return value


def evenly_spaced(lower: float, upper: float, count: int) -> list[float]:
    """Two or more numbers, as by `np.linspace`, which is slow for a few."""
    step = (upper - lower) / (count - 1)
    return [*(lower + index * step for index in range(count - 1)), upper]


def shift(centers: Floats) -> Change:
    """The change that subtracts `centers` (g, k) from the terms."""
    count, size = len(centers), centers.shape[1] + 1
    change = Change(np.zeros((2, count, size, size)), np.zeros((count, size, size)))
    _shift(centers, *change)
    return change


@kernel
def _shift(centers: Floats, forward: Floats, backward: Floats) -> None:
    for s in range(len(centers)):
        forward[0, s, 0, 0] = backward[s, 0, 0] = 1.0
        for j, center in enumerate(centers[s], 1):
            forward[0, s, j, j] = backward[s, j, j] = 1.0
            forward[0, s, 0, j], backward[s, 0, j] = -center, center
