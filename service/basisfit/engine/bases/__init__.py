"""The families of basis functions. A new one is a schema class, a `Piece`, and a line in FAMILIES."""

from collections.abc import Callable, Sequence

from basisfit.engine.bases.bspline import BSpline
from basisfit.engine.bases.categorical import Categorical
from basisfit.engine.bases.fir import Fir
from basisfit.engine.bases.fourier import Fourier
from basisfit.engine.bases.gaussian import Gaussian
from basisfit.engine.bases.linear import Linear
from basisfit.engine.bases.piece import Piece
from basisfit.engine.bases.polynomial import Polynomial
from basisfit.engine.survey import Survey
from basisfit_schemas.basis import Basis

FAMILIES: dict[str, type[Piece]] = {
    "linear": Linear,
    "polynomial": Polynomial,
    "fourier": Fourier,
    "gaussian": Gaussian,
    "fir": Fir,
    "bspline": BSpline,
    "categorical": Categorical,
}


def term_count(specs: Sequence[Basis], intercept: bool, levels: Callable[[str], int]) -> int:
    """How many terms a model has, given the number of levels of each categorical column."""
    count, constants = int(intercept), int(intercept)
    for spec in specs:
        family = FAMILIES[spec.kind]
        count += family.count(spec, levels)
        constants += family.sums_to_one * len(spec.inputs)
    return count - max(constants - 1, 0)


def resolve(specs: Sequence[Basis], survey: Survey) -> list[Basis]:
    """The bases with all that the data decide filled in. Resolving them again changes nothing."""
    return [resolved for spec in specs for resolved in FAMILIES[spec.kind].resolve(spec, survey)]
