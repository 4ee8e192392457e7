"""The compiled scanner, against Python's `float` and `csv`, in files of one piece and of many."""

import csv
import io

import numpy as np
import pytest

from basisfit import errors
from basisfit.budget import Limits
from tests.tables.saving import read

MANY = 150_000  # rows that fill several pieces


def labels(column):
    codes, names = column.labels()
    return [names[code] if code >= 0 else "" for code in codes.tolist()]


@pytest.mark.parametrize("spelling", ["", ".17g", ".18e", ".6e", ".14e"])
@pytest.mark.parametrize("mark", ".,")
def test_numbers_are_correctly_rounded_in_every_piece(spelling, mark):
    random = np.random.default_rng(1)
    exponents = random.integers(-260, 260, 60_000)
    cells = [f"{value:{spelling}}" for value in (random.normal(size=len(exponents)) * 10.0**exponents).tolist()]
    table = read("x;y\n" + "\n".join(f"{row};{cell}" for row, cell in enumerate(cells)).replace(".", mark))
    assert table.column("y").numbers().tolist() == list(map(float, cells))
    assert table.column("x").numbers().tolist() == list(range(len(cells)))


@pytest.mark.parametrize(
    "cell",
    [
        *["9007199254740993.0", "9007199254740995e0", "9007199254740993", "1e23", "5e-324", "1e00002"],
        *["0.00012345678901234567", "18446744073709551617.0", "0" * 30, "0." + "0" * 30, "00.000000000000000000012"],
    ],
)
def test_ties_and_extremes(cell):
    assert read(f"x,y\n1,{cell}\n2,0\n").column("y").numbers().tolist() == [float(cell), 0]


@pytest.mark.parametrize("intruder", ["/", ":", "é", "x"])
@pytest.mark.parametrize("place", [1, 7, 8, 15])
def test_a_character_among_many_decimals_is_no_digit(intruder, place):
    table = read(f"x,y\n1,0.5\n2,0.{'7' * place}{intruder}{'7' * (16 - place)}\n3,0.25\n")
    with pytest.raises(errors.NotNumeric):
        table.column("y").numbers()


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_quoted_cells_across_pieces(quoting, newline):
    notes = np.random.default_rng(0).choice(["ok", "", 'a 2" pipe', "wet, cold", "two\nlines"], MANY).tolist()
    text = io.StringIO()
    rows = [(row, note, row / 8) for row, note in enumerate(notes)]
    csv.writer(text, quoting=quoting, lineterminator=newline).writerows([("x", "note", "y"), *rows])
    table = read(text.getvalue())
    assert table.column("y").numbers().tolist() == [row / 8 for row in range(MANY)]
    assert (labels(table.column("note")), table.warnings) == (notes, [])


@pytest.mark.parametrize("encoding", ["utf_8", "utf_8_sig", "cp1252", "utf_16"])
@pytest.mark.parametrize("row", [0, MANY // 2, MANY - 1])
def test_one_accent_anywhere_in_a_large_file(encoding, row):
    sites = ["Oslo"] * MANY
    sites[row] = "Zürich"
    table = read("".join(["site;y\n", *(f"{site};1,5\n" for site in sites)]).encode(encoding))
    assert labels(table.column("site")) == sites


def test_lines_of_any_width_and_ending_in_a_large_file():
    lines = [f"{row},{row}.5" + ("\n", "\r\n", "\r")[row % 3] for row in range(MANY)]
    lines[70_000] = "70000,70000.5,7\n"
    table = read("".join(["x,y,z\n", *lines, "\n", "remark," * 5000]))
    assert table.column("y").numbers().tolist() == [row + 0.5 for row in range(MANY)]
    np.testing.assert_array_equal(table.column("z").numbers(), np.where(np.arange(MANY) == 70_000, 7, np.nan))


@pytest.mark.parametrize("preamble", [3, 20_000, 200_000])
def test_a_header_row_far_down(preamble):
    content = "a note\n" * preamble + "x,y\n" + "".join(f"{row},1\n" for row in range(20_000))
    assert read(content, header_row=preamble + 1).column("x").numbers().tolist() == list(range(20_000))


def test_lines_longer_than_a_piece():
    lines = [[f"name number {column:20}" for column in range(40_000)], *[[f"{row:30}"] * 40_000 for row in range(3)]]
    assert read("\n".join(map(",".join, lines))).column("column40000").numbers().tolist() == [0, 1, 2]


@pytest.mark.parametrize("delimiter", ".-e")
def test_a_delimiter_that_numbers_may_hold(delimiter):
    content = "x,y\n1,5\n,6\n2,7\n".replace(",", delimiter)
    assert read(content, delimiter=delimiter).column("y").numbers().tolist() == [5, 6, 7]


def test_a_stray_quote_does_not_pair_with_that_of_a_later_row():
    table = read('y,note\n1,"\n2,"wet, cold"\n3,ok\n')
    assert table.column("y").numbers().tolist() == [1, 2, 3]


def test_many_kinds_of_text_among_gaps():
    names = ["".join(letters) for letters in np.random.default_rng(0).choice(list("bcdfg"), (3000, 8))]
    names[1500] = "NA"
    table = read("".join(["name,y\n", *(f"{name},1\n" for name in names)]))
    assert labels(table.column("name")) == [name.replace("NA", "") for name in names]


def test_limits_and_messages_hold():
    content = "site,y\n" + "a,1\n" * 50
    with pytest.raises(errors.TooLarge, match="MAX_ROWS"):
        read(content, Limits(max_rows=49))
    with pytest.raises(errors.TooLarge, match="MAX_UNPACKED_BYTES"):
        read(content, Limits(max_unpacked_bytes=100))
    with pytest.raises(errors.NotNumeric, match=r"'a' in row 1 \(line 2"):
        read(content).column("site").numbers()
