"""However a table is cut up, every figure is that of the fit in memory."""

import dask.dataframe as dd
import numpy as np
import pyarrow.parquet as pq
import pytest

import basisfit
from basisfit.streaming import folder as folder_module
from tests.streaming.awkward import CUTS, ROWS, TABLE, assert_as_in_memory, streamed, write_folder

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


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr(folder_module, "CHUNK_VALUES", 1)
    monkeypatch.setattr(folder_module, "LEAST_CHUNK_ROWS", 333)
    monkeypatch.setattr(folder_module, "PARTITION_ROWS", 1000)


@pytest.mark.parametrize("name", REQUESTS)
def test_a_folder_gives_the_fit_in_memory(folder, small_chunks, name):
    assert_as_in_memory(streamed(folder, REQUESTS[name]), REQUESTS[name])


def test_an_estimated_rho_agrees_as_far_as_it_is_searched_for(folder):
    request = {"basis": [CUBIC, FILTER], "noise": {"kind": "ar1"}}
    assert_as_in_memory(streamed(folder, request), request, tolerance=1e-5)


@pytest.mark.parametrize("name", ["long fir", "spline and levels", "hac and ar1", "lasso"])
def test_parts_long_enough_for_threads_and_panels(tmp_path, name):
    table = TABLE.drop_columns("unused").take(np.random.default_rng(1).integers(0, ROWS, 60_000))
    write_folder(tmp_path, table, [0, 25_000, 25_001, 60_000])
    assert_as_in_memory(streamed(tmp_path, REQUESTS[name]), REQUESTS[name], table)


@pytest.mark.parametrize(
    "name", ["unix times", "missing levels", "times as text", "times", "hac of chosen lags", "grid"]
)
def test_a_dask_frame_gives_the_fit_in_memory(name):
    frame = TABLE.drop_columns("unused").to_pandas().astype({"site_holes": "category"})
    data = dd.from_map(lambda start, stop: frame[start:stop], CUTS[:-1], CUTS[1:], meta=frame[:0])
    assert_as_in_memory(basisfit.fit(data=data, **REQUESTS[name]), REQUESTS[name])


@pytest.mark.parametrize("name", ["polynomial", "weights", "fir with holes", "lasso"])
def test_the_output_has_the_results_of_each_row(folder, small_chunks, tmp_path, name):
    request = REQUESTS[name] | {"include": ["residuals", "fitted", "influence"]}
    response, expected = streamed(folder, request, output=tmp_path), basisfit.fit(data=TABLE, **request)
    assert response.residuals.values is response.fitted is response.influence is None
    written = pq.read_table(tmp_path)
    columns = {"row": np.arange(ROWS), "residuals": expected.residuals.values, "fitted": expected.fitted}
    columns |= dict(expected.influence)
    assert written.column_names == list(columns)
    for column, values in columns.items():
        np.testing.assert_allclose(written[column].to_numpy(), values, rtol=1e-9, atol=1e-11, err_msg=column)
        assert written[column].null_count == np.isnan(values).sum()
