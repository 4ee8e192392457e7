"""A table with every awkward feature, the ways to cut it up, and the comparison with a fit in memory."""

import dask.dataframe as dd
import numpy as np
import orjson
import pyarrow as pa
import pyarrow.parquet as pq

import basisfit
from basisfit.operations.catalog import parse_keywords
from basisfit.operations.encoding import encode
from basisfit.streaming.fit import fit_dataset
from basisfit.streaming.folder import Folder

ROWS = 3000
# Empty and tiny files, first and last too. Rows 1200 to 1260 are missing from `holes`, `site_holes` and `t_holes`.
CUTS = [0, 0, 2, 3, 3, 4, 700, 701, 1200, 1260, 1262, 2900, ROWS, ROWS]


def make_table():
    random = np.random.default_rng(9)
    x, u, z = np.sort(random.uniform(0, 10, ROWS)), random.normal(2, 1, ROWS), random.normal(size=ROWS)
    site = np.where(x > 8, "late", random.choice(["b", "a", "c"], ROWS))
    noise = np.convolve(random.normal(size=ROWS), 0.6 ** np.arange(30))[:ROWS]
    y = 3 + np.sin(x) + 0.3 * x + np.convolve(u, [0.5, -0.3, 0.2])[:ROWS] + (site == "a") + 0.3 * noise
    missing = random.random(ROWS) < 0.03
    missing[[3, 699, 700, 1262]] = missing[1200:1260] = True
    seconds = 1_700_000_000 + np.round(x * 86_400).astype(np.int64)
    times = random.permutation(seconds * 1000 + 250).astype("M8[ms]")
    return pa.table(
        {
            "x": x,
            "u": u,
            "z": z.astype(np.float32),
            "y": y,
            "site": site,
            "lot": random.choice([2, 10, 33], ROWS),
            "w": random.uniform(0.5, 2, ROWS) * ~missing,
            "s": random.uniform(0.3, 0.5, ROWS),
            "unix": seconds,
            "t": times,
            "iso": np.datetime_as_string(times),
            "shift": np.where(x > 9, 6, 24 * (z > 0)).astype("M8[h]").astype("M8[ms]"),
            "holes": pa.array(u, mask=missing),
            "site_holes": pa.array(site, mask=missing),
            "t_holes": pa.array(np.datetime_as_string(times), mask=missing),
            "unused": [[1]] * ROWS,
        }
    )


TABLE = make_table()


def write_folder(folder, table=TABLE, cuts=CUTS):
    folder.mkdir(exist_ok=True)
    for index, (start, stop) in enumerate(zip(cuts, cuts[1:])):  # noqa: RUF007
        pq.write_table(table[start:stop], folder / f"part.{index}.parquet", row_group_size=500)
    return folder


def as_dask_frame():
    frame = TABLE.drop_columns("unused").to_pandas().astype({"site_holes": "category"})
    return dd.from_map(lambda start, stop: frame[start:stop], CUTS[:-1], CUTS[1:], meta=frame[:0])


def streamed(folder, request, *arguments, **keywords):
    return fit_dataset(parse_keywords("fit", request), Folder(folder), *arguments, **keywords)


def assert_as_in_memory(response, request, table=TABLE, tolerance=1e-10):
    """Compares every field. `response` is a schema object or its JSON."""
    expected = basisfit.fit(data=table, **{"include": []} | request)
    _assert_close(response if isinstance(response, dict) else _plain(response), _plain(expected), tolerance, "")


def _plain(response):
    return orjson.loads(encode(response))


def _assert_close(actual, expected, tolerance, path):
    if path in ("/residuals/orthogonality", "/regularization/kkt_violation") and expected is not None:
        assert abs(actual - expected) < 1e-8, path  # themselves rounding errors
    elif path == "/model/covariance_factor" and expected is not None:  # unique only up to a rotation
        actual, expected = np.array(actual), np.array(expected)
        _assert_close((actual @ actual.T).tolist(), (expected @ expected.T).tolist(), tolerance, "/model/covariance")
    elif isinstance(expected, dict):
        assert actual.keys() == expected.keys(), path
        for key in expected.keys() - {"checksum", "undetermined"}:
            _assert_close(actual[key], expected[key], tolerance, f"{path}/{key}")
    elif _is_numeric(expected):
        actual, expected = np.array(actual, float), np.array(expected, float)
        # A tail probability magnifies the rounding of its statistic, and the working intercept is that of the mean.
        is_absolute = "p_value" in path or path == "/model/coefficients"
        scale = 1 if is_absolute else np.nanmax(np.abs(expected), initial=0)
        np.testing.assert_allclose(actual, expected, rtol=tolerance, atol=tolerance * scale, err_msg=path)
    elif isinstance(expected, list):
        assert len(actual) == len(expected), path
        for index, pair in enumerate(zip(actual, expected)):
            _assert_close(*pair, tolerance, f"{path}/{index}")
    else:
        assert actual == expected, path


def _is_numeric(value):
    return any(map(_is_numeric, value)) if isinstance(value, list) else isinstance(value, float)
