"""Ridge, LASSO, the elastic net and the best subset against closed forms, optimality conditions and brute force."""

from itertools import combinations

import numpy as np
import pytest
from sklearn.linear_model import ElasticNet

import basisfit
from basisfit.budget import Budget, Limits
from basisfit.numerics.graded import reflect
from basisfit.operations.catalog import OPERATIONS
from basisfit.tables.table import Table
from basisfit_schemas.fit import FitRequest
from tests.fits.oracle import BASES, NOISES, close, codes, design, noise_of, table, whiten


def problem(basis, noise, intercept, standardize, rows=48):
    """The request, and the whitened H and y, w̄ and the scale of each term's penalty."""
    data = table(rows)
    spec, v, _ = noise_of(noise, data)
    h, weights = design(BASES[basis], data, intercept), np.linalg.inv(v).diagonal()
    scales = (
        np.sqrt(np.average((h - np.average(h, 0, weights)) ** 2, 0, weights)) if standardize else np.ones(h.shape[1])
    )
    scales[: int(intercept)] = 0
    return (
        {"data": data, "basis": BASES[basis], "noise": spec, "intercept": intercept},
        *whiten(v, h, data["y"]),
        weights.mean(),
        scales,
    )


def cases(test):
    """Every basis with every noise; the other options take turns."""
    pairs = [(basis, noise) for basis in BASES for noise in NOISES]
    rows = [(basis, noise, k % 5 > 1, k % 7 > 2, 48 if k % 11 else 5) for k, (basis, noise) in enumerate(pairs)]
    return pytest.mark.parametrize(("basis", "noise", "intercept", "standardize", "rows"), rows)(test)


def columns(h):
    data = {f"v{j}": column for j, column in enumerate(h.T)}
    return data, [{"kind": "linear", "inputs": list(data)}]


@cases
def test_ridge_follows_its_closed_form(basis, noise, intercept, standardize, rows):
    request, h, y, weight, scales = problem(basis, noise, intercept, standardize, rows)
    fit = basisfit.fit(
        **request, regularizer={"kind": "ridge", "lambda": 0.3, "standardize": standardize}, include=["influence"]
    )
    gram = h.T @ h
    m = np.linalg.inv(gram + weight * 0.3 * np.diag(scales**2))
    theta, smoother = m @ h.T @ y, h @ m @ h.T
    close(fit.coefficients, theta, 1e-8)
    close(fit.covariance, fit.noise.variance * m @ gram @ m, 1e-7)
    close(fit.regularization.posterior_covariance, fit.noise.variance * m, 1e-8)
    close(fit.regularization.filter_factors, np.sort(np.linalg.eigvals(m @ gram).real)[::-1], 1e-7)
    close(fit.regularization.objective, np.sum((y - h @ theta) ** 2) / weight + 0.3 * np.sum((scales * theta) ** 2))
    close(fit.noise.dof, np.sum((np.eye(rows) - smoother) ** 2), 1e-8)
    close(fit.influence.leverage, smoother.diagonal(), 1e-8)
    close(fit.residuals.projection_rss + y @ y, np.sum((y - h @ np.linalg.lstsq(h, y)[0]) ** 2) + y @ y)


def assert_optimal(h, y, theta, scales, strength, ratio):
    pull = 2 * h.T @ (y - h @ theta) - strength * (1 - ratio) * scales**2 * theta
    limit, slack = strength * ratio * scales, 1e-10 * np.linalg.norm(h, axis=0) * np.linalg.norm(y)
    assert (np.where(theta == 0, np.abs(pull) - limit, np.abs(pull - limit * np.sign(theta))) <= slack).all()


@pytest.mark.parametrize(("ratio", "strength"), [(1, 0.002), (1, 0.8), (0.5, 0.3)])
@cases
def test_lasso_and_elastic_net_meet_the_kkt_conditions(basis, noise, intercept, standardize, rows, ratio, strength):
    request, h, y, weight, scales = problem(basis, noise, intercept, standardize, rows)
    kind = {"kind": "lasso"} if ratio == 1 else {"kind": "elastic_net", "l1_ratio": ratio}
    fit = basisfit.fit(**request, regularizer=kind | {"lambda": strength, "standardize": standardize})
    assert_optimal(h, y, fit.coefficients, scales, strength * weight, ratio)
    assert fit.regularization.kkt_violation < 1e-6


@pytest.mark.parametrize("ratio", [1, 0.7, 0])
@pytest.mark.parametrize("seed", range(12))
def test_paths_through_duplicate_columns_and_more_terms_than_rows(seed, ratio):
    rng = np.random.default_rng(seed)
    h = (
        rng.integers(-1, 2, (rng.integers(4, 40), 30)).astype(float)
        if seed % 2
        else rng.normal(size=(rng.integers(4, 40), 30))
    )
    h[:, 1], h[:, 2], h[:, 3], h[:, 4], h[:, 5] = h[:, 0], -2 * h[:, 0], h[:, 6] + h[:, 7], 0, 1
    (data, basis), y = columns(h), h[:, 0] + h[:, 3] + rng.integers(-1, 2, len(h))
    path = basisfit.fit(
        data=data | {"y": y},
        basis=basis,
        regularizer={"kind": "elastic_net", "l1_ratio": ratio, "lambda": 1},
        include=["path"],
    ).regularization.path
    for strength, theta in zip(path.lambdas, path.coefficients):
        assert_optimal(np.column_stack([np.ones(len(h)), h]), y, theta, np.arange(31) > 0, strength, ratio)


def test_lambda_converts_to_scikit_learns_alpha():
    data = table()
    peer = ElasticNet(alpha=5 / 96, l1_ratio=0.4, tol=1e-14).fit(design(BASES["linear"], data, False), data["y"])
    fit = basisfit.fit(
        data=data, basis=BASES["linear"], regularizer={"kind": "elastic_net", "lambda": 5, "l1_ratio": 0.4}
    )
    close(fit.coefficients, [peer.intercept_, *peer.coef_])


def brute_force(h, y, free):
    """The least RSS of each size."""
    rest = range(free, h.shape[1])
    blocks = [[h[:, [*range(free), *subset]] for subset in combinations(rest, size)] for size in range(len(rest) + 1)]
    return np.array([min(np.sum((y - b @ np.linalg.lstsq(b, y)[0]) ** 2) for b in of_size) for of_size in blocks])


@cases
def test_l0_equals_brute_force(basis, noise, intercept, standardize, rows):
    request, h, y, weight, _ = problem(basis, noise, intercept, standardize, rows)
    best = brute_force(h, y, int(intercept)) / weight
    by_price = basisfit.fit(**request, regularizer={"kind": "l0", "lambda": 0.2, "standardize": standardize})
    by_size = basisfit.fit(**request, regularizer={"kind": "l0", "size": 2})
    close(by_price.regularization.objective, (best + 0.2 * np.arange(len(best))).min())
    close(by_size.regularization.objective, best[2])
    assert by_price.regularization.proven_optimal and len(by_size.regularization.active) == 2


@pytest.mark.parametrize("seed", range(12))
def test_every_size_of_correlated_terms_equals_brute_force(seed):
    rng, rows = np.random.default_rng(seed), [30, 14, 8][seed % 3]
    h = rng.normal(size=(rows, 10)) @ rng.normal(size=(10, 10)) + 3 * rng.normal(size=(rows, 1))
    if seed % 4 == 0:
        h[:, 3] = h[:, 5]
    (data, basis), y = columns(h), rng.normal(size=rows) + h[:, 0] - h[:, 1]
    fit = basisfit.fit(
        data=data | {"y": y}, basis=basis, regularizer={"kind": "l0"}, select={"over": "size", "criterion": "gcv"}
    )
    sizes = fit.selection.values.astype(int)
    best = brute_force(np.column_stack([np.ones(rows), h]), y, 1)[sizes]
    np.testing.assert_allclose(fit.selection.scores, rows * best / (rows - 1 - sizes) ** 2, rtol=1e-7)


def test_l0_returns_its_best_so_far_at_the_deadline():
    class NoTimeToSearch(Budget):
        def search_seconds(self):
            return 0

    rng = np.random.default_rng(0)
    data, basis = columns(rng.normal(size=(200, 120)))
    request = FitRequest(basis=basis, regularizer={"kind": "l0", "size": 40})
    fit = OPERATIONS["fit"].run(
        request, Table.from_data(data | {"y": rng.normal(size=200)}, None, Limits()), NoTimeToSearch()
    )
    assert fit.regularization.proven_optimal is False and "not_proven_optimal" in codes(fit)
    assert len(fit.regularization.active) == 40


def test_ridges_stated_mean_and_covariance_match_a_simulation():
    data, theta, trials = table(15), np.array([1, 2, -1, 0.3, 0.1]), 4000
    h = design(BASES["power"], data)
    request = {
        "basis": BASES["power"],
        "regularizer": {"kind": "ridge", "lambda": 0.5},
        "noise": {"kind": "known", "sigma": 0.4},
    }
    stated = basisfit.fit(data=data | {"y": h @ theta}, **request)
    readings = {
        f"y{k}": h @ theta + 0.4 * noise for k, noise in enumerate(np.random.default_rng(1).normal(size=(trials, 15)))
    }
    estimates = basisfit.fit_batch(data=data | readings, responses=list(readings), **request).coefficients
    assert (np.abs(estimates.mean(axis=0) - stated.coefficients) < 4 * stated.standard_errors / np.sqrt(trials)).all()
    close(np.cov(estimates.T), stated.covariance, 0.08)
    assert (stated.standard_errors < stated.crlb.standard_errors).all()


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("order", [1, 2])
def test_a_difference_penalty_follows_its_definition(order, intercept):
    data, basis = table(), [{"kind": "bspline", "count": 6}, {"kind": "linear", "inputs": ["z"]}]
    h = design(basis, data, intercept)
    knots = np.pad(np.linspace(data["x"].min(), data["x"].max(), 8), 3, mode="edge")
    gaps = np.diff(np.convolve(knots[1:-1], np.ones(3) / 3, "valid"))
    d = np.pad(np.diff(gaps.mean() * np.diff(np.eye(10), axis=0) / gaps[:, None], order - 1, axis=0), [(0, 0), (0, 1)])
    d[:, 0] *= not intercept
    fit = basisfit.fit(
        data=data,
        basis=basis,
        intercept=intercept,
        regularizer={"kind": "ridge", "lambda": 2, "difference_order": order},
    )
    close(fit.coefficients, np.linalg.solve(h.T @ h + 2 * d.T @ d, h.T @ data["y"]))


def test_the_refit_and_the_bootstrap_of_a_sparse_fit():
    rng = np.random.default_rng(2)
    h = np.linalg.qr(rng.normal(size=(50, 4)))[0]
    (data, basis), y = columns(h), h @ [5, -4, 0.01, 0]
    request = {"data": data | {"y": y}, "basis": basis, "intercept": False, "noise": {"kind": "known", "sigma": 0.1}}
    fit = basisfit.fit(
        **request, regularizer={"kind": "lasso", "lambda": 2}, covariance_method={"kind": "bootstrap", "samples": 3000}
    )
    # On orthonormal columns the LASSO moves each coefficient λ/2 towards 0.
    close(fit.coefficients, [4, -3, 0, 0])
    close(fit.regularization.refit.coefficients, [5, -4])
    close(fit.regularization.refit.standard_errors, [0.1, 0.1])
    close(fit.standard_errors, [0.1, 0.1, 0, 0], 0.05)
    assert fit.covariance_kind == "bootstrap" and fit.regularization.refit.terms == ["v0", "v1"]


@pytest.mark.parametrize("kind", ["ridge", "lasso", "elastic_net", "l0"])
@pytest.mark.parametrize("basis", ["linear", "power", "surface", "fir", "sum"])
def test_with_no_lambda_named_units_do_not_change_the_curve(basis, kind):
    data = table()
    rescaled = data | {"x": data["x"] * 1e3, "z": data["z"] / 1e5}
    fits = [basisfit.fit(data=own, basis=BASES[basis], regularizer={"kind": kind}) for own in (data, rescaled)]
    close(fits[1].residuals.values, fits[0].residuals.values, 1e-7)


@pytest.mark.parametrize("regularizer", [{"kind": "l0", "lambda": 0.01}, {"kind": "ridge", "lambda": 0.3}])
@pytest.mark.parametrize("seed", range(5))
def test_a_lag_that_is_0_throughout_changes_nothing(regularizer, seed):
    rng = np.random.default_rng(seed)
    data = {"x": np.append(np.zeros(17), rng.normal(size=3)), "y": rng.normal(size=20)}
    request = {"data": data, "regularizer": regularizer | {"standardize": True}}
    short, long = (
        basisfit.fit(**request, basis=[{"kind": "fir", "taps": taps, "initial": "zeros"}]) for taps in (3, 5)
    )
    close(long.coefficients, [*short.coefficients, 0, 0])


@pytest.mark.parametrize("seed", range(10))
def test_of_two_terms_that_standardize_alike_the_lasso_takes_the_first(seed):
    """Else rounding, and so the order of the rows, would decide the scores of folds."""
    rng = np.random.default_rng(seed)
    h = rng.normal(size=(30, 3))
    h[:, 2] = 5 + 0.37 * h[:, 1]
    (data, basis), y = columns(h), h[:, 0] + h[:, 1] + 0.1 * rng.normal(size=30)
    request = {"data": data | {"y": y}, "regularizer": {"kind": "lasso", "lambda": 0.5, "standardize": True}}
    without = basisfit.fit(**request, basis=columns(h[:, :2])[1])
    close(basisfit.fit(**request, basis=basis).coefficients, [*without.coefficients, 0])


def test_a_term_that_the_active_ones_span_leaves_the_others_whole():
    """The LASSO gives it a pivot of one rounding. What is left of it must not serve as a mirror."""
    vectors = np.array([[1.0, 2e-17, 8e-17, 3e-17], [1.0, 2.0, 3.0, 4.0]])
    reflect(vectors, np.arange(2), 0, 1, 1e-16)
    assert vectors.tolist() == [[1.0, 1e-16, 0.0, 0.0], [1.0, 2.0, 3.0, 4.0]]
