"""A row that alone decides a coefficient has leverage 1, however alike the other terms are."""

import numpy as np
import pytest

import basisfit

BASIS = [{"kind": "linear", "inputs": ["a", "b", "c", "d"]}]
HC3 = {"kind": "hc3"}
ROW = 7
GAPS = [1e-3, 1e-5, 1e-6, 1e-7, 1e-9, 1e-11]


def with_lone_row(seed, gap):
    """`d` differs from `c` in one row, and `b` from `a` by about `gap` in all."""
    a, noise, c, y = np.random.default_rng(seed).normal(size=(4, 40))
    return {"a": a, "b": a + gap * noise, "c": c, "d": c + gap * (np.arange(40) == ROW), "y": y}


@pytest.mark.parametrize("gap", GAPS)
def test_hc3_and_the_studentized_residual_do_not_exist(gap):
    for seed in range(10):
        fit = basisfit.fit(data=with_lone_row(seed, gap), basis=BASIS, covariance_method=HC3, include=["influence"])
        assert fit.standard_errors is None
        assert "full_leverage" in [warning.code for warning in fit.warnings]
        assert np.flatnonzero(np.isnan(fit.influence.studentized)).tolist() == [ROW]


@pytest.mark.parametrize("gap", GAPS)
def test_no_row_is_left_out_that_the_fit_needs(gap):
    select = {"over": "lambda", "values": [0, 1], "criterion": "loo"}
    for seed in range(10):
        fit = basisfit.fit(data=with_lone_row(seed, gap), basis=BASIS, regularizer={"kind": "ridge"}, select=select)
        assert np.isnan(fit.selection.scores).tolist() == [True, False]


def test_each_group_is_judged_by_its_own_conditioning():
    groups = [with_lone_row(seed, gap) for seed, gap in enumerate([1.0, *GAPS * 4])]
    groups[0]["d"] = np.random.default_rng(99).normal(size=40) + 1e4 * (np.arange(40) == ROW)  # leverage 1 - 4e-7
    data = {name: np.concatenate([group[name] for group in groups]) for name in groups[0]}
    data["unit"] = np.repeat(np.arange(len(groups)), 40)
    batch = basisfit.fit_batch(data=data, basis=BASIS, group_by="unit", covariance_method=HC3)
    full = [warning.group for warning in batch.warnings if warning.code == "full_leverage"]
    assert full == [str(unit) for unit in range(1, len(groups))]
