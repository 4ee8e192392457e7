"""Hundreds of terms go other ways: LAPACK's blocked code, sparse products, and a factor kept along a path."""

import numpy as np
import pytest
from sklearn.linear_model import ElasticNet

import basisfit
from basisfit.engine import threads
from basisfit.errors import RankDeficient
from basisfit.numerics.blas import serial_blas
from basisfit.operations.encoding import encode
from tests.fits.oracle import close


def regression(rows, terms, likeness=0.5):
    """The inputs, the response, and a request whose rows lie in three folds."""
    rng = np.random.default_rng(rows + terms)
    x = rng.normal(size=(rows, terms)) + likeness * rng.normal(size=(rows, 1)) + rng.normal(size=terms)
    y = 3 + x[:, :10] @ rng.normal(size=10) + rng.normal(size=rows)
    inputs = {f"v{j}": column for j, column in enumerate(x.T)}
    data = inputs | {"y": y, "fold": np.arange(rows) % 3}
    return x, y, {"data": data, "basis": [{"kind": "linear", "inputs": list(inputs)}]}


def with_ones(x):
    return np.column_stack([np.ones(len(x)), x])


def ridge(x, y, strength):
    h = with_ones(x)
    m = np.linalg.inv(h.T @ h + strength * np.diag([0] + [1] * x.shape[1]))
    return m @ h.T @ y, m


@pytest.mark.parametrize(("rows", "likeness"), [(200, 0.5), (1500, 0.5), (4000, 1e3)])
def test_least_squares_matches_lapack(rows, likeness):
    x, y, request = regression(rows, 170, likeness)
    fit, h = basisfit.fit(**request), with_ones(x)
    close(fit.coefficients, np.linalg.lstsq(h, y)[0])
    close(fit.standard_errors, fit.noise.sigma * np.linalg.norm(np.linalg.pinv(h), axis=1))
    close(fit.conditioning.singular_values, np.linalg.svdvals(h))
    close(fit.conditioning.scaled, np.linalg.cond(h / np.linalg.norm(h, axis=0)))


def test_rows_of_very_unequal_weight_keep_their_digits():
    x, _, request = regression(400, 160)
    theta, sigmas = np.arange(161.0), np.where(np.arange(400) % 40 == 39, 1e-9, 1.0)
    request["data"] |= {"y": with_ones(x) @ theta, "sigma": sigmas}
    fit = basisfit.fit(**request, noise={"kind": "per_point", "column": "sigma"})
    close(fit.coefficients, theta, 1e-12)
    heavy_first = (with_ones(x) / sigmas[:, None])[sigmas.argsort()]
    close(fit.standard_errors, np.linalg.norm(np.linalg.inv(np.linalg.qr(heavy_first, "r")), axis=1), 1e-6)


@pytest.mark.parametrize("rows", [12, 90, 1200])
def test_dependent_terms_are_refused_or_get_the_shortest_coefficients(rows):
    x, y, request = regression(rows, 160)
    x[:, 7] = x[:, 5] - x[:, 150]
    with pytest.raises(RankDeficient) as refusal:
        basisfit.fit(**request)
    assert rows < 160 or refusal.value.terms == ["v5", "v7", "v150"]
    fit, values = basisfit.fit(**request, rank_deficient="minimum_norm"), np.linalg.svdvals(with_ones(x))
    close(fit.coefficients, np.linalg.lstsq(with_ones(x), y)[0])
    assert fit.conditioning.rank == min(rows, 160)
    close(fit.conditioning.singular_values, np.pad(values, (0, 161 - len(values))))


@pytest.mark.parametrize("rows", [15, 120, 700, 4000])
def test_ridge_and_its_folds_follow_the_closed_form(rows):
    (x, y, request), values = regression(rows, 180), [300.0, 10.0, 0.1]
    select = {"over": "lambda", "values": values, "fold_column": "fold"}
    fit, squares = basisfit.fit(**request, regularizer={"kind": "ridge"}, select=select), np.zeros(3)
    for held in request["data"]["fold"] == np.arange(3)[:, None]:
        thetas = np.array([ridge(x[~held], y[~held], value * (~held).mean())[0] for value in values])
        squares += np.sum((thetas @ with_ones(x[held]).T - y[held]) ** 2, axis=1)
    close(fit.selection.scores, squares / rows, 1e-8)
    theta, m = ridge(x, y, fit.selection.chosen)
    close(fit.coefficients, theta, 1e-8)
    close(fit.regularization.posterior_covariance, fit.noise.variance * m, 1e-8)


@pytest.mark.parametrize("ratio", [0.0, 0.02, 0.5, 1.0])
@pytest.mark.parametrize(("rows", "terms"), [(20, 160), (40, 30), (300, 110)])
@pytest.mark.parametrize("values", [np.geomspace(500, 0.05, 60), np.array([1e3, 999, 1e-3])], ids=["steps", "leap"])
def test_every_point_of_a_path_meets_the_kkt_conditions(rows, terms, ratio, values):
    x, y, request = regression(rows, terms)
    x[:, 1] = x[:, 0] + 1e-3 * x[:, 1]
    select = {"over": "lambda", "values": values, "criterion": "gcv"}
    fit = basisfit.fit(
        **request, regularizer={"kind": "elastic_net", "l1_ratio": ratio}, select=select, include=["path"]
    )
    for strength, theta in zip(values, fit.regularization.path.coefficients):
        pull = 2 * x.T @ (y - with_ones(x) @ theta) - strength * (1 - ratio) * theta[1:]
        breach = np.where(theta[1:], np.abs(pull - strength * ratio * np.sign(theta[1:])), abs(pull) - strength * ratio)
        assert breach.max() < 1e-12 * (strength + rows * np.abs(theta).max())


@serial_blas()
def test_the_folds_of_an_elastic_net_match_scikit_learn_on_any_number_of_threads(monkeypatch):
    (x, y, request), values = regression(240, 160), np.geomspace(300, 10, 12)
    request |= {
        "regularizer": {"kind": "elastic_net"},
        "select": {"over": "lambda", "values": values, "fold_column": "fold"},
    }
    fit, squares = basisfit.fit(**request), np.zeros(len(values))
    for held in request["data"]["fold"] == np.arange(3)[:, None]:
        models = [ElasticNet(value / 480, tol=1e-13, max_iter=10**5).fit(x[~held], y[~held]) for value in values]
        squares += [np.sum((model.predict(x[held]) - y[held]) ** 2) for model in models]
    close(fit.selection.scores, squares / 240, 1e-8)
    monkeypatch.setattr(threads, "_count", 1)
    assert encode(basisfit.fit(**request).selection) == encode(fit.selection)


def test_responses_and_groups_equal_their_single_fits():
    x, y, request = regression(900, 155)
    request["data"]["z"] = y * x[:, 0]
    by_response = basisfit.fit_batch(**request, responses=["y", "z"])
    by_group = basisfit.fit_batch(**request, group_by="fold")
    close(by_response.coefficients, np.linalg.lstsq(with_ones(x), np.column_stack([y, y * x[:, 0]]))[0].T)
    close(by_response.condition, [np.linalg.cond(with_ones(x) / np.linalg.norm(with_ones(x), axis=0))] * 2)
    close(by_group.coefficients, [np.linalg.lstsq(with_ones(x[fold::3]), y[fold::3])[0] for fold in range(3)])
