"""One working request for each operation, as the OpenAPI document shows it."""

from typing import Any

_LINE = [{"kind": "polynomial", "degree": 1}]
_LOAD_CELL = {"x": [0, 1, 2, 3, 4, 5], "y": [0.11, 2.08, 4.13, 6.07, 8.12, 10.09]}

# The `model` of the example for `fit`. It is written out, because its last digits differ between processors.
_MODEL: dict[str, Any] = {
    "format": 1,
    "response": "y",
    "intercept": True,
    "basis": [{"inputs": ["x"], "kind": "polynomial", "degree": 1, "family": "power", "center": 0.0, "scale": 1.0}],
    "inputs": [{"name": "x", "is_time": False, "is_lagged": False, "lower": 0.0, "upper": 5.0, "center": 2.5}],
    "offset": 5.1,
    "coefficients": [2.42861286636753e-16, 4.997142857142856],
    "covariance_factor": [[0.010757057484009432, 0.0], [0.0, 0.01574671977503455]],
    "noise": "unknown",
    "sigma": 0.02634930196961012,
    "dof": 4.0,
    "warnings": [],
    "checksum": "a357138a",
}

EXAMPLES: dict[str, dict[str, Any]] = {
    "fit": {"data": _LOAD_CELL, "basis": _LINE},
    "fit_batch": {
        "data": {
            "sensor": ["a", "a", "a", "a", "b", "b", "b", "b"],
            "x": [0, 1, 2, 3, 0, 1, 2, 3],
            "y": [0.11, 2.08, 4.13, 6.07, -0.21, 1.74, 3.58, 5.52],
        },
        "basis": _LINE,
        "group_by": "sensor",
    },
    "predict": {"model": _MODEL, "data": {"x": [0.5, 2.5, 4.5]}},
    "invert": {"model": _MODEL, "values": [3.0, 7.5]},
    "design": {
        "grid": {"start": 0, "stop": 5, "count": 6},
        "basis": _LINE,
        "noise": {"kind": "known", "sigma": 0.03},
        "target": {"term": "x", "standard_error": 0.002},
    },
    "bias_variance": {
        "grid": {"start": 0, "stop": 1, "count": 25},
        "basis": [{"kind": "polynomial"}],
        "sigma": 0.3,
        "truth": {"basis": [{"kind": "fourier", "periods": [1]}], "coefficients": [0, 0, 1]},
        "evaluate": {"grid": {"start": 0, "stop": 1, "count": 11}},
        "sweep": {"over": "degree", "values": [1, 3, 7]},
    },
    "columns": {"data": _LOAD_CELL, "sample": 3},
}
