"""Plots, figures, predictions and inversions are the API's."""

import numpy as np
import pytest
from playwright.sync_api import expect
from scipy import stats

from checks.browser.bench import polynomial
from checks.browser.figures import assert_rounds

X, Y = "Concentration (mg/L)", "Absorbance"


def test_the_plots(bench):
    bench.example("calibration")
    fit = bench.fit(polynomial(X, Y))
    drawn = bench.traces("data")
    curve = bench.api("predict", model=fit["model"], data={X: drawn["Fit"]["x"]})
    assert drawn["Fit"]["y"] == pytest.approx(curve["mean"])
    for band in ("confidence", "prediction"):
        assert drawn[f"95% {band}"]["y"] == pytest.approx(curve[band]["lower"] + curve[band]["upper"][::-1])

    residuals = fit["residuals"]["values"]
    assert bench.traces("residual")["Residual"]["y"] == pytest.approx(residuals)
    quantiles = bench.traces("quantile")["Residual"]
    assert quantiles["y"] == pytest.approx(sorted(residuals))
    positions = (np.arange(len(residuals)) + 0.625) / (len(residuals) + 0.25)
    assert quantiles["x"] == pytest.approx(stats.norm.ppf(positions), abs=5e-4)
    assert bench.traces("singular")["Singular value"]["y"] == pytest.approx(fit["conditioning"]["singular_values"])


def test_the_condition_numbers_and_their_meaning(bench):
    bench.example("catalyst")
    for degree, word in [(1, "Well conditioned."), (5, "The terms overlap."), (12, "Ill-conditioned.")]:
        bench.type("Degree", degree)
        conditioning = bench.fit(polynomial("Temperature (°C)", "Yield (%)", degree))["conditioning"]
        rows = bench.rows("#conditioning table").values()
        for row, name in zip(rows, ["scaled", "design", "gram", "solved"], strict=True):
            assert_rounds(row["1 is best"], conditioning[name])
        expect(bench.page.locator("#conditioning strong")).to_have_text(word)


def test_rounding_follows_the_standard_error(bench):
    expected = {
        (2.02104, 0.00563): "2.0210 ± 0.0056",
        (-84.249, 7.46): "−84.2 ± 7.5",
        (1.23456, 0.0996): "1.23 ± 0.10",
        (141234.0, 3612.0): "141200 ± 3600",
        (-0.0004, 0.14): "0.00 ± 0.14",
        (1.23456e-9, 2.1e-11): "123.5 × 10⁻¹¹ ± 2.1 × 10⁻¹¹",
        (1.23456789, None): "1.23457",
    }
    script = (
        "async pairs => { const f = await import('./workbench/format.js'); return pairs.map(p => f.plusMinus(...p)) }"
    )
    assert bench.page.evaluate(script, [list(pair) for pair in expected]) == list(expected.values())


def test_predict_and_invert(bench):
    bench.example("calibration")
    model = bench.fit(polynomial(X, Y))["model"]

    bench.type(X, 7.5)
    answer = bench.api("predict", model=model, data={X: [7.5]})
    mean, *bands = bench.figures("#predict").values()
    assert_rounds(mean, *answer["mean"], *answer["standard_errors"])
    for text, band in zip(bands, ["confidence", "prediction"], strict=True):
        assert_rounds(text, *answer[band]["lower"], *answer[band]["upper"])
    bench.type(X, 70)
    expect(bench.page.locator("#predict .warning")).to_contain_text("outside the fitted range")

    bench.type(Y, 0.5)
    for degree in (1, 2):  # the reading stays, and follows the model
        bench.type("Degree", degree)
        answer = bench.api("invert", model=bench.fit(polynomial(X, Y, degree))["model"], values=[0.5])
        x, interval = bench.figures("#invert").values()
        assert_rounds(x, *answer["x"], *answer["standard_errors"])
        assert_rounds(interval, *answer["lower"], *answer["upper"])
    bench.type(Y, 50)
    expect(bench.page.locator("#invert .warning")).to_contain_text("does not reach")


def test_predict_at_a_time(bench):
    bench.example("greenhouse")
    assert bench.control("textbox", "Time").get_attribute("placeholder") == "2025-05-15 23:20:00 UTC"
    bench.type("Time", "2025-05-13 12:00:00 UTC")
    model = bench.fit(polynomial("Time", "Temperature (°C)", time={"unit": "d"}))["model"]
    answer = bench.api("predict", model=model, data={"Time": ["2025-05-13T12:00:00Z"]})
    assert_rounds(next(iter(bench.figures("#predict").values())), *answer["mean"], *answer["standard_errors"])
