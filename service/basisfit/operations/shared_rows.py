"""Lets many responses share one sample, so that their terms are expanded and factored once."""

import numpy as np

from basisfit.engine.expansion import Expansion
from basisfit.engine.panels import Band, Lags
from basisfit.engine.rows import BLOCK_VALUES, PANELS_FROM_VALUES
from basisfit.engine.sample import Inputs, shares
from basisfit.engine.survey import Survey
from basisfit.numerics.compiled import Floats
from basisfit.operations.groups import SLAB_VALUES, Slab
from basisfit.operations.job import Job
from basisfit.operations.sampling import Draw, Screen

FEWEST = 16  # responses in a slab, so that the factoring is a small part of the work
SHARED_SLAB_VALUES = 4 * SLAB_VALUES  # as far as memory allows that many


def pays_to_share(job: Job, expansion: Expansion, rows: int) -> bool:
    """A robust covariance takes each response's own rows, and panels make a long, wide fit faster alone."""
    has_panels = rows * len(expansion.terms) > 8 * PANELS_FROM_VALUES and expansion.wide_pieces([Band, Lags])
    return job.plan.request.covariance_method.kind == "classical" and not has_panels


def shared_slabs(responses: int, rows: int, terms: int) -> list[Slab]:
    most = max(SLAB_VALUES // 2 // max(rows, terms**2), min(FEWEST, SHARED_SLAB_VALUES // terms**2), 1)
    if responses <= most and responses * rows * terms <= BLOCK_VALUES:
        return [(0, responses)]
    return shares(0, responses, most, responses)


def draw_shared(job: Job, inputs: Inputs, responses: list[Floats]) -> Draw | None:
    """Its survey has a group for each response. None if a value is missing or bad, since their rows may then differ."""
    names = tuple([f"\0{index}" for index in range(len(responses))])  # no column of the caller's has such a name
    inputs = Inputs(inputs.size, inputs.numbers | dict(zip(names, responses)), inputs.series, inputs.categories)
    draw = Screen(inputs, job.needs, np.array([0, inputs.size]), job.budget).draw_if_clean()
    if draw is None or not draw.sample.count:
        return None
    draw.sample.responses, slots = names, draw.survey.slots
    own = [slots.pop((name, False)) for name in names]
    extents = np.empty((len(names), len(slots) + 1, 4))
    extents[:, :-1], extents[:, -1] = (draw.survey.extents[0].take(some, 0) for some in (list(slots.values()), own))
    slots = {key: slot for slot, key in enumerate([*slots, (job.plan.request.response, False)])}
    return Draw(draw.sample, Survey(slots, extents, draw.survey.levels, draw.survey.numeric_levels, draw.survey.rows))
