"""Ridge regression. One SVD serves every λ."""

import numpy as np

from basisfit.engine.numerics.compiled import Floats
from basisfit.engine.numerics.singular import orthogonalize
from basisfit.engine.solvers.estimator import PATH_LENGTH, Estimates, PenalizedEstimator, Smoother
from basisfit.engine.standard_form import StandardForm


class Ridge(PenalizedEstimator):
    is_linear = True

    def __init__(self, form: StandardForm) -> None:
        super().__init__(form)
        self.images, self.axes = orthogonalize(form.columns, form.cancellation)
        self.powers = np.vecdot(self.images, self.images)  # (g, k): squared singular values
        if form.rank < form.size:
            empty = np.argsort(self.powers[0])[: form.size - form.rank]
            self.powers[0, empty], self.images[0, empty] = 0, 0
        self.directions = form.directions(self.images, self.axes)

    def _gains(self, strengths: Floats) -> Floats:
        """(g, m, k): 1/(d² + λ), and 0 where both are 0."""
        sums = self.powers[:, None] + (strengths * self.weight)[..., None]
        return np.where(sums > 0, 1 / sums, 0)

    def _with_free(self, weights: Floats) -> Floats:
        """Each free direction has a weight of 1."""
        f = self.form.free_count
        padded = np.ones((*weights.shape[:-1], f + self.form.size))
        padded[..., f:] = weights
        return padded

    def solve(self, strengths: Floats, targets: Floats | None = None) -> Estimates:
        f, rotated = self.form.free_count, self.form.rotate(targets)
        penalized = rotated[..., f:] @ self.images.mT * self._gains(strengths)
        coordinates = self._with_free(penalized)
        coordinates[..., :f] = rotated[..., :f]
        steps = coordinates @ self.directions.working.mT, coordinates @ self.directions.theta.mT
        return Estimates(*self.form.coefficients(*steps), penalized @ self.axes)

    def filter_factors(self, strengths: Floats) -> Floats:
        """(g, m, p)"""
        return self._with_free(self.powers[:, None] * self._gains(strengths))

    def effective_parameters(self, strengths: Floats, estimates: Estimates) -> Floats:
        return self.filter_factors(strengths).sum(axis=2)

    def smoother(self, strength: Floats, estimate: Estimates) -> Smoother:
        gains = self._gains(strength)
        lost = (strength * self.weight) * gains[:, 0] * (self.powers > 0)  # 1 - filter factor, without cancellation
        return Smoother(
            self.directions.scaled(self._with_free(np.sqrt(gains))),
            self.directions.scaled(self._with_free(gains * np.sqrt(self.powers[:, None]))),
            self.effective_parameters(strength, estimate)[:, 0],
            self.projection.rows - self.projection.rank + np.vecdot(lost, lost),
        )

    def shrinkage(self, strengths: Floats) -> tuple[Floats, Floats]:
        return self.directions.working[0], self._with_free(self._gains(strengths)[0])

    def default_strengths(self) -> Floats:
        """From where the strongest direction is gone to where the weakest is untouched by more than the noise."""
        powers = self.powers[self.powers > 0] if (self.powers > 0).any() else np.ones(1)
        projection, misfit = self.projection, self.form.rotate()[0, 0, self.form.free_count :]
        noise = projection.rss[0] / max(projection.rows[0] - projection.rank, 1) / (misfit @ misfit)
        lowest = powers.min() * (
            np.clip(noise / 10, 1e-16, 1e-4) if noise > 0 and self.form.rank == self.form.size else 1e-4
        )
        return np.geomspace(1e3 * powers.max(), lowest, PATH_LENGTH) / self.weight.item()

    def penalty(self, phi: Floats) -> float:
        return float(phi @ phi)
