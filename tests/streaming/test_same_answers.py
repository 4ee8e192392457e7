"""However a table is cut up, every figure is that of the fit in memory."""

import numpy as np
import pyarrow.parquet as pq
import pytest

import basisfit
from basisfit.streaming import folder as folder_module
from tests.streaming.awkward import ROWS, TABLE, as_dask_frame, assert_as_in_memory, streamed, write_folder
from tests.streaming.models import CUBIC, FILTER, REQUESTS


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr(folder_module, "CHUNK_VALUES", 1)
    monkeypatch.setattr(folder_module, "LEAST_CHUNK_ROWS", 333)
    monkeypatch.setattr(folder_module, "PARTITION_ROWS", 1000)


@pytest.mark.parametrize("name", REQUESTS)
def test_a_folder_gives_the_fit_in_memory(folder, small_chunks, name):
    assert_as_in_memory(streamed(folder, REQUESTS[name]), REQUESTS[name])


def test_an_estimated_rho_agrees(folder):
    request = {"basis": [CUBIC, FILTER], "noise": {"kind": "ar1"}}
    assert_as_in_memory(streamed(folder, request), request)


@pytest.mark.parametrize("name", ["long fir", "spline and levels", "hac and ar1", "lasso"])
def test_parts_long_enough_for_threads_and_panels(tmp_path, name):
    table = TABLE.drop_columns("unused").take(np.random.default_rng(1).integers(0, ROWS, 60_000))
    write_folder(tmp_path, table, [0, 25_000, 25_001, 60_000])
    assert_as_in_memory(streamed(tmp_path, REQUESTS[name]), REQUESTS[name], table)


@pytest.mark.parametrize(
    "name", ["unix times", "missing levels", "times as text", "times", "hac of chosen lags", "grid"]
)
def test_a_dask_frame_gives_the_fit_in_memory(name):
    assert_as_in_memory(basisfit.fit(data=as_dask_frame(), **REQUESTS[name]), REQUESTS[name])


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
