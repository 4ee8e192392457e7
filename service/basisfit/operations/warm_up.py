"""Runs every compiled loop once, so that no caller waits for the compiler."""

from typing import Any

import numpy as np

from basisfit.operations.catalog import run_locally


def _run(name: str, **request: Any) -> Any:
    return run_locally(name, request)


def warm_up() -> None:
    x = np.linspace(0.0, 1.0, 8192)
    data = {"x": x, "y": np.sin(5 * x) + np.cos(x * x * 3e4), "z": np.cos(x * x * 7e4), "level": np.arange(len(x)) % 3}
    few = {name: values[::200] for name, values in data.items()}
    curve = [
        {"kind": "polynomial", "degree": 2},
        {"kind": "fourier", "frequencies": [3.0]},
        {"kind": "gaussian", "centers": [0.5], "width": 0.1},
    ]
    mixed = [{"kind": "polynomial", "degree": 2, "inputs": ["x", "z"]}, {"kind": "categorical", "inputs": ["level"]}]
    lagged = [{"kind": "fir", "taps": 20, "inputs": ["z"]}]
    model = _run("fit", data=few, basis=curve, noise={"kind": "ar1"}, covariance_method={"kind": "hac"}).model
    _run("fit", data=few, basis=[], noise={"kind": "covariance", "matrix": np.eye(len(few["x"]))})
    _run("fit", data=few, basis=[], noise={"kind": "weights", "column": "x"}, covariance_method={"kind": "hc3"})
    _run("predict", model=model, data=few)
    _run("invert", model=model, values=[0.5])
    _run("fit", data=data, basis=[{"kind": "bspline", "count": 20}], include=["influence"])
    _run("fit", data=data, basis=lagged, include=["influence"])
    _run("fit", data=few, basis=mixed, regularizer={"kind": "ridge"}, select={"over": "lambda", "criterion": "loo"})
    _run("fit", data=few, basis=mixed, regularizer={"kind": "elastic_net"})
    _run("fit", data=few, basis=mixed, regularizer={"kind": "l0"}, select={"over": "size", "criterion": "bic"})
    _run("fit", data=few, basis=[{"kind": "bspline", "count": 150}], regularizer={"kind": "ridge", "lambda": 1})
    _run("fit", data=few, basis=[{"kind": "linear"}] * 2, rank_deficient="minimum_norm")
    _run("design", data=few, basis=[], noise={"kind": "known", "sigma": 1})
    _run("fit_batch", data=few, basis=[{"kind": "linear"}], group_by="level")
