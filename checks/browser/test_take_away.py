"""Copied commands run and give the same fit, downloads hold every digit, and a file's text stays text in both."""

import csv
import io
import json
from xml.etree import ElementTree

import pytest
from playwright.sync_api import expect

from checks.browser.bench import polynomial
from checks.browser.figures import assert_shows

MARKUP = '=1+1<img src=a onerror=alert(1)>&lt;"'
SHELL = "<b>it's</b> $(touch a) `touch b` \\n%s"
ROWS = [(1, 2.1), (2, 3.9), (3, 6.2), (4, 7.8), (5, 10.4)]


def columns_of(content):
    headings, *rows = csv.reader(io.StringIO(content.decode("utf-8-sig")))
    return dict(zip(headings, map(list, zip(*rows))))


def assert_copies_give(bench, fit, folder):
    before = set(folder.iterdir())
    for printed in bench.run_copies(folder):
        assert printed["terms"] == fit["terms"]
        for name in ("coefficients", "standard_errors"):
            assert printed[name] == pytest.approx(fit[name], rel=1e-12)
    assert set(folder.iterdir()) == before


def test_commands_and_downloads(bench, tmp_path):
    bench.example("catalyst")
    bench.press("Choose for me")
    fit = bench.fit(polynomial("Temperature (°C)", "Yield (%)", select={"over": "degree"}))
    assert_copies_give(bench, fit, tmp_path)

    model = json.loads(bench.download("Model (JSON)"))
    downloaded, own = (bench.api("predict", model=m, data={"Temperature (°C)": [30]}) for m in (model, fit["model"]))
    assert downloaded == own

    coefficients = columns_of(bench.download("Coefficients (CSV)"))
    assert coefficients["term"] == fit["terms"]
    assert list(map(float, coefficients["coefficient"])) == pytest.approx(fit["coefficients"], rel=1e-12)
    assert list(map(float, coefficients["standard_error"])) == pytest.approx(fit["standard_errors"], rel=1e-12)

    residuals = columns_of(bench.download("Residuals (CSV)"))
    assert list(residuals) == ["row", "Temperature (°C)", "Yield (%)", "fitted", "residual"]
    assert list(map(float, residuals["residual"])) == pytest.approx(fit["residuals"]["values"], abs=1e-11)

    assert bench.download("Data") == bench.table
    assert bench.download("Save “Residuals” as PNG").startswith(b"\x89PNG")
    assert "Yield (%)" in ElementTree.fromstring(bench.download("Save “Data and fit” as SVG")).itertext()


@pytest.mark.parametrize("way", ["picked", "pasted"])
def test_text_stays_text(bench, tmp_path, way):
    table = io.StringIO()
    csv.writer(table, delimiter="\t", lineterminator="\n").writerows([(MARKUP, SHELL), *ROWS])
    if way == "picked":
        path = tmp_path / "-<i>'a\";b,$(touch c).csv"
        path.write_text(table.getvalue())
        bench.pick(path)
        expect(bench.page.locator("#file-name")).to_have_text(path.name)
    else:
        bench.paste(table.getvalue())

    fit = bench.fit(polynomial(MARKUP, SHELL))
    assert_shows(bench, fit)
    assert bench.page.locator("#data-plot :is(.xtitle, .ytitle)").all_text_contents() == [MARKUP, SHELL]
    assert_copies_give(bench, fit, tmp_path)
    assert columns_of(bench.download("Coefficients (CSV)"))["term"] == ["intercept", f"'{MARKUP}"]
    assert list(columns_of(bench.download("Residuals (CSV)")))[1:3] == [f"'{MARKUP}", SHELL]

    bench.choose("Penalty", "Ridge")
    assert bench.page.locator("#path-plot .legendtext").all_text_contents() == [MARKUP]
    assert bench.page.locator("main :is(img, b, i)").count() == 0


def test_categories_and_messages_stay_text(bench):
    bench.refusals = {422}
    levels = ["<a href='/docs'>one</a>", "<b>two</b>"]
    bench.paste(f"site\t{SHELL}\ty\n" + "".join(f"{levels[x % 2]}\t{x}\t{y}\n" for x, y in ROWS))
    bench.press("Add a basis")
    bench.choose("Basis", "Columns as they are")
    expect(bench.notice_at("#/rank_deficient")).to_contain_text("<b>it's</b> $(touch a) `touch b`")
    assert bench.page.locator("main :is(a, b)").count() == 0

    bench.press("remove")
    bench.choose("Basis", "Categories")
    assert sorted(bench.page.locator("#data-plot .xtick").all_text_contents()) == levels
    assert bench.page.locator("main :is(a, b)").count() == 0
