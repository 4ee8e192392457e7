"""Ridge regression. One SVD serves every λ."""

import numpy as np

from basisfit.engine.solvers.estimator import PATH_LENGTH, Estimates, PenalizedEstimator, Smoother
from basisfit.engine.standard_form import StandardForm
from basisfit.numerics.compiled import Floats, allocating_kernel
from basisfit.numerics.singular import orthogonalize


class Ridge(PenalizedEstimator):
    is_linear = True

    def __init__(self, form: StandardForm) -> None:
        super().__init__(form)
        self.images, self.axes = form.with_free(*orthogonalize(form.columns, form.cancellation))
        self.powers = np.vecdot(self.images, self.images)  # (g, p): squared singular values, after a 1 if free
        if form.rank < form.size:
            empty = form.free_count + np.argsort(self.powers[0, form.free_count :])[: form.size - form.rank]
            self.powers[0, empty], self.images[0, empty] = 0, 0
        self.directions = form.directions(self.images, self.axes)

    def _gains(self, strengths: Floats) -> Floats:
        return _gains(self.powers, self.form.free_count, strengths * self.weight)

    def solve(self, strengths: Floats, targets: Floats | None = None) -> Estimates:
        coordinates = self.form.rotate(targets) @ self.images.mT * self._gains(strengths)
        steps = coordinates @ self.directions.working.mT, coordinates @ self.directions.theta.mT
        return Estimates(*self.form.coefficients(*steps), coordinates @ self.axes)

    def filter_factors(self, strengths: Floats) -> Floats:
        """(g, m, p)"""
        return self.powers[:, None] * self._gains(strengths)

    def effective_parameters(self, strengths: Floats, estimates: Estimates) -> Floats:
        return np.vecdot(self.powers[:, None], self._gains(strengths))

    def smoother(self, strength: Floats, estimate: Estimates) -> Smoother:
        gains, f = self._gains(strength), self.form.free_count
        # 1 - filter factor, without cancellation
        lost = strength * self.weight * gains[:, 0, f:] * np.sign(self.powers[:, f:])
        return Smoother(
            self.directions.scaled(np.sqrt(gains)),
            self.directions.scaled(gains * np.sqrt(self.powers[:, None])),
            np.vecdot(self.powers, gains[:, 0]),
            self.projection.rows - self.projection.rank + np.vecdot(lost, lost),
        )

    def shrinkage(self, strengths: Floats) -> tuple[Floats, Floats]:
        return self.directions.working[0], self._gains(strengths)[0]

    def default_strengths(self) -> Floats:
        """From where the strongest direction is gone to where the weakest is untouched by more than the noise."""
        powers = self.powers[0, self.form.free_count :]
        powers = powers[powers > 0] if (powers > 0).any() else np.ones(1)
        projection, misfit = self.projection, self.form.rotate()[0, 0, self.form.free_count :]
        noise = projection.rss[0] / max(projection.rows[0] - projection.rank, 1) / (misfit @ misfit)
        lowest = powers.min() * (
            np.clip(noise / 10, 1e-16, 1e-4) if noise > 0 and self.form.rank == self.form.size else 1e-4
        )
        return np.geomspace(1e3 * powers.max(), lowest, PATH_LENGTH) / self.weight.item()

    def penalty(self, phi: Floats) -> float:
        return float(phi @ phi)


@allocating_kernel
def _gains(powers: Floats, free_count: int, forces: Floats) -> Floats:
    """(g, m, p): 1/(d² + λ), and 0 where both are 0. A free direction has no λ."""
    gains = np.empty((len(powers), forces.shape[1], powers.shape[1]))
    for s in range(len(powers)):
        for m in range(forces.shape[1]):
            for j in range(powers.shape[1]):
                total = powers[s, j] + (forces[s, m] if j >= free_count else 0.0)
                gains[s, m, j] = 1 / total if total > 0 else 0.0
    return gains
