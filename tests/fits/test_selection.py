"""Scores against real refits, and the rules that pick a winner."""

import numpy as np
import pytest
import statsmodels.api as sm

import basisfit
from tests.fits.oracle import BASES, REGULARIZERS, close, codes, design, table

SETTINGS = {
    "degree": ({"kind": "polynomial"}, [0, 1, 3, 5]),
    "harmonics": ({"kind": "fourier", "periods": [3.0, 1.1]}, [1, 3, 2]),
    "taps": ({"kind": "fir", "inputs": ["z"]}, [1, 2, 5]),
    "delay": ({"kind": "fir", "inputs": ["z"], "taps": 2}, [0, 1, 3]),
    "count": ({"kind": "bspline"}, [0, 1, 4]),
    "width": ({"kind": "gaussian", "count": 4}, [0.3, 1.0]),
}


def held_out_errors(h, y, folds, fit):
    errors = np.empty(len(y))
    for fold in np.unique(folds):
        out = folds == fold
        errors[out] = (y[out] - h[out] @ fit(h[~out], y[~out], ~out)) ** 2
    return errors


def least_squares(h, y, _):
    return np.linalg.lstsq(h, y)[0]


@pytest.mark.parametrize("criterion", ["aic", "aicc", "bic", "gcv", "loo", "kfold"])
@pytest.mark.parametrize("over", SETTINGS)
def test_scores_equal_separate_fits_to_the_same_rows(over, criterion):
    data, (basis, values) = table(53), SETTINGS[over]
    fit = basisfit.fit(
        data=data,
        basis=[basis],
        select={"over": over, "values": values, "criterion": criterion, "folds": 4, "shuffle": False},
    )
    first = 4 if basis["kind"] == "fir" else 0
    y, rows, scores, thetas = data["y"][first:], 53 - first, [], []
    folds = np.concatenate([np.full(len(part), k) for k, part in enumerate(np.array_split(y, 4))])
    for value in values:
        h = design([basis | {over: value}], data)[first:]
        peer, k = sm.OLS(y, h).fit(), h.shape[1] + 1
        thetas.append(peer.params)
        scores.append(
            {
                "aic": peer.aic + 2,
                "aicc": peer.aic + 2 + 2 * k * (k + 1) / (rows - k - 1),
                "bic": peer.bic + np.log(rows),
                "gcv": rows * peer.ssr / peer.df_resid**2,
                "loo": held_out_errors(h, y, np.arange(rows), least_squares).mean(),
                "kfold": held_out_errors(h, y, folds, least_squares).mean(),
            }[criterion]
        )
    close(fit.selection.scores, scores)
    close(fit.coefficients, thetas[np.argmin(scores)])
    assert fit.selection.chosen == values[np.argmin(scores)] and fit.statistics.rows == rows


@pytest.mark.parametrize("kind", ["ridge", "lasso", "elastic_net", "l0"])
@pytest.mark.parametrize("criterion", ["loo", "kfold"])
@pytest.mark.parametrize("basis", ["power", "gaussian", "sum"])
def test_cross_validation_equals_real_refits(basis, criterion, kind):
    data, is_kfold = table(24), criterion == "kfold"
    folds, weights = np.arange(24) % (5 if is_kfold else 24), data["u"] if is_kfold else np.ones(24)
    regularizer, noise = {"kind": kind, "standardize": is_kfold}, {"kind": "weights", "column": "w"}
    select = {"over": "lambda", "values": [0.02, 1.5], "criterion": criterion} | (
        {"fold_column": "fold"} if is_kfold else {}
    )
    fit = basisfit.fit(
        data=data | {"fold": folds, "w": weights},
        basis=BASES[basis],
        regularizer=regularizer,
        select=select,
        noise=noise,
    )
    for strength, score, error in zip([0.02, 1.5], fit.selection.scores, fit.selection.score_errors):

        def refit(h, y, kept, strength=strength):
            columns = {f"v{j}": column for j, column in enumerate(h.T[1:])}
            named = regularizer | {"lambda": strength * (kept.mean() if is_kfold else 1)}
            return basisfit.fit(
                data=columns | {"y": y, "w": weights[kept]},
                basis=[{"kind": "linear", "inputs": list(columns)}],
                regularizer=named,
                noise=noise,
            ).coefficients

        errors = weights * held_out_errors(design(BASES[basis], data), data["y"], folds, refit)
        by_fold = np.bincount(folds, errors) / np.bincount(folds)
        close([score, error], [errors.mean(), by_fold.std(ddof=1) / np.sqrt(len(by_fold))], 1e-8)


def test_folds_of_a_large_table_equal_real_refits():
    data = table(30_000)
    folds = np.random.default_rng(0).integers(0, 3, 30_000)
    fit = basisfit.fit(
        data=data | {"fold": folds},
        basis=[{"kind": "polynomial"}],
        select={"over": "degree", "values": [2, 6], "fold_column": "fold"},
    )
    designs = [design([{"kind": "polynomial", "degree": degree}], data) for degree in (2, 6)]
    close(fit.selection.scores, [held_out_errors(h, data["y"], folds, least_squares).mean() for h in designs])


def test_one_se_takes_the_simplest_candidate_near_the_best():
    data = table(80)
    select = {"over": "lambda", "criterion": "kfold", "rule": "one_se"}
    selection = basisfit.fit(data=data, basis=BASES["sum"], regularizer={"kind": "lasso"}, select=select).selection
    best = selection.scores.argmin()
    assert (
        selection.chosen
        == selection.values[selection.scores <= selection.scores[best] + selection.score_errors[best]].max()
    )
    assert selection.chosen > selection.values[best]


def test_folds_are_shuffled_by_seed_unless_the_rows_have_an_order():
    data = table(60)

    def scores(inputs="x", **select):
        times = {"t": np.datetime64("2030-01-01") + np.arange(60), "n": np.arange(60)}
        basis = [{"kind": "polynomial", "inputs": [inputs]}]
        return basisfit.fit(
            data=data | times, basis=basis, select={"over": "degree", "values": [1, 2], "criterion": "kfold"} | select
        ).selection.scores

    assert (
        (scores() == scores(seed=0)).all()
        and (scores() != scores(seed=1)).all()
        and (scores() != scores(shuffle=False)).all()
    )
    close(scores("t"), scores("n", shuffle=False))


@pytest.mark.parametrize("criterion", ["aicc", "bic", "gcv", "loo", "kfold"])
def test_exact_data_choose_the_simplest_exact_model(criterion):
    x = np.linspace(0.1, 2, 30)
    fit = basisfit.fit(
        data={"x": x, "y": 1 - x + 0.3 * x**3},
        basis=[{"kind": "polynomial"}],
        select={"over": "degree", "criterion": criterion},
    )
    assert fit.selection.chosen == 3 and "selection_at_edge" not in codes(fit)


@pytest.mark.parametrize("criterion", ["gcv", "loo"])
@pytest.mark.parametrize("over", ["degree", "harmonics", "taps"])
def test_nested_candidates_of_two_inputs_between_other_bases(over, criterion):
    data, values = table(90), [2, 1, 3]
    before, after = {"kind": "bspline", "count": 1, "inputs": ["u", "v"]}, {"kind": "categorical", "inputs": ["site"]}
    data["v"] = np.cos(np.arange(90.0) ** 2)
    tuned = SETTINGS[over][0] | {"inputs": ["x", "z"]} | ({"initial": "zeros"} if over == "taps" else {})
    select = {"over": over, "basis": 1, "values": values, "criterion": criterion}
    fit, scores = basisfit.fit(data=data, basis=[before, tuned, after], select=select), []
    for value in values:
        own = [tuned] if over == "degree" else [tuned | {"inputs": [name]} for name in "xz"]
        bases = [*(before | {"inputs": [name]} for name in "uv"), *(basis | {over: value} for basis in own), after]
        peer = sm.OLS(data["y"], design(bases, data)).fit()
        press = np.mean(peer.get_influence().resid_press ** 2)
        scores.append(press if criterion == "loo" else 90 * peer.ssr / peer.df_resid**2)
    close(fit.selection.scores, scores)


def test_a_candidate_without_terms_scores_null():
    select = {"over": "degree", "values": [0, 1, 2]}
    fit = basisfit.fit(data=table(), basis=[{"kind": "polynomial"}], intercept=False, select=select)
    assert np.isnan(fit.selection.scores).tolist() == [True, False, False]


def test_candidates_that_cannot_be_fitted_score_null_and_take_no_rows():
    data = table(20)
    fit = basisfit.fit(
        data=data, basis=[{"kind": "fir", "inputs": ["z"]}], select={"over": "taps", "values": [1, 3, 15, 400]}
    )
    assert np.isnan(fit.selection.scores).tolist() == [False, False, True, True] and fit.statistics.rows == 18
    fit = basisfit.fit(
        data=data | {"x": data["site"]}, basis=[{"kind": "polynomial"}], select={"over": "degree", "values": [1, 4]}
    )
    assert np.isnan(fit.selection.scores).tolist() == [False, True] and "selection_at_edge" in codes(fit)


@pytest.mark.parametrize("noise", [{"kind": "unknown"}, {"kind": "ar1"}])
@pytest.mark.parametrize("estimator", REGULARIZERS)
@pytest.mark.parametrize("over", SETTINGS)
def test_the_winner_of_the_default_range_is_a_plain_fit(over, estimator, noise):
    data, basis, regularizer = (
        table(40),
        SETTINGS[over][0] | ({"initial": "zeros"} if over in ("taps", "delay") else {}),
        REGULARIZERS[estimator],
    )
    request = {"data": data, "regularizer": regularizer, "noise": noise}
    fit = basisfit.fit(basis=[basis], select={"over": over, "criterion": "bic"}, **request)
    chosen = fit.selection.chosen if over == "width" else int(fit.selection.chosen)
    plain = basisfit.fit(
        basis=[basis | {over: chosen}], **request | ({} if len(fit.terms) > 1 else {"regularizer": None})
    )
    close(fit.coefficients, plain.coefficients, 1e-6)
    close(np.nanmin(fit.selection.scores), plain.statistics.bic, 1e-6)


def test_a_basis_and_a_strength_are_chosen_together():
    data, request = table(60), {"regularizer": {"kind": "ridge"}}
    fit = basisfit.fit(
        data=data, basis=[{"kind": "polynomial"}], select={"over": "degree", "values": [1, 4, 7]}, **request
    )
    separate = [
        basisfit.fit(data=data, basis=[{"kind": "polynomial", "degree": degree}], **request) for degree in (1, 4, 7)
    ]
    close(fit.selection.scores, [own.statistics.aicc for own in separate])
    close(fit.coefficients, separate[fit.selection.scores.argmin()].coefficients, 1e-7)
