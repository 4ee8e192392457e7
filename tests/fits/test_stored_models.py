"""Models that a release wrote must open in every later one. Never regenerate the files in `models/`; add to them.

Beside each model stand points, and Hθ and its standard error there, with H from `oracle.design`.
"""

import copy
import json
from pathlib import Path

import numpy as np
import pytest

import basisfit
from basisfit.errors import InvalidModel
from basisfit_schemas.model import Model
from tests.fits.oracle import close

LINES = [
    line for file in sorted((Path(__file__).parent / "models").iterdir()) for line in file.read_text().splitlines()
]
STORED = {case["name"]: case for case in map(json.loads, LINES)}


@pytest.mark.parametrize("name", STORED)
def test_a_stored_model_still_predicts(name):
    case = STORED[name]
    prediction = basisfit.predict(model=case["model"], data=case["data"])
    close(prediction.mean, case["mean"])
    if case["standard_errors"] is None:
        assert prediction.standard_errors is None
    else:
        close(prediction.standard_errors, np.array(case["standard_errors"], float), 1e-8)


def damaged(value):
    """Every copy of a JSON value with one part changed or cut."""
    if isinstance(value, dict):
        for key, item in value.items():
            if key != "warnings" and item is not None:
                yield from (value | {key: other} for other in damaged(item))
    elif isinstance(value, list):
        yield from [value[:-1], value + value[-1:]] if value else []
        for index in range(min(len(value), 2)):
            yield from ([*value[:index], other, *value[index + 1 :]] for other in damaged(value[index]))
    elif isinstance(value, float):
        yield from (float(np.nextafter(value, np.inf)), str(value))
    else:
        yield not value if isinstance(value, bool) else value + (10**9 if isinstance(value, int) else "s")


@pytest.mark.parametrize("name", ["sum", "fourier", "gaussian", "fir", "times", "minimum norm", "weights noise"])
def test_any_damage_is_refused(name):
    for model in damaged(STORED[name]["model"]):
        with pytest.raises(InvalidModel):
            basisfit.predict(model=model, data=STORED[name]["data"])


@pytest.mark.parametrize(
    "change",
    [
        {"basis": [{"kind": "polynomial", "degree": 10**12, "center": 0, "scale": 1}]},
        {"basis": [{"kind": "polynomial", "degree": 4}]},
        {"basis": [{"kind": "bspline", "count": 1}]},
        {"inputs": []},
        {"covariance_factor": [[1.0]]},
        {"undetermined": [[1.0] * 5]},
        {"time": {"origin": "never", "unit": "d"}},
        {"time": None},
        {"noise": "weights"},
    ],
)
def test_an_inconsistent_model_is_refused_even_with_a_right_checksum(change):
    model = copy.deepcopy(STORED["times"]["model"]) | change
    model["checksum"] = Model.model_validate(model).compute_checksum()
    with pytest.raises(InvalidModel):
        basisfit.predict(model=model, data={"x": [1.0]})


def test_a_model_may_be_stored_as_javascript_writes_it():
    """Whole numbers lose their point, -0 its sign, and keys their order."""
    case = STORED["lasso"]
    text = json.dumps(case["model"], sort_keys=True)
    model = json.loads(text, parse_float=lambda word: int(float(word)) if float(word).is_integer() else float(word))
    close(basisfit.predict(model=model, data=case["data"]).mean, case["mean"])


def test_a_newer_format_asks_for_an_upgrade():
    with pytest.raises(InvalidModel, match="Upgrade"):
        basisfit.invert(model={"format": 2, "novelty": 1}, values=[1])
