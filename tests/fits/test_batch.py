"""Each group of a batch equals its own single fit."""

import json

import numpy as np
import pytest

import basisfit
from basisfit.errors import InvalidRequest
from basisfit.operations.encoding import encode
from tests.fits.oracle import BASES, NOISES, REGULARIZERS, close, noise_of, table

EXTRAS = ["covariance", "crlb", "models", "residuals"]


def assert_same(batch, group, single, residuals):
    close(batch.coefficients[group], single.coefficients, 1e-10)
    close(residuals, single.residuals.values, 1e-10)
    for got, want in [
        (batch.standard_errors[group], single.standard_errors),
        (batch.sigma[group], single.noise.sigma),
        (batch.rss[group], single.residuals.rss),
        (batch.r_squared[group], single.statistics.r_squared),
        (batch.chi2_p_value[group], single.noise.chi2_p_value),
        (batch.condition[group], single.conditioning.scaled),
        (batch.covariance[group], single.covariance),
        (batch.crlb[group] and batch.crlb[group].matrix, single.crlb and single.crlb.matrix),
    ]:
        if want is None:
            assert got is None or np.isnan(got).all()
        else:
            close(got, want)
    assert batch.rows[group] == single.statistics.rows
    assert {w.code for w in batch.warnings if w.group in (None, batch.groups[group])} == {
        w.code for w in single.warnings
    }


@pytest.mark.parametrize("estimator", REGULARIZERS)
@pytest.mark.parametrize("noise", NOISES)
@pytest.mark.parametrize("basis", BASES)
def test_groups_equal_their_single_fits(basis, noise, estimator):
    data, unit = table(150), np.random.default_rng(1).choice(["pump", "fan", "valve"], 150)
    spec = noise_of(noise, data)[0]
    request = {"regularizer": REGULARIZERS[estimator], "intercept": len(basis + noise) % 3 > 0}
    batch = basisfit.fit_batch(
        data=data | {"unit": unit}, basis=BASES[basis], group_by="unit", include=EXTRAS, noise=spec, **request
    )
    assert batch.groups == list(dict.fromkeys(unit)) and not batch.errors
    resolved = basisfit.fit(data=data, basis=BASES[basis]).model.basis
    for group, name in enumerate(batch.groups):
        rows = unit == name
        own = {key: values[rows] for key, values in data.items()}
        own_noise = spec | {"matrix": spec["matrix"][rows][:, rows]} if noise == "covariance" else spec
        single = basisfit.fit(data=own, basis=resolved, noise=own_noise, **request)
        assert_same(batch, group, single, batch.residuals[rows])
        close(basisfit.predict(model=batch.models[group], data=own).mean, own["y"] - single.residuals.values)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"covariance_method": {"kind": "hac"}},
        {"regularizer": {"kind": "lasso"}},
        {"regularizer": {"kind": "ridge", "lambda": 2, "standardize": True}, "noise": {"kind": "ar1", "rho": 0.3}},
        {"noise": {"kind": "ar1"}},
    ],
)
def test_responses_equal_their_single_fits(options):
    data = table(40)
    data["u"][[3, 9]] = np.nan
    request = {
        "data": data,
        "basis": [*BASES["power"], {"kind": "fir", "inputs": ["z"], "taps": 2}],
        "missing": "drop",
    } | options
    batch = basisfit.fit_batch(responses=["y", "u", "site"], include=EXTRAS, **request)
    for group, name in enumerate(["y", "u", "site"]):
        assert_same(batch, group, basisfit.fit(response=name, **request), batch.residuals.reshape(3, -1)[group])
        assert batch.models[group].response == name


@pytest.mark.parametrize("estimator", REGULARIZERS)
@pytest.mark.parametrize("noise", NOISES)
@pytest.mark.parametrize("basis", BASES)
def test_responses_that_share_their_rows_equal_their_single_fits(basis, noise, estimator):
    data, rng = table(60), np.random.default_rng(3)
    responses = {"y": data["y"], "large": 1e9 + 1e3 * rng.normal(size=60), "single": rng.normal(size=60).astype("f4")}
    request = {"data": data | responses, "basis": BASES[basis], "noise": noise_of(noise, data)[0]}
    request |= {"regularizer": REGULARIZERS[estimator], "intercept": len(basis + noise) % 3 > 0}
    batch = basisfit.fit_batch(responses=list(responses), include=EXTRAS, **request)
    for group, name in enumerate(responses):
        single = basisfit.fit(response=name, **request)
        assert_same(batch, group, single, batch.residuals.reshape(3, -1)[group])
        assert batch.models[group].inputs == single.model.inputs


@pytest.mark.parametrize("noise", [{"kind": "ar1", "rho": 0.4}, {"kind": "weights", "column": "w"}])
@pytest.mark.parametrize(("rows", "count"), [(30, 9000), (20_000, 70)])
def test_many_responses_across_blocks_and_slabs(rows, count, noise):
    rng = np.random.default_rng(4)
    x, w, readings = rng.uniform(2000, 2030, rows), rng.integers(0, 9, rows), rng.normal(size=(rows, count))
    readings[w.argmax(), -2], readings[w.argmax(), -3] = np.nan, np.inf
    responses = {f"y{index}": column for index, column in enumerate(readings.T)}
    basis = [{"kind": "bspline", "count": 1}, {"kind": "fir", "inputs": ["w"], "taps": 2, "initial": "zeros"}]
    request = {"basis": basis, "noise": noise, "missing": "drop"}
    batch = basisfit.fit_batch(data={"x": x, "w": w} | responses, responses=list(responses), include=EXTRAS, **request)
    assert [(error.group, error.code) for error in batch.errors] == [(f"y{count - 3}", "not_finite")]
    for group in [*range(0, count - 3, count // 7), count - 2, count - 1]:
        single = basisfit.fit(data={"x": x, "w": w, "y": readings[:, group]}, **request)
        assert_same(batch, group, single, batch.residuals.reshape(count, -1)[group])


def test_each_response_is_told_of_a_bad_noise_matrix():
    noise = {"kind": "covariance", "matrix": np.ones((3, 3))}
    batch = basisfit.fit_batch(data={"a": [1, 2, 4], "b": [3, 1, 2]}, basis=[], responses=["a", "b"], noise=noise)
    assert [(error.group, error.code) for error in batch.errors] == [("a", "invalid_noise"), ("b", "invalid_noise")]


def test_many_groups_across_blocks_and_slabs():
    rng = np.random.default_rng(2)
    unit = np.repeat(np.arange(3000), rng.integers(6, 60, 3000))
    unit = rng.permutation(np.append(unit, np.full(80_000, 1234)))
    x, y = 1.8e9 + 1e4 * unit + rng.uniform(0, 300, len(unit)), rng.normal(size=len(unit))
    request = {"basis": [{"kind": "polynomial", "degree": 3}], "noise": {"kind": "ar1", "rho": 0.4}}
    batch = basisfit.fit_batch(data={"x": x, "y": y, "unit": unit}, group_by="unit", include=EXTRAS, **request)
    for group in [*range(0, 3000, 37), batch.groups.index("1234")]:
        rows = unit == int(batch.groups[group])
        assert_same(batch, group, basisfit.fit(data={"x": x[rows], "y": y[rows]}, **request), batch.residuals[rows])


@pytest.mark.parametrize("regularizer", [None, {"kind": "ridge", "lambda": 1e-300}])
def test_a_group_that_fails_spoils_no_other(regularizer):
    x, y, w, unit = np.tile([0.0, 1, 2, 3], 6), np.tile([1.0, 3, 5, 7], 6), np.ones(24), np.repeat(list("abcdef"), 4)
    y[1], x[4:8], w[9], y[13], y[16:20] = np.nan, 5, -1, np.inf, 1e200 * y[16:20]
    batch = basisfit.fit_batch(
        data={"x": x, "y": y, "w": w, "unit": unit},
        basis=[{"kind": "linear"}],
        group_by="unit",
        noise={"kind": "weights", "column": "w"},
        regularizer=regularizer,
        include=EXTRAS,
    )
    want = {"a": "missing_value", "c": "invalid_noise", "d": "not_finite", "e": "not_finite"} | (
        {} if regularizer else {"b": "rank_deficient"}
    )
    assert {error.group: error.code for error in batch.errors} == want
    assert "row 14" in next(error.detail for error in batch.errors if error.group == "d")
    answer = json.loads(encode(batch))
    assert answer == json.loads(batch.model_dump_json())
    close(answer["coefficients"][5], [1, 2])
    assert all(
        answer[name][0] is None
        for name in ("coefficients", "standard_errors", "sigma", "rows", "covariance", "crlb", "models")
    )


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"select": {"over": "degree"}}, "same terms"),
        ({"basis": [{"kind": "polynomial"}]}, "`degree`"),
        ({"regularizer": {"kind": "ridge", "lambda": 1, "unpenalized": ["q"]}}, "'q'"),
        ({"data": {"x": [1, 2], "y": [1, 2], "site": ["a", None]}}, "row 2"),
    ],
)
def test_a_fault_of_the_request_fails_the_whole_batch(options, words):
    with pytest.raises(InvalidRequest, match=words):
        basisfit.fit_batch(**{"data": table(), "basis": BASES["power"], "group_by": "site"} | options)


def test_a_group_that_determines_nothing_has_no_standard_error():
    data = {"g": [1, 1, 1, 2, 2, 2], "x": [0, 0, 0, 1, 2, 3], "y": [1, 2, 3, 1, 2, 4]}
    request = {"basis": [{"kind": "linear"}], "intercept": False, "rank_deficient": "minimum_norm"}
    batch = basisfit.fit_batch(data=data, group_by="g", **request)
    close(batch.standard_errors, [[np.nan], [np.sqrt((21 - 17**2 / 14) / 2 / 14)]])


def test_each_model_of_a_sparse_batch_warns_of_its_selection():
    data = {"g": np.arange(30) % 3, "x": np.arange(30), "y": np.random.default_rng(0).normal(size=30)}
    request = {"basis": [{"kind": "linear"}], "regularizer": {"kind": "lasso", "lambda": 0.1}, "include": ["models"]}
    batch = basisfit.fit_batch(data=data, group_by="g", **request)
    assert [[warning.code for warning in model.warnings] for model in batch.models] == [["selection_ignored"]] * 3
    assert [(warning.group, warning.code) for warning in batch.warnings] == [(None, "selection_ignored")]


@pytest.mark.parametrize("method", [{"kind": "hc3"}, {"kind": "hac"}, {"kind": "hac", "lags": 6}])
@pytest.mark.parametrize("noise", ["unknown", "weights", "ar1"])
def test_robust_covariances_of_a_stack_equal_those_of_single_fits(noise, method):
    """Among the groups are a saturated one, one shorter than the lags, one with full leverage and one exact fit."""
    unit = np.repeat(np.arange(8), [60, 3, 5, 12, 25, 2, 90, 12])
    data = table(len(unit)) | {"unit": unit}
    data["y"] += np.cumsum(np.random.default_rng(5).normal(size=len(unit))) * (unit % 4 == 2)
    data["y"][[7, 8, 30, 150]], data["y"][unit == 7] = np.nan, 1.0
    data["z"][unit == 3] = np.arange(12) == 4
    request = {"basis": BASES["linear"], "noise": noise_of(noise, data)[0], "covariance_method": method}
    batch = basisfit.fit_batch(data=data, group_by="unit", missing="drop", include=EXTRAS, **request)
    failures = {}
    for group in range(8):
        own = {name: values[unit == group] for name, values in data.items()}
        try:
            single = basisfit.fit(data=own, missing="drop", **request)
        except InvalidRequest as error:
            failures[str(group)] = error.detail
        else:
            assert_same(batch, group, single, batch.residuals[unit == group])
    assert {error.group: error.detail for error in batch.errors} == failures
    assert failures.keys() == ({"2", "5"} if "lags" in method else {"5"})
    full = [warning.group for warning in batch.warnings if warning.code == "full_leverage"]
    assert full == ["3"] * (method["kind"] == "hc3" and noise != "ar1")
