import json

import numpy as np
import pytest

from basisfit.budget import Budget
from basisfit.errors import DeadlineExceeded
from basisfit.http import writing
from basisfit.http.examples import EXAMPLES
from basisfit.operations.catalog import run_locally
from basisfit.operations.encoding import encode
from basisfit_schemas.figures import Band

FAILING_GROUP = {"sensor": list("aaaabbbc"), "x": np.arange(8), "y": np.arange(8) ** 2}
REQUESTS = [
    *EXAMPLES.items(),
    ("fit", EXAMPLES["fit"] | {"regularizer": {"kind": "lasso"}, "include": ["path", "influence", "gram"]}),
    ("fit_batch", EXAMPLES["fit_batch"] | {"data": FAILING_GROUP, "include": ["models", "crlb", "covariance"]}),
]


@pytest.mark.parametrize("step", [1, 3, 1000])
@pytest.mark.parametrize(("name", "keywords"), REQUESTS)
def test_slices_add_up_to_the_same_bytes(name, keywords, step, monkeypatch):
    monkeypatch.setattr(writing, "SLICE_NUMBERS", step)
    monkeypatch.setattr(writing, "SLICE_ITEMS", step)
    response = run_locally(name, keywords)
    assert writing.encode_in_slices(response, Budget()) == encode(response)


def test_a_long_answer_that_nobody_waits_for_is_not_written():
    grid = {"start": 0, "stop": 5, "count": 100_000}
    response = run_locally("predict", {"model": EXAMPLES["predict"]["model"], "grid": grid})
    with pytest.raises(DeadlineExceeded):
        writing.encode_in_slices(response, Budget(cancelled=True))


@pytest.mark.parametrize("value", [-1.2345678901234567e-5, -1.2345678901234567e-200])
def test_arrays_of_the_longest_numbers_are_written_whole(value):
    """Some versions of the JSON library reserve too little for them, and corrupt the heap."""
    for count in range(100, 30_000, 997):
        values = np.full(count, value)
        assert json.loads(encode(Band(lower=values, upper=values)))["upper"] == [value] * count
