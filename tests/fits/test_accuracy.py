"""Correct digits on hard problems, against mpmath."""

import mpmath
import numpy as np
import pytest

import basisfit
from tests.fits.oracle import close, exact_fit, exact_powers

RNG = np.random.default_rng(0)
INPUTS = {
    "far from 0": (RNG.uniform(-9, -3, 60), 10),
    "wide": (RNG.uniform(0, 1000, 40), 8),
    "timestamps": (1.8e9 + np.sort(RNG.uniform(0, 600, 40)), 4),
    "tiny": (RNG.uniform(1e-9, 3e-9, 30), 5),
    "decades": (np.geomspace(1e-3, 1e3, 30), 3),
}


def curve(x, noise):
    return np.cos(3 * (x - x.min()) / np.ptp(x)) + noise * np.random.default_rng(1).normal(size=len(x))


@pytest.mark.parametrize("noise", [1e-11, 1e-2, 1e6])
@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("name", INPUTS)
def test_polynomials_keep_13_digits(name, intercept, noise):
    x, degree = INPUTS[name]
    y = curve(x, noise)
    theta, inverse, rss = exact_fit(exact_powers(x, range(not intercept, degree + 1)), y)
    fit = basisfit.fit(data={"x": x, "y": y}, basis=[{"kind": "polynomial", "degree": degree}], intercept=intercept)
    np.testing.assert_allclose(fit.coefficients, theta, rtol=1e-15)
    np.testing.assert_allclose(
        fit.standard_errors, np.sqrt(inverse.diagonal() * rss / (len(x) - len(theta))), rtol=1e-13
    )


@pytest.mark.parametrize("name", INPUTS)
def test_condition_numbers_hold_beyond_1e16(name):
    x, degree = INPUTS[name]
    with mpmath.workdps(150):
        values = mpmath.svd_r(mpmath.matrix(exact_powers(x, range(degree + 1))), compute_uv=False)
    fit = basisfit.fit(data={"x": x, "y": curve(x, 0.1)}, basis=[{"kind": "polynomial", "degree": degree}])
    np.testing.assert_allclose(fit.conditioning.singular_values, [float(value) for value in values], rtol=1e-8)
    assert fit.conditioning.design == pytest.approx(float(values[0] / values[degree]), rel=1e-8)


@pytest.mark.parametrize("strength", [1e-12, 1.0, 1e8])
@pytest.mark.parametrize("name", INPUTS)
def test_ridge_on_raw_powers(name, strength):
    x, degree = INPUTS[name]
    y, powers = curve(x, 0.01), exact_powers(x, range(degree + 1))
    theta, inverse, rss = exact_fit(powers, y, [0] + [strength] * degree)
    fit = basisfit.fit(
        data={"x": x, "y": y},
        basis=[{"kind": "polynomial", "degree": degree}],
        regularizer={"kind": "ridge", "lambda": strength},
    )
    np.testing.assert_allclose(fit.coefficients, theta, rtol=1e-8)
    np.testing.assert_allclose(
        fit.regularization.posterior_covariance.diagonal(), inverse.diagonal() * fit.noise.variance, rtol=1e-8
    )
    assert fit.residuals.rss == pytest.approx(rss, rel=1e-9)


def test_free_powers_of_a_timestamp_after_penalized_terms():
    x, rng = INPUTS["timestamps"][0], np.random.default_rng(2)
    z, y = rng.normal(size=len(x)), curve(x, 0.01)
    rows = [[one, value, *rest] for value, (one, *rest) in zip(z, exact_powers(x, range(4)))]
    theta, _, rss = exact_fit(rows, y, [0, 5, 0, 0, 0])
    fit = basisfit.fit(
        data={"x": x, "z": z, "y": y},
        basis=[{"kind": "linear", "inputs": ["z"]}, {"kind": "polynomial", "degree": 3}],
        regularizer={"kind": "ridge", "lambda": 5, "unpenalized": ["x", "x^2", "x^3"]},
    )
    np.testing.assert_allclose(fit.coefficients, theta, rtol=1e-10)
    assert fit.residuals.rss == pytest.approx(rss, rel=1e-11)


def test_nearly_collinear_columns_with_large_offsets():
    rng = np.random.default_rng(3)
    a = 1e6 + rng.normal(size=30)
    b, y = 3 * a + 1e-5 * rng.normal(size=30), 1e9 + rng.normal(size=30)
    theta, _, rss = exact_fit(np.column_stack([np.ones(30), a, b]), y)
    for request in (
        {"basis": [{"kind": "linear", "inputs": ["a", "b"]}]},
        {"basis": [{"kind": "linear", "inputs": ["one", "a", "b"]}], "intercept": False},
    ):
        fit = basisfit.fit(data={"one": np.ones(30), "a": a, "b": b, "y": y}, **request)
        np.testing.assert_allclose(fit.coefficients, theta, rtol=1e-14)
        assert fit.residuals.rss == pytest.approx(rss, rel=1e-13)


def test_two_heavy_rows_pin_the_curve():
    x, weights = np.linspace(0, 3, 20), np.ones(20)
    weights[[7, 15]], y = 2.0**60, curve(x, 0.1)
    scales = np.sqrt(weights)
    theta, inverse, _ = exact_fit(
        [[s * p for p in row] for s, row in zip(scales, exact_powers(x, range(4)))], scales * y
    )
    fit = basisfit.fit(
        data={"x": x, "y": y, "u": 1 / scales},
        basis=[{"kind": "polynomial", "degree": 3}],
        noise={"kind": "per_point", "column": "u"},
    )
    np.testing.assert_allclose(fit.coefficients, theta, rtol=1e-11)
    np.testing.assert_allclose(fit.standard_errors, np.sqrt(inverse.diagonal()), rtol=1e-10)


@pytest.mark.parametrize("field", ["frequencies", "periods", "angular_frequencies"])
def test_phases_lose_nothing_to_a_large_input(field):
    rng, value = (
        np.random.default_rng(4),
        {"frequencies": 997.3, "periods": 0.0031, "angular_frequencies": 314.159}[field],
    )
    x, y = 1.8e9 + rng.uniform(0, 1, 30), rng.normal(size=30)
    with mpmath.workdps(60):
        rate = {"frequencies": 2 * mpmath.pi * value, "periods": 2 * mpmath.pi / value}.get(field, mpmath.mpf(value))
        rows = [[1, *(wave(k * rate * float(t)) for wave in (mpmath.cos, mpmath.sin) for k in (1, 2, 3))] for t in x]
    fit = basisfit.fit(data={"x": x, "y": y}, basis=[{"kind": "fourier", field: [value], "harmonics": 3}])
    close(fit.coefficients, exact_fit(rows, y)[0], 1e-14)


def test_gaussians_are_right_to_their_last_digits():
    x = np.arange(0, 2400) / 64  # so that the exponents are exact
    basis = [{"kind": "gaussian", "centers": [0], "width": 1}]
    model = basisfit.fit(data={"x": [0], "y": [1]}, basis=basis, intercept=False).model
    exact = [float(mpmath.exp(-(mpmath.mpf(value) ** 2) / 2)) for value in x]
    np.testing.assert_allclose(basisfit.predict(model=model, data={"x": x}).mean, exact, rtol=2.3e-16)


@pytest.mark.parametrize("size", [2, 3, 7, 40, 310])
@pytest.mark.parametrize("spectrum", ["equal", "paired", "spread", "steep"])
def test_condition_numbers_of_known_spectra(size, spectrum):
    steps = np.arange(size)
    values = {
        "equal": 1.0 + 0 * steps,
        "paired": 1.0 + steps % 2,
        "spread": 1.0 + steps,
        "steep": 1e5 ** (steps / size),
    }
    rng = np.random.default_rng(size)
    left, right = (np.linalg.qr(rng.normal(size=(rows, size)))[0] for rows in (size + 5, size))
    h = left * values[spectrum] @ right
    data = {f"x{index}": column for index, column in enumerate(h.T)}
    request = {"basis": [{"kind": "linear", "inputs": list(data)}], "intercept": False}
    found = basisfit.fit(data=data | {"y": rng.normal(size=len(h))}, **request).conditioning
    assert found.design == pytest.approx(values[spectrum].max(), rel=1e-9)
    assert found.scaled == pytest.approx(np.linalg.cond(h / np.linalg.norm(h, axis=0)), rel=1e-9)


@pytest.mark.parametrize(("start", "width"), [(0, 1000), (0, 1e-4), (2000, 20)])
def test_the_minimum_norm_halves_a_repeated_basis(start, width):
    u, y = np.random.default_rng(0).random((2, 50))
    theta = exact_fit(exact_powers(x := start + width * u, range(4)), y)[0]
    basis = [{"kind": "polynomial", "degree": 3}] * 2
    fit = basisfit.fit(data={"x": x, "y": y}, basis=basis, rank_deficient="minimum_norm")
    np.testing.assert_allclose(fit.coefficients, [theta[0], *theta[1:] / 2, *theta[1:] / 2], rtol=1e-10)


def test_the_minimum_norm_shares_out_small_and_large_coefficients_alike():
    a, b, y = np.random.default_rng(0).normal(size=(3, 40)) * [[1e8], [1e-8], [1]]
    level, of_a, of_b = exact_fit(np.column_stack([np.ones(40), a, b]), y)[0]
    data, basis = {"a": a, "b": b, "c": 2 * a, "d": b, "y": y}, [{"kind": "linear", "inputs": list("abcd")}]
    fit = basisfit.fit(data=data, basis=basis, rank_deficient="minimum_norm")
    np.testing.assert_allclose(fit.coefficients, [level, of_a / 5, of_b / 2, 2 * of_a / 5, of_b / 2], rtol=1e-13)


@pytest.mark.parametrize(("start", "width"), [(2000, 20), (1.7e9, 1e7)])
def test_ridge_with_more_powers_than_rows_keeps_its_digits(start, width):
    u, y = np.random.default_rng(0).random((2, 8))
    powers = exact_powers(x := start + width * u, range(9))
    ridge = {"kind": "ridge", "lambda": 1}
    fit = basisfit.fit(data={"x": x, "y": y}, basis=[{"kind": "polynomial", "degree": 8}], regularizer=ridge)
    theta, _, rss = exact_fit(powers, y, [0] + [1] * 8, digits=400)
    sizes = x.max() ** np.arange(9)
    assert np.abs((fit.coefficients - theta) * sizes).max() < 1e-10 * np.abs(theta * sizes).max()
    assert fit.residuals.rss == pytest.approx(rss, rel=1e-8)
