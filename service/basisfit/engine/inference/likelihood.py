"""The Gaussian likelihood and the criteria built on it. A `stated_sigma` of 0 stands for an estimated one."""

import math

import numpy as np

from basisfit.numerics.compiled import kernel


@kernel
def log_likelihood(weighted_rss: float, rows: float, log_det: float, stated_sigma: float) -> float:
    """At the stated σ², or else at its maximum-likelihood estimate."""
    variance = stated_sigma * stated_sigma if stated_sigma else weighted_rss / rows
    return -(rows * math.log(2 * math.pi * variance) + log_det + weighted_rss / variance) / 2


@kernel
def information_criteria(
    likelihood: float, effective: float, rows: float, stated_sigma: float, estimates_rho: bool
) -> tuple[float, float, float]:
    """AIC, AICc and BIC. Not finite where they do not exist."""
    count = effective + (not stated_sigma) + estimates_rho
    aic, spare = 2 * count - 2 * likelihood, rows - count - 1
    correction = 0.0 if stated_sigma else 2 * count * (count + 1) / spare if spare > 0 else np.inf
    return aic, aic + correction, count * math.log(rows) - 2 * likelihood
