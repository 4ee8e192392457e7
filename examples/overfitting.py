"""Twenty noisy points of a sine, fitted with too many terms, and three cures."""

import numpy as np

import basisfit

rng = np.random.default_rng(4)
x, new = np.linspace(0, 1, 20), np.linspace(0, 1, 500)
data = {"x": x, "y": np.sin(2 * np.pi * x) + rng.normal(0, 0.3, len(x))}
rich = [{"kind": "polynomial", "degree": 15, "family": "chebyshev"}]
requests = {
    "degree 15": {"basis": rich},
    "degree chosen": {"basis": [{"kind": "polynomial"}], "select": {"over": "degree"}},
    "degree 15, LASSO": {"basis": rich, "regularizer": {"kind": "lasso"}},
    "P-spline": {"basis": [{"kind": "bspline", "count": 12}], "regularizer": {"kind": "ridge", "difference_order": 2}},
}

errors = {}
print(f"{'model':18}{'parameters':>12}{'RMS residual':>14}{'RMS error':>11}")
for name, request in requests.items():
    fit = basisfit.fit(data=data, **request)
    curve = basisfit.predict(model=fit.model, data={"x": new}).mean
    errors[name] = np.sqrt(np.mean((curve - np.sin(2 * np.pi * new)) ** 2))
    print(f"{name:18}{fit.statistics.effective_parameters:12.1f}{fit.statistics.rmse:14.2f}{errors[name]:11.2f}")
