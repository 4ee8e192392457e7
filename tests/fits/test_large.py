"""Tables of many blocks go other ways: Gram matrices, panels, threads and merges. The answers must not show it."""

import numpy as np
import pytest
from scipy import signal
from statsmodels.stats.diagnostic import acorr_ljungbox

import basisfit
from basisfit.engine import threads
from basisfit.errors import RankDeficient
from basisfit.operations.encoding import encode
from tests.fits.oracle import BASES, close, codes, design, table

ROWS = 40_000
WIDE = BASES | {
    "long filter": [{"kind": "fir", "inputs": ["z"], "taps": 30, "delay": 2, "initial": "zeros"}, {"kind": "linear"}],
    "two filters": [
        {"kind": "fir", "inputs": [name], "taps": taps, "initial": "zeros"} for name, taps in [("z", 13), ("x", 20)]
    ],
    "many knots": [{"kind": "linear", "inputs": ["z"]}, {"kind": "bspline", "count": 30}],
    "many levels": [{"kind": "categorical", "inputs": ["unit"]}, {"kind": "bspline", "count": 12}],
    "a rare first level": [
        {"kind": "linear"},
        *({"kind": "categorical", "inputs": [name]} for name in ("maker", "site")),
    ],
    "knots in thin tails": [{"kind": "bspline", "count": 14, "inputs": ["z"]}, {"kind": "linear"}],
    "ill-conditioned": [{"kind": "gaussian", "count": 8, "width": 1.2}],
}


@pytest.fixture(autouse=True)
def many_blocks(monkeypatch):
    monkeypatch.setattr("basisfit.engine.rows.BLOCK_ROWS", 2048)


@pytest.fixture(scope="module")
def data():
    units = np.random.default_rng(1).integers(0, 25, ROWS)
    return table(ROWS) | {"unit": units, "maker": np.where(np.arange(ROWS) % 15_000, units + 1, 0)}


@pytest.mark.parametrize("noise", ["unknown", "gaps", "weights", "ar1"])
@pytest.mark.parametrize("basis", WIDE)
def test_large_fits_match_lapack(data, basis, noise):
    kept = np.ones(ROWS, bool) if noise == "unknown" else np.random.default_rng(2).random(ROWS) > 0.02
    spec = {"weights": {"kind": "weights", "column": "u"}, "ar1": {"kind": "ar1", "rho": 0.5}}.get(
        noise, {"kind": "unknown"}
    )
    fit = basisfit.fit(
        data=data | {"y": np.where(kept, data["y"], np.nan)}, basis=WIDE[basis], noise=spec, missing="drop"
    )
    h = design(WIDE[basis], data, fitted={name: values[kept] for name, values in data.items()})
    both = np.column_stack([h, data["y"]])[kept]
    if noise == "weights":
        both *= np.sqrt(data["u"][kept, None])
    elif noise == "ar1":
        links = 0.5 ** np.diff(np.flatnonzero(kept))[:, None]
        both[1:] = (both[1:] - links * both[:-1]) / np.sqrt(1 - links**2)
    r = np.linalg.qr(both, "r")
    inverse = np.linalg.inv(r[:-1, :-1])
    theta = inverse @ r[:-1, -1]
    residual = both @ np.append(-theta, 1)
    close(fit.coefficients, theta, 1e-8 if basis == "ill-conditioned" else 1e-10)  # LAPACK's own error
    np.testing.assert_allclose(
        fit.standard_errors,
        np.linalg.norm(inverse, axis=1) * abs(r[-1, -1]) / np.sqrt(len(both) - len(theta)),
        rtol=1e-10,
    )
    close(fit.residuals.values, np.where(kept, data["y"] - h @ theta, np.nan), 1e-10)
    close(fit.statistics.durbin_watson, np.sum(np.diff(residual) ** 2) / (residual @ residual), 1e-11)
    close(fit.conditioning.design, np.linalg.cond(r[:-1, :-1]), 1e-8)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("basis", ["many knots", "many levels"])
def test_folds_of_a_band_equal_real_refits(data, basis, intercept):
    select = {"over": "lambda", "values": [50.0], "fold_column": "site"}
    fit = basisfit.fit(data=data, basis=WIDE[basis], intercept=intercept, regularizer={"kind": "ridge"}, select=select)
    h, total = design(WIDE[basis], data, intercept), 0
    penalty = 50 * np.diag(np.arange(h.shape[1]) >= intercept)
    for fold in range(4):
        kept = data["site"] != fold
        theta = np.linalg.solve(h[kept].T @ h[kept] + kept.mean() * penalty, h[kept].T @ data["y"][kept])
        total += np.sum((data["y"] - h @ theta)[~kept] ** 2)
    close(fit.selection.scores, [total / ROWS], 1e-11)


@pytest.mark.parametrize("basis", ["many knots", "many levels", "a rare first level"])
def test_what_each_row_gets_from_a_band(data, basis):
    h, scales = design(WIDE[basis], data), np.sqrt(data["u"])
    q, r = np.linalg.qr(h * scales[:, None])
    leverage, whitened = (q * q).sum(axis=1), data["y"] * scales - q @ (q.T @ (data["y"] * scales))
    scores = np.linalg.solve(r, q.T) * whitened / (1 - leverage)
    request = {"data": data, "basis": WIDE[basis], "noise": {"kind": "weights", "column": "u"}}
    fit = basisfit.fit(**request, covariance_method={"kind": "hc3"}, include=["influence"])
    close(fit.influence.leverage, leverage)
    close(fit.covariance, scores @ scores.T)
    predicted = basisfit.predict(model=fit.model, data=data)
    close(predicted.mean, data["y"] - whitened / scales)
    close(predicted.standard_errors, np.sqrt(np.sum(h @ (scores @ scores.T) * h, axis=1)))
    select = {"over": "lambda", "values": [0.0], "criterion": "loo"}
    chosen = basisfit.fit(**request, regularizer={"kind": "ridge"}, select=select)
    close(chosen.selection.scores, [np.mean((whitened / (1 - leverage)) ** 2)])


def test_knots_without_rows_between_them_are_a_dependence(data):
    with pytest.raises(RankDeficient) as refusal:
        basisfit.fit(data=data, basis=[{"kind": "bspline", "count": 19, "range": {"lower": 0.5, "upper": 4.4}}])
    assert refusal.value.terms == ["spline22(x)", "spline23(x)"]


def test_robust_covariances_cross_block_borders(data):
    h = design(BASES["power"], data)
    q, r = np.linalg.qr(h)
    residual = data["y"] - q @ (q.T @ data["y"])
    scores = np.linalg.solve(r, q.T) * residual
    smoothed = signal.fftconvolve(scores, 1 - np.abs(np.arange(-50, 51))[None] / 51, "same")
    request = {"data": data, "basis": BASES["power"]}
    close(
        basisfit.fit(**request, covariance_method={"kind": "hac", "lags": 50}).covariance,
        scores @ smoothed.T * ROWS / (ROWS - 5),
    )
    scores /= 1 - (q * q).sum(axis=1)
    close(basisfit.fit(**request, covariance_method={"kind": "hc3"}).covariance, scores @ scores.T)


@pytest.mark.parametrize("rho", np.linspace(0.015, 0.035, 9))
def test_the_correlation_warning_follows_ljung_box(rho):
    y = signal.lfilter([1], [1, 0, 0, 0, 0, 0, 0, -rho], np.random.default_rng(3).normal(size=70_000))
    p_value = acorr_ljungbox(y, [10])["lb_pvalue"].item()
    assert ("correlated_residuals" in codes(basisfit.fit(data={"y": y}, basis=[]))) == (p_value < 0.001)


def test_the_bytes_do_not_depend_on_the_number_of_threads(data, monkeypatch):
    answers = set()
    for count in (1, 2, 5):
        monkeypatch.setattr(threads, "_count", count)
        answers.add(encode(basisfit.fit(data=data, basis=BASES["sum"], regularizer={"kind": "lasso"})))
    assert len(answers) == 1


def test_a_dependence_is_found_among_a_million_rows():
    a, b, y = np.random.default_rng(4).normal(size=(3, 1_000_000))
    with pytest.raises(RankDeficient) as refusal:
        basisfit.fit(data={"a": a, "b": b, "c": a / 3 + b, "y": y}, basis=[{"kind": "linear", "inputs": list("abc")}])
    assert refusal.value.terms == ["a", "b", "c"]


def test_a_precise_response_keeps_its_residuals(data):
    noise = np.random.default_rng(5).integers(-8, 9, ROWS) * 2.0**-30
    x = np.round(data["x"] * 64) / 64  # so that the response below is exact
    fit = basisfit.fit(data={"x": x, "y": 1000 + 7 * x**3 + noise}, basis=[{"kind": "polynomial", "degree": 3}])
    q = np.linalg.qr(np.vander(x - 2, 4))[0]
    close(fit.residuals.values, noise - q @ (q.T @ noise), 1e-11)
