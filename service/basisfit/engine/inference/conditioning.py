"""Condition numbers and singular values of the whitened design matrix."""

import numpy as np

from basisfit.engine import threads
from basisfit.engine.projection import Projection
from basisfit.numerics.compiled import Floats
from basisfit.numerics.norms import condition_numbers
from basisfit.numerics.singular import singular_values
from basisfit_schemas.base import or_null
from basisfit_schemas.figures import Conditioning

ILL_CONDITIONED = 1e7
THREADS_FROM_TERMS = 100


def scaled_condition(projection: Projection) -> Floats:
    """(g), for full rank."""
    return condition_numbers(projection.design, projection.directions.theta, projection.term_lengths)


def conditioning(projection: Projection) -> Conditioning:
    """For a single group."""
    if projection.is_deficient:
        values = _singular_values(projection)
        values[projection.rank :] = 0
        return Conditioning(
            design=None, gram=None, scaled=None, solved=None, singular_values=values, rank=projection.rank
        )
    if projection.rank < THREADS_FROM_TERMS:
        values, scaled, solved = (
            _singular_values(projection),
            scaled_condition(projection),
            _solved_condition(projection),
        )
    else:
        tasks = (_singular_values, scaled_condition, _solved_condition)
        values, scaled, solved = threads.spread(lambda task: task(projection), tasks)
    design = float(values[0] / values[-1])
    if not design < 1e6:
        design = condition_numbers(projection.design, projection.directions.theta, np.ones((1, len(values)))).item()
    of_design, of_gram, of_scaled, of_solved = or_null(design, design * design, scaled.item(), solved.item())
    return Conditioning.unchecked(
        design=of_design, gram=of_gram, scaled=of_scaled, solved=of_solved, singular_values=values, rank=len(values)
    )


def _singular_values(projection: Projection) -> Floats:
    return singular_values(projection.design[0])


def _solved_condition(projection: Projection) -> Floats:
    return condition_numbers(projection.matrix, projection.root, projection.lengths)
