"""What every estimator provides."""

from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple

import numpy as np

from basisfit.engine.numerics.compiled import Floats
from basisfit.engine.numerics.triangular import invert, triangle_of
from basisfit.engine.penalty import StandardForm
from basisfit.engine.projection import Directions, Projection

PATH_LENGTH = 100


class Estimates(NamedTuple):
    """m estimates for each group."""

    working: Floats  # (g, m, p)
    theta: Floats  # (g, m, p)
    phi: Floats  # (g, m, k): what the penalty charges for
    is_proven: bool = True  # false if a search was cut short


class Smoother(NamedTuple):
    """How an estimate at one strength answers to the data."""

    posterior: Directions  # the factor of M in S = HMH'
    sampling: Directions | None  # the factor of the covariance for σ = 1, if there is a formula for it
    effective: Floats  # (g)
    dof: Floats  # (g)


class Estimator(ABC):
    is_linear: ClassVar[bool] = False  # in the response, at a fixed strength; only these can solve a stack
    projection: Projection

    @abstractmethod
    def solve(self, strengths: Floats, targets: Floats | None = None) -> Estimates:
        """For m `strengths` (1 or g, m); or for one, and m `targets` (1, m, p) in place of the projection's own."""

    @abstractmethod
    def effective_parameters(self, strengths: Floats, estimates: Estimates) -> Floats:
        """(g, m)"""

    @abstractmethod
    def smoother(self, strength: Floats, estimate: Estimates) -> Smoother: ...

    def shrinkage(self, strengths: Floats) -> tuple[Floats, Floats]:
        """For a linear estimator: working directions B (p, k) and weights w (m, k) with M = B·diag(w)·B'."""
        raise NotImplementedError


class PenalizedEstimator(Estimator):
    def __init__(self, form: StandardForm) -> None:
        self.form, self.projection = form, form.projection
        # (g, 1): w̄. The whitened RSS meets λ·w̄, so that λ keeps its meaning when weights are rescaled.
        self.weight = (self.projection.precision / self.projection.rows)[:, None]

    @abstractmethod
    def default_strengths(self) -> Floats:
        """The useful range, simplest model first."""

    @abstractmethod
    def penalty(self, phi: Floats) -> float: ...


class SparseEstimator(PenalizedEstimator):
    """One that sets coefficients to 0. Near its estimate it acts as a ridge, often of λ = 0, on the active terms."""

    ridge_share = 0.0  # of λ

    def effective_parameters(self, strengths: Floats, estimates: Estimates) -> Floats:
        counts = np.count_nonzero(estimates.phi, axis=2).astype(float)
        for index, ridge in enumerate((self.ridge_share * strengths * self.weight)[0]):
            if ridge:
                counts[0, index] -= ridge * np.sum(self._active_root(ridge, estimates.phi[0, index]) ** 2)
        return self.form.free_count + counts

    def smoother(self, strength: Floats, estimate: Estimates) -> Smoother:
        phi = estimate.phi[0, 0]
        root = self._active_root((self.ridge_share * strength * self.weight).item(), phi)
        active = Directions(*(steps[:, :, phi != 0] @ root for steps in self.form.penalized))
        effective = self.effective_parameters(strength, estimate)[:, 0]
        return Smoother(self.form.with_free(active), None, effective, self.projection.rows - effective)

    def _active_root(self, ridge: float, phi: Floats) -> Floats:
        columns = self.form.matrix[0][:, phi != 0]
        stacked = np.vstack([columns, ridge**0.5 * np.eye(columns.shape[1])])
        return invert(triangle_of(stacked)[None])[0]
