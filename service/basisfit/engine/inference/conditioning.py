"""Condition numbers and singular values of the whitened design matrix."""

import numpy as np

from basisfit.engine.numerics.compiled import Floats
from basisfit.engine.numerics.norms import condition_numbers
from basisfit.engine.numerics.singular import singular_values
from basisfit.engine.projection import Projection
from basisfit_schemas.figures import Conditioning

ILL_CONDITIONED = 1e7


def scaled_condition(projection: Projection) -> Floats:
    """(g), for full rank."""
    return condition_numbers(projection.design, projection.directions.theta, projection.term_lengths)


def conditioning(projection: Projection) -> Conditioning:
    """For a single group."""
    values = singular_values(projection.design[0])
    if projection.null is not None:
        values[projection.rank :] = 0
        return Conditioning(
            design=None, gram=None, scaled=None, solved=None, singular_values=values, rank=projection.rank
        )
    design = values[0] / values[-1]
    if not design < 1e6:
        design = condition_numbers(projection.design, projection.directions.theta, np.ones((1, len(values)))).item()
    return Conditioning(
        design=design,
        gram=design * design,
        scaled=scaled_condition(projection).item(),
        solved=condition_numbers(projection.matrix, projection.root, projection.lengths).item(),
        singular_values=values,
        rank=projection.rank,
    )
