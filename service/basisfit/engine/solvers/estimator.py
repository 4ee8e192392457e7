"""What every estimator provides."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from basisfit.engine.projection import Directions, Projection
from basisfit.engine.standard_form import StandardForm
from basisfit.lazy import lazy
from basisfit.numerics.compiled import Floats
from basisfit.numerics.singular import orthogonalize

PATH_LENGTH = 100


class Estimates(NamedTuple):
    """m estimates for each group."""

    working: Floats  # (g, m, p)
    theta: Floats  # (g, m, p)
    phi: Floats  # (g, m, k): what the penalty charges for
    is_proven: bool = True  # false if a search was cut short


@dataclass
class Smoother:
    """How an estimate at one strength answers to the data."""

    posterior: Directions  # the factor of M in S = HMH'
    sampling: Directions | None  # the factor of the covariance for σ = 1, if there is a formula for it
    effective: Floats  # (g)
    dof: Floats  # (g)


class Estimator(ABC):
    is_linear: ClassVar[bool] = False  # in the response, at a fixed strength
    projection: Projection

    @abstractmethod
    def solve(self, strengths: Floats, targets: Floats | None = None) -> Estimates:
        """For m `strengths` (1 or g, m); or for one, and m `targets` (1, m, p) in place of the projection's own."""

    @abstractmethod
    def effective_parameters(self, strengths: Floats, estimates: Estimates) -> Floats:
        """(g, m)"""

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
    def smoother(self, strength: Floats, estimate: Estimates) -> Smoother: ...

    @abstractmethod
    def penalty(self, phi: Floats) -> float: ...


class SparseEstimator(PenalizedEstimator):
    """One that sets coefficients to 0. Near its estimate it acts as a ridge, often of λ = 0, on the active terms."""

    ridge_share = 0.0  # of λ

    def effective_parameters(self, strengths: Floats, estimates: Estimates) -> Floats:
        return np.add.reduce(np.abs(np.sign(estimates.phi)), axis=2, initial=self.form.free_count)

    def smoother(self, strength: Floats, estimate: Estimates) -> Smoother:
        return _SparseSmoother(self, strength, estimate)


class _SparseSmoother(Smoother):
    def __init__(self, estimator: SparseEstimator, strength: Floats, estimate: Estimates) -> None:
        self._estimator, self._strength, self._phi = estimator, strength, estimate.phi
        self.sampling, self.effective = None, estimator.effective_parameters(strength, estimate)[:, 0]
        self.dof = estimator.projection.rows - self.effective

    @lazy
    def posterior(self) -> Directions:
        """For a single group. Only the influence of rows and the check of dependent terms need it."""
        estimator, form, active = self._estimator, self._estimator.form, np.flatnonzero(self._phi)
        images, axes = orthogonalize(form.columns.take(active, 1), form.cancellation)
        ridge = estimator.ridge_share * self._strength * estimator.weight
        lengths = np.sqrt(np.vecdot(images, images) + ridge)[..., None]
        return form.directions(*form.with_free(images / lengths, axes @ np.eye(form.size)[active] / lengths))
