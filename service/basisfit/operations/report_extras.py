"""The large parts of a response, which are made only if `include` names them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from basisfit.engine.inference.figures import Figures
from basisfit.engine.inference.influence import influence
from basisfit.engine.inference.range_check import out_of_range
from basisfit.engine.solution import Solution
from basisfit.numerics.compiled import Floats


def extras(solution: Solution, include: Sequence[str], own: Figures, covariance: Floats | None) -> dict[str, Any]:
    """In the order of the response's fields."""
    found: dict[str, Any] = {"fitted": None, "influence": None, "gram": None, "fisher": None, "correlation": None}
    rows, projection = solution.reduction.rows, solution.projection
    if "fitted" in include and solution.residual_values is not None:
        response = rows.sample.inputs.numbers[solution.reduction.plan.request.response]
        found["fitted"] = response - solution.residual_values
    if "influence" in include:
        root = solution.smoother.posterior.working[0]
        found["influence"] = influence(rows, root, solution.working, projection.lengths[0], own.sigma, own.effective)
    if "gram" in include:
        found["gram"] = projection.gram
    if "fisher" in include and own.bound_variance > 0:
        found["fisher"] = projection.gram / own.bound_variance
        if not np.isfinite(found["fisher"]).all():
            raise out_of_range()
    if "correlation" in include and covariance is not None and covariance.diagonal().all():
        deviations = np.sqrt(covariance.diagonal())
        found["correlation"] = (covariance / deviations / deviations[:, None]).clip(-1, 1)
    return found
