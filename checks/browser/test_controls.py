"""Each control gives the fit that its request gives, and each message stands by its remedy."""

import pytest
from playwright.sync_api import expect

from checks.browser.bench import polynomial
from checks.browser.figures import assert_rounds, assert_shows

X, Y = "Temperature (°C)", "Yield (%)"
ADDITIVES = ["Copper", "Nickel", "Zinc", "Tin", "Iron", "Silicon", "Lead", "Chromium"]


def test_columns_and_every_kind_of_noise(bench):
    bench.example("calibration")
    bench.choose("x", "Absorbance")
    expect(bench.notice_at("#/response")).to_contain_text("also an input")
    bench.choose("y", "Concentration (mg/L)")

    def check(**fields):
        assert_shows(bench, bench.fit(polynomial("Absorbance", "Concentration (mg/L)", **fields)))

    check()
    bench.choose("Error bars", "Unequal variance (HC3)")
    check(covariance_method={"kind": "hc3"})
    bench.choose("Error bars", "Classical")
    bench.choose("Noise", "Known σ")
    bench.type("σ", 0.2)
    check(noise={"kind": "known", "sigma": 0.2})
    bench.choose("Noise", "Known σ for each row")
    bench.choose("Column of σ", "Uncertainty")
    check(noise={"kind": "per_point", "column": "Uncertainty"})
    bench.choose("Noise", "Relative weights")
    bench.choose("Weights", "Uncertainty")
    check(noise={"kind": "weights", "column": "Uncertainty"})
    bench.choose("Noise", "Correlated, AR(1)")
    check(noise={"kind": "ar1"})


def test_every_kind_of_basis(bench):
    bench.example("calibration")
    for label, basis in {
        "Spline": {"kind": "bspline", "count": 4},
        "Gaussian bumps": {"kind": "gaussian", "count": 6},
        "Columns as they are": {"kind": "linear"},
        "Categories": {"kind": "categorical"},
        "Past values (FIR)": {"kind": "fir", "taps": 4},
    }.items():
        bench.choose("Basis", label)
        request = {"response": "Absorbance", "basis": [{**basis, "inputs": ["Concentration (mg/L)"]}]}
        assert_shows(bench, bench.fit(request))
        assert "Fit" in bench.traces("data")


def test_a_sum_of_bases_with_its_harmonics_chosen(bench):
    bench.example("greenhouse")
    bench.press("Add a basis")
    expect(bench.notice_at("#/basis/1/periods")).to_contain_text("Enter the period")
    bench.type("Periods", 1)
    bench.press("Choose for me")

    request = polynomial("Time", X, time={"unit": "d"}, select={"over": "harmonics", "basis": 1})
    request["basis"].append({"kind": "fourier", "inputs": ["Time"], "periods": [1]})
    fit = bench.fit(request)
    assert_shows(bench, fit)
    expect(bench.control("textbox", "Harmonics")).to_have_value(f"{fit['selection']['chosen']:g}")
    for row, wave in zip(bench.rows("#coefficients table >> nth=1").values(), fit["sinusoids"], strict=True):
        assert_rounds(row["Amplitude"], wave["amplitude"], wave["amplitude_standard_error"])

    bench.press("remove")
    assert_shows(bench, bench.fit(polynomial("Time", X, time={"unit": "d"})))


def test_choose_for_me_draws_the_selection_and_the_slider_takes_over(bench):
    bench.example("catalyst")
    bench.press("Choose for me")
    bench.choose("Criterion", "BIC")
    fit = bench.fit(polynomial(X, Y, select={"over": "degree", "criterion": "bic"}))
    assert_shows(bench, fit)
    curve = bench.traces("selection")["Score"]
    assert (curve["x"], curve["y"]) == (fit["selection"]["values"], pytest.approx(fit["selection"]["scores"]))

    bench.control("slider", "Degree slider").press("ArrowRight")
    bench.settle()
    assert_shows(bench, bench.fit(polynomial(X, Y, int(fit["selection"]["chosen"]) + 1)))
    expect(bench.page.locator("#selection-plot")).to_be_hidden()


def test_regularizers_their_path_and_the_lambda_slider(bench):
    bench.example("screening")
    bench.choose("Basis", "Columns as they are")
    bench.tick(*ADDITIVES)

    def fit_with(**regularizer):
        basis = [{"kind": "linear", "inputs": ADDITIVES}]
        return bench.fit({"response": "Hardness", "basis": basis, "regularizer": regularizer, "include": ["path"]})

    for label, kind in [("Best subset (L0)", "l0"), ("Elastic net", "elastic_net"), ("Ridge", "ridge")]:
        bench.choose("Penalty", label)
        assert_shows(bench, fit_with(kind=kind))

    bench.choose("Penalty", "LASSO")
    fit = fit_with(kind="lasso")
    assert_shows(bench, fit)
    path, drawn = fit["regularization"]["path"], bench.traces("path")
    for term, name in enumerate(ADDITIVES, 1):
        assert drawn[name]["x"] == pytest.approx(path["lambdas"])
        assert drawn[name]["y"] == pytest.approx([row[term] for row in path["coefficients"]])

    bench.control("slider", "λ slider").fill("2")
    bench.settle()
    assert_shows(bench, fit_with(kind="lasso", standardize=True, **{"lambda": 100}))


def test_a_slider_refits_before_it_comes_to_rest(bench):
    bench.example("catalyst")
    drag_until_refitted = """async slider => {
        const terms = () => document.querySelectorAll("#coefficients tbody tr").length;
        const deadline = Date.now() + 60_000;
        for (let step = 0; terms() === 2 && Date.now() < deadline; step++) {
            slider.value = 2 + (step % 2);
            slider.dispatchEvent(new Event("input", { bubbles: true }));
            await new Promise(resolve => setTimeout(resolve));
        }
        return terms();
    }"""
    assert bench.control("slider", "Degree slider").evaluate(drag_until_refitted) in (3, 4)


def test_a_late_answer_never_replaces_a_newer_one(bench):
    bench.example("catalyst")
    # Holds back the next fit, and keeps its requests from being cancelled, as if they had just got through.
    bench.page.evaluate("""() => {
        const send = fetch;
        const gate = new Promise(resolve => (window.release = resolve));
        window.fetch = async (address, options) => {
            const isFirst = !window.isHolding;
            window.isHolding = true;
            const answer = await (await send(address, { ...options, signal: null })).json();
            if (isFirst) await gate;
            else if (answer.mean) window.curves = (window.curves ?? 0) + 1;
            return { ok: true, json: () => answer };
        };
    }""")
    slider = bench.control("slider", "Degree slider")
    slider.fill("5")
    bench.page.wait_for_function("() => window.isHolding")
    slider.fill("2")
    bench.settle()
    bench.page.evaluate("release()")
    bench.page.wait_for_function("() => window.curves === 2")
    bench.settle()
    assert_shows(bench, bench.fit(polynomial(X, Y, 2)))


def test_each_warning_stands_by_its_control(bench):
    bench.example("catalyst")
    expect(bench.notice_at("#/basis")).to_contain_text("Pattern in the residuals")
    bench.type("Degree", 3)
    expect(bench.view.locator(".status")).to_have_text("No warnings.")

    bench.choose("Noise", "Known σ")
    bench.type("σ", 0.1)
    (warning,) = bench.fit(polynomial(X, Y, 3, noise={"kind": "known", "sigma": 0.1}))["warnings"]
    expect(bench.notice_at("#/noise")).to_contain_text(warning["detail"])
    bench.press("Scatter exceeds the stated noise")
    expect(bench.control("combobox", "Noise")).to_be_focused()


def test_each_error_stands_by_its_control_and_hides_the_old_figures(bench):
    bench.refusals = {422}
    bench.paste("x\ty\n1\t2\n1\t2.5\n2\t\n3\t6\n3\t7\n")
    expect(bench.notice_at("#/missing")).to_contain_text("Missing values")
    bench.tick("Leave out rows that lack a value", checked=False)
    expect(bench.notice_at("#/missing")).to_have_class("notice error")
    expect(bench.page.locator("#coefficients")).to_be_hidden()
    bench.tick("Leave out rows that lack a value")

    bench.type("Degree", 1.5)
    expect(bench.notice_at("#/basis/0/degree")).to_contain_text("not a whole number")
    bench.type("Degree", -1)
    expect(bench.notice_at("#/basis/0/degree")).to_have_class("notice error")
    bench.type("Degree", 2)
    expect(bench.notice_at("#/rank_deficient")).to_contain_text("tick “Allow dependent terms”")
    bench.tick("Allow dependent terms (minimum norm)")
    expect(bench.page.locator("#conditioning")).to_contain_text("only 2 combinations of the 3 terms")


def test_a_lost_connection_can_be_tried_again(bench):
    bench.refusals = {"ERR_FAILED"}
    bench.example("catalyst")
    bench.page.route("**/v1/fit", lambda route: route.abort(), times=1)
    bench.type("Degree", 2)
    expect(bench.view.locator(".status")).to_contain_text("cannot be reached")
    bench.control("button", "Try again").click()
    expect(bench.page.locator("#coefficients")).to_be_visible()
    assert_shows(bench, bench.fit(polynomial(X, Y, 2)))
