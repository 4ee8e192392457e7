import numpy as np
import pytest
from playwright.sync_api import expect

from checks.browser.figures import assert_rounds

PARTS = {"Bias²": "bias_squared", "Variance": "variance", "Total error": "total"}
PEAK = {"basis": [{"kind": "gaussian", "centers": [0.5], "width": 0.1}], "coefficients": [0, 2]}


@pytest.fixture
def study(bench):
    bench.page.get_by_role("link", name="Bias and variance").click()
    bench.page.locator("#error-plot").wait_for()
    return bench


def assert_swept(study, over, current, **fields):
    drawn = study.traces("error")
    values = drawn["Variance"]["x"]
    answer = study.api(
        "bias-variance",
        grid={"start": 0, "stop": 1, "count": 30},
        basis=[{"kind": "polynomial", "family": "legendre", "degree": 5}],
        sigma=0.5,
        truth=PEAK,
        evaluate={"data": {"x": np.linspace(0, 1, 200).tolist()}},
        sweep={"over": over, "values": values},
        **fields,
    )
    assert len(values) > 10
    result = answer["results"][values.index(current)]
    for name, part in PARTS.items():
        assert drawn[name]["y"] == pytest.approx([one[part] for one in answer["results"]])
        assert_rounds(study.figures("#error-parts")[name].split(" ± ")[0], result[part])
    average = study.traces("average")
    assert average["Truth"]["y"] == pytest.approx(answer["truth"])
    assert average["Average fit"]["y"] == pytest.approx(result["mean"])


def test_errors_against_degree_points_and_lambda(study):
    study.choose("Truth", "Narrow peak")
    study.type("Noise σ", 0.5)
    study.type("Points", 30)
    study.control("slider", "Degree slider").fill("5")
    study.settle()
    assert_swept(study, "degree", 5)
    study.choose("Against", "Points")
    assert_swept(study, "rows", 30)
    study.choose("Against", "λ")
    assert_swept(study, "lambda", 0.1, regularizer={"kind": "ridge", "lambda": 0.1})
    study.choose("Against", "Degree")
    assert_swept(study, "degree", 5, regularizer={"kind": "ridge", "lambda": 0.1})
    study.choose("Penalty", "LASSO")
    assert_swept(study, "degree", 5, regularizer={"kind": "lasso", "lambda": 0.1})


def test_every_truth_and_too_few_points(study):
    for truth, has_bias in [("Straight line", False), ("Cubic", False), ("Step", True), ("Sine wave", True)]:
        study.choose("Truth", truth)
        assert (study.traces("error")["Bias²"]["y"][3] > 1e-20) == has_bias
    study.type("Points", 3)
    expect(study.notice_at("#/degree")).to_contain_text("needs at least 4 points")
