"""The fitted model: a stored format. Any change to its fields or their meaning needs a new `format`."""

import zlib
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from basisfit_schemas.base import FiniteMatrix, FiniteVector, Name, NonNegative, Positive, Real, Schema
from basisfit_schemas.basis import Bases
from basisfit_schemas.dataset import Notice, TimeAxis

FORMAT = 1
_LITTLE_ENDIAN, _SEPARATOR = np.dtype("<f8"), "\0"


class ModelInput(Schema):
    """A numeric input, as the fit saw it."""

    name: Name
    """The column."""
    is_time: bool
    """Whether the column held times."""
    is_lagged: bool
    """Whether a `fir` basis reads it. Then the figures below are those of all its rows, fitted or not."""
    lower: Real
    """Its least value. Predictions below it are extrapolations."""
    upper: Real
    """Its greatest value."""
    center: Real
    """Its weighted mean, from which the working basis measures it."""


class Model(Schema):
    """All that `predict` and `invert` need. Store it whole and at full precision."""

    format: Annotated[int, Field(ge=1, le=FORMAT)]
    """The version of this format."""
    response: Name
    """The measured column."""
    intercept: bool
    """Whether the first term is a constant."""
    basis: Bases
    """The bases, with all that the data decided filled in."""
    inputs: Annotated[list[ModelInput], Field(fail_fast=True)]
    """The numeric inputs."""
    time: TimeAxis | None = None
    """The origin and unit of times, if any input held times."""
    offset: Real
    """A constant that is added to the curve."""
    coefficients: FiniteVector
    """The coefficients in the working basis. They are not those of the requested terms."""
    covariance_factor: FiniteMatrix | None = None
    """A matrix F such that F F' is the covariance of `coefficients`; absent if there is none."""
    undetermined: FiniteMatrix | None = None
    """For a rank-deficient fit: the scale of each working term, then each direction that the data leave open."""
    noise: Literal["unknown", "known", "per_point", "covariance", "weights", "ar1"]
    """The kind of noise."""
    noise_column: Name | None = None
    """The column of weights or standard deviations."""
    sigma: NonNegative | None = None
    """The noise level in use; absent if it could not be estimated."""
    dof: Positive | None = None
    """The degrees of freedom of Student's t; absent for normal intervals."""
    warnings: Annotated[list[Notice], Field(fail_fast=True)]
    """The fit's warnings that cast doubt on predictions."""
    checksum: Annotated[str, Field(max_length=8)]
    """Tells a model that was edited or rounded from the one that was fitted."""

    def compute_checksum(self) -> str:
        """The CRC-32 of all values but nulls, warnings and the checksum itself, in the order of the fields."""
        words: list[str] = []
        numbers: list[float] = []
        arrays: list[Any] = []
        leaves: dict[type, list[Any]] = {str: words, float: numbers, bool: numbers, int: numbers, np.ndarray: arrays}
        pending: list[Any] = list(self.__dict__.values())[:-2]
        for value in pending:
            if (leaf := leaves.get(type(value))) is not None:
                leaf.append(value)
            elif type(value) is list:
                pending += value
                numbers.append(len(value))
            elif value is not None:
                pending += value.__dict__.values()
        # Adding 0.0 turns -0.0 into 0.0, as JavaScript does when it writes JSON.
        content = (np.concatenate([np.fromiter(numbers, np.float64), *arrays], axis=None) + 0.0).astype(
            _LITTLE_ENDIAN, copy=False
        )
        return f"{zlib.crc32(content, zlib.crc32(_SEPARATOR.join(words).encode())):08x}"
