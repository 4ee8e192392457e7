import io

import numpy as np
import pandas as pd
import pytest

from basisfit.errors import BasisfitError
from tests.tables.saving import NAMES, contents, random_columns, read, save


@pytest.mark.parametrize("seed", range(200))
def test_every_form_of_text_gives_one_table(seed):
    random = np.random.default_rng(seed)
    columns = random_columns(random, 4000 if seed % 20 == 0 else int(random.integers(3, 40)))
    assert contents(read(save(random, columns))) == columns


@pytest.mark.parametrize("method", ["to_excel", "to_parquet", "to_feather"])
def test_every_binary_form_gives_the_same_table(method):
    columns = random_columns(np.random.default_rng(0), 30)
    columns[3] = np.round(columns[3], 12).tolist()  # openpyxl writes 16 digits
    content = io.BytesIO()
    getattr(pd.DataFrame(dict(zip(NAMES, columns))), method)(content)
    assert contents(read(content.getvalue())) == columns


@pytest.mark.parametrize("seed", range(300))
def test_a_spoiled_line_gives_the_right_table_or_says_so(seed):
    random = np.random.default_rng(seed)
    count = 5000 if seed % 30 == 0 else 12
    numbers = np.round(random.uniform(1, 99, (count, 3)), 2)
    delimiter = str(random.choice(list(",;\t ")))
    rows = [list(map(str, row)) for row in numbers.tolist()]
    row, column = int(random.choice([0, count - 1, random.integers(count)])), int(random.integers(3))
    spoiled, junk = rows[row], str(random.choice(["OVER", '"', "1.2.3", "12:30", "<0.5", "4 V", "2024-01-01", "#"]))
    change = random.integers(5)
    if change == 0:
        spoiled[column] = junk
    elif change == 1:
        del spoiled[column]
    elif change == 2:
        spoiled.insert(column, "7")
    elif change == 3:
        rows.insert(row, [junk, "by hand"][: 1 + column])
    else:
        rows.insert(row, ["a", "b", "c"])
    try:
        table = read("\n".join(map(delimiter.join, [["a", "b", "c"], *rows])))
        found = np.column_stack([table.column(name).numbers() for name in "abc"])
    except BasisfitError as error:
        assert "line" in error.detail.lower()
        return
    others = np.delete(numbers, row, axis=0).tolist()
    assert [each for each in found.tolist() if each in others] == others if count < 100 else len(found) >= count - 1
    is_right = found.shape == numbers.shape and ((found == numbers) | np.isnan(found)).all()
    assert is_right or table.warnings


@pytest.mark.parametrize("method", ["text", "to_excel", "to_parquet", "to_feather"])
def test_damaged_bytes_give_a_table_or_a_clear_error(method):
    random = np.random.default_rng(1)
    columns, buffer, refused = random_columns(random, 8), io.BytesIO(), 0
    if method != "text":
        getattr(pd.DataFrame(dict(zip(NAMES, columns))), method)(buffer)
    for _ in range(150):
        content = bytearray(buffer.getvalue() or save(random, columns))
        for position in random.integers(0, len(content), 3):
            content[position] = random.integers(256)
        try:
            found = contents(
                read(bytes(content[: random.integers(len(content))] if random.random() < 0.2 else content))
            )
            assert len(set(map(len, found))) == 1
        except BasisfitError as error:
            assert error.status in (413, 422) and len(error.detail) < 1500
            refused += 1
    assert refused > 15
