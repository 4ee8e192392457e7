"""Every figure of a least-squares fit against its definition, and the laws that fits obey."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import optimize, stats

import basisfit
from tests.fits.oracle import BASES, NOISES, REGULARIZERS, close, codes, design, noise_of, table, whiten

EVERYTHING = ["residuals", "fitted", "influence", "gram", "fisher", "correlation"]


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("noise", NOISES)
@pytest.mark.parametrize("basis", BASES)
def test_figures_follow_their_definitions(basis, noise, intercept):
    data = table()
    spec, v, sigma = noise_of(noise, data)
    fit = basisfit.fit(data=data, basis=BASES[basis], intercept=intercept, noise=spec, include=EVERYTHING)
    h = design(BASES[basis], data, intercept)
    wh, wy, one = whiten(v, h, data["y"], np.ones(len(h)))
    (rows, size), inverse = h.shape, np.linalg.pinv(wh)
    theta = inverse @ wy
    residual, dof = wy - wh @ theta, rows - size
    rss = residual @ residual
    variance = sigma**2 if sigma else rss / dof
    covariance, leverage = variance * inverse @ inverse.T, np.diag(wh @ inverse)
    errors, law = np.sqrt(covariance.diagonal()), stats.norm() if sigma else stats.t(dof)
    has_constant = intercept or basis in ("bspline", "categorical", "sum")
    tss = wy @ wy - has_constant * (one @ wy) ** 2 / (one @ one)
    likelihood = stats.multivariate_normal(h @ theta, v * (sigma**2 if sigma else rss / rows)).logpdf(data["y"])
    studentized = residual / np.sqrt(variance * (1 - leverage))

    close(fit.coefficients, theta)
    close(fit.covariance, covariance)
    close(fit.crlb.matrix, covariance)
    close(fit.correlation, covariance / np.outer(errors, errors))
    close(fit.intervals.upper, theta + law.ppf(0.975) * errors)
    close(fit.p_values, 2 * law.sf(np.abs(theta / errors)), 1e-7)
    close(fit.gram, wh.T @ wh)
    close(fit.fisher, wh.T @ wh / variance)
    close(fit.fitted, h @ theta)
    close(fit.residuals.values, data["y"] - h @ theta)
    close(fit.influence.leverage, leverage)
    close(fit.influence.cooks_distance, studentized**2 * leverage / (size * (1 - leverage)), 1e-8)
    close(fit.conditioning.singular_values, np.linalg.svd(wh, compute_uv=False))
    close(fit.conditioning.design, np.linalg.cond(wh))
    close(fit.conditioning.scaled, np.linalg.cond(wh / np.linalg.norm(wh, axis=0)))
    close(fit.noise.variance_ml, rss / rows)
    close(fit.statistics.r_squared, 1 - rss / tss)
    close(fit.statistics.f_statistic, (tss - rss) / (size - has_constant) / (rss / dof))
    close(fit.statistics.bic, np.log(rows) * (size + (not sigma)) - 2 * likelihood)
    close(fit.statistics.durbin_watson, np.sum(np.diff(residual) ** 2) / rss)
    assert fit.residuals.orthogonality < 1e-13


@pytest.mark.parametrize("estimator", REGULARIZERS)
@pytest.mark.parametrize("basis", [name for name in BASES if name != "fir"])
def test_row_order_does_not_matter(basis, estimator):
    data, order = table(), np.random.default_rng(1).permutation(48)
    request = {"basis": BASES[basis], "regularizer": REGULARIZERS[estimator], "noise": noise_of("weights", data)[0]}
    fit, shuffled = (basisfit.fit(data={k: v[o] for k, v in data.items()}, **request) for o in (slice(None), order))
    close(shuffled.coefficients, fit.coefficients)
    close(shuffled.residuals.values, fit.residuals.values[order])


@pytest.mark.parametrize("basis", [name for name in BASES if name not in ("fourier", "shifted")])
def test_units_do_not_matter(basis):
    data = table()
    fit = basisfit.fit(data=data, basis=BASES[basis])
    scaled = basisfit.fit(
        data=data | {"x": data["x"] * 1e9, "z": data["z"] / 1e7, "y": data["y"] / 1e20}, basis=BASES[basis]
    )
    close(scaled.residuals.values * 1e20, fit.residuals.values, 1e-12)
    close(scaled.p_values, fit.p_values)
    close(scaled.conditioning.scaled, fit.conditioning.scaled)


@pytest.mark.parametrize("noise", [*NOISES, "reml"])
def test_simulation_confirms_the_theory(noise):
    """Unbiased, as tight as the CRLB, 95% covered, and the ML variance low by (N - p)/N."""
    trials, rows = (300, 150) if noise == "reml" else (1500, 12)
    data, theta, rng = table(rows), np.array([1.0, -2.0, 0.5]), np.random.default_rng(2)
    spec, v, sigma = noise_of("ar1" if noise == "reml" else noise, data)
    sigma, basis = sigma or 0.7, [{"kind": "polynomial", "degree": 2}]
    h = design(basis, data)
    readings = h @ theta + sigma * rng.normal(size=(trials, rows)) @ np.linalg.cholesky(v).T
    fits = [
        basisfit.fit(data=data | {"y": y}, basis=basis, noise={"kind": "ar1"} if noise == "reml" else spec)
        for y in readings
    ]
    estimates, bound = (
        np.array([fit.coefficients for fit in fits]),
        sigma**2 * np.linalg.inv(h.T @ np.linalg.solve(v, h)),
    )
    covered = np.mean([(fit.intervals.lower < theta) & (theta < fit.intervals.upper) for fit in fits], axis=0)
    margin = 4 / np.sqrt(trials)
    assert (np.abs(estimates.mean(axis=0) - theta) < margin * np.sqrt(bound.diagonal())).all()
    np.testing.assert_allclose(estimates.var(axis=0), bound.diagonal(), rtol=margin * np.sqrt(2))
    np.testing.assert_allclose(np.mean([fit.crlb.matrix for fit in fits], axis=0), bound, rtol=margin)
    np.testing.assert_allclose(covered, 0.95, atol=margin * 0.22)
    np.testing.assert_allclose(
        np.mean([fit.noise.variance_ml for fit in fits]), sigma**2 * (rows - 3) / rows, rtol=margin / 2
    )


@pytest.mark.parametrize("rho", [-0.5, 0.3, 0.9])
def test_rho_maximizes_the_restricted_likelihood_across_gaps(rho):
    data, rows = table(70), np.arange(70)
    distance = np.abs(rows[:, None] - rows)
    y = data["x"] + np.linalg.cholesky(rho**distance) @ np.random.default_rng(3).normal(size=70)
    kept = ~np.isin(rows, [0, 11, 12, 40])
    h = design(BASES["linear"], data)[kept]

    def deviance(value):
        v = value ** distance[kept][:, kept]
        wh, wy = whiten(v, h, y[kept])
        return (
            (len(h) - 3) * np.log(np.linalg.lstsq(wh, wy)[1][0])
            + np.linalg.slogdet(v)[1]
            + np.linalg.slogdet(wh.T @ wh)[1]
        )

    best = optimize.minimize_scalar(deviance, bounds=(-0.999, 0.999), options={"xatol": 1e-9}).x
    fit = basisfit.fit(
        data=data | {"y": np.where(kept, y, np.nan)}, basis=BASES["linear"], noise={"kind": "ar1"}, missing="drop"
    )
    assert fit.noise.rho == pytest.approx(best, abs=1e-6)


@pytest.mark.parametrize("basis", BASES)
def test_robust_covariances_agree_with_statsmodels(basis):
    data = table(90)
    peer = sm.WLS(data["y"], design(BASES[basis], data), weights=data["u"])
    request = {"data": data, "basis": BASES[basis], "noise": {"kind": "weights", "column": "u"}}
    close(
        basisfit.fit(**request, covariance_method={"kind": "hc3"}).covariance,
        peer.fit(cov_type="HC3").cov_params(),
        1e-8,
    )
    newey_west = peer.fit(cov_type="HAC", cov_kwds={"maxlags": 4, "use_correction": True})
    close(
        basisfit.fit(**request, covariance_method={"kind": "hac", "lags": 4}).covariance, newey_west.cov_params(), 1e-8
    )


def test_hac_counts_lags_in_rows_as_sent():
    data, kept = table(60), np.random.default_rng(4).random(60) > 0.3
    h, y, rows = design(BASES["linear"], data)[kept], data["y"][kept], np.flatnonzero(kept)
    scores = np.linalg.pinv(h) * (y - h @ np.linalg.lstsq(h, y)[0])
    want = scores @ (1 - np.abs(rows[:, None] - rows) / 4).clip(0) @ scores.T * len(h) / (len(h) - 3)
    data["y"][~kept] = np.nan
    fit = basisfit.fit(data=data, basis=BASES["linear"], missing="drop", covariance_method={"kind": "hac", "lags": 3})
    close(fit.covariance, want)


def test_chosen_lags_follow_andrews_rule_for_a_known_correlation():
    from scipy.signal import lfilter

    y = lfilter([1], [1, -0.7], np.random.default_rng(5).normal(size=20_000))
    fit = basisfit.fit(data={"y": y}, basis=[], covariance_method={"kind": "hac"})
    assert fit.covariance_method.lags == pytest.approx(1.1447 * (4 * 0.49 / 0.51**2 * 20_000) ** (1 / 3), rel=0.05)
    assert fit.standard_errors[0] == pytest.approx(1 / 0.3 / np.sqrt(20_000), rel=0.1)
    assert "correlated_residuals" in codes(fit)


def test_a_sinusoid_has_the_textbook_amplitude_phase_and_errors():
    x = np.arange(200.0)
    data = {"x": x, "y": 2 * np.cos(2 * np.pi * 0.05 * (x - 3) + 0.7)}
    (wave,) = basisfit.fit(
        data=data,
        basis=[{"kind": "fourier", "frequencies": [0.05], "origin": 3}],
        noise={"kind": "known", "sigma": 0.5},
    ).sinusoids
    close(
        [wave.amplitude, wave.phase, wave.amplitude_standard_error, wave.phase_standard_error],
        [2, 0.7, 0.05, 0.025],
        1e-13,
    )


@pytest.mark.parametrize("rows", [48, 3])
def test_minimum_norm_is_the_pseudo_inverse(rows):
    data = table(rows)
    data["twice"] = 2 * data["x"] + 5
    basis = [{"kind": "linear", "inputs": ["x", "twice", "z", "u"]}]
    fit = basisfit.fit(data=data, basis=basis, rank_deficient="minimum_norm")
    close(fit.coefficients, np.linalg.pinv(design(basis, data)) @ data["y"])
    assert fit.covariance is None and fit.crlb is None and "rank_deficient" in codes(fit)
    if rows > 3:
        peer = sm.OLS(data["y"], design([{"kind": "linear", "inputs": ["x", "z", "u"]}], data)).fit()
        close(fit.standard_errors, [np.nan, np.nan, np.nan, *peer.bse[2:]])


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.int8, np.uint64, np.longdouble, ">f8"])
def test_any_real_dtype_and_stride_gives_the_same_fit(dtype):
    matrix = np.random.default_rng(6).integers(0, 100, (40, 3)).astype(dtype)[::-1]
    matrix.flags.writeable = False
    fit = basisfit.fit(data=dict(zip("xzy", matrix.T)), basis=BASES["linear"])
    floats = matrix.astype(float)
    close(fit.coefficients, np.linalg.lstsq(sm.add_constant(floats[:, :2]), floats[:, 2])[0], 1e-12)


def test_times_count_from_the_origin_to_the_nanosecond():
    times = np.datetime64("2031-05-06T07:08:09.000000001") + np.arange(5) * np.timedelta64(3, "ns")
    fit = basisfit.fit(data={"x": times, "y": 2.0 * np.arange(5)}, basis=[{"kind": "linear"}])
    assert fit.time.origin == "2031-05-06T07:08:09.000000001Z"
    assert fit.coefficients[1] == pytest.approx(2 / 3e-9, rel=1e-14)
    days = {"x": ["1600-03-01", "1600-03-02T01:00:00+01:00", "1600-03-04"], "y": [2, 3, 5]}
    fit = basisfit.fit(data=days, basis=[{"kind": "linear"}], time={"origin": "1600-02-28", "unit": "d"})
    np.testing.assert_allclose(fit.coefficients, [0, 1], atol=1e-14)


def test_an_ordinary_fit_has_no_warning_and_an_exact_one_no_made_up_figure():
    x = np.arange(60.0)
    assert not basisfit.fit(
        data={"x": x, "y": x + np.random.default_rng(7).normal(size=60)}, basis=BASES["power"]
    ).warnings
    exact = basisfit.fit(data={"x": x, "y": 1 + x**2}, basis=BASES["power"])
    assert exact.noise.sigma == 0 and not exact.warnings
    assert (
        exact.p_values is exact.statistics.aic is exact.statistics.durbin_watson is exact.statistics.f_statistic is None
    )
