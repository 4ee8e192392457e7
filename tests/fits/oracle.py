"""The definitions, written out plainly with numpy, scipy and mpmath. Nothing here comes from the engine."""

from itertools import combinations_with_replacement

import mpmath
import numpy as np
from numpy.polynomial import chebyshev, legendre
from scipy.interpolate import BSpline

BASES = {
    "linear": [{"kind": "linear", "inputs": ["x", "z"]}],
    "power": [{"kind": "polynomial", "degree": 4}],
    "shifted": [{"kind": "polynomial", "degree": 3, "center": 1.5, "scale": 0.3}],
    "chebyshev": [{"kind": "polynomial", "degree": 5, "family": "chebyshev"}],
    "legendre": [{"kind": "polynomial", "degree": 5, "family": "legendre"}],
    "surface": [{"kind": "polynomial", "degree": 2, "inputs": ["x", "z"]}],
    "fourier": [{"kind": "fourier", "periods": [2.3, 0.7], "harmonics": 2, "origin": 0.4}],
    "gaussian": [{"kind": "gaussian", "count": 5}],
    "fir": [{"kind": "fir", "inputs": ["z"], "taps": 4, "delay": 1, "initial": "zeros"}],
    "bspline": [{"kind": "bspline", "count": 3}],
    "categorical": [{"kind": "categorical", "inputs": ["site"]}],
    "sum": [
        {"kind": "polynomial", "degree": 2, "inputs": ["z"]},
        {"kind": "categorical", "inputs": ["site"]},
        {"kind": "bspline", "degree": 2, "count": 1},
    ],
}
CURVES = ["power", "shifted", "chebyshev", "legendre", "fourier", "gaussian", "bspline"]
NOISES = ["unknown", "known", "per_point", "weights", "ar1", "covariance"]
REGULARIZERS = {
    "least_squares": None,
    "ridge": {"kind": "ridge", "lambda": 0.3},
    "lasso": {"kind": "lasso", "lambda": 0.3},
    "elastic_net": {"kind": "elastic_net", "lambda": 0.3, "l1_ratio": 0.6},
    "l0": {"kind": "l0", "size": 2},
}


def table(rows=48, seed=0):
    rng = np.random.default_rng(seed)
    x, z, site = rng.uniform(0.5, 4, rows), rng.normal(1, 1, rows), rng.permutation(rows) % 4
    y = 3 + np.sin(2 * x) + 0.5 * z + 0.3 * site + 0.2 * rng.normal(size=rows)
    return {"x": x, "z": z, "site": site, "u": rng.uniform(0.1, 0.5, rows), "y": y}


def noise_of(kind, data):
    """The request's `noise`, V, and the stated sigma."""
    rows = np.arange(len(data["u"]))
    decay = 0.6 ** np.abs(rows[:, None] - rows)
    full = decay * np.outer(data["u"], data["u"])
    return {
        "unknown": ({"kind": kind}, np.eye(len(rows)), None),
        "known": ({"kind": kind, "sigma": 0.25}, np.eye(len(rows)), 0.25),
        "per_point": ({"kind": kind, "column": "u"}, np.diag(data["u"] ** 2), 1.0),
        "weights": ({"kind": kind, "column": "u"}, np.diag(1 / data["u"]), None),
        "ar1": ({"kind": kind, "rho": 0.6}, decay, None),
        "covariance": ({"kind": kind, "matrix": full}, full, 1.0),
    }[kind]


def design(bases, data, intercept=True, fitted=None):
    """H at the rows of `data`. Ranges and levels are those of `fitted`."""
    fitted = fitted or data
    columns, has_constant = [np.ones((len(next(iter(data.values()))), int(intercept)))], intercept
    for basis in bases:
        names = basis.get("inputs", ["x"])
        terms = _terms(basis, [data[name] for name in names], fitted[names[0]])
        if basis["kind"] in ("bspline", "categorical"):
            terms, has_constant = terms[:, int(has_constant) :], True
        columns.append(terms)
    return np.hstack(columns)


def _terms(basis, inputs, seen):
    x, kind, lower, upper = inputs[0], basis["kind"], seen.min(), seen.max()
    if kind == "linear":
        return np.column_stack(inputs)
    if kind == "polynomial" and "family" in basis:
        vander = chebyshev.chebvander if basis["family"] == "chebyshev" else legendre.legvander
        return vander((2 * x - lower - upper) / (upper - lower), basis["degree"])[:, 1:]
    if kind == "polynomial":
        u = [(values - basis.get("center", 0)) / basis.get("scale", 1) for values in inputs]
        products = [p for total in range(1, basis["degree"] + 1) for p in combinations_with_replacement(u, total)]
        return np.reshape([np.prod(product, axis=0) for product in products], (-1, len(x))).T
    if kind == "fourier":
        frequencies = [k / period for period in basis["periods"] for k in range(1, basis.get("harmonics", 1) + 1)]
        phases = 2 * np.pi * np.outer(x - basis.get("origin", 0), frequencies)
        return np.hstack([np.cos(phases), np.sin(phases)])
    if kind == "gaussian":
        centers, spacing = np.linspace(lower, upper, basis["count"], retstep=True)
        return np.exp(-((x[:, None] - centers) ** 2) / (2 * basis.get("width", spacing) ** 2))
    if kind == "fir":
        lags = basis.get("delay", 0) + np.arange(basis["taps"])
        return np.column_stack([np.concatenate([np.zeros(lag), x])[: len(x)] for lag in lags])
    if kind == "bspline":
        degree = basis.get("degree", 3)
        knots = np.pad(np.linspace(lower, upper, basis["count"] + 2), degree, mode="edge")
        return BSpline.design_matrix(x, knots, degree, extrapolate=True).toarray()
    return (x[:, None] == np.unique(seen)).astype(float)


def whiten(v, *arrays):
    root = np.linalg.cholesky(v)
    return [np.linalg.solve(root, array) for array in arrays]


def exact_fit(rows, y, penalty=None, digits=150):
    """Coefficients, (G + penalty)⁻¹ and RSS by the normal equations, with digits to spare. `rows` may hold mpf."""
    with mpmath.workdps(digits):
        h, y = mpmath.matrix([list(row) for row in rows]), mpmath.matrix(list(y))
        inverse = (h.T * h + (0 if penalty is None else mpmath.diag(list(penalty)))) ** -1
        theta = inverse * h.T * y
        rss = mpmath.norm(y - h * theta) ** 2
        return np.array(theta.tolist(), float).ravel(), np.array(inverse.tolist(), float), float(rss)


def exact_powers(x, degrees):
    with mpmath.workdps(150):
        return [[mpmath.mpf(float(value)) ** k for k in degrees] for value in x]


def close(got, want, tolerance=1e-9):
    """Relative to the largest entry."""
    want = np.asarray(want, float)
    np.testing.assert_allclose(got, want, rtol=0, atol=tolerance * np.nanmax(np.abs(want), initial=0))


def codes(response):
    return {warning.code for warning in response.warnings}
