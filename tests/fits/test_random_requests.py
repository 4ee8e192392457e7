"""Seeded requests on awkward columns. Each is answered with a model that redraws its fit, or refused by name."""

import numpy as np
import orjson
import pytest

import basisfit
from basisfit.errors import InvalidRequest, NotFinite
from basisfit.operations.encoding import encode
from basisfit_schemas.fit import FitResponse
from tests.fits.oracle import BASES, table

NOISES = [{"kind": "unknown"}, {"kind": "known", "sigma": 0.1}, {"kind": "weights", "column": "u"}, {"kind": "ar1"}]
SETTINGS = {"polynomial": "degree", "fourier": "harmonics", "gaussian": "width", "fir": "taps", "bspline": "count"}


def draw_request(seed):
    rng = np.random.default_rng(seed)

    def pick(*options):
        return options[rng.integers(len(options))]

    def column():
        values = rng.normal(size=rows)
        gappy = np.where(rng.random(rows) < 0.1, np.nan, values)
        return pick(*[values] * 8, values * 10.0 ** pick(-200, -20, 100, 160), values + 1e9, values.round(), gappy)

    rows, basis = pick(1, 2, 3, 8, 20, 60, 60, 200), pick(*BASES.values())
    data = {name: column() for name in "xyz"} | {"site": rng.integers(0, 4, rows), "u": rng.uniform(0.1, 2, rows)}
    request = {"data": data, "basis": basis, "intercept": pick(True, True, False), "noise": pick(*NOISES)}
    request |= {"missing": "drop", "rank_deficient": pick("error", "minimum_norm")}
    if kind := pick(None, None, None, "ridge", "lasso", "elastic_net", "l0"):
        request["regularizer"] = {"kind": kind} | pick({}, {"lambda": pick(0, 1e-3, 1)})
    else:
        request["covariance_method"] = {"kind": pick("classical", "classical", "hc3", "hac", "bootstrap")}
    if over := pick(None, SETTINGS.get(basis[0]["kind"])):
        request["select"] = {"over": over, "values": [1, 2, 5], "criterion": pick("bic", "gcv", "kfold")}
    return request


@pytest.mark.parametrize("first", range(0, 1000, 100))
def test_a_model_redraws_its_fit(first):
    answered = 0
    for request in map(draw_request, range(first, first + 100)):
        try:
            fit = basisfit.fit(**request, include=["fitted", "influence"])
        except InvalidRequest:
            continue
        answered, is_fitted = answered + 1, ~np.isnan(fit.fitted)
        data = request["data"] | {"site": np.where(is_fitted, request["data"]["site"], np.nan)}
        model = FitResponse.model_validate(orjson.loads(encode(fit))).model
        tolerance = 1e-6 * np.abs(data["y"][is_fitted]).max()
        mean = basisfit.predict(model=model, data=data).mean
        np.testing.assert_allclose(mean[is_fitted], fit.fitted[is_fitted], rtol=0, atol=tolerance)
    assert answered > 25


@pytest.mark.parametrize("kind", ["ridge", "lasso", "elastic_net", "l0"])
def test_a_penalty_on_terms_that_overflow_is_refused(kind):
    data = table() | {"z": 1e160 * table()["z"]}
    with pytest.raises(NotFinite, match="Rescale"):
        basisfit.fit(data=data, basis=BASES["sum"], regularizer={"kind": kind})


def test_a_lagged_input_without_any_value_leaves_a_model_that_opens():
    request = {"basis": BASES["fir"], "missing": "drop", "rank_deficient": "minimum_norm"}
    fit = basisfit.fit(data={"z": [None], "y": [3.0]}, **request)
    model = orjson.loads(encode(fit))["model"]
    assert basisfit.predict(model=model, data={"z": [0.0]}).mean.tolist() == [3.0]


@pytest.mark.parametrize("first", range(0, 400, 100))
def test_responses_get_the_answer_or_the_refusal_of_their_single_fits(first):
    answered = 0
    for request in map(draw_request, range(first, first + 100)):
        request["data"]["other"] = request["data"]["u"] * request["data"]["y"][::-1]
        request.pop("select", None)
        try:
            batch = basisfit.fit_batch(**request, responses=["y", "other"], include=["residuals"])
        except InvalidRequest:
            continue
        refusals, is_whole = (
            {error.group: error.code for error in batch.errors},
            not np.isnan(request["data"]["y"]).any(),
        )
        for name, residuals in zip(batch.groups if is_whole else (), batch.residuals.reshape(2, -1)):
            try:
                single = basisfit.fit(**request, response=name)
            except InvalidRequest as refusal:
                assert refusals[name] == refusal.code
                continue
            answered, tolerance = answered + 1, 1e-8 * np.abs(request["data"][name]).max()
            np.testing.assert_allclose(residuals, single.residuals.values, rtol=0, atol=tolerance)
    assert answered > 40
