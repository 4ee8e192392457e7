"""Jobs in process that the goals name at fixed sizes and the sweep draws at random ones."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl
import polars_ds as pds
import statsmodels.api as sm
from numpy.random import Generator
from scipy.optimize import brentq
from sklearn.linear_model import ElasticNet, ElasticNetCV, Lasso, LassoCV, LassoLarsCV, Ridge, RidgeCV
from sklearn.model_selection import PredefinedSplit

import basisfit
from benchmarks import peers
from benchmarks.harness import Job
from benchmarks.peers import Array

CUBIC = [{"kind": "polynomial", "degree": 3}]


def regression(rng: Generator, rows: int, terms: int, active: int | None = None) -> tuple[Array, Array, dict[str, Any]]:
    """Correlated inputs, a response, and the request to fit it. Our columns are views of the peer's matrix."""
    x = rng.normal(size=(rows, terms)) + 0.5 * rng.normal(size=(rows, 1))
    y = 1 + x @ (rng.normal(size=terms) * (np.arange(terms) < (active or terms))) + rng.normal(size=rows)
    data = {f"x{index}": column for index, column in enumerate(x.T)}
    return x, y, {"data": data | {"y": y}, "basis": [{"kind": "linear", "inputs": list(data)}]}


def curve(rng: Generator, rows: int) -> tuple[Array, Array]:
    """It rises throughout, so that it can be inverted."""
    x = rng.uniform(-1, 1, rows)
    return x, np.exp(x) + 0.05 * rng.normal(size=rows)


def estimates(**request: Any) -> tuple[Any, ...]:
    """The response comes last, where no peer's answer reaches, so that its memory counts as kept."""
    fit = basisfit.fit(**request)
    return fit.coefficients, fit.standard_errors, fit


def lagged(x: Array, taps: int) -> Array:
    return np.lib.stride_tricks.sliding_window_view(x, taps)[:, ::-1]


def at_one_strength(rng: Generator, rows: int, terms: int) -> Iterator[Job]:
    (x, y, request), alpha = regression(rng, rows, terms, 5), 0.05
    descent = {"precompute": rows > terms, "tol": 1e-8, "max_iter": 100_000}
    for kind, strength, model in [
        ("ridge", 3.0, Ridge(3.0)),
        ("lasso", 2 * rows * alpha, Lasso(alpha, **descent)),
        ("elastic_net", 2 * rows * alpha, ElasticNet(alpha, **descent)),
    ]:
        fields = request | {"regularizer": {"kind": kind, "lambda": strength}}
        yield Job(
            f"{kind} at one λ, {rows:,} × {terms}",
            lambda fields=fields: estimates(**fields),
            {f"scikit-learn {type(model).__name__}": lambda model=model: peers.coefficients(model.fit(x, y))},
            tolerance=1e-5,
        )


def ridge_by_loo(rng: Generator, rows: int, terms: int) -> Job:
    (x, y, request), lambdas = regression(rng, rows, terms), np.geomspace(1e-2, 1e4, 100)
    request |= {"regularizer": {"kind": "ridge"}, "select": {"over": "lambda", "criterion": "loo", "values": lambdas}}
    return Job(
        f"ridge by leave-one-out, {rows:,} × {terms}, 100 λ",
        lambda: estimates(**request),
        {"scikit-learn RidgeCV": lambda: peers.coefficients(RidgeCV(lambdas).fit(x, y))},
    )


def lasso_by_folds(rng: Generator, rows: int, terms: int) -> Job:
    (x, y, request), alphas = regression(rng, rows, terms, terms // 4 + 1), np.geomspace(2, 2e-3, 100)
    request["data"]["fold"] = folds = rng.permutation(rows) % 10
    select, split = {"over": "lambda", "values": 2 * rows * alphas, "fold_column": "fold"}, PredefinedSplit(folds)
    glmnet = "as.vector(coef(cv.glmnet(x, y, lambda = a, foldid = f, standardize = FALSE), s = 'lambda.min'))"
    return Job(
        f"LASSO by 10 folds, {rows:,} × {terms}, 100 λ",
        lambda: estimates(**request, regularizer={"kind": "lasso"}, select=select),
        {
            "scikit-learn LassoCV": lambda: peers.coefficients(LassoCV(alphas=alphas, cv=split).fit(x, y)),
            "scikit-learn LassoLarsCV": lambda: peers.coefficients(LassoLarsCV(cv=split).fit(x, y)),
            "R cv.glmnet": lambda: peers.in_r("glmnet", glmnet, x, y, a=alphas, f=folds + 1),
        },
        tolerance=2e-3 if rows > 10_000 else 5e-2,  # LassoLarsCV has a grid of its own
    )


def net_by_folds(rng: Generator, rows: int, terms: int, ratio: float) -> Job:
    """It compares the scores, since the peer's looser descent may choose a neighbouring λ."""
    (x, y, request), alphas = regression(rng, rows, terms, 10), np.geomspace(2, 2e-3, 100)
    request["data"]["fold"] = folds = rng.permutation(rows) % 10
    request |= {"regularizer": {"kind": "elastic_net", "l1_ratio": ratio} if ratio < 1 else {"kind": "lasso"}}
    request |= {"select": {"over": "lambda", "values": 2 * rows * alphas, "fold_column": "fold"}}
    peer = ElasticNetCV(l1_ratio=ratio, alphas=alphas, cv=PredefinedSplit(folds), max_iter=100_000)
    return Job(
        f"{request['regularizer']['kind']} by 10 folds, {rows:,} × {terms}, 100 λ",
        lambda: basisfit.fit(**request).selection.scores,
        {"scikit-learn ElasticNetCV": lambda: peer.fit(x, y).mse_path_ @ np.bincount(folds) / rows},
        tolerance=5e-2,
    )


def best_subsets(rng: Generator, rows: int, terms: int) -> Job:
    x, y, request = regression(rng, rows, terms, terms // 4)
    select, sizes = {"over": "size", "criterion": "gcv"}, np.arange(1, terms + 1)

    def rss() -> Array:
        scores = basisfit.fit(**request, regularizer={"kind": "l0"}, select=select).selection.scores
        return scores[1:] * (rows - sizes - 1) ** 2 / rows

    leaps = f"summary(regsubsets(x, y, nvmax = {terms}, really.big = TRUE))$rss"
    return Job(
        f"best subset of every size, {rows:,} × {terms}", rss, {"R leaps": lambda: peers.in_r("leaps", leaps, x, y)}
    )


def predictions(rng: Generator, count: int) -> Job:
    (x, y), points = curve(rng, 200), rng.uniform(-1, 1, count)
    model, results = basisfit.fit(data={"x": x, "y": y}, basis=CUBIC).model, sm.OLS(y, np.vander(x, 4, True)).fit()

    def ours() -> tuple[Array, ...]:
        answer = basisfit.predict(model=model, data={"x": points})
        return answer.mean, answer.confidence.lower, answer.prediction.upper

    def theirs() -> tuple[Array, ...]:
        answer = results.get_prediction(np.vander(points, 4, True))
        return answer.predicted_mean, answer.conf_int()[:, 0], answer.conf_int(obs=True)[:, 1]

    return Job(f"{count:,} predictions with both bands", ours, {"statsmodels get_prediction": theirs})


def inversions(rng: Generator, count: int) -> Job:
    (x, y), readings = curve(rng, 200), rng.uniform(0.6, 2.4, count)
    fit = basisfit.fit(data={"x": x, "y": y}, basis=CUBIC)
    a, b, c, d = fit.coefficients.tolist()

    def miss(x: float, reading: float) -> float:
        return a + x * (b + x * (c + x * d)) - reading

    return Job(
        f"{count:,} inversions",
        lambda: basisfit.invert(model=fit.model, values=readings).x,
        {"a loop over brentq": lambda: [brentq(miss, -1, 1, (reading,)) for reading in readings.tolist()]},
    )


def lasso_study(rng: Generator, rows: int, terms: int, trials: int) -> Job:
    x, _, request = regression(rng, rows, terms)
    truth, alpha = np.append(1, rng.normal(size=terms) * (np.arange(terms) < 3)), 0.05
    request |= {"truth": {"basis": request["basis"], "coefficients": truth}, "sigma": 1.0, "trials": trials}
    exact = peers.with_ones(x) @ truth

    def ours() -> Array:
        result = basisfit.bias_variance(**request, regularizer={"kind": "lasso", "lambda": 2 * rows * alpha}).results[0]
        return np.array([result.bias_squared, result.variance])

    def theirs() -> Array:
        fits = [peers.coefficients(Lasso(alpha).fit(x, exact + rng.normal(size=rows))) for _ in range(trials)]
        curves = np.array(fits) @ peers.with_ones(x).T
        return np.array([np.mean((curves.mean(axis=0) - exact) ** 2), curves.var(axis=0).mean()])

    name = f"LASSO bias and variance, {rows:,} × {terms}, {trials:,} trials"
    return Job(name, ours, {"a loop over scikit-learn Lasso": theirs}, tolerance=5 / trials**0.5)


def cubics(rng: Generator, count: int, is_sorted: bool = True) -> Job:
    labels = np.arange(count).repeat(rng.integers(40, 61, count))
    labels = labels if is_sorted else rng.permutation(labels)
    x, y = curve(rng, len(labels))
    data = {"sensor": labels, "x": x, "y": y}
    frame, u = pl.DataFrame(data), pl.col("x")
    fit = pds.lin_reg(u, (u * u).alias("square"), (u * u * u).alias("cube"), target="y", add_bias=True)
    return Job(
        f"{count:,} cubics of about 50 points" + ", unsorted" * (not is_sorted),
        lambda: basisfit.fit_batch(data=data, basis=CUBIC, group_by="sensor").coefficients,
        {"polars-ds lin_reg": lambda: _by_polars(frame, "sensor", fit, 4)},
    )


def groups(rng: Generator, labels: Array, inputs: int) -> Job:
    _, _, request = regression(rng, len(labels), inputs)
    request["data"] = {name: np.ascontiguousarray(values) for name, values in request["data"].items()} | {
        "unit": labels
    }
    frame, fit = pl.DataFrame(request["data"]), pds.lin_reg(*request["basis"][0]["inputs"], target="y", add_bias=True)
    return Job(
        f"{labels[-1] + 1} groups of {len(labels) // (labels[-1] + 1):,} × {inputs}",
        lambda: basisfit.fit_batch(**request, group_by="unit").coefficients,
        {"polars-ds lin_reg": lambda: _by_polars(frame, "unit", fit, inputs + 1)},
    )


def _by_polars(frame: pl.DataFrame, group: str, fit: pl.Expr, terms: int) -> Array:
    fits = frame.group_by(group, maintain_order=True).agg(fit.alias("fit"))["fit"]
    return np.roll(fits.list.to_array(terms).to_numpy(), 1, axis=1)


def responses(rng: Generator, rows: int, inputs: int, count: int) -> Job:
    x, _, request = regression(rng, rows, inputs)
    readings = {f"y{index}": x[:, 0] + rng.normal(size=rows) for index in range(count)}
    request |= {"data": request["data"] | readings, "responses": list(readings)}

    def ours() -> tuple[Array, Array]:
        fits = basisfit.fit_batch(**request)
        return fits.coefficients, fits.standard_errors

    def together() -> tuple[Array, Array]:
        design = peers.with_ones(x)
        theta, rss, _, _ = np.linalg.lstsq(design, np.array([*readings.values()]).T)
        return theta.T, np.sqrt(np.outer(rss / (rows - inputs - 1), np.linalg.inv(design.T @ design).diagonal()))

    def in_turn() -> Array:
        return np.array([peers.estimates(sm.OLS(y, peers.with_ones(x)).fit())[0] for y in readings.values()])

    others = {"numpy lstsq": together} if rows * count > 10_000 else {"a loop on statsmodels": in_turn}
    return Job(f"{count:,} responses of {rows:,} × {inputs}", ours, others)
