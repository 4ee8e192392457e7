"""Each way in ends at a drawn straight line, with no further click."""

import numpy as np
import openpyxl
import pytest
from playwright.sync_api import expect

from checks.browser.bench import polynomial
from checks.browser.figures import assert_shows

TABLE = "sample,load,note,stretch\na,1,new,2.1\nb,2,new,3.9\nc,3,old,6.2\nd,4,old,7.8\ne,5,new,10.4\n"
LINE = polynomial("load", "stretch")


def assert_fitted(bench, request):
    assert_shows(bench, bench.fit(request))
    assert set(bench.traces("data")) == {"Data", "Fit", "95% confidence", "95% prediction"}


@pytest.mark.parametrize(
    ("name", "line"),
    [
        ("calibration", polynomial("Concentration (mg/L)", "Absorbance")),
        ("greenhouse", polynomial("Time", "Temperature (°C)", time={"unit": "d"})),
    ],
)
def test_an_example(bench, name, line):
    bench.example(name)
    assert_fitted(bench, line)


def test_a_picked_workbook(bench, tmp_path):
    book = openpyxl.Workbook()
    for row in [("load", "stretch"), (1, 2.1), (2, 3.9), (3, 6.2), (4, 7.8)]:
        book.active.append(row)
    book.save(tmp_path / "spring.xlsx")
    bench.pick(tmp_path / "spring.xlsx")
    assert_fitted(bench, LINE)


def test_a_dropped_file(bench):
    bench.table = TABLE.encode()
    files = bench.page.evaluate_handle(
        "text => { const files = new DataTransfer(); files.items.add(new File([text], 'a.csv')); return files; }", TABLE
    )
    bench.page.dispatch_event("body", "drop", {"dataTransfer": files})
    bench.settle()
    assert_fitted(bench, LINE)


def test_pasted_cells_with_decimal_commas_and_then_others(bench):
    bench.paste(TABLE.replace(",", "\t").replace(".", ","))
    assert_fitted(bench, LINE)
    assert bench.traces("data")["Data"]["y"] == [2.1, 3.9, 6.2, 7.8, 10.4]

    bench.paste("level\n3\n5\n4\n8\n")
    assert_fitted(bench, polynomial("row number", "level", grid={"name": "row number", "start": 1, "step": 1}))


def test_a_file_without_numbers_says_so_beside_the_reading_options(bench):
    bench.refusals = {422}
    bench.paste("name\tcolour\npear\tgreen\nplum\tblue\n")
    expect(bench.notice_at("#/file")).to_contain_text("number")
    expect(bench.control("combobox", "Delimiter")).to_be_visible()


def test_a_reading_option_reaches_the_fit(bench):
    bench.paste("t\tv\ns\tmV\n1\t2.5\n2\t3.5\n3\t6.5\n4\t7.0\n")
    bench.page.get_by_text("How the file is read").click()
    bench.type("Header line", 2)
    assert_fitted(bench, polynomial("s", "mV", file={"header_row": 2}))


def test_a_million_rows_are_all_fitted_and_never_reach_the_page(bench, tmp_path):
    x = np.arange(1_000_000)
    y = x // 100 + np.random.default_rng(0).integers(1000, size=x.size)
    (tmp_path / "long.csv").write_text("x,y\n" + "".join(f"{a},{b}\n" for a, b in zip(x.tolist(), y.tolist())))
    bench.pick(tmp_path / "long.csv")

    fit = bench.fit(polynomial("x", "y"))
    assert_shows(bench, fit)
    drawn = bench.traces("residual")["Residual"]
    assert (len(drawn["x"]), drawn["x"][0], drawn["x"][-1]) == (3000, 0, 999_999)
    assert drawn["y"] == pytest.approx([fit["residuals"]["values"][int(row)] for row in drawn["x"]])
    expect(bench.page.locator("#data-plot")).to_contain_text("3,000 evenly spaced rows of 1,000,000")
    # What would freeze the page is a long answer parsed on its own thread. A worker's are not listed here.
    sizes = "performance.getEntriesByType('resource').filter(e => e.name.includes('/v1/')).map(e => e.decodedBodySize)"
    assert 10_000 < max(bench.page.evaluate(sizes)) < 500_000
