"""Each cosine and its sine as one wave, with first-order errors."""

import math

import numpy as np

from basisfit.engine.bases.fourier import Fourier
from basisfit.engine.expansion import Expansion
from basisfit.numerics.compiled import Floats, kernel
from basisfit_schemas.figures import Sinusoid

FIELDS = tuple(Sinusoid.model_fields)


def sinusoids(expansion: Expansion, theta: Floats, root: Floats | None) -> list[Sinusoid] | None:
    """`root` (p, k) is a factor of the covariance of `theta`. None if the model has no `fourier` basis."""
    waves = []
    for piece, place in expansion.pieces:
        if type(piece) is Fourier:
            factor = np.full((len(piece.terms), 1), np.nan) if root is None else root[place].copy()
            table = np.empty((len(piece.frequencies), len(FIELDS)))
            _describe(piece.frequencies, theta[place].copy(), factor, table)
            waves += [Sinusoid(**dict(zip(FIELDS, row))) for row in table.tolist()]
    return waves or None


@kernel
def _describe(frequencies: Floats, theta: Floats, root: Floats, table: Floats) -> None:
    """A row of FIELDS for each wave."""
    for k in range(len(table)):
        a, b = theta[k], theta[len(table) + k]
        amplitude, along, across = math.hypot(a, b), 0.0, 0.0
        cosine, sine = a / amplitude, b / amplitude
        for of_a, of_b in zip(root[k], root[len(table) + k]):
            along, across = along + (cosine * of_a + sine * of_b) ** 2, across + (sine * of_a - cosine * of_b) ** 2
        phase = math.atan2(0.0 - b, a) if amplitude else np.nan
        row = (frequencies[k, 0], amplitude, math.sqrt(along), phase, math.sqrt(across) / amplitude)
        for index, figure in enumerate(row):
            table[k, index] = figure
