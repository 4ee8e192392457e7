"""The shortcut for plain text must give what the finder gives, or step aside."""

import numpy as np
import pytest

from basisfit import errors
from basisfit.budget import Budget, Limits
from basisfit.operations.columns import columns
from basisfit.tables.files import plain
from basisfit.tables.files.plain import read_plain
from basisfit_schemas.columns import ColumnsRequest
from tests.tables.saving import read

CELLS = {
    "a": ["1", "-20", "+3", "0"],
    "b": ["1.5", "-.25", "7.", "1e-3", "2.5E+10", "-0.0", "0.125"],
    "c": ["1.234", "12.500", "950"],
    "site": ["Oslo", "São Paulo", '"Lima, Peru"', "Oslo "],
    "time": ["2024-03-04", "2024-03-04T10:00:00Z", '"2024-03-05 10:00:00.25"'],
}
ODD_CELLS = ["", "", "NA", "007", "1e", "-", ".", "1e999", "Total", '"', '"7"', " 4", "#1", "1,5", "2019", "2024-13-01"]


def described(content):
    try:
        table = read(content)
        response = columns(ColumnsRequest(sample=100), table, Budget())
        return response, [table.column(name).labels()[1] for name in table.names]
    except errors.BasisfitError as error:
        return error.detail


def test_it_agrees_with_the_finder(monkeypatch):
    random, contents = np.random.default_rng(0), []
    for _ in range(1500):
        names = random.choice(list(CELLS), random.integers(2, 5), replace=False).tolist()
        rows = [names, *([str(random.choice(CELLS[name])) for name in names] for _ in range(random.integers(1, 7)))]
        for _ in range(random.integers(3)):
            rows[random.integers(len(rows))][random.integers(len(names))] = str(random.choice(ODD_CELLS))
        delimiter, newline = str(random.choice(list(",;\t"))), str(random.choice(["\n", "\r\n"]))
        text = newline.join(map(delimiter.join, rows)) + newline * random.integers(2)
        if read_plain(content := text.encode(random.choice(["utf_8", "utf_8_sig", "cp1252"])), None, Limits()):
            contents.append(content)
    assert len(contents) > 300
    found = list(map(described, contents))
    monkeypatch.setattr(plain, "read_plain", lambda *_: None)
    for content, description in zip(contents, found):
        assert description == described(content), content


@pytest.mark.parametrize("spelling", ["", ".17g", ".18e", ".6e", ".14e"])
def test_numbers_are_correctly_rounded_in_every_piece(spelling):
    random = np.random.default_rng(1)
    exponents = random.choice([*range(-220, 12), *range(25, 220)], 120_000)  # whole numbers can be ties
    cells = [f"{value:{spelling}}" for value in (random.normal(size=len(exponents)) * 10.0**exponents).tolist()]
    content = "x,y\n" + "\n".join(f"{row},{cell}" for row, cell in enumerate(cells))
    table = read_plain(content.encode(), None, Limits())
    assert table.column("y").numbers().tolist() == list(map(float, cells))
    assert table.column("x").numbers().tolist() == list(range(len(cells)))


@pytest.mark.parametrize(
    "cell",
    ["9007199254740993.0", "9007199254740995e0", "1e23", "5e-324", "0.00012345678901234567", "18446744073709551617.0"],
)
def test_ties_and_extremes(cell):
    assert read(f"x,y\n1,{cell}\n2,0\n").column("y").numbers().tolist() == [float(cell), 0]


def test_limits_and_messages_hold():
    content = "site,y\n" + "a,1\n" * 50
    with pytest.raises(errors.TooLarge, match="MAX_ROWS"):
        read(content, Limits(max_rows=49))
    with pytest.raises(errors.TooLarge, match="MAX_UNPACKED_BYTES"):
        read(content, Limits(max_unpacked_bytes=100))
    with pytest.raises(errors.NotNumeric, match=r"'a' in row 1 \(line 2"):
        read(content).column("site").numbers()
