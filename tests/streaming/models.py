"""Requests for the awkward table, which between them use every basis, noise, regularizer and selection."""

CUBIC = {"kind": "polynomial", "degree": 3}
SPLINE = {"kind": "bspline", "count": 12}
FILTER = {"kind": "fir", "inputs": ["u"], "taps": 6}
HOLED_FILTER = {"kind": "fir", "inputs": ["holes"], "taps": 4, "delay": 3}
LINEAR = {"kind": "linear", "inputs": ["x", "holes", "z"]}
SITE = {"kind": "categorical", "inputs": ["site"]}
AR1 = {"kind": "ar1", "rho": 0.6}
DROP = {"missing": "drop"}

REQUESTS = {
    "polynomial": {"basis": [CUBIC], "include": ["gram", "fisher", "correlation"]},
    "unix times": {"basis": [CUBIC | {"inputs": ["unix"]}]},
    "spline and levels": {"basis": [SPLINE, SITE], "intercept": False},
    "gaussian": {"basis": [{"kind": "gaussian", "count": 6}], "noise": {"kind": "known", "sigma": 0.7}},
    "numeric levels": {"basis": [{"kind": "categorical", "inputs": ["lot"]}], "noise": AR1},
    "missing levels": {"basis": [{"kind": "categorical", "inputs": ["site_holes"]}, FILTER], "noise": AR1} | DROP,
    "times as levels": {"basis": [{"kind": "categorical", "inputs": ["shift"]}]},
    "times": {"basis": [{"kind": "fourier", "inputs": ["t"], "periods": [1.0]}], "time": {"unit": "d"}},
    "times as text": {"basis": [{"kind": "linear", "inputs": ["t_holes"]}]} | DROP,
    "grid": {"basis": [CUBIC | {"inputs": ["g"]}], "grid": {"name": "g", "start": -1.0, "stop": 0.3}},
    "lagged grid": {
        "basis": [FILTER | {"inputs": ["g"], "taps": 1, "delay": 2}],
        "grid": {"name": "g", "start": 1.0, "step": 0.1},
    },
    "weights": {"basis": [CUBIC], "noise": {"kind": "weights", "column": "w"}, "covariance_method": {"kind": "hc3"}},
    "deviations": {"basis": [SPLINE], "noise": {"kind": "per_point", "column": "s"}},
    "fir": {"basis": [FILTER]},
    "fir from zeros": {"basis": [FILTER | {"initial": "zeros"}], "noise": AR1},
    "long fir": {"basis": [FILTER | {"taps": 80}]},
    "arx": {"basis": [FILTER, {"kind": "fir", "inputs": ["y"], "taps": 2, "delay": 1}]},
    "fir with holes": {"basis": [HOLED_FILTER], "noise": AR1, "covariance_method": {"kind": "hc3"}} | DROP,
    "ar1 with holes": {"basis": [LINEAR], "noise": AR1} | DROP,
    "hac": {"basis": [LINEAR], "covariance_method": {"kind": "hac", "lags": 70}} | DROP,
    "hac of chosen lags": {"basis": [HOLED_FILTER], "covariance_method": {"kind": "hac"}} | DROP,
    "hac and ar1": {"basis": [HOLED_FILTER], "noise": AR1, "covariance_method": {"kind": "hac", "lags": 9}} | DROP,
    "bootstrap": {"basis": [CUBIC], "covariance_method": {"kind": "bootstrap"}},
    "minimum norm": {"basis": [CUBIC, {"kind": "linear"}], "rank_deficient": "minimum_norm"},
    "p-spline": {"basis": [SPLINE], "regularizer": {"kind": "ridge", "difference_order": 2}},
    "ridge by loo": {
        "basis": [SPLINE],
        "regularizer": {"kind": "ridge"},
        "select": {"over": "lambda", "criterion": "loo"},
    },
    "lasso": {"basis": [LINEAR, SITE], "regularizer": {"kind": "lasso"}, "include": ["path"]} | DROP,
    "elastic net in ar1": {
        "basis": [LINEAR, FILTER | {"delay": 1}],
        "regularizer": {"kind": "elastic_net"},
        "noise": AR1,
    }
    | DROP,
    "l0": {"basis": [FILTER, SITE], "regularizer": {"kind": "l0"}},
    "degree": {
        "basis": [{"kind": "polynomial"}],
        "select": {"over": "degree", "values": [1, 3, 5], "fold_column": "lot"},
    },
    "taps": {"basis": [FILTER], "select": {"over": "taps", "values": [1, 3, 9], "criterion": "kfold"}},
    "delay": {"basis": [HOLED_FILTER], "select": {"over": "delay", "values": [0, 2, 7]}} | DROP,
    "width": {"basis": [{"kind": "gaussian", "count": 5}], "select": {"over": "width", "values": [1.0, 2.0]}},
}
