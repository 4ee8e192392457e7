"""The design of experiments, and bias against variance."""

import numpy as np
import pytest
from sklearn.linear_model import Lasso

import basisfit
from basisfit.errors import InvalidRequest, RankDeficient
from tests.fits.oracle import BASES, close, design, noise_of, table, whiten

TRUTH = {"basis": [{"kind": "fourier", "periods": [3.0]}], "coefficients": [0.5, 1, -0.4]}


def truth_at(data):
    return design(TRUTH["basis"], data) @ TRUTH["coefficients"]


@pytest.mark.parametrize("noise", ["known", "per_point", "covariance"])
@pytest.mark.parametrize("basis", BASES)
def test_a_design_has_the_bound_that_its_fit_will_have(basis, noise):
    data = table()
    spec, v, sigma = noise_of(noise, data)
    del data["y"]
    (h,) = whiten(v * sigma**2, design(BASES[basis], data))
    inverse = np.linalg.pinv(h)
    plan = basisfit.design(
        data=data, basis=BASES[basis], noise=spec, target={"term": "intercept", "standard_error": 0.01}
    )
    close(plan.crlb.matrix, inverse @ inverse.T)
    close(plan.fisher, h.T @ h)
    close(plan.leverage, np.diag(h @ inverse))
    assert plan.repeats == np.ceil(inverse[0] @ inverse[0] / 0.01**2)


def test_rounding_adds_no_repeat_and_a_blind_design_is_refused():
    request = {"grid": {"start": 0, "step": 1, "count": 4}, "noise": {"kind": "known", "sigma": 0.6}}
    assert basisfit.design(**request, basis=[], target={"term": "intercept", "standard_error": 0.1}).repeats == 9
    with pytest.raises(RankDeficient, match="sin1"):
        basisfit.design(**request, basis=[{"kind": "fourier", "periods": [2]}])


@pytest.mark.parametrize("regularizer", [None, {"kind": "ridge", "lambda": 0.2}])
@pytest.mark.parametrize("basis", BASES)
def test_exact_bias_and_variance_match_a_simulation(basis, regularizer):
    data, new, trials = table(30), table(25, seed=1), 20_000
    request = {"data": data, "basis": BASES[basis], "regularizer": regularizer}
    study = basisfit.bias_variance(**request, sigma=0.3, truth=TRUTH, evaluate={"data": new})
    h, (result,) = design(BASES[basis], data), study.results
    y = truth_at(data)[:, None] + 0.3 * np.random.default_rng(2).normal(size=(30, trials))
    theta = np.linalg.solve(h.T @ h + np.diag(np.arange(h.shape[1]) > 0) * (0.2 if regularizer else 0), h.T @ y)
    curves = design(BASES[basis], new, True, data) @ theta
    assert result.method == "exact"
    close(study.truth, truth_at(new))
    assert (np.abs(result.mean - curves.mean(axis=1)) < 5 * curves.std(axis=1) / np.sqrt(trials)).all()
    np.testing.assert_allclose(result.pointwise_variance, curves.var(axis=1), rtol=0.05)
    close(result.total, np.mean((curves - study.truth[:, None]) ** 2) + 0.09, 0.03)
    close(result.training_error, np.mean((y - h @ theta) ** 2), 0.01)
    close(result.coefficient_covariance, np.cov(theta), 0.05)


def test_a_simulated_lasso_matches_a_loop_over_scikit_learn():
    data, basis = table(30), BASES["chebyshev"]
    study = basisfit.bias_variance(
        data=data,
        basis=basis,
        regularizer={"kind": "lasso"},
        sweep={"over": "lambda", "values": [3]},
        sigma=0.5,
        truth=TRUTH,
        evaluate={"data": data},
    )
    h, (result,) = design(basis, data, False), study.results
    y = truth_at(data)[:, None] + 0.5 * np.random.default_rng(3).normal(size=(30, 2000))
    curves = Lasso(alpha=3 / 60, tol=1e-8).fit(h, y).predict(h)
    errors = np.mean((curves - truth_at(data)[:, None]) ** 2, axis=0)
    assert result.method == "monte_carlo"
    assert result.total_standard_error == pytest.approx(errors.std() / np.sqrt(2000), rel=0.15)
    assert result.total == pytest.approx(errors.mean() + 0.25, abs=6 * result.total_standard_error)
    assert result.training_error == pytest.approx(np.mean((y - curves) ** 2), rel=0.03)


@pytest.mark.parametrize("regularizer", [{"kind": "ridge"}, {"kind": "l0", "size": 1}])
def test_a_clear_signal_leaves_any_estimator_the_variance_of_least_squares(regularizer):
    request = {"grid": {"start": -1, "stop": 1, "count": 40}, "basis": [{"kind": "linear"}], "sigma": 0.01}
    truth = {"basis": [{"kind": "linear"}], "coefficients": [7, 5]}
    (result,) = basisfit.bias_variance(**request, truth=truth, regularizer=regularizer, trials=300).results
    assert result.method == "monte_carlo" and len(result.mean) == 200
    assert result.variance == pytest.approx(2 * 0.01**2 / 40, rel=0.25)
    close(result.coefficient_mean, [7, 5], 1e-4)


def test_the_variance_of_a_mean_falls_with_the_rows():
    request = {"basis": [], "sigma": 2, "truth": TRUTH, "sweep": {"over": "rows", "values": [4, 400]}}
    study = basisfit.bias_variance(grid={"start": 0, "stop": 1, "count": 9}, **request)
    close([result.variance for result in study.results], [1, 0.01])
    with pytest.raises(InvalidRequest, match="`stop`"):
        basisfit.bias_variance(data=table(), **request)


LINE = {"grid": {"start": 0, "stop": 1, "count": 3}, "sigma": 0.3, "truth": {"basis": [], "coefficients": [1]}}


@pytest.mark.parametrize("regularizer", [{"kind": "ridge", "lambda": 1}, {"kind": "lasso"}])
def test_a_penalized_sweep_may_start_at_degree_0(regularizer):
    sweep = {"over": "degree", "values": [0, 1]}
    study = basisfit.bias_variance(
        **LINE, basis=[{"kind": "polynomial"}], regularizer=regularizer, sweep=sweep, trials=5
    )
    assert study.results[0].variance == pytest.approx(0.3**2 / 3)


def test_a_study_of_too_many_terms_offers_only_remedies_that_it_has():
    with pytest.raises(RankDeficient, match=r"use fewer terms, or add a `regularizer`\.$"):
        basisfit.bias_variance(**LINE, basis=[{"kind": "polynomial", "degree": 3}])
