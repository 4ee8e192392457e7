"""Bad input gets an error that names the cause, never a wrong number."""

import numpy as np
import pytest

import basisfit
from basisfit.errors import BasisfitError
from tests.fits.oracle import table

DATA = table(12)
LINE = [{"kind": "polynomial", "degree": 1}]
RIDGE = {"kind": "ridge", "lambda": 1}


def changed(name, row, value):
    values = DATA[name].copy()
    values[row] = value
    return {"data": DATA | {name: values}}


def linear(*inputs):
    return {"basis": [{"kind": "linear", "inputs": list(inputs)}]}


@pytest.mark.parametrize(
    ("request_", "code", "words"),
    [
        ({"basis": [{"kind": "polynomial"}]}, "invalid_request", "`degree`"),
        ({"basis": [{"kind": "gaussian", "centers": [1]}]}, "invalid_request", "`width`"),
        ({"basis": [{"kind": "bspline", "knots": [9]}]}, "invalid_request", "strictly between"),
        (
            {"basis": [{"kind": "categorical", "inputs": ["site"], "levels": ["0", "1"]}]},
            "invalid_request",
            "not among",
        ),
        ({"basis": [{"kind": "polynomial", "degree": 2**50}]}, "too_large", "terms"),
        ({"basis": [{"kind": "fir", "taps": 20}]}, "rank_deficient", "19 rows back"),
        ({"basis": [{"kind": "fir", "taps": 1, "delay": 2**52, "initial": "zeros"}]}, "rank_deficient", "is 0"),
        (linear("y"), "invalid_request", "delay"),
        (linear("x", "z", "x"), "rank_deficient", "'x', 'x' depend"),
        (changed("x", 4, np.nan), "missing_value", "'x' has no value in row 5"),
        (changed("x", 4, np.inf) | {"missing": "drop"}, "not_finite", "row 5"),
        (changed("x", 4, np.nan) | {"basis": [{"kind": "fir", "taps": 2, "delay": 3}]}, "missing_value", "row 5"),
        (changed("y", slice(None), np.nan) | {"missing": "drop"}, "missing_value", "Every row"),
        (changed("u", 2, -1) | {"noise": {"kind": "weights", "column": "u"}}, "invalid_noise", "-1 in row 3"),
        (changed("u", 2, np.inf) | {"noise": {"kind": "per_point", "column": "u"}}, "invalid_noise", "row 3"),
        (changed("u", slice(None), 0) | {"noise": {"kind": "weights", "column": "u"}}, "invalid_noise", "weight 0"),
        ({"noise": {"kind": "covariance", "matrix": np.eye(3)}}, "invalid_noise", "12 rows"),
        ({"noise": {"kind": "covariance", "matrix": np.ones((12, 12))}}, "invalid_noise", "positive definite"),
        ({"noise": {"kind": "known", "sigma": 1e-200}}, "not_finite", "Rescale"),
        ({"data": DATA | {"y": DATA["y"] * 1e-200}}, "not_finite", "Rescale"),
        ({"data": DATA | {"y": DATA["y"] * 1e200}}, "not_finite", "Rescale"),
        ({"data": DATA | {"x": DATA["x"] * 1e170}}, "not_finite", "Rescale"),
        ({"data": {"x": [1, 2, 3], "y": [1, 2, 4]}, "noise": {"kind": "ar1"}}, "invalid_request", "State `rho`"),
        ({"data": {"x": ["2030-01-01"], "y": [1]}, "time": {"origin": "soon"}}, "invalid_request", "ISO 8601"),
        ({"covariance_method": {"kind": "hac", "lags": 12}}, "invalid_request", "`lags`"),
        ({"regularizer": RIDGE, "covariance_method": {"kind": "hc3"}}, "invalid_request", "`hc3`"),
        ({"regularizer": RIDGE, "basis": []}, "invalid_request", "no term to penalize"),
        ({"regularizer": RIDGE | {"difference_order": 1}}, "invalid_request", "`difference_order`"),
        ({"regularizer": RIDGE | {"unpenalized": ["x"]}} | linear("x", "x", "z"), "rank_deficient", "'x', 'x' depend"),
        ({"regularizer": RIDGE | {"lambda": 0}} | linear("x", "x"), "rank_deficient", "depend"),
        ({"regularizer": {"kind": "l0", "size": 2}} | linear("x", "x"), "invalid_request", "independent"),
        ({"regularizer": RIDGE, "select": {"over": "size"}}, "invalid_request", "`l0`"),
        ({"include": ["path"]}, "invalid_request", "`regularizer`"),
        ({"select": {"over": "lambda"}}, "invalid_request", "`regularizer`"),
        ({"select": {"over": "taps"}}, "invalid_request", "`fir`"),
        ({"select": {"over": "degree", "values": [1.5]}}, "invalid_request", "whole number"),
        ({"select": {"over": "degree", "values": [1, 1e9]}}, "too_large", "terms"),
        ({"select": {"over": "degree", "values": [10, 11]}}, "invalid_request", "can be scored"),
        ({"select": {"over": "degree", "rule": "one_se"}}, "invalid_request", "`one_se`"),
        ({"select": {"over": "degree", "criterion": "kfold", "folds": 13}}, "invalid_request", "folds"),
    ],
)
def test_refusal(request_, code, words):
    with pytest.raises(BasisfitError) as refusal:
        basisfit.fit(**{"data": DATA, "basis": LINE} | request_)
    assert refusal.value.code == code and words in refusal.value.detail


def test_rows_that_are_not_fitted_may_hold_anything():
    data = {"x": [0, 1, 2, np.inf, 3], "y": [1, 3, 5, None, 7], "w": [1, 1, 1, 0, 1]}
    fit = basisfit.fit(data=data, basis=LINE, noise={"kind": "weights", "column": "w"})
    np.testing.assert_allclose(fit.coefficients, [1, 2])
    assert np.isnan(fit.residuals.values).tolist() == [False, False, False, True, False] and not fit.warnings


@pytest.mark.parametrize(("start", "step"), [(1e9, 0.01), (0, 1e-200)])
def test_a_minimum_norm_beyond_float64_is_refused(start, step):
    data = {"x": start + step * np.arange(300), "y": np.random.default_rng(0).normal(size=300)}
    basis = [{"kind": "polynomial", "degree": 5}, {"kind": "polynomial", "degree": 4}]
    with pytest.raises(BasisfitError, match="`center` and `scale`"):
        basisfit.fit(data=data, basis=basis, rank_deficient="minimum_norm")


def test_lags_can_be_chosen_when_nothing_is_determined():
    request = {"basis": [{"kind": "linear"}], "intercept": False, "rank_deficient": "minimum_norm"}
    fit = basisfit.fit(data={"x": [0, 0], "y": [1, 2]}, covariance_method={"kind": "hac"}, **request)
    assert fit.covariance_method.lags == 0
    assert np.isnan(fit.standard_errors).all()
