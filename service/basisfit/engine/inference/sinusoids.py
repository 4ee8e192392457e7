"""Each cosine and its sine as one wave, with first-order errors."""

import numpy as np

from basisfit.engine.bases.fourier import Fourier
from basisfit.engine.expansion import Expansion
from basisfit.engine.numerics.compiled import Floats
from basisfit_schemas.figures import Sinusoid


def sinusoids(expansion: Expansion, theta: Floats, root: Floats | None) -> list[Sinusoid] | None:
    """`root` (p, k) is a factor of the covariance of `theta`. None if the model has no `fourier` basis."""
    waves = []
    for piece, place in expansion.pieces:
        if isinstance(piece, Fourier):
            a, b = theta[place].reshape(2, -1)
            of_a, of_b = np.split(np.full((2 * len(a), 1), np.nan) if root is None else root[place], 2)
            amplitude = np.hypot(a, b)
            cosine, sine = (a / amplitude)[:, None], (b / amplitude)[:, None]
            figures = {
                "frequency": piece.frequencies[:, 0],
                "amplitude": amplitude,
                "amplitude_standard_error": np.linalg.norm(cosine * of_a + sine * of_b, axis=1),
                "phase": np.where(amplitude > 0, np.arctan2(0.0 - b, a), np.nan),
                "phase_standard_error": np.linalg.norm(sine * of_a - cosine * of_b, axis=1) / amplitude,
            }
            waves += [Sinusoid(**dict(zip(figures, row))) for row in np.transpose(list(figures.values())).tolist()]
    return waves or None
