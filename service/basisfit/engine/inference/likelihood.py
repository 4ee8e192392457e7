"""The Gaussian likelihood and the criteria built on it, for one model or an array of them."""

import math
from typing import TypeVar

import numpy as np

from basisfit.engine.numerics.compiled import Floats
from basisfit.engine.plan import Plan

Values = TypeVar("Values", Floats, np.float64)


def log_likelihood(weighted_rss: Values, rows: float, log_det: float, stated_sigma: float | None) -> Values:
    """At the stated σ², or else at its maximum-likelihood estimate."""
    variance = weighted_rss / rows if stated_sigma is None else stated_sigma * stated_sigma
    return -(rows * np.log(2 * np.pi * variance) + log_det + weighted_rss / variance) / 2


def information_criterion(name: str, likelihood: Values, effective: Values, rows: float, plan: Plan) -> Values:
    """`aic`, `aicc` or `bic`. Not finite where it does not exist."""
    is_estimated = plan.stated_sigma is None
    count = effective + is_estimated + plan.estimates_rho
    if name == "bic":
        return count * math.log(rows) - 2 * likelihood
    aic, spare = 2 * count - 2 * likelihood, rows - count - 1
    return aic + 2 * count * (count + 1) / (spare * (spare > 0)) if name == "aicc" and is_estimated else aic
