"""Correlated and unequal noise, and the covariances that do not trust the noise model."""

import mpmath as mp
import numpy as np
import pytest
from scipy import signal, stats

import basisfit
from basisfit.budget import Budget
from basisfit.engine.sample import EVERY_ROW, Inputs, Sample
from basisfit.engine.whitening import Dense
from tests.fits.oracle import codes

LINE = [{"kind": "linear"}]


def ar1(rho, count, seed=0):
    return signal.lfilter([1], [1, -rho], np.random.default_rng(seed).normal(size=count))


def estimated_rho(y, basis=LINE, **options):
    data = {"x": np.arange(len(y)), "twice": 2.0 * np.arange(len(y)), "y": y}
    return basisfit.fit(data=data, basis=basis, noise={"kind": "ar1"}, missing="drop", **options).noise.rho


def deviance(y, rho):
    """Of a straight line in the row number, by whitening each row with the one before it."""
    gram, log_det, previous = mp.zeros(3), 0, None
    for number in np.flatnonzero(~np.isnan(y)).tolist():
        row = innovation = mp.matrix([1, number, y[number]])
        if previous is not None:
            link = rho ** int(number - previous[1])
            innovation, log_det = (row - link * previous) / mp.sqrt(1 - link**2), log_det + mp.log(1 - link**2)
        gram, previous = gram + innovation * innovation.T, row
    terms = mp.det(gram[:2, :2])
    return (np.isfinite(y).sum() - 2) * mp.log(mp.det(gram) / terms) + mp.log(terms) + log_det


def with_gaps(y, is_kept):
    return np.where(is_kept, y, np.nan)


SERIES = {
    "white": ar1(0, 60),
    "nearly alternating": ar1(-0.9999, 200) + 100 * (-1) ** np.arange(200),
    "nearly a random walk": ar1(0.995, 400, seed=5),
    "faint on a steep line": 1e-3 * ar1(0.6, 80) + np.arange(80),
    "gaps of many lengths": with_gaps(ar1(0.9, 400), np.random.default_rng(1).random(400) < 0.2),
    "every other row": with_gaps(ar1(0.3, 400, seed=2), np.arange(400) % 2 == 0),
    "every third row": with_gaps(ar1(-0.55, 600, seed=1), np.arange(600) % 3 == 0),
    "every hundredth row": with_gaps(ar1(0.99, 8000), np.arange(8000) % 100 == 0),
}


@pytest.mark.parametrize("name", SERIES)
def test_rho_is_the_restricted_maximum_to_twelve_digits(name):
    y, rho = SERIES[name], estimated_rho(SERIES[name])
    with mp.workdps(60):
        z, step = mp.atanh(rho), mp.mpf(1e-15)
        before, at, after = (deviance(y, mp.tanh(z + k * step)) for k in (-1, 0, 1))
        newton = step * (after - before) / 2 / (after - 2 * at + before)
        assert abs(mp.tanh(z - newton) - rho) < (1e-10 if "faint" in name else 1e-12)
        assert all(at <= deviance(y, mp.tanh(other)) for other in (-6, -3, -1, -0.4, 0, 0.2, 0.5, 1, 2, 3, 6))
    assert rho > 0 or "every other" not in name


def test_rho_of_many_blocks_with_gaps_zeroes_the_slope_of_the_likelihood():
    y = with_gaps(ar1(0.7, 150_000), np.random.default_rng(2).random(150_000) < 0.7)
    numbers = np.flatnonzero(~np.isnan(y))
    rows = np.column_stack([np.ones(len(numbers)), numbers, y[numbers]])

    def by_numpy(rho):
        links = rho ** np.diff(numbers)[:, None]
        r = np.linalg.qr(np.vstack([rows[0], (rows[1:] - links * rows[:-1]) / np.sqrt(1 - links**2)]), "r")
        return np.log(r.diagonal() ** 2) @ [1, 1, len(rows) - 2] + np.log(1 - links**2).sum()

    before, at, after = (by_numpy(estimated_rho(y) + step) for step in (-1e-5, 0, 1e-5))
    assert abs(1e-5 * (after - before) / 2 / (after - 2 * at + before)) < 1e-8


def test_a_dependent_term_leaves_rho_as_it_is():
    y, basis = SERIES["gaps of many lengths"], [{"kind": "linear", "inputs": ["x", "twice"]}]
    assert estimated_rho(y, basis, rank_deficient="minimum_norm") == pytest.approx(estimated_rho(y), abs=1e-12)


def test_a_drift_takes_rho_to_its_limit():
    fit = basisfit.fit(data={"y": np.arange(50.0) ** 2}, basis=[], noise={"kind": "ar1"})
    assert fit.noise.rho > 1 - 1e-5 and "rho_at_limit" in codes(fit)


@pytest.mark.parametrize("spread", [1, 30, 250])
def test_the_likelihood_holds_the_log_determinant_of_any_deviations(spread):
    rng = np.random.default_rng(3)
    deviations = np.exp(rng.uniform(-spread / 4, spread, 3000))
    y = deviations * rng.normal(size=3000) * (deviations < 1e3)
    fit = basisfit.fit(data={"y": y, "u": deviations}, basis=[], noise={"kind": "per_point", "column": "u"})
    mean = np.average(y, weights=deviations**-2)
    assert fit.statistics.log_likelihood == pytest.approx(stats.norm.logpdf(y, mean, deviations).sum(), rel=1e-12)


@pytest.mark.parametrize("is_penalized", [False, True])
def test_a_noise_matrix_knows_the_size_of_its_inverse(is_penalized):
    """That of differenced white noise has a trace of n(n + 2)/6, which its pivots do not show."""
    size, bounds = 300, np.array([0, 300])
    matrix = 2 * np.eye(size) - np.eye(size, k=1) - np.eye(size, k=-1)
    sample = Sample(Inputs(size, {}, {}, {}), bounds, EVERY_ROW, bounds, Budget())
    _, trace, log_det = Dense(matrix, sample, is_penalized).totals(sample)[:, 0]
    assert trace == pytest.approx(size * (size + 2) / 6, rel=1e-10 if is_penalized else 0.7)
    assert log_det == pytest.approx(np.log(size + 1), rel=1e-10)


@pytest.mark.parametrize("quiet", [1e-9, 0])
def test_hc3_keeps_the_variance_of_a_quiet_level_beside_noisy_ones(quiet):
    level = np.arange(60) % 4
    y = np.random.default_rng(4).normal(size=60) * np.array([1, quiet, 1e3, 1])[level]
    request = {"basis": [{"kind": "categorical"}], "intercept": False, "covariance_method": {"kind": "hc3"}}
    errors = basisfit.fit(data={"x": level, "y": y}, **request).standard_errors
    np.testing.assert_allclose(errors, y.reshape(15, 4).std(axis=0, ddof=1) / np.sqrt(14), rtol=1e-5, atol=1e-15)


def test_hc3_may_be_singular():
    """Only the rows at x = 2 have residuals, so the slope and the intercept move as one."""
    x, y = np.array([0, 0, 0, 2, 2, 2, 2.0]), np.array([1, 1, 1, 2, 4, 3, 7.0])
    fit = basisfit.fit(data={"x": x - 1, "y": y}, basis=LINE, covariance_method={"kind": "hc3"})
    np.testing.assert_allclose(fit.covariance, np.full((2, 2), y[3:].var(ddof=1) / 3 / 4), rtol=1e-14)
