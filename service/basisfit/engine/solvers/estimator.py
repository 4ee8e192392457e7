"""What every estimator provides."""

from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple

import numpy as np

from basisfit.engine.numerics.compiled import Floats, Mask, allocating_kernel, copy
from basisfit.engine.numerics.triangular import absorb, invert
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
    is_linear: ClassVar[bool] = False  # in the response, at a fixed strength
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
        is_active = estimates.phi != 0
        counts = is_active.sum(axis=2, dtype=float)
        ridges = self.ridge_share * strengths * self.weight
        for index in range(ridges.shape[1] if self.ridge_share else 0):
            roots = self._active_roots(ridges[:, index], is_active[:, index])
            counts[:, index] -= ridges[:, index] * np.square(roots).sum(axis=(1, 2))
        return self.form.free_count + counts

    def smoother(self, strength: Floats, estimate: Estimates) -> Smoother:
        roots = self._active_roots((self.ridge_share * strength * self.weight)[:, 0], estimate.phi[:, 0] != 0)
        active = Directions(self.form.penalized.working @ roots, self.form.penalized.theta @ roots)
        effective = self.effective_parameters(strength, estimate)[:, 0]
        return Smoother(self.form.with_free(active), None, effective, self.projection.rows - effective)

    def _active_roots(self, ridges: Floats, is_active: Mask) -> Floats:
        return _active_roots(np.ascontiguousarray(self.form.matrix), ridges.copy(), is_active.copy())


@allocating_kernel
def _active_roots(matrices: Floats, ridges: Floats, is_active: Mask) -> Floats:
    """(g, k, the most that are active): a factor of (A'A + ridge)⁻¹ on the active columns, and 0 elsewhere."""
    count, rows, size = matrices.shape
    counts, places = np.zeros(count, np.int64), np.empty((count, size), np.int64)
    most = 0
    for s in range(count):
        for j in range(size):
            places[s, counts[s]] = j
            counts[s] += is_active[s, j]
        most = max(most, counts[s])
    roots, bounds = np.zeros((count, size, most)), np.array([0, rows])
    for s in range(count):
        factor, block = np.zeros((1, counts[s], counts[s])), np.empty((counts[s], rows))
        for a in range(counts[s]):
            factor[0, a, a] = ridges[s] ** 0.5
            for i in range(rows):
                block[a, i] = matrices[s, i, places[s, a]]
        absorb(factor, block, bounds)
        for a, row in enumerate(invert(factor)[0]):
            copy(roots[s, places[s, a], : counts[s]], row)
    return roots
