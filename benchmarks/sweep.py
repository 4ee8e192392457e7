"""Every route, basis, noise kind, estimator and criterion in process, at shapes drawn from a seed.

A small fit is compared with statsmodels, which reports the same figures. A large one is also compared with whatever
finds the coefficients soonest, though that gives no error bars.
"""

import itertools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd
import statsmodels.api as sm
from numpy.polynomial import Polynomial, chebyshev, legendre
from numpy.random import Generator
from scipy import signal, sparse
from sklearn import linear_model, model_selection
from sklearn.preprocessing import PolynomialFeatures

import basisfit
from benchmarks import jobs, peers
from benchmarks.choices import choices
from benchmarks.harness import Job, Run
from benchmarks.peers import Array

LARGE = 10_000


def sizes(rng: Generator) -> tuple[int, int]:
    return int(rng.integers(100, 400)), int(rng.integers(100_000, 400_000))


def sweep(seed: int, rows: int) -> Iterator[Job]:
    """Each family gets a number k that sets its terms, and that depends on the seed alone."""
    for index, family in enumerate((_bases, _noises, _estimators, _criteria, _unfriendly, _batches, _uses, choices)):
        rng = np.random.default_rng([seed, index])
        yield from family(rng, rows, int(rng.integers(4, 9)))


def _plain(name: str, terms: Callable[[], Array], y: Array, request: dict[str, Any], **special: Run) -> Job:
    others = {"statsmodels": lambda: peers.estimates(sm.OLS(y, peers.with_ones(terms())).fit())}
    if len(y) > LARGE:
        others |= {"scikit-learn Cholesky": lambda: peers.sklearn_cholesky(terms(), y), **special}
    return Job(f"{name}, {len(y):,} rows", lambda: jobs.estimates(**request), others, tolerance=1e-5)


def _bases(rng: Generator, rows: int, k: int) -> Iterator[Job]:
    (x, y), z = jobs.curve(rng, rows), rng.normal(size=rows)
    site, powers = rng.permutation(rows) % k, np.polynomial.polynomial.polyvander
    data = {"x": x, "z": z, "site": site, "y": y}

    def job(name: str, terms: Callable[[], Array], *basis: dict[str, Any], **special: Run) -> Job:
        return _plain(name, terms, y[len(y) - len(terms()) :], {"data": data, "basis": basis}, **special)

    def mapped() -> Array:
        return np.interp(x, [x.min(), x.max()], [-1, 1])

    def levels() -> Array:
        return site[:, None] == np.arange(1, k)

    polynomial, by_site = {"kind": "polynomial", "degree": k}, {"kind": "categorical", "inputs": ["site"]}
    matrix, response, request = jobs.regression(rng, rows, 3 * k)
    yield _plain(f"{3 * k} linear terms", lambda: matrix, response, request)
    yield job(
        "a straight line",
        lambda: x[:, None],
        {"kind": "linear"},
        **{"numpy polyfit": lambda: np.polyfit(x, y, 1)[::-1]},
    )
    yield job(f"powers to {k}", lambda: powers(x, k)[:, 1:], polynomial)
    yield job(
        f"Chebyshev to {k}", lambda: chebyshev.chebvander(mapped(), k)[:, 1:], polynomial | {"family": "chebyshev"}
    )
    yield job(f"Legendre to {k}", lambda: legendre.legvander(mapped(), k)[:, 1:], polynomial | {"family": "legendre"})
    surface = PolynomialFeatures(3, include_bias=False)
    yield job("a cubic surface", lambda: surface.fit_transform(np.c_[x, z]), jobs.CUBIC[0] | {"inputs": ["x", "z"]})
    yield job(f"{k} harmonics", lambda: peers.waves(x, k), {"kind": "fourier", "periods": [2], "harmonics": k})
    yield job(f"{k} Gaussians", lambda: peers.bumps(x, k), {"kind": "gaussian", "count": k})
    yield job(f"a FIR of {4 * k} taps", lambda: jobs.lagged(z, 4 * k), {"kind": "fir", "inputs": ["z"], "taps": 4 * k})
    yield job(
        f"ARX of order {k}",
        lambda: np.hstack([jobs.lagged(y[:-1], k), jobs.lagged(z[:-1], k)]),
        {"kind": "fir", "inputs": ["y", "z"], "taps": k, "delay": 1},
    )
    yield job(
        f"a spline of {3 * k} knots",
        lambda: peers.splines(x, 3 * k).toarray()[:, 1:],
        {"kind": "bspline", "count": 3 * k},
        **{"scipy sparse": lambda: peers.sparse_splines(x, 3 * k, y)},
    )
    knots = 3 * k if rows > LARGE else k // 2
    yield job(
        f"a spline of {knots} knots on a normal input",
        lambda: peers.splines(z, knots).toarray()[:, 1:],
        {"kind": "bspline", "count": knots, "inputs": ["z"]},
        **{"scipy sparse": lambda: peers.sparse_splines(z, knots, y)},
    )
    yield job(f"{k} levels and a cubic", lambda: np.c_[levels(), powers(x, 3)[:, 1:]], by_site, *jobs.CUBIC)


def _noises(rng: Generator, rows: int, k: int) -> Iterator[Job]:
    x, y, request = jobs.regression(rng, rows, k)
    y += signal.lfilter([1], [1, -0.8], rng.normal(size=rows))
    request["data"]["u"] = u = rng.uniform(0.5, 2, rows)
    design = peers.with_ones(x)

    def job(
        name: str, fields: dict[str, Any], results: Run, weights: Run | None = None, tolerance: float = 1e-7
    ) -> Job:
        others = {"statsmodels": lambda: peers.estimates(results())[: 2 if tolerance < 1e-6 else 1]}
        if weights and rows > LARGE:
            others["scikit-learn Cholesky"] = lambda: peers.sklearn_cholesky(x, y, weights())
        ours = request | fields
        return Job(f"{name}, {rows:,} × {x.shape[1]}", lambda: jobs.estimates(**ours), others, tolerance=tolerance)

    def innovations(values: Array) -> Array:
        return np.concatenate([values[:1] * 0.6, values[1:] - 0.8 * values[:-1]])

    def influence() -> Array:
        return sm.OLS(y, design).fit().get_influence().cooks_distance[0]

    def bootstrap() -> Array:
        fit = sm.OLS(y, design).fit()
        pseudo_inverse = fit.model.pinv_wexog
        return np.std([pseudo_inverse @ rng.normal(fit.fittedvalues, fit.scale**0.5) for _ in range(200)], axis=0)

    stated = {"cov_type": "fixed scale"}
    yield job(
        "known σ", {"noise": {"kind": "known", "sigma": 1}}, lambda: sm.OLS(y, design).fit(**stated), lambda: None
    )
    per_point, weights = ({"noise": {"kind": kind, "column": "u"}} for kind in ("per_point", "weights"))
    yield job("σ for each point", per_point, lambda: sm.WLS(y, design, u**-2).fit(**stated), lambda: u**-2)
    yield job("weights", weights, lambda: sm.WLS(y, design, u).fit(), lambda: u)
    yield job(
        "AR(1) of given ρ", {"noise": {"kind": "ar1", "rho": 0.8}}, lambda: sm.OLS(*map(innovations, (y, design))).fit()
    )
    yield job(
        "AR(1) of estimated ρ", {"noise": {"kind": "ar1"}}, lambda: sm.GLSAR(y, design).iterative_fit(10), None, 0.2
    )
    yield job("HC3", {"covariance_method": {"kind": "hc3"}}, lambda: sm.OLS(y, design).fit(cov_type="HC3"))
    newey_west = {"cov_type": "HAC", "cov_kwds": {"maxlags": 12, "use_correction": True}}
    yield job("HAC", {"covariance_method": {"kind": "hac", "lags": 12}}, lambda: sm.OLS(y, design).fit(**newey_west))
    yield Job(
        f"influence, {rows:,} × {x.shape[1]}",
        lambda: basisfit.fit(**request, include=["influence"]).influence.cooks_distance,
        {"statsmodels": influence},
    )
    yield Job(
        f"bootstrap, {rows:,} × {x.shape[1]}",
        lambda: basisfit.fit(**request, covariance_method={"kind": "bootstrap"}).standard_errors,
        {"a loop on statsmodels": bootstrap},
        tolerance=0.4,
    )
    few = min(rows, 3 * int(rows**0.5) + 100)  # so that the matrix grows as the rows of other jobs do
    v = 0.8 ** np.abs(np.subtract.outer(np.arange(few), np.arange(few))) + np.diag(u[:few])
    head = request | {"data": {name: values[:few] for name, values in request["data"].items()}}
    yield Job(
        f"a noise matrix of {few:,} rows",
        lambda: jobs.estimates(**head, noise={"kind": "covariance", "matrix": v}),
        {"statsmodels": lambda: peers.estimates(sm.GLS(y[:few], design[:few], v).fit(**stated))},
    )


def _estimators(rng: Generator, rows: int, k: int) -> Iterator[Job]:
    yield from jobs.at_one_strength(rng, rows, 4 * k)
    yield jobs.best_subsets(rng, rows, 20 + 2 * k)


def _criteria(rng: Generator, rows: int, k: int) -> Iterator[Job]:
    (x, y), degrees = jobs.curve(rng, rows), range(k + 3)
    data = {"x": x, "y": y, "fold": (folds := rng.permutation(rows) % 10)}
    split = model_selection.PredefinedSplit(folds)

    def score(criterion: str, degree: int) -> float:
        design, k = chebyshev.chebvander(x, degree), degree + 2
        if criterion == "kfold":
            line = linear_model.Ridge(0, fit_intercept=False, solver="cholesky")
            return np.mean((model_selection.cross_val_predict(line, design, y, cv=split) - y) ** 2)
        fit = sm.OLS(y, design).fit()
        if criterion == "loo":
            return np.mean(fit.get_influence().resid_press ** 2)
        if criterion == "gcv":
            return rows * fit.ssr / fit.df_resid**2
        return {"aic": 2 * k, "aicc": 2 * k * rows / (rows - k - 1), "bic": k * np.log(rows)}[criterion] - 2 * fit.llf

    for criterion in ("aic", "aicc", "bic", "gcv", "loo", "kfold"):
        select = {"over": "degree", "values": degrees, "criterion": criterion}
        select |= {"fold_column": "fold"} if criterion == "kfold" else {}
        yield Job(
            f"degree by {criterion}, {len(degrees)} candidates, {rows:,} rows",
            lambda select=select: (
                basisfit.fit(data=data, basis=[{"kind": "polynomial"}], select=select).selection.scores
            ),
            {
                f"a loop on {'scikit-learn' if criterion == 'kfold' else 'statsmodels'}": lambda criterion=criterion: [
                    score(criterion, degree) for degree in degrees
                ]
            },
        )
    yield jobs.ridge_by_loo(rng, rows, 4 * k)
    yield jobs.lasso_by_folds(rng, rows, 4 * k)


def _unfriendly(rng: Generator, rows: int, k: int) -> Iterator[Job]:
    x, y, request = jobs.regression(rng, rows, 2 * k)

    def job(name: str, matrix: Array, response: Array, terms: Run, **fields: Any) -> Job:
        data = dict(zip(request["data"], [*matrix.T, response]))
        return _plain(name, terms, y[~np.isnan(response)], request | {"data": data} | fields)

    single, spaced, gappy = x.astype(np.float32), x.repeat(2, axis=0)[::2], np.where(rng.random(rows) < 0.05, np.nan, y)
    yield job("float32", single, y, lambda: single.astype(float))
    yield job("strided arrays", spaced, y, lambda: spaced)
    yield job("missing values", x, gappy, lambda: x[~np.isnan(gappy)], missing="drop")
    lists = {name: values.tolist() for name, values in request["data"].items()}
    yield _plain("Python lists", lambda: np.array([*lists.values()][:-1]).T, y, request | {"data": lists})

    alike = x[:, :1] + 1e-5 * x
    hard = job("ill-conditioned", alike, y, lambda: alike)
    if hard.peers.pop("scikit-learn Cholesky", None):  # it loses most digits here
        hard.peers["numpy lstsq"] = lambda: peers.lstsq(peers.with_ones(alike), y)
    yield hard

    seconds = 1.7e9 + np.sort(rng.integers(0, 10**7, rows))
    stamps = np.datetime_as_string(seconds.astype("M8[s]")).tolist()
    for name, column, read in [
        ("Unix times", seconds, lambda: seconds),
        ("ISO 8601 times", stamps, lambda: pd.to_datetime(stamps, format="ISO8601").astype("int64").to_numpy(float)),
    ]:

        def residuals(read: Run = read) -> Array:
            t = read()
            if rows > LARGE:
                return y - Polynomial.fit(t, y, 3)(t)
            return peers.summary(sm.OLS(y, np.vander((t - t.mean()) / t.std(), 4)).fit())["resid"]

        yield Job(
            f"a cubic in {name}, {rows:,} rows",
            lambda column=column: basisfit.fit(data={"x": column, "y": y}, basis=jobs.CUBIC).residuals.values,
            {"numpy Polynomial.fit" if rows > LARGE else "statsmodels": residuals},
        )

    count = 30 * k if rows > LARGE else 4 * k
    even = rng.permutation(rows) % count
    yield _levels(f"{count} named levels, {rows:,} rows", x[:, 0], even, y)
    if rows > LARGE:
        uneven = np.append([0, 0, 0], np.maximum(even[3:], 1))
        yield _levels(f"{count} named levels, the first rare, {rows:,} rows", x[:, 0], uneven, y)


def _levels(name: str, x: Array, codes: Array, y: Array) -> Job:
    names, rows = np.char.mod("site %03d", np.arange(codes.max() + 1)).astype(object)[codes].tolist(), len(y)

    def by_indicators() -> Any:
        places = pd.factorize(np.array(names, object), sort=True)[0]
        indicators = sparse.csc_array((np.ones(rows), (np.arange(rows), places)))[:, 1:]
        if rows > LARGE:
            return peers.normal_equations(sparse.hstack([peers.with_ones(x), indicators], "csc"), y)
        return peers.estimates(sm.OLS(y, np.c_[peers.with_ones(x), indicators.toarray()]).fit())

    basis = [{"kind": "linear"}, {"kind": "categorical", "inputs": ["site"]}]
    return Job(
        name,
        lambda: jobs.estimates(data={"x": x, "site": names, "y": y}, basis=basis),
        {"scipy sparse" if rows > LARGE else "statsmodels": by_indicators},
    )


def _batches(rng: Generator, rows: int, k: int) -> Iterator[Job]:
    groups = max(rows // 50, 20)
    yield jobs.cubics(rng, groups)
    yield jobs.cubics(rng, groups, is_sorted=False)

    yield jobs.responses(rng, 500, 3, max(rows // 500, 5))

    few = groups // 10
    matrix, y, request = jobs.regression(rng, 50 * few, 6, 3)
    request["data"]["sensor"] = np.arange(len(y)) // 50
    parts = list(zip(np.split(matrix, few), np.split(y, few)))
    for name, fields, peer, fit in [
        (
            "LASSO",
            {"regularizer": {"kind": "lasso", "lambda": 5.0}},
            "scikit-learn",
            lambda x, y: peers.coefficients(linear_model.Lasso(0.05, tol=1e-8).fit(x, y)),
        ),
        (
            "HC3",
            {"covariance_method": {"kind": "hc3"}},
            "statsmodels",
            lambda x, y: peers.estimates(sm.OLS(y, peers.with_ones(x)).fit(cov_type="HC3"))[0],
        ),
    ]:
        yield Job(
            f"{few:,} groups with {name}",
            lambda fields=fields: basisfit.fit_batch(**request, **fields, group_by="sensor").coefficients,
            {f"a loop on {peer}": lambda fit=fit: list(itertools.starmap(fit, parts))},
            tolerance=1e-5,
        )


def _uses(rng: Generator, rows: int, k: int) -> Iterator[Job]:
    yield jobs.predictions(rng, rows)
    yield jobs.inversions(rng, rows // 10)
    yield jobs.lasso_study(rng, 20 * k, 2 * k, max(rows // 200, 200))
    x = rng.uniform(-1, 1, rows)

    def planned() -> tuple[Array, Array]:
        answer = basisfit.design(data={"x": x}, basis=jobs.CUBIC, noise={"kind": "known", "sigma": 1})
        return answer.crlb.standard_errors, answer.leverage

    def by_statsmodels() -> tuple[Array, Array]:
        fit = sm.OLS(x, np.vander(x, 4, True)).fit(cov_type="fixed scale")
        return fit.bse, fit.get_influence().hat_matrix_diag, fit.condition_number  # type: ignore[return-value]

    yield Job(f"design of {rows:,} points", planned, {"statsmodels": by_statsmodels})
