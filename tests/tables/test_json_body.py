import json
import tracemalloc

import numpy as np
import pytest

from basisfit import errors
from basisfit.budget import Limits
from basisfit.tables.json_body import split_request
from basisfit.tables.table import Table


def table(body, limits=Limits()):  # noqa: B008
    return Table.from_data(split_request(body, limits)["data"], None, limits)


@pytest.mark.parametrize("indent", [None, 1])
def test_large_columns_are_read_as_the_standard_library_reads_them(indent):
    random = np.random.default_rng(0)
    numbers = [None, 7, *random.normal(size=60_000).tolist()]
    awkward = ["a,b", 'say "x", twice', "ends in \\", '\\",', "[{", "é"]
    words = [awkward[index] for index in random.integers(0, len(awkward), len(numbers))]
    read = table(json.dumps({"basis": [], "data": {"x": numbers, 'a "b"': words}}, indent=indent).encode())
    np.testing.assert_array_equal(read.column("x").numbers(), np.array(numbers, float))
    codes, labels = read.column('a "b"').labels()
    assert [labels[code] for code in codes] == words


def test_a_fault_deep_in_a_column_names_its_row():
    with pytest.raises(errors.NotNumeric, match="row 100001"):
        table(json.dumps({"data": {"x": [1.5] * 100_000 + ["3"]}}).encode()).column("x").numbers()


@pytest.mark.parametrize(
    "body",
    [
        b"",
        b'{"data": {"x": [1,',
        b'{"data": {"x": [NaN]}}',
        b'{"data": {"x": [1e999]}}',
        b'{"data": {"x": [' + b"1," * 200_000 + b"1e999]}}",
        b'{"data": {"x": ["\xff"]}}',
        b'{"data": ' + b"[" * 100_000 + b"]" * 100_000 + b"}",
        b'{"data": {"x": [1], "y": [2], "x": [3]}}',
        b'{"data": {"x": [1]}, "data": {"x": [1]}}',
    ],
    ids=lambda body: repr(body[:40]),
)
def test_malformed_bodies(body):
    with pytest.raises(errors.MalformedBody):
        table(body).column("x")


@pytest.mark.parametrize(
    "body",
    [b'{"data": {"x": [' + b"1," * 10**6 + b"1]}}", b'{"data": [' + b"[]," * 10**6 + b"1]}"],
    ids=["tiny values", "empty arrays"],
)
def test_limits_come_before_memory(body):
    tracemalloc.start()
    with pytest.raises(errors.TooLarge):
        table(body, Limits(max_rows=1000))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(body)


def test_large_values_outside_data():
    random = np.random.default_rng(1)
    matrix, values = random.normal(size=(150, 150)), random.normal(size=30_000)
    request = {"noise": {"matrix": matrix.tolist()}, "values": values.tolist()}
    body = json.dumps(request | {"evaluate": {"data": {"x": values.tolist()}}}).encode()
    fields = split_request(body, Limits())
    np.testing.assert_array_equal(fields["noise"]["matrix"], matrix)
    np.testing.assert_array_equal(fields["values"], values)
    points = Table.from_data(fields["evaluate"]["data"], None, Limits())
    np.testing.assert_array_equal(points.column("x").numbers(), values)
    with pytest.raises(errors.TooLarge, match="NOISE_MATRIX"):
        split_request(body, Limits(max_noise_matrix_rows=100))


@pytest.mark.parametrize("last", ["", "a,[b", None])
def test_long_columns_of_strings_without_escapes(last):
    words = ["é", "b, c"] * 40_000 + [last]
    codes, labels = table(json.dumps({"data": {"x": words}}, ensure_ascii=False).encode()).column("x").labels()
    assert [labels[code] if code >= 0 else None for code in codes] == words


@pytest.mark.parametrize(
    ("values", "last", "error"), [(b"1,", b"true", errors.InvalidRequest), (b'"a",', b'"\xff"', errors.MalformedBody)]
)
def test_long_columns_are_as_strict_as_short_ones(values, last, error):
    with pytest.raises(error):
        table(b'{"data": {"x": [' + values * 200_000 + last + b"]}}").column("x").labels()


@pytest.mark.parametrize(
    ("second", "expected"),
    [
        ("2024-03-04T10:00+01:30", "2024-03-04T08:30"),
        ("2024-03-04 10:00:00", "2024-03-04T10:00"),
        ("2024-03-04T10:00:00.25Z", "2024-03-04T10:00:00.25"),
    ],
)
def test_times_with_and_without_offsets(second, expected):
    times = table(json.dumps({"data": {"t": ["2024-03-04T00:00:00Z", second]}}).encode()).column("t").times()
    np.testing.assert_array_equal(times, np.array(["2024-03-04", expected], "M8[ms]"))


def test_a_day_that_does_not_exist():
    with pytest.raises(errors.NotNumeric, match="row 2"):
        table(b'{"data": {"t": ["2023-02-28", "2023-02-29"]}}').column("t").times()
