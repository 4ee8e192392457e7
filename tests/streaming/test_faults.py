"""What stops a streamed fit, and what it then says."""

import dask.dataframe as dd
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import basisfit
from basisfit.errors import InvalidRequest, MissingValue, UnreadableFile
from basisfit.streaming.dataset import in_turn
from tests.streaming.awkward import TABLE, as_dask_frame, assert_as_in_memory, streamed, write_folder

LINE = {"basis": [{"kind": "linear"}]}
SMALL = TABLE.select(["x", "y", "u"])[:300]


@pytest.fixture
def middle(tmp_path):
    """The second of three files."""
    return write_folder(tmp_path, SMALL, [0, 100, 200, 300]) / "part.1.parquet"


def flip_a_bit(path, column):
    """The file has checksums and no compression, so only those can tell."""
    table = pq.read_table(path)
    pq.write_table(table, path, compression=None, use_dictionary=False, write_page_checksum=True)
    content = bytearray(path.read_bytes())
    content[content.index(table[column].to_numpy()[50:52].tobytes())] ^= 1
    path.write_bytes(content)


DAMAGES = {
    "empty": (lambda path: path.write_bytes(b""), "damaged"),
    "cut short": (lambda path: path.write_bytes(path.read_bytes()[:-20]), "damaged"),
    "text": (lambda path: path.write_text("x,y\n1,2\n"), "not Parquet"),
    "wiped page": (lambda path: path.write_bytes(b"PAR1" + bytes(200) + path.read_bytes()[204:]), "damaged"),
    "flipped bit": (lambda path: flip_a_bit(path, "y"), "damaged"),
    "broken link": (lambda path: (path.unlink(), path.symlink_to("absent")), "missing"),
    "fewer columns": (lambda path: pq.write_table(SMALL.drop_columns("u"), path), "lacks 'u'"),
    "more columns": (lambda path: pq.write_table(SMALL.append_column("v", SMALL["u"]), path), "also has 'v'"),
    "another type": (lambda path: pq.write_table(pa.table({"x": ["a"], "y": [1.0], "u": [1.0]}), path), "one type"),
}


@pytest.mark.parametrize("name", DAMAGES)
def test_a_bad_file_stops_the_fit_with_its_name(middle, name):
    damage, words = DAMAGES[name]
    damage(middle)
    with pytest.raises(UnreadableFile, match=rf"'part\.1\.parquet'.*{words}"):
        streamed(middle.parent, LINE)


def test_unused_columns_are_not_read(middle):
    flip_a_bit(middle, "u")
    assert_as_in_memory(streamed(middle.parent, LINE), LINE, SMALL)


@pytest.mark.parametrize("rows", [100, 99])
def test_a_file_that_changes_between_passes_stops_even_a_selection(middle, rows):
    def run(works, partitions):
        summary = in_turn(works, partitions)
        pq.write_table(SMALL[:rows], middle)
        return summary

    request = {"basis": [{"kind": "bspline"}], "select": {"over": "count", "values": [1, 2]}}
    with pytest.raises(UnreadableFile, match=r"part\.1\.parquet"):
        streamed(middle.parent, request, run)


def test_a_missing_value_is_placed_in_its_file(middle):
    pq.write_table(pa.table({"x": [1.0, 2.0, None], "y": [1.0] * 3, "u": [1.0] * 3}), middle)
    with pytest.raises(MissingValue, match=r"In 'part\.1\.parquet': Column 'x' has no value in row 3\."):
        streamed(middle.parent, LINE)


def test_other_files_are_named_in_a_warning(middle):
    for name in ("_SUCCESS", ".part.1.parquet.crc", "late.csv"):
        middle.with_name(name).touch()
    warning = streamed(middle.parent, LINE).warnings[0]
    assert (warning.code, warning.detail.partition(". ")[0]) == ("files_skipped", "Not read: 'late.csv'")


def test_subfolders_give_a_column(tmp_path):
    table = TABLE.select(["x", "y", "site", "lot"]).sort_by([("site", "ascending"), ("lot", "ascending")])
    pq.write_to_dataset(table, tmp_path, partition_cols=["site", "lot"], preserve_order=True)
    request = {"basis": [{"kind": "linear", "inputs": ["x", "lot"]}, {"kind": "categorical", "inputs": ["site"]}]}
    assert_as_in_memory(streamed(tmp_path, request), request, table)


def test_a_folder_without_rows(tmp_path):
    with pytest.raises(UnreadableFile, match="It is empty"):
        streamed(tmp_path, LINE)
    with pytest.raises(InvalidRequest, match="no rows"):
        streamed(write_folder(tmp_path, SMALL, [0, 0]), LINE)


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"noise": {"kind": "covariance", "matrix": [[1.0]]}}, "`covariance` noise"),
        ({"include": ["influence"]}, "`influence`.*--output"),
        ({"file": {"decimal": ","}}, "`file`"),
        ({"response": "x"}, "both the response and an input"),
        ({"response": "volts"}, "no column 'volts'"),
    ],
)
def test_refusals_by_name(middle, fields, words):
    with pytest.raises(InvalidRequest, match=words):
        streamed(middle.parent, LINE | fields)


@pytest.mark.parametrize("name", ["fit_batch", "predict", "design", "bias_variance"])
def test_only_fit_takes_a_dask_frame(name):
    with pytest.raises(InvalidRequest, match=f"`{name}` does not take a Dask DataFrame"):
        getattr(basisfit, name)(data=as_dask_frame(), **LINE)


def test_a_frame_whose_rows_vary_is_refused():
    frame, lengths = SMALL.to_pandas(), iter(np.arange(300, 0, -1))
    data = dd.from_map(lambda _: frame[: next(lengths)], [0], meta=frame[:0])
    with pytest.raises(UnreadableFile, match="differ from one pass to the next"):
        basisfit.fit(data=data, **LINE)
