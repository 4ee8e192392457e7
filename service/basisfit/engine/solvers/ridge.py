"""Ridge regression. One SVD serves every λ."""

import numpy as np

from basisfit.engine.numerics.compiled import Floats
from basisfit.engine.numerics.singular import orthogonalize
from basisfit.engine.numerics.triangular import column_lengths, weighted_size
from basisfit.engine.penalty import StandardForm
from basisfit.engine.projection import Directions
from basisfit.engine.solvers.estimator import PATH_LENGTH, Estimates, PenalizedEstimator, Smoother


class Ridge(PenalizedEstimator):
    is_linear = True

    def __init__(self, form: StandardForm) -> None:
        super().__init__(form)
        self.images, self.axes = orthogonalize(form.matrix)
        self.powers = column_lengths(np.ascontiguousarray(self.images)) ** 2  # (g, k): squared singular values
        if form.rank < form.size:
            empty = np.argsort(self.powers[0])[: form.size - form.rank]
            self.powers[0, empty], self.images[0][:, empty] = 0, 0
        self.directions = Directions(self._working_directions(), form.penalized.theta @ self.axes)

    def _working_directions(self) -> Floats:
        """Mapping from θ cancels if the requested basis is ill-conditioned; mapping from the fit, if the working is."""
        form, projection = self.form, self.projection
        from_theta = form.penalized.working @ self.axes
        summands = projection.lengths[:, :, None] * (np.abs(form.penalized.working) @ np.abs(self.axes))
        cancels = (
            column_lengths(summands)
            > np.sqrt(self.powers) * weighted_size(projection.root, projection.lengths)[:, None]
        )
        from_fit = projection.root @ form.rotation[:, : projection.rank, form.free_count :] @ self.images
        if projection.null is not None:  # what the fit cannot see has to come from θ
            scales = projection.scales[..., None]
            from_fit += projection.null @ (projection.null.T @ (scales * from_theta)) / scales
        return np.where(cancels[:, None], from_fit, from_theta)

    def _gains(self, strengths: Floats) -> Floats:
        """(g, m, k): 1/(d² + λ), and 0 where both are 0."""
        sums = self.powers[:, None] + (strengths * self.weight)[..., None]
        return np.where(sums > 0, 1 / sums, 0)

    def solve(self, strengths: Floats, targets: Floats | None = None) -> Estimates:
        rotated = self.form.rotate(targets)
        coordinates = rotated[..., self.form.free_count :] @ self.images * self._gains(strengths)
        return Estimates(*self.form.coefficients(rotated, coordinates, self.directions), coordinates @ self.axes.mT)

    def filter_factors(self, strengths: Floats) -> Floats:
        """(g, m, k): those of the penalized directions. Each free one has 1."""
        return self.powers[:, None] * self._gains(strengths)

    def effective_parameters(self, strengths: Floats, estimates: Estimates) -> Floats:
        return self.form.free_count + self.filter_factors(strengths).sum(axis=2)

    def smoother(self, strength: Floats, estimate: Estimates) -> Smoother:
        gains, form = self._gains(strength), self.form
        lost = (strength * self.weight) * gains[:, 0] * (self.powers > 0)  # 1 - filter factor, without cancellation
        return Smoother(
            form.with_free(self.directions.scaled(np.sqrt(gains))),
            form.with_free(self.directions.scaled(gains * np.sqrt(self.powers[:, None]))),
            self.effective_parameters(strength, estimate)[:, 0],
            self.projection.rows - self.projection.rank + np.vecdot(lost, lost),
        )

    def shrinkage(self, strengths: Floats) -> tuple[Floats, Floats]:
        weights = np.pad(self._gains(strengths)[0], [(0, 0), (self.form.free_count, 0)], constant_values=1)
        return self.form.with_free(self.directions).working[0], weights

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
