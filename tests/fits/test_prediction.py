"""Using a model forwards and backwards."""

import json

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import optimize

import basisfit
from basisfit.errors import InvalidRequest
from basisfit.operations.encoding import encode
from tests.fits.oracle import (
    BASES,
    CURVES,
    REGULARIZERS,
    close,
    codes,
    design,
    exact_fit,
    exact_powers,
    noise_of,
    table,
)


def model_of(x, y, basis, **options):
    return basisfit.fit(data={"x": x, "y": y}, basis=basis, **options).model


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("estimator", REGULARIZERS)
@pytest.mark.parametrize("basis", BASES)
def test_a_model_redraws_its_fit_and_survives_json(basis, estimator, intercept):
    data, new = table(), table(20, seed=1)
    fit = basisfit.fit(
        data=data, basis=BASES[basis], intercept=intercept, regularizer=REGULARIZERS[estimator], include=["fitted"]
    )
    again = basisfit.predict(model=fit.model, data=data)
    close(again.mean, fit.fitted, 1e-13)
    assert not again.extrapolated.any()
    prediction, h = basisfit.predict(model=fit.model, data=new), design(BASES[basis], new, intercept, data)
    close(prediction.mean, h @ fit.coefficients)
    covariance = fit.regularization.posterior_covariance if estimator == "ridge" else fit.covariance
    if covariance is None:
        assert prediction.standard_errors is prediction.confidence is prediction.prediction is None
    else:
        close(prediction.standard_errors, np.sqrt(np.sum(h @ covariance * h, axis=1)), 1e-8)
    for stored in (json.loads(encode(fit))["model"], json.loads(fit.model.model_dump_json(exclude_none=True))):
        assert encode(basisfit.predict(model=stored, data=new)) == encode(prediction)


def test_bands_agree_with_statsmodels():
    data, new = table(), table(30_000, seed=1)
    model = basisfit.fit(data=data, basis=BASES["sum"], noise={"kind": "weights", "column": "u"}).model
    ours = basisfit.predict(model=model, data=new, level=0.9)
    peer = (
        sm.WLS(data["y"], design(BASES["sum"], data), data["u"])
        .fit()
        .get_prediction(design(BASES["sum"], new, True, data), weights=new["u"])
    )
    close(np.transpose([ours.confidence.lower, ours.confidence.upper]), peer.conf_int(alpha=0.1))
    close(np.transpose([ours.prediction.lower, ours.prediction.upper]), peer.conf_int(obs=True, alpha=0.1))
    outside = [(new[name] < data[name].min()) | (new[name] > data[name].max()) for name in "xz"]
    assert (ours.extrapolated == np.any(outside, axis=0)).all() and "extrapolation" in codes(ours)


@pytest.mark.parametrize("noise", ["unknown", "known", "weights", "per_point"])
def test_bands_and_inversions_cover_at_their_level(noise):
    data, rng, trials, hits = table(10), np.random.default_rng(2), 500, []
    spec, v, sigma = noise_of(noise, data)
    deviations = (sigma or 0.1) * np.sqrt(v.diagonal())
    for _ in range(trials):
        y, reading = 5 * data["x"] + deviations * rng.normal(size=10), 10 + deviations[0] * rng.normal()
        model = basisfit.fit(data=data | {"y": y}, basis=[{"kind": "linear"}], noise=spec).model
        bands = basisfit.predict(model=model, data={"x": [2], "u": data["u"][:1]}, level=0.8)
        back = basisfit.invert(model=model, values=[reading], sigmas=[model.sigma * v[0, 0] ** 0.5], level=0.8)
        hits.append(
            [
                b.lower[0] < true < b.upper[0]
                for b, true in [(bands.confidence, 10), (bands.prediction, reading), (back, 2)]
            ]
        )
    np.testing.assert_allclose(np.mean(hits, axis=0), 0.8, atol=4 * 0.4 / np.sqrt(trials))


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("basis", CURVES)
def test_derivatives_match_differences(basis, intercept):
    data, x, step = table(), np.array([0.2, 1.1, 2.0, 3.3, 4.4]), 1e-4
    fit = basisfit.fit(data=data, basis=BASES[basis], intercept=intercept)
    before, at, after = (design(BASES[basis], {"x": x + k * step}, intercept, data) for k in (-1, 0, 1))
    for order, h in [(1, (after - before) / (2 * step)), (2, (after - 2 * at + before) / step**2)]:
        derivative = basisfit.predict(model=fit.model, data={"x": x}, derivative=order)
        close(derivative.mean, h @ fit.coefficients, 1e-5)
        close(derivative.standard_errors, np.sqrt(np.sum(h @ fit.covariance * h, axis=1)), 1e-5)
        assert derivative.prediction is None


def test_a_curve_on_timestamps_redraws_to_full_accuracy():
    rng = np.random.default_rng(3)
    offsets, y = np.arange(40.0) * 16, rng.normal(size=40)
    theta, inverse, rss = exact_fit(exact_powers(offsets - 100, range(11)), y)
    at = basisfit.predict(
        model=model_of(1.8e9 + offsets, y, [{"kind": "polynomial", "degree": 10}]), data={"x": [1.8e9 + 100]}
    )
    np.testing.assert_allclose(
        [at.mean[0], at.standard_errors[0]], [theta[0], np.sqrt(inverse[0, 0] * rss / 29)], rtol=1e-13
    )


def test_a_column_of_ones_may_take_other_values_in_a_prediction():
    data, basis = table() | {"one": np.full(48, 2.0)}, [{"kind": "linear", "inputs": ["z", "one"]}, *BASES["power"]]
    fit, new = basisfit.fit(data=data, basis=basis, intercept=False), table(3) | {"one": np.array([0.0, 2, -7])}
    prediction, h = basisfit.predict(model=fit.model, data=new), design(basis, new, False)
    close(prediction.mean, h @ fit.coefficients)
    close(prediction.standard_errors, np.sqrt(np.sum(h @ fit.covariance * h, axis=1)))


def test_only_what_the_data_determine_gets_an_error_bar():
    data = table() | {"twice": 2 * table()["x"]}
    model = basisfit.fit(
        data=data, basis=[{"kind": "linear", "inputs": ["x", "twice"]}], rank_deficient="minimum_norm"
    ).model
    errors = basisfit.predict(model=model, data={"x": [1, 1], "twice": [2, 3]}).standard_errors
    close(errors, [sm.OLS(data["y"], sm.add_constant(data["x"])).fit().get_prediction([1, 1]).se_mean[0], np.nan])


def test_an_arx_model_predicts_one_step_ahead_and_skips_unknown_history():
    data = table()
    fit = basisfit.fit(data=data, basis=[{"kind": "fir", "inputs": ["y"], "taps": 2, "delay": 1}])
    ahead = basisfit.predict(model=fit.model, data={"y": [4, 5, 3, None, 4, 5, 4]})
    a, b, c = fit.coefficients
    close(ahead.mean, [np.nan, np.nan, a + 5 * b + 4 * c, a + 3 * b + 5 * c, np.nan, np.nan, a + 5 * b + 4 * c])
    assert "rows_dropped" in codes(ahead)


@pytest.mark.parametrize("estimator", REGULARIZERS)
@pytest.mark.parametrize("basis", CURVES)
def test_invert_undoes_predict_or_says_why_not(basis, estimator):
    x = np.linspace(0.5, 4, 200)
    model = model_of(
        x,
        np.exp(x / 2) + np.sin(3 * x),
        BASES[basis],
        regularizer=REGULARIZERS[estimator],
        noise={"kind": "known", "sigma": 1e-6},
    )
    fine = basisfit.predict(model=model, grid={"start": 0.5, "stop": 4, "count": 20_001}).mean
    points = np.random.default_rng(4).uniform(0.5, 4, 60)
    readings = basisfit.predict(model=model, data={"x": points}).mean
    back = basisfit.invert(model=model, values=readings)
    crossings = np.count_nonzero(np.diff(fine > readings[:, None]), axis=1)
    crossings += np.count_nonzero(fine == readings[:, None], axis=1)  # a sparse spline has flat stretches
    assert back.status == ["ok" if count == 1 else "ambiguous" for count in crossings]
    close(back.x, np.where(crossings == 1, points, np.nan), 1e-11)


def test_statuses_and_uncertainty_of_an_inversion():
    x = np.linspace(0, 10, 30)
    model = model_of(x, 2 * x, [{"kind": "linear"}], noise={"kind": "known", "sigma": 0.1})
    back = basisfit.invert(model=model, values=[0, 10, 20, 20.8, 22, -0.5])
    assert back.status == ["ok", "ok", "ok", "extrapolated", "out_of_range", "extrapolated"]
    close(back.x, [0, 5, 10, 10.4, np.nan, -0.25], 1e-14)
    assert back.standard_errors[1] == pytest.approx(0.1 * np.sqrt(1 + 1 / 30) / 2, rel=1e-12)
    flat = model_of(x, 1e-4 * x, [{"kind": "linear"}], noise={"kind": "known", "sigma": 0.1})
    assert basisfit.invert(model=flat, values=[5e-4]).status == ["ambiguous"]
    assert basisfit.invert(model=model, values=[]).status == []


def test_two_turning_points_closer_than_any_grid_are_found():
    x, gap = np.linspace(-1, 1.3, 40), 1e-4
    model = model_of(
        x, x**3 - 3 * gap**2 * x, [{"kind": "polynomial", "degree": 3}], noise={"kind": "known", "sigma": 1e-20}
    )
    back = basisfit.invert(model=model, values=[gap**3, 3 * gap**3])
    assert back.status == ["ambiguous", "ok"]
    assert back.x[1] == pytest.approx(optimize.brentq(lambda t: t**3 - 3 * t - 3, 0, 9) * gap, rel=1e-3)


def test_a_range_settles_an_ambiguous_reading():
    x = np.linspace(-3, 3, 20)
    model = model_of(x, x**2, [{"kind": "polynomial", "degree": 2}], noise={"kind": "known", "sigma": 0.01})
    close(basisfit.invert(model=model, values=[4], range={"lower": -3, "upper": 0}).x, [-2], 1e-14)


def test_inversion_refuses_what_it_cannot_know():
    data = table()
    with pytest.raises(InvalidRequest, match="one numeric input"):
        basisfit.invert(model=basisfit.fit(data=data, basis=BASES["surface"]).model, values=[1])
    with pytest.raises(InvalidRequest, match="`sigmas`"):
        basisfit.invert(
            model=basisfit.fit(data=data, basis=BASES["power"], noise=noise_of("weights", data)[0]).model, values=[1]
        )


def test_a_one_point_calibration_is_inverted_within_a_stated_range():
    model = basisfit.fit(data={"x": [5, 5, 5], "y": [9.9, 10, 10.1]}, basis=[{"kind": "linear"}], intercept=False).model
    with pytest.raises(InvalidRequest, match="Give a `range`"):
        basisfit.invert(model=model, values=[4])
    close(basisfit.invert(model=model, values=[4], range={"lower": 0, "upper": 5}).x, [2])


def test_degree_0_adds_nothing_to_a_slope():
    basis = [{"kind": "polynomial", "degree": 0}, {"kind": "linear"}]
    model = basisfit.fit(data={"x": [1, 2, 3], "y": [2, 4, 6]}, basis=basis, intercept=False).model
    close(basisfit.predict(model=model, data={"x": [7]}, derivative=1).mean, [2])


def test_a_vast_gaussian_has_no_bend():
    basis = [{"kind": "gaussian", "centers": [0], "width": 1e160}]
    model = basisfit.fit(data={"x": [0, 1], "y": [1, 1]}, basis=basis, intercept=False).model
    assert abs(basisfit.predict(model=model, data={"x": [0]}, derivative=2).mean[0]) < 1e-300


def test_an_inversion_on_timestamps_finds_the_nearest_float():
    u, wanted = np.linspace(0, 4, 30), 1.7e9 + np.random.default_rng(6).uniform(0, 4, 500)
    x = 1.7e9 + u
    model = model_of(x, (x - 1.7e9 + 1) ** 3, [{"kind": "polynomial", "degree": 3}])
    beside = (wanted - 1.7e9) + np.spacing(1.7e9) * np.linspace(-0.4, 0.4, 500)
    assert (basisfit.invert(model=model, values=(beside + 1) ** 3).x == wanted).all()


def test_a_range_in_which_the_curve_overflows_is_refused():
    x = np.linspace(1, 2, 9)
    model = model_of(x, x**3, [{"kind": "polynomial", "degree": 3}])
    with pytest.raises(InvalidRequest, match="narrower `range`"):
        basisfit.invert(model=model, values=[2], range={"lower": 0, "upper": 1e200})
