import datetime as dt
import decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from basisfit import errors
from basisfit.budget import Limits
from basisfit.tables.table import Table
from basisfit_schemas.dataset import Grid


def column(values):
    return Table.from_data({"a": values}, None, Limits()).column("a")


def labelled(values):
    codes, labels = column(values).labels()
    return [labels[code] if code >= 0 else None for code in codes], labels


@pytest.mark.parametrize(
    "values",
    [
        [1, None, 3.0],
        (np.float32(1), float("nan"), decimal.Decimal(3)),
        np.ma.array([1, 2, 3], mask=[0, 1, 0]),
        np.array([1, np.nan, 3], ">f8"),
        np.array([1, pd.NA, 3], object),
        pd.Series([1, None, 3], dtype="Int64"),
        pd.Series([1, None, 3], dtype="category"),
        pl.Series([1, None, 3]),
        pa.chunked_array([[0, 1], [None, 3]]).slice(1),
        pa.array([decimal.Decimal(1), None, decimal.Decimal(3)]),
    ],
)
def test_numbers_from_any_container(values):
    np.testing.assert_array_equal(column(values).numbers(), [1, np.nan, 3])
    assert labelled(values) == (["1", None, "3"], ["1", "3"])


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_float_arrays_are_not_copied(dtype):
    values = np.ones((5, 2), dtype)[:, 0]
    assert column(values).numbers() is values


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_data_frames(frame):
    table = Table.from_data(frame({"x": [1.5, 2.5], "site": ["b", "a"]}), None, Limits())
    assert (table.rows, table.names) == (2, ["x", "site"])
    assert table.column("x").numbers().tolist() == [1.5, 2.5]
    assert table.column("site").labels()[0].tolist() == [1, 0]


@pytest.mark.parametrize(
    ("values", "error", "words"),
    [
        ([1, True], errors.InvalidRequest, "true in row 2"),
        (["a", b"b"], errors.InvalidRequest, "bytes in row 2"),
        ([None, bytearray(b"a"), "b"], errors.InvalidRequest, "bytes in row 2"),
        ([1, [2]], errors.InvalidRequest, "a list in row 2"),
        ([1, 2, "3"], errors.NotNumeric, "'3' in row 3"),
        (["2020", "2021"], errors.NotNumeric, "'2020' in row 1"),
        (["2021-02-28", "2021-02-29"], errors.NotNumeric, "'2021-02-29' in row 2"),
        (np.array(["2021-02-28", "2021-02-28", "soon"]), errors.NotNumeric, "'soon' in row 3"),
        ([10**400], errors.NotFinite, "beyond"),
        (np.ones((2, 2)), errors.InvalidRequest, "flat array"),
        (np.ones(2, complex), errors.InvalidRequest, "complex"),
        ("12", errors.InvalidRequest, "flat array"),
    ],
)
def test_nothing_is_coerced(values, error, words):
    with pytest.raises(error, match=words):
        column(values).numbers()


def test_unused_columns_matter_only_for_their_length():
    assert Table.from_data({"x": [1], "junk": [{}]}, None, Limits()).column("x").numbers().tolist() == [1]
    with pytest.raises(errors.LengthMismatch, match=r"has 1 values.*has 2"):
        Table.from_data({"x": [1], "junk": [1, 2]}, None, Limits())
    with pytest.raises(errors.UnknownColumn, match="'x'"):
        Table.from_data({"x": [1]}, None, Limits()).column("X")


@pytest.mark.parametrize(
    ("values", "labels"),
    [
        ([10, 9, 2.5, -0.0, 0], ["0", "2.5", "9", "10"]),
        ([2**60 + 1, 2**60], [str(2**60), str(2**60 + 1)]),
        (np.array([2**64 - 1, 2**64 - 2], np.uint64), [str(2**64 - 2), str(2**64 - 1)]),
        (np.array([127, -128], np.int8), ["-128", "127"]),
        (np.array([0.1], np.float32), ["0.1"]),
        (np.array(["é", "10", "9"]), ["10", "9", "é"]),
        (pd.Categorical(["b", "a"], ["unused", "b", "a"]), ["a", "b"]),
        (np.array(["2020-01-02", "2020-01-01"], "M8[ns]"), ["2020-01-01", "2020-01-02"]),
    ],
)
def test_labels_are_sorted_as_what_they_are(values, labels):
    by_row, found = labelled(values)
    assert found == labels
    assert by_row[0] == labels[-1]


def test_iso_times_agree_with_the_standard_library():
    random = np.random.default_rng(0)
    texts = []
    for _ in range(2000):
        zone = [None, dt.UTC, dt.timezone(dt.timedelta(minutes=int(random.integers(-720, 720))))][random.integers(3)]
        moment = dt.datetime(1600, 1, 1, tzinfo=zone) + dt.timedelta(days=random.uniform(0, 250_000))
        text = moment.isoformat(random.choice(["T", " "]), random.choice(["minutes", "seconds", "microseconds"]))
        texts.append(text[:10] if random.random() < 0.1 else text.replace("+00:00", "Z"))
    moments = [dt.datetime.fromisoformat(text) for text in texts]
    expected = [moment.astimezone(dt.UTC).replace(tzinfo=None) if moment.tzinfo else moment for moment in moments]
    assert column([*texts, None]).times().tolist() == [*expected, None]
    assert column([*moments, None]).times().tolist() == [*expected, None]


def test_strings_keep_their_nuls_and_gaps():
    codes, labels = column(["a\0b", "", None, "é", "\0"]).labels()
    assert (codes.tolist(), labels) == ([2, 0, -1, 3, 1], ["", "\0", "a\0b", "é"])


def test_every_day_of_four_centuries():
    days = np.arange("1700-01-01", "2101-01-01", dtype="M8[D]")
    assert (column(days.astype(str).tolist()).times() == days).all()
    for text in ["1900-02-29", "2000-02-30", "2023-04-31", "2023-12-32", "2023-13-01", "2023-00-01", "2023-01-00"]:
        assert column([text]).kind == "text"


def test_nanoseconds_are_kept():
    assert column(["1970-01-01T00:00:01.000000002Z"]).times().view(np.int64).tolist() == [1_000_000_002]


def test_grids():
    def values(data, **grid):
        return Table.from_data(data, Grid(**grid), Limits()).column("x").numbers().tolist()

    assert values({"y": [0, 0, 0]}, start=1, step=0.5) == [1, 1.5, 2]
    assert values(None, start=0.1, stop=0.9, count=7)[-1] == 0.9
    for data, count, error in [
        ({"x": [1]}, None, errors.InvalidRequest),
        (None, None, errors.InvalidRequest),
        ({"y": [1]}, 2, errors.LengthMismatch),
        (None, 10**15, errors.TooLarge),
    ]:
        with pytest.raises(error):
            values(data, start=0, step=1, count=count)
