"""Repeats an estimation on simulated noise.

An estimator sees the data only through the factor's last column, and whitened noise adds σ times a standard normal
vector to that. So a repeat costs p random numbers, not a pass over the rows.
"""

from collections.abc import Iterator

import numpy as np

from basisfit.engine.reduction import Reduction
from basisfit.engine.solvers.best_subset import BestSubset
from basisfit.engine.solvers.estimator import Estimates
from basisfit.numerics.compiled import Floats
from basisfit.numerics.factors import triangle_of

CHUNK_VALUES = 2**18


def simulate(
    reduction: Reduction, strength: Floats, target: Floats, sigma: float, count: int, seed: int
) -> Iterator[tuple[Floats, Estimates]]:
    """Chunks of targets (1, m, p) drawn around `target` (p), with their estimates."""
    estimator, rank, generator = reduction.estimator, reduction.projection.rank, np.random.default_rng(seed)
    length = max(CHUNK_VALUES // len(target), 1)
    for start in range(0, count, length):
        reduction.budget.check()
        targets = np.tile(target, (1, min(length, count - start), 1))
        targets[..., :rank] += sigma * generator.standard_normal((targets.shape[1], rank))
        if isinstance(estimator, BestSubset):
            estimator.time_share = targets.shape[1] / (count - start)
        yield targets, estimator.solve(strength, targets)


class Moments:
    """The mean and a covariance factor of vectors that come in chunks."""

    def __init__(self) -> None:
        self.count = 0

    def add(self, vectors: Floats) -> None:
        if not self.count:
            self.origin, self.r = vectors[0].copy(), np.zeros((0, vectors.shape[1] + 1))
        self.r = triangle_of(np.vstack([self.r, np.column_stack([np.ones(len(vectors)), vectors - self.origin])]))
        self.count += len(vectors)

    @property
    def mean(self) -> Floats:
        return self.origin + self.r[0, 1:] / self.r[0, 0]

    @property
    def root(self) -> Floats:
        return self.r[1:, 1:].T / np.sqrt(self.count - 1)
