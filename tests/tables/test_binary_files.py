import io
import zipfile

import numpy as np
import openpyxl
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from basisfit import errors
from basisfit.budget import Budget, Limits
from basisfit.operations.columns import columns
from basisfit.tables.files import read_file
from basisfit_schemas.columns import ColumnsRequest
from tests.tables.saving import read


def workbook(**sheets):
    book, content = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(content)
    return content.getvalue()


def edited(content, old, new):
    source, result = zipfile.ZipFile(io.BytesIO(content)), io.BytesIO()
    with zipfile.ZipFile(result, "w", zipfile.ZIP_DEFLATED) as archive:
        for name in source.namelist():
            archive.writestr(name, source.read(name).replace(old, new))
    return result.getvalue()


def arrow(table, writer=pa.ipc.new_file, compression=None):
    sink = io.BytesIO()
    with writer(sink, table.schema, options=pa.ipc.IpcWriteOptions(compression=compression)) as stream:
        stream.write_table(table)
    return sink.getvalue()


def parquet(table):
    sink = io.BytesIO()
    pq.write_table(table, sink)
    return sink.getvalue()


def test_sheets():
    content = workbook(Cover=[["Version", 2]], Data=[["Title"], [], ["x", "y"], [1, 1.234], [2, "2.5"], [3, None]])
    table = read(content)
    np.testing.assert_array_equal(table.column("y").numbers(), [1.234, 2.5, np.nan])
    assert (table.options().sheet, table.options().header_row) == ("Data", 3)
    assert read(content, sheet="cover").column("column2").numbers().tolist() == [2]
    with pytest.raises(errors.InvalidRequest, match="'Cover', 'Data'"):
        read(content, sheet="Results")


@pytest.mark.parametrize("stored", [b"", b"0", b"4"])
def test_formulas_count_only_with_results(stored):
    content = workbook(Data=[["x", "y"], [1, "=A2*2"], [2, "=A3*2"]])
    for empty in (b"<v></v>", b"<v />", b"<v/>"):
        content = edited(content, empty, b"<v>" + stored + b"</v>")
    assert read(content).column("x").numbers().tolist() == [1, 2]
    if stored == b"4":
        assert read(content).column("y").numbers().tolist() == [4, 4]
    else:
        with pytest.raises(errors.UnreadableFile, match="recalculate"):
            read(content).column("y").numbers()


def test_small_files_that_unpack_past_the_limit():
    zeros, small = pa.table({"y": np.zeros(200_000)}), workbook(Data=[["x", "y"], [1, 2]])
    for content in [
        parquet(zeros),
        arrow(zeros, compression="zstd"),
        arrow(zeros, pa.ipc.new_stream, "lz4"),
        edited(small, b"<sheetData>", b"<sheetData>" + b" " * 2_000_000),
        edited(small, b'r="B2"', b'r="XFD1048576"'),
        edited(small, b'r="B2"', b"\nr = 'xfd1048576'"),
    ]:
        assert len(content) < 20_000
        with pytest.raises(errors.TooLarge, match="MAX_UNPACKED_BYTES"):
            read(content, Limits(max_unpacked_bytes=10**6))
    for content in [parquet(zeros), arrow(zeros, compression="zstd")]:
        with pytest.raises(errors.TooLarge, match="MAX_ROWS"):
            read(content, Limits(max_rows=1000))


def test_arrow_columns_are_views_of_the_upload():
    content = arrow(pa.table({"y": [1.0, 2.0]}), pa.ipc.new_stream)
    assert np.shares_memory(read(content).column("Y").numbers(), np.frombuffer(content, np.uint8))


@pytest.mark.parametrize("method", ["write_ipc", "write_ipc_stream", "write_parquet"])
def test_files_from_polars(method):
    content = io.BytesIO()
    getattr(pl.DataFrame({"site": ["b", None], "lists": [[1], [2]], "y": [1, 2]}), method)(content)
    response = columns(ColumnsRequest(), read(content.getvalue()), Budget())
    assert response.data == {"site": ["b", None], "lists": [None, None], "y": [1, 2]}
    assert "type" in response.columns[1].problem
    with pytest.raises(errors.UnreadableFile):
        read(content.getvalue()[:-40])


def test_columns_describes_and_samples():
    rows = [f"{13 + row}/01/2024;{row},5;{'' if row else 'a'};1;OVER" for row in range(11)]
    content = "\n".join(["Title", "t;y;note;v;v", *rows])
    response = columns(ColumnsRequest(sample=3), read(content), Budget())
    assert response.rows == 11
    assert [(column.name, column.type, column.missing, column.header) for column in response.columns] == [
        ("t", "time", 0, None),
        ("y", "number", 0, None),
        ("note", "text", 10, None),
        ("column4", "number", 0, "v"),
        ("column5", "text", 0, "v"),
    ]
    assert response.data["t"] == ["2024-01-13", "2024-01-18", "2024-01-23"]
    assert response.data["y"] == [0.5, 5.5, 10.5]
    settled = response.file.model_dump(exclude={"encoding"}, exclude_none=True)
    assert settled == {"delimiter": ";", "decimal": ",", "header_row": 2, "time_format": "%d/%m/%Y"}
    assert columns(ColumnsRequest(sample=3), read(content, **response.file.model_dump()), Budget()) == response


@pytest.mark.parametrize("kind", ["xlsx", "text"])
def test_reading_stops_when_it_is_cancelled(kind):
    book, content = openpyxl.Workbook(), io.BytesIO()
    book.active.append([1, 2])
    book.save(content)
    content = content.getvalue() if kind == "xlsx" else b"A title\nx;y\n" + b"1,5;2\n" * 100_000
    with pytest.raises(errors.DeadlineExceeded):
        read_file(content, None, None, Limits(), Budget(cancelled=True))
