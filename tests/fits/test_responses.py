"""A fit's response is put together without validation, so it must be just what validation would make of it."""

import numpy as np
import pytest
from pydantic import BaseModel

import basisfit
from tests.fits.oracle import BASES, NOISES, REGULARIZERS, noise_of, table


def check_is_valid(result):
    validated = type(result)(**vars(result))
    assert list(vars(result)) == list(vars(validated))
    for name, value in vars(result).items():
        want = vars(validated)[name]
        assert type(value) is type(want), name
        if isinstance(value, np.ndarray):
            assert value.dtype == want.dtype and not np.isinf(value).any(), name
        for part in value if isinstance(value, list) else [value]:
            if isinstance(part, BaseModel):
                check_is_valid(part)


@pytest.mark.parametrize("estimator", REGULARIZERS)
@pytest.mark.parametrize("noise", NOISES)
def test_ordinary_fits(noise, estimator):
    data, include = table(), ["fitted", "influence", "gram", "fisher", "correlation"]
    request = {"noise": noise_of(noise, data)[0], "regularizer": REGULARIZERS[estimator], "include": include}
    check_is_valid(basisfit.fit(data=data, basis=BASES["sum"] + BASES["fourier"], **request))


@pytest.mark.parametrize("noise", [{"kind": "unknown"}, {"kind": "known", "sigma": 1e100}])
@pytest.mark.parametrize("y", [[1, 1, 1, 1], [0, 1, 2, 3], [0, 2, 1, 5]])
@pytest.mark.parametrize("degree", [0, 1, 3, 5])
def test_fits_that_lack_some_figures(degree, y, noise):
    basis = [{"kind": "polynomial", "degree": degree}]
    check_is_valid(basisfit.fit(data={"x": range(4), "y": y}, basis=basis, noise=noise, rank_deficient="minimum_norm"))
