"""Each example runs, and finds the truth that it simulated."""

import runpy
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parent.parent


def run(name):
    return runpy.run_path(str(ROOT / "examples" / f"{name}.py"))


def test_a_calibrated_sensor_reads_backwards():
    example = run("calibrate_sensor")
    back = example["back"]
    assert example["fit"].standard_errors[1] <= 5e-5
    assert back.status == ["ok", "extrapolated", "out_of_range"]
    assert (np.abs(back.x[:2] - [37, 102]) < 3 * back.standard_errors[:2]).all()


def test_a_filter_is_identified():
    example = run("identify_filter")
    assert (np.abs(example["fit"].coefficients - example["TRUTH"]) < 3 * example["fit"].standard_errors).all()


def test_lingering_noise_widens_the_error_of_a_trend():
    example = run("trend_with_seasons")
    fit = example["fit"]
    assert fit.intervals.lower[1] < 0.04 < fit.intervals.upper[1]
    assert fit.standard_errors[1] > 2 * example["naive"].standard_errors[1]
    assert fit.sinusoids[0].amplitude == pytest.approx(2.5, abs=0.15)


def test_overfitting_is_cured_as_the_manual_shows(capsys):
    overfitted, *cured = run("overfitting")["errors"].values()
    assert max(cured) < 0.3 < overfitted
    assert capsys.readouterr().out in (ROOT / "docs/estimators.md").read_text("utf-8")


def test_the_error_curves_are_u_shaped():
    example = run("bias_and_variance")
    for name, results in example["sweeps"].items():
        assert 1.2 * example["best"][name].total < min(results[0].total, results[-1].total)
