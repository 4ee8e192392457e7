"""A column of a table, as numbers, times or labels, wherever it came from."""

from abc import ABC, abstractmethod
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from basisfit.errors import InvalidRequest, NotNumeric, quoted
from basisfit.lazy import lazy
from basisfit.tables.labels import Labels, number_labels, time_labels

Kind = Literal["number", "time", "text"]
Times = NDArray[np.datetime64]


class Column(ABC):
    """What it returns may be shared with the caller and with later calls, so nothing may write to it."""

    name: str
    problem: str | None = None  # why it is text, though it seems meant as numbers or times

    @property
    @abstractmethod
    def kind(self) -> Kind: ...

    def numbers(self) -> NDArray[Any]:
        """float64, or float32 if it came so. NaN is a missing value."""
        raise NotNumeric(f"Column {quoted(self.name)} holds times, and numbers are needed here. Name another column.")

    def times(self) -> Times:
        """UTC, in a unit from s to ns. NaT is a missing value."""
        raise InvalidRequest(f"Column {quoted(self.name)} does not hold times. Name another column.")

    @abstractmethod
    def labels(self) -> Labels:
        """The distinct values in order, and for each row its index among them, or -1 if it is missing."""


class NumberColumn(Column):
    """`values` has any real dtype. Where `missing` is true, they mean nothing."""

    kind: Kind = "number"

    def __init__(self, name: str, values: NDArray[Any], missing: NDArray[np.bool_] | None = None) -> None:
        self.name, self._values, self._missing = name, values, missing
        self._floats = values if missing is None and values.dtype in _FLOATS else None

    def numbers(self) -> NDArray[Any]:
        if self._floats is None:
            with np.errstate(over="ignore"):
                floats = self._values.astype(np.float64)
            if self._missing is not None:
                floats[self._missing] = np.nan
            self._floats = floats
        return self._floats

    def labels(self) -> Labels:
        return self._labels

    @lazy
    def _labels(self) -> Labels:
        if self._values.dtype.kind in "iu":
            return number_labels(self._values, self._missing)
        return number_labels(self.numbers(), np.isnan(self.numbers()))


class TimeColumn(Column):
    """`values` is datetime64, or timedelta64, which counts from the start of 1970."""

    def __init__(self, name: str, values: NDArray[Any]) -> None:
        unit, multiple = np.datetime_data(values.dtype)
        if unit not in ("s", "ms", "us", "ns") or multiple != 1:
            unit = "ns" if unit in ("ms", "us", "ns", "ps", "fs", "as") else "s"
        self.name, self._values = name, values.astype(f"{values.dtype.kind}8[{unit}]", copy=False).view(f"M8[{unit}]")

    @property
    def kind(self) -> Kind:
        return "time"

    def times(self) -> Times:
        return self._values

    def labels(self) -> Labels:
        return time_labels(self._values)


class UnusableColumn(Column):
    """A column that has no sound reading. Using it raises the error that says why."""

    def __init__(self, name: str, error: InvalidRequest) -> None:
        self.name, self.error, self.problem = name, error, error.detail

    @property
    def kind(self) -> Kind:
        return "text"

    def numbers(self) -> NDArray[Any]:
        raise self.error

    def times(self) -> Times:
        raise self.error

    def labels(self) -> Labels:
        raise self.error


_FLOATS = (np.dtype(np.float64), np.dtype(np.float32))
