import numpy as np
import pytest

from basisfit import errors
from basisfit.budget import Limits
from tests.tables.saving import read


def numbers(content, name="y", **options):
    return [None if np.isnan(value) else value for value in read(content, **options).column(name).numbers().tolist()]


def times(content, name="t", **options):
    return read(content, **options).column(name).times().astype("M8[s]").astype(str).tolist()


@pytest.mark.parametrize(
    "content",
    [
        "sep=;\nx;y\n1;1,5\n2;2,5\n3;4\n",
        "x, y\n1, 1.5\n2, 2.5\n3, 4\n",
        'x, n, y\n1, "a, b", 1.5\n2, "c", 2.5\n3, "d", 4\n',
        "y\n1,5\n2,5\n4\n",
        "x y\n1 1,5\n2 2,5\n3 4\n",
        "name y\na 1,5\nb 2,5\nc 4\n",
        "name\ty\nRun 1\t1.5\nRun 2\t2.5\nRun 3\t4\n",
        "# x\ty\n1\t\t1.5\n2\t\t2.5\n3\t\t4\n",
        "% time (s)   y\n  1  0.15D+01\n  2  0.25D+01\n  3  0.4D+01\n",
        "Data:  1 response\n       3 rows\n\nData:  x  y\n1 1.5\n2 2.5\n3 4\n",
        '"x" "y"\n"1" 7 1.5\n"2" 8 2.5\n"3" 9 4\n',
        ",y\n0,1.5\n1,2.5\n2,4\n",
        "Operator,K\nx,y\ns,V\n1,1.5\n2,2.5\n3,4\n",
        "Gain,5\nname,y\nA,1.5\nB,2.5\nC,4\n",
        "id,y\n#1,1.5\n#2,2.5\n#3,4\n",
        "id,y\n1,1.5\n2,2.5\n3,4\n\0\0\0",
        'x,y,note\n1,1.5,"two\nlines"\n2,2.5,\n3,4,\n',
        'x,y,note\n1,1.5,"\n2,2.5,"\n3,4,ok\n',
        '"Untitled\nx,y\n1,1.5\n2,2.5\n3,4\n',
        "x,y\n1,+ 1.5\n2,+ 2.5\n3,+  4\n",
        "x,y\n-----,-----\n1,1.5\n2,2.5\n3,4\n",
    ],
)
def test_layouts(content):
    assert numbers(content) == [1.5, 2.5, 4]
    assert read(content).warnings == []


@pytest.mark.parametrize(
    ("content", "line"),
    [
        ("x,y\n1,1.5\nrestarted\n2,2.5\n3,4\n", 3),
        ("x,z,y\n1,0,1.5\nsensor moved, by hand\n2,0,2.5\n3,0,4\n", 3),
        ("x,y\n1,1.5\n2,2.5\n3,4\n#4,9\n", 5),
        ("x,y\n1,1.5\n#9,9\n2,2.5\n3,4\n", 3),
        ("x y\n1 1.5\nrestarted at 12\n2 2.5\n3 4\n", 3),
        ("x,y\n1,1.5\nx,y\n2,2.5\n3,4\n", 3),
        ("x,y\n1,1.5\nSubtotal,1.5\n2,2.5\n3,4\n", 3),
        ("x,y\n1,1.5\n2,2.5\n3,4\nall,8\n", 5),
        ("site,y\na,1.5\nb,2.5\nc,4\nTotal,8\nMax,4\n", 5),
        ("x,y\nserial,1234\n1,1.5\n2,2.5\n3,4\n", 2),
        ("x,y\n1,1.5\n2,2.5\n3,4\n\nslope,offset\n7,8\n", 7),
    ],
)
def test_lines_that_are_left_out_are_reported(content, line):
    assert numbers(content) == [1.5, 2.5, 4]
    (warning,) = read(content).warnings
    assert warning.code == "lines_skipped"
    assert f"Line {line} " in warning.detail or f"Lines {line}," in warning.detail


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("x,y\n1,OVER\n2,2\n3,4\n", r"'OVER' in row 1 \(line 2"),
        ("site,y\nA,1\nB,2\nA,OVER\nB,3\n", r"'OVER' in row 3 \(line 4"),
        ("site,y\nA,OVER\nA,1\nB,2\n", r"'OVER' in row 1 \(line 2"),
        ("site,y\nA,1\nB,2\nB,OVER\n", r"'OVER' in row 3 \(line 4"),
        ("x;y\n1;1,234\n2;2,345\n", "file.decimal"),
        ("x;y\n1;950\n2;1.234\n", "file.decimal"),
        ("x;y\n1;1,5\n2;2.5\n3;3,5\n", "'2.5' in row 2"),
        ("x,y\n1,2,25\n2,3,75\n", "Line 2 has more cells"),
        ("x z y\n1 2 3\n2 4\n3 5 6\n", "Line 3 has too few"),
        ("x,y,y\n1,2,3\n", "'column2', 'column3'"),
        ("x,y\n", "no rows"),
        ("", "empty"),
    ],
)
def test_what_is_in_doubt_is_refused(content, words):
    with pytest.raises(errors.InvalidRequest, match=words):
        numbers(content)


def test_a_total_that_is_wider_than_the_rows():
    assert numbers("y\n1e-3\nTotal,1,2") == [0.001]


def test_each_column_counts_as_proof_of_a_decimal_mark():
    with pytest.raises(errors.UnreadableFile, match=r"file\.decimal"):
        numbers("a;b;y\n1.5;0,125;1,234\n")


def test_a_total_among_names_is_kept_with_a_warning():
    table = read("site,y\na,1\nSubtotal,1\nb,2\nMax,3\n")
    assert (table.rows, [warning.code for warning in table.warnings]) == (4, ["totals_kept"])


def test_settings_above_the_rows_are_no_header():
    assert read("Points,2\nGain,5\nDATA\n1,1.5\n2,2.5\n").names == ["column1", "column2"]


def test_a_stray_quote_on_the_last_line_loses_no_row_in_silence():
    assert "Line 4 " in read('x;y\n1;2\n3;4\n";5').warnings[0].detail


def test_decimal_marks():
    assert numbers("x;y\n1;1,234\n", decimal=",") == [1.234]
    assert numbers("x;y\n1;1,234\n", decimal=".") == [1234]
    assert numbers("x;y\n0,125;1,234\n") == [1.234]
    assert numbers('x,y\n0.5,"1,234"\n') == [1234]
    assert numbers("x;y\n0,5;1.234\n") == [1234]
    assert numbers("x;y\n1;−1\u2009234,5\n") == [-1234.5]


def test_missing_values():
    assert numbers("x,y\n1,\n2,NA\n3,#DIV/0!\n4,-\nNaN,NaN\n5,6\n") == [None] * 5 + [6]
    assert numbers("y\n1\n2\n\n4\n") == [1, 2, None, 4]


@pytest.mark.parametrize("gap", ["", "NA"])
@pytest.mark.parametrize("count", [1, 2, 60])
def test_named_rows_that_start_without_values(gap, count):
    assert numbers("site,y\n" + f"a,{gap}\n" * count + "a,1\nb,2\n") == [None] * count + [1, 2]


def test_identifiers_that_are_mostly_numbers():
    assert numbers("id,y\nA0,0\n1,1\n2,2\nA3,3\n4,4\n5,5\n6,6\n7,7\nA8,8\n") == list(range(9))


def test_names():
    table = read("Air  Temp,column1,\nK,V,\n1,2,3\n")
    assert table.names == ["Air  Temp", "column1", "column3"]
    assert table.column("airtemp") is table.column("Air  Temp")
    assert table.column("column1").numbers().tolist() == [2]
    assert numbers("site,2019,2020\na,1,2\n", "2020", header_row=1) == [2]
    assert numbers("x,y\n1,2\n2,3\n\nx,y\n7,8\n", header_row=5) == [8]


def test_identifiers_stay_as_written():
    table = read("a,b,y\n007,9007199254740993,1\n7,9007199254740992,2\n")
    assert table.column("a").labels()[1] == ["007", "7"]
    assert table.column("b").labels()[1] == ["9007199254740992", "9007199254740993"]


def test_the_order_of_day_and_month_is_never_guessed():
    content = "t,y\n03/04/2024 10:00,1\n05/04/2024 11:00,2\n"
    with pytest.raises(errors.UnreadableFile, match='time_format` to "%d/%m/%Y %H:%M" or "%m/%d/%Y %H:%M"'):
        times(content)
    assert numbers(content) == [1, 2]
    assert times(content, time_format="%m/%d/%Y %H:%M")[0] == "2024-03-04T10:00:00"
    assert times(content, time_format="%d/%m/%Y")[0] == "2024-04-03T10:00:00"
    assert times(content + "13/04/2024 12:00,3\n")[0] == "2024-04-03T10:00:00"
    with pytest.raises(errors.UnreadableFile, match="%y/%m/%d"):
        times("t,y\n21/06/15,1\n21/06/16,2\n")
    assert times("t,y\n20240304,1\n", time_format="%Y%m%d") == ["2024-03-04T00:00:00"]


def test_a_time_of_day_takes_the_date_beside_it():
    expected = ["2024-03-04T23:59:00", "2024-03-05T00:01:00"]
    assert times("d;t;y\n04.03.2024;23:59;1\n05.03.2024;00:01;2\n") == expected
    assert times("t y\n2024-03-04 23:59 1\n2024-03-05 00:01 2\n") == expected
    with pytest.raises(errors.UnreadableFile, match="midnight"):
        times("t,y\n23:59,1\n00:01,2\n")


def test_a_large_file_is_rounded_correctly_and_checked_throughout():
    random = np.random.default_rng(0)
    cells = [f"{value:.25e}" for value in random.normal(size=12_000) * 10.0 ** random.integers(-300, 300, 12_000)]
    lines = ["x,y", *(f"{row},{cell}" for row, cell in enumerate(cells))]
    assert numbers("\n".join(lines)) == list(map(float, cells))
    with pytest.raises(errors.NotNumeric, match="line 9001"):
        numbers("\n".join([*lines[:9000], "1,OVER", *lines[9000:]]))
    table = read("\n".join([*lines[:9000], "paused", "", *lines[9000:], "Total,1"]))
    assert table.rows == len(cells)
    assert "Line 9001 " in table.warnings[0].detail
    with pytest.raises(errors.TooLarge, match="MAX_ROWS"):
        read("\n".join(lines), Limits(max_rows=100))


def test_a_decimal_comma_beyond_the_sample():
    rows = ["1\t2"] * 80_000
    rows[20_000], rows[70_000] = "1\t1.234", "1\t2,5"
    found = read("\n".join(["x\ty", *rows])).column("y").numbers()
    assert found[[0, 20_000, 70_000]].tolist() == [2, 1234, 2.5]


@pytest.mark.parametrize(
    "content",
    [
        "Country,2019,2020\nA,7,1.5\nB,8,2.5\nC,9,4\n",
        "Source,Census\n\nCountry,Code,2019,2020,\nA,a,7,1.5,\nB,b,8,2.5,\nC,c,9,4,\n",
        ";Rate;Rate\nCountry;2019;2020\nA;7;1,5\nB;8;2,5\nC;9;4\n",
        ",10,2020\n400,7,1.5\n401,8,2.5\n402,9,4\n",
    ],
)
def test_years_or_an_empty_corner_make_a_header_of_numbers(content):
    assert numbers(content, "2020") == [1.5, 2.5, 4]
    assert "taken as the header" in read(content).warnings[0].detail


def test_years_in_rows_are_no_header():
    assert numbers("A,2019\nB,2020\n", "column2") == [2019, 2020]
    assert numbers("name,y\nA,2019\nB,15\n\n") == [2019, 15]


def test_codes_and_settings_do_not_name_the_columns():
    assert read("site\tflow\n5s\t14n\nA\t1\nB\t2\n").names == ["site", "flow"]
    assert read("Unit,nm\nPoints,2\nDATA\n1,1.5\n2,2.5\n").names == ["column1", "column2"]


@pytest.mark.parametrize("cell", ["<0.5", "≥ 9", "62.8*", "3.1(P)", "2010 1)", "∞"])
@pytest.mark.parametrize("row", range(3))
def test_a_flagged_number_is_neither_a_header_nor_dropped(cell, row):
    rows = [f"{site},{cell if index == row else 1.5}" for index, site in enumerate(["Rhine", "Main", "Elbe"])]
    with pytest.raises(errors.NotNumeric, match=f"in row {row + 1} "):
        numbers("\n".join(["site,y", *rows]))


@pytest.mark.parametrize("gap", ["", ":", "…", "\\N", "-1.#IND", "1.#QNAN0"])
def test_named_rows_without_values_are_kept_anywhere(gap):
    assert numbers(f"site,y\nRhine,{gap}\nMain,1\nElbe,{gap}\nSaar,2\nEms,{gap}\n") == [None, 1, None, 2, None]


def test_a_last_row_without_a_name_may_be_a_total():
    table = read("site,a,b\nx,1,2\ny,3,4\n,4,6\n")
    assert (table.rows, [warning.code for warning in table.warnings]) == (3, ["totals_kept"])


@pytest.mark.parametrize("content", ["x\ty\n1\t995\n2\t1.006\n", "x;y\n1;1.005\n2;1.006\n"])
def test_a_point_that_may_set_off_thousands(content):
    with pytest.raises(errors.UnreadableFile, match=r"file\.decimal"):
        numbers(content)
    assert numbers(content, decimal=",")[1] == 1006


@pytest.mark.parametrize("period", ["2020-Q2", "2020Q2", "Q2 2020", "2020M04", "2020 APR", "04/2020"])
def test_a_quarter_or_month_is_its_first_day(period):
    assert times(f"t,y\n{period},1\n") == ["2020-04-01T00:00:00"]


@pytest.mark.parametrize("encoding", ["utf_8", "utf_8_sig", "utf_16", "cp1252"])
def test_symbols_that_read_like_no_prose_keep_their_encoding(encoding):
    assert read("#;°C;µ²;±‰\n\n1;2;3;4\n".encode(encoding)).names[1:] == ["°C", "µ²", "±‰"]


def test_a_nul_byte_is_located():
    with pytest.raises(errors.UnreadableFile, match="Line 3 has a NUL"):
        read("x,y\n1,2\n\0\0003,4\n")
    assert numbers("x,y\n1,2\n".encode("utf_16_le"), encoding="utf_16_le") == [2]


def test_a_padded_footer_under_names_is_no_row():
    assert numbers("site,y\nRhine,1\nMain,2\nSource: water board,\n") == [1, 2]


def test_bounds_may_be_names():
    assert numbers("Region,<15,15-64,>64\nA,1,2,1.5\nB,3,4,2.5\n", ">64") == [1.5, 2.5]
    assert numbers("age,y\n<1,1.5\n1-4,2.5\n") == [1.5, 2.5]


@pytest.mark.parametrize(
    ("header", "name"), [("site,1,2", "2"), (",5,10", "10"), ("site,2024-01-01,2024-02-01", "2024-02-01")]
)
def test_serial_numbers_or_dates_over_named_rows(header, name):
    assert numbers(f"{header}\nA,7,1.5\nB,8,2.5\n", name) == [1.5, 2.5]


def test_column_numbers_under_the_names_are_no_row():
    content = "year,x,y\n1,2,3\n2001,7,1.5\n2002,8,2.5\n"
    assert numbers(content) == [1.5, 2.5]
    assert "Line 2 " in read(content).warnings[0].detail
    assert numbers("x,z,y\n1,2,3\n2,8,2.5\n") == [3, 2.5]


def test_settings_between_the_names_and_the_rows():
    assert numbers("t;y;code\nid;1759;\nPeriod;;\n2023-01;1.5;A\n2023-02;2.5;A\n") == [1.5, 2.5]


@pytest.mark.parametrize("cell", ["about 1.5", "１．５"])
def test_a_spoilt_number_in_the_first_row_is_named_like_any_other(cell):
    content = f"x,y\n{cell},1.5\n2,2.5\n3,4\n"
    assert numbers(content) == [1.5, 2.5, 4]
    with pytest.raises(errors.NotNumeric, match=f"'{cell}' in row 1"):
        read(content).column("x").numbers()
