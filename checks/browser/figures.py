"""Compares the numbers that the page prints with the API's."""

from decimal import Decimal

_PLAIN = str.maketrans("−⁻⁰¹²³⁴⁵⁶⁷⁸⁹", "--0123456789", ",")


def parse(text):
    return Decimal(text.translate(_PLAIN).replace(" × 10", "e"))


def assert_rounds(text, *values):
    """`text` is a number, `a ± b` or `a to b`, right to its last digit."""
    parts = text.replace(" ± ", " to ").split(" to ")
    for shown, value in zip(map(parse, parts), values, strict=True):
        # The zeros that end a whole number may be padding.
        place = (shown.normalize() if shown.as_tuple().exponent == 0 else shown).as_tuple().exponent
        assert abs(float(shown) - value) <= 0.5001 * 10.0**place, (text, value)


def assert_shows(bench, fit):
    rows = bench.rows("#coefficients table >> nth=0")
    assert list(rows) == fit["terms"]
    for term, row in enumerate(rows.values()):
        assert_rounds(row["Estimate"], fit["coefficients"][term])
        if fit["crlb"]:
            assert_rounds(row["CRLB"], fit["crlb"]["standard_errors"][term])
        if errors := fit["standard_errors"]:
            assert_rounds(row["Standard error"], errors[term])
            assert_rounds(row["95% interval"], fit["intervals"]["lower"][term], fit["intervals"]["upper"][term])
        else:
            assert row["Standard error"] == "–"
    figures = bench.figures("#statistics")
    assert parse(figures["Rows fitted"]) == fit["statistics"]["rows"]
    assert_rounds(figures["RMS residual"], fit["statistics"]["rmse"])
