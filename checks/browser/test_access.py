"""With an API key, by keyboard, in a narrow window and in the dark."""

import pytest
from playwright.sync_api import expect

from checks.browser.bench import EXAMPLES, polynomial
from checks.browser.figures import assert_shows
from checks.serving import serving

X, Y = "Temperature (°C)", "Yield (%)"
KEY = "a-key-for-this-test"


def test_the_api_key_is_asked_for_and_never_written_down(visit, tmp_path):
    with serving(api_key=KEY) as guarded:
        bench = visit(guarded)
        bench.refusals = {401}
        box = bench.page.get_by_role("textbox", name="API key")
        box.fill("wrong")
        box.press("Enter")
        expect(bench.page.get_by_role("alert")).to_contain_text("did not accept")
        box.fill(KEY)
        box.press("Enter")

        bench.example("catalyst")
        fit = bench.fit(polynomial(X, Y), headers={"Authorization": f"Bearer {KEY}"})
        assert_shows(bench, fit)
        assert bench.download("Residuals (CSV)").count(b"\n") == 49  # made by the worker, which needs the key too
        for printed in bench.run_copies(tmp_path, BASISFIT_API_KEY=KEY):
            assert printed["coefficients"] == pytest.approx(fit["coefficients"], rel=1e-12)
        assert KEY not in bench.page.content() + bench.page.url + str(bench.page.context.storage_state())


def test_by_keyboard_alone(bench):
    def tab_to(role, name, *keys):
        target = bench.control(role, name).element_handle()
        for _ in range(60):
            bench.page.keyboard.press("Tab")
            if target.evaluate("node => node.matches(':focus-visible')"):
                break
        else:
            pytest.fail(f"Tab does not reach {name}.")
        for key in keys:
            bench.page.keyboard.press(key)
        bench.settle()

    bench.table = (EXAMPLES / "catalyst.csv").read_bytes()
    tab_to("button", "Curved response", "Enter")
    tab_to("slider", "Degree slider", "ArrowRight", "ArrowRight")
    tab_to("combobox", "Family", "ArrowDown")
    request = polynomial(X, Y, 3)
    request["basis"][0]["family"] = "chebyshev"
    assert_shows(bench, bench.fit(request))
    tab_to("textbox", X, "3", "0")
    assert len(bench.figures("#predict")) == 3
    tab_to("button", "Copy as curl", "Enter")
    expect(bench.control("button", "Copied")).to_be_focused()


def test_a_narrow_window_needs_no_sideways_scrolling(visit):
    bench = visit(viewport={"width": 360, "height": 640})

    def assert_fits_in(plot=None):
        assert bench.page.evaluate("document.documentElement.scrollWidth") == 360
        if plot:
            assert 280 < bench.page.locator(f"{plot} svg").first.bounding_box()["width"] < 360

    assert_fits_in()
    bench.example("catalyst")
    bench.choose("Penalty", "Ridge")
    assert_fits_in("#data-plot")
    bench.page.get_by_role("link", name="Bias and variance").click()
    assert_fits_in("#error-plot")


def test_page_and_plots_follow_the_colour_scheme(visit):
    bench = visit(color_scheme="dark")
    bench.example("catalyst")

    def brightness(selector, style):
        colour = bench.page.locator(selector).first.evaluate("(node, name) => getComputedStyle(node)[name]", style)
        return sum(map(int, colour.removeprefix("rgb(").removesuffix(")").split(","))) / 3

    def grounds_and_inks():
        grounds = [brightness(selector, "backgroundColor") for selector in ("body", ".card", "#data-plot svg")]
        return grounds, [brightness("td", "color"), brightness(".xtitle", "fill"), brightness(".point", "fill")]

    grounds, inks = grounds_and_inks()
    assert max(grounds) < 50 and min(inks) > 150
    bench.page.emulate_media(color_scheme="light")
    bench.settle()
    grounds, inks = grounds_and_inks()
    assert min(grounds) > 230 and max(inks) < 110
