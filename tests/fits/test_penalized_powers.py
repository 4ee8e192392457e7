"""Penalties on raw powers of inputs far from 0, whose columns are parallel to dozens of digits, against mpmath."""

from itertools import combinations, product

import mpmath
import numpy as np
import pytest

import basisfit
from basisfit.errors import InvalidRequest, RankDeficient
from tests.fits import oracle
from tests.fits.oracle import close

YEARS, MONTHS, DAYS, MINUTES = (2000, 20), (1.7e9, 1e7), (1.7e9, 1e5), (1.7e9, 1e3)
LINEAR = {"kind": "linear", "inputs": ["z", "v"]}
STRENGTH = 0.01


@pytest.fixture(autouse=True)
def digits():
    with mpmath.workdps(400):
        yield


def powers(degree, name="x"):
    return {"kind": "polynomial", "degree": degree, "inputs": [name]}


def readings(span, rows=24, seed=0):
    rng = np.random.default_rng(seed)
    u, z, v = rng.uniform(-1, 1, (3, rows))
    y = 3 + np.sin(4 * u) + z + 0.1 * rng.normal(size=rows)
    return {"x": span[0] + span[1] * u, "z": z, "v": 1e12 + 1e11 * v, "y": y}


def exact(values):
    return np.array([mpmath.mpf(value) for value in values])


def design(basis, data):
    terms = [exact(np.ones(len(data["x"])))]
    for spec in basis:
        if spec["kind"] in ("gaussian", "bspline"):
            terms += map(exact, oracle.design([spec], data).T[1:])
        else:
            terms += [exact(data[name]) ** k for name in spec["inputs"] for k in range(1, spec.get("degree", 1) + 1)]
    return np.column_stack(terms)


def inverse(matrix):
    return np.array((mpmath.matrix(matrix.tolist()) ** -1).tolist())


def optimum(h, y, signs, ratio, strength=STRENGTH):
    """θ and M of the elastic net, once the `signs` of θ have proved to be right. The intercept is free."""
    kept, is_penalized = np.flatnonzero(signs), np.arange(len(signs)) > 0
    m = np.zeros((len(signs), len(signs)), object)
    ridge, threshold = strength * (1 - mpmath.mpf(ratio)) / 2, strength * mpmath.mpf(ratio) / 2
    m[np.ix_(kept, kept)] = inverse(h[:, kept].T @ h[:, kept] + np.diag(ridge * is_penalized[kept]))
    theta = m @ (h.T @ y - threshold * signs * is_penalized)
    assert (np.sign(theta.astype(float)) == signs).all()
    assert (np.abs(h.T @ (y - h @ theta))[signs == 0] <= threshold).all()
    return theta, m


def assert_each_close(got, want, tolerance=1e-9):
    np.testing.assert_allclose(got, np.asarray(want, float), rtol=tolerance)


def roots(values):
    return np.sqrt(values.astype(float))


models = pytest.mark.parametrize(
    "basis", [[powers(5)], [powers(8)], [powers(4), LINEAR], [LINEAR, powers(8)], [powers(6), powers(3, "v")]]
)
spans = pytest.mark.parametrize("span", [YEARS, MONTHS, DAYS, MINUTES])


@pytest.mark.parametrize("ratio", [1, 0.5])
@models
@spans
def test_the_elastic_net_finds_the_optimum(span, basis, ratio):
    data = readings(span)
    h, y = design(basis, data), exact(data["y"])
    regularizer = {"kind": "elastic_net", "lambda": STRENGTH, "l1_ratio": ratio}
    fit = basisfit.fit(data=data, basis=basis, regularizer=regularizer, include=["residuals", "influence"])
    theta, m = optimum(h, y, np.sign(fit.coefficients), ratio)
    leverage, kept = (h @ m * h).sum(axis=1), h[:, fit.coefficients != 0]
    assert_each_close(fit.coefficients, theta)
    close(fit.residuals.values, y - h @ theta)
    close(fit.influence.leverage, leverage)
    close(fit.statistics.effective_parameters, leverage.sum())
    assert_each_close(fit.regularization.refit.coefficients, inverse(kept.T @ kept) @ kept.T @ y)
    assert fit.regularization.kkt_violation < 1e-9


@spans
def test_folds_of_a_lasso_are_scored_on_the_right_curve(span):
    data, basis, total = readings(span), [powers(7)], 0
    folds, h, y = np.arange(24) % 2, design(basis, data), exact(data["y"])
    for held_out in (folds == 0, folds == 1):
        training = {name: values[~held_out] for name, values in data.items()}
        fit = basisfit.fit(data=training, basis=basis, regularizer={"kind": "lasso", "lambda": STRENGTH})
        theta, _ = optimum(h[~held_out], y[~held_out], np.sign(fit.coefficients), 1)
        total += np.sum((y - h @ theta)[held_out] ** 2)
    select = {"over": "lambda", "values": [1e9, 2 * STRENGTH], "fold_column": "fold"}
    fit = basisfit.fit(data=data | {"fold": folds}, basis=basis, regularizer={"kind": "lasso"}, select=select)
    close(fit.selection.scores[list(fit.selection.values).index(2 * STRENGTH)], total / 24)


def assert_ridge_is_right(span, basis, rows):
    data, between = readings(span, rows), readings(span, 5, seed=1)
    h, new = design(basis, data), design(basis, between)
    m = inverse(h.T @ h + np.diag(STRENGTH * (np.arange(h.shape[1]) > 0)))
    theta, noise = m @ h.T @ exact(data["y"]), {"kind": "known", "sigma": 1}
    fit = basisfit.fit(data=data, basis=basis, noise=noise, regularizer={"kind": "ridge", "lambda": STRENGTH})
    predicted = basisfit.predict(model=fit.model, data=between)
    close(fit.coefficients[1:], theta[1:])
    # With more terms than rows, a coefficient that is 10⁻¹² of the largest has only the digits that this leaves it.
    tolerance = 1e-8 if rows >= h.shape[1] or span != MINUTES else 1e-5
    assert_each_close(fit.coefficients, theta, tolerance)
    assert_each_close(fit.standard_errors, roots(np.sum((h @ m) ** 2, axis=0)), tolerance)
    close(predicted.mean, new @ theta)
    assert_each_close(predicted.standard_errors, roots((new @ m * new).sum(axis=1)))


@pytest.mark.parametrize("rows", [24, 8])
@models
@spans
def test_ridge_is_right_between_the_rows(span, basis, rows):
    assert_ridge_is_right(span, basis, rows)


def test_ridge_is_right_with_many_terms():
    assert_ridge_is_right(DAYS, [powers(7), powers(14, "z"), powers(4, "v")], 40)


@pytest.mark.parametrize("ratio", [0, 0.5, 1])
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("other", "rows"),
    [({"kind": "gaussian", "count": 22, "width": 0.03}, 12), ({"kind": "gaussian", "count": 16, "width": 0.4}, 30)],
)
def test_powers_beside_terms_that_are_all_but_dependent(other, rows, seed, ratio):
    data, basis = readings((5.5, 0.5), rows, seed), [powers(4), other, LINEAR | {"inputs": ["z"]}]
    regularizer = {"kind": "elastic_net", "l1_ratio": ratio, "lambda": STRENGTH}
    fit = basisfit.fit(data=data, basis=basis, regularizer=regularizer)
    theta, m = optimum(design(basis, data), exact(data["y"]), np.sign(fit.coefficients), ratio)
    close(fit.coefficients, theta)
    if not ratio:
        fit = basisfit.fit(data=data, basis=basis, regularizer={"kind": "ridge", "lambda": STRENGTH / 2})
        close(fit.coefficients, theta)
        assert_each_close(fit.regularization.posterior_covariance.diagonal(), fit.noise.variance * m.diagonal())


@pytest.mark.parametrize("span", [(1.7e9, 50), (1.7e9, 0.5)])
@pytest.mark.parametrize("seed", range(4))
def test_a_low_power_enters_a_lasso_though_the_highest_dwarfs_it(span, seed):
    data, basis = readings(span, 40, seed), [powers(8)]
    for strength in (1e-3, 0.03, 1):
        fit = basisfit.fit(data=data, basis=basis, regularizer={"kind": "lasso", "lambda": strength})
        theta, _ = optimum(design(basis, data), exact(data["y"]), np.sign(fit.coefficients), 1, strength)
        assert_each_close(fit.coefficients, theta)


def test_ridge_shares_a_fit_between_equal_terms():
    assert_ridge_is_right(YEARS, [powers(2), powers(2)], 24)
    assert_ridge_is_right((30, 20), [powers(3), powers(4)], 24)


@pytest.mark.parametrize("span", [MONTHS, DAYS, (1e20, 1e19)])
def test_equal_terms_that_dwarf_the_penalty_are_refused(span):
    with pytest.raises(RankDeficient, match=r"'x\^3'.*`center`"):
        basisfit.fit(data=readings(span), basis=[powers(3), powers(4)], regularizer={"kind": "ridge", "lambda": 0.1})


@pytest.mark.parametrize("kind", ["ridge", "lasso", "elastic_net"])
@pytest.mark.parametrize(("other", "intercept"), [(powers(1), True), (powers(4, "w"), False)])
def test_a_dependence_that_the_rounding_of_powers_hides_is_refused(other, intercept, kind):
    """Without an intercept, each of two polynomials in Unix times all but spans the constant."""
    data, basis = readings(MINUTES) | {"w": readings(MINUTES, seed=5)["x"]}, [powers(7), other]
    with pytest.raises(RankDeficient, match=r"'x', 'x\^2'.*depend on each other.*`center`"):
        basisfit.fit(data=data, basis=basis, intercept=intercept, regularizer={"kind": kind, "lambda": 1e-5})


@pytest.mark.parametrize(("span", "size"), [(YEARS, 4), (MONTHS, 3), (DAYS, 2)])
def test_l0_finds_the_best_subset_that_float64_can_tell(span, size):
    data, basis = readings(span), [powers(7)]
    h, y = design(basis, data), exact(data["y"])
    subsets = [h[:, [0, *subset]] for subset in combinations(range(1, 8), size)]
    best = min((y - b @ (inverse(b.T @ b) @ (y @ b)) for b in subsets), key=lambda residuals: residuals @ residuals)
    close(basisfit.fit(data=data, basis=basis, regularizer={"kind": "l0", "size": size}).residuals.values, best)
    with pytest.raises(InvalidRequest, match=r"cannot tell which subset.*`center`"):
        basisfit.fit(data=data, basis=basis, regularizer={"kind": "l0", "size": 7})


@pytest.mark.parametrize("seed", range(12))
def test_l0_finds_a_pair_of_powers_among_more_terms_than_rows(seed):
    data, basis = readings((1.7e9, 50), 8, seed), [powers(3), {"kind": "gaussian", "count": 6, "width": 15}]
    data["y"] = (data["x"] - 1.7e9) ** 2 / 2500 + data["z"] / 10
    h, y = design(basis, data), exact(data["y"])
    subsets = [h[:, [0, *subset]] for subset in combinations(range(1, 10), 2)]
    best = min(np.sum((y - b @ (inverse(b.T @ b) @ (y @ b))) ** 2) for b in subsets)
    close(basisfit.fit(data=data, basis=basis, regularizer={"kind": "l0", "size": 2}).residuals.rss, best, 1e-6)


@pytest.mark.parametrize("span", [(5.05, 0.05), (2000, 0.05), YEARS, MINUTES])
def test_a_minimum_norm_among_powers_is_right_or_refused(span):
    answered = 0
    for seed, rows, basis in product(range(3), (4, 8), ([powers(5), LINEAR], [powers(8), powers(3, "z")], [powers(9)])):
        if rows == 8 and LINEAR in basis:
            basis = [powers(5), powers(2)]
        data = readings(span, rows, seed)
        try:
            fit = basisfit.fit(data=data, basis=basis, rank_deficient="minimum_norm")
        except RankDeficient as refusal:
            assert "`center`" in refusal.detail
            continue
        h, answered = design(basis, data), answered + 1
        close(fit.coefficients, inverse(h.T @ h + np.eye(h.shape[1]) * 1e-200) @ (exact(data["y"]) @ h), 1e-6)
    assert answered > 2 or span == MINUTES


@pytest.mark.parametrize("seed", range(8))
def test_l0_finds_the_best_of_gaussians_that_overlap_almost_wholly(seed):
    data, basis = readings((0, 1), 7, seed), [{"kind": "gaussian", "count": 9, "width": 6}]
    h, y = design(basis, data), exact(data["y"])
    subsets = [h[:, [0, *subset]] for subset in combinations(range(1, 10), 4)]
    best = min(np.sum((y - b @ (inverse(b.T @ b) @ (y @ b))) ** 2) for b in subsets)
    close(basisfit.fit(data=data, basis=basis, regularizer={"kind": "l0", "size": 4}).residuals.rss, best, 1e-5)
