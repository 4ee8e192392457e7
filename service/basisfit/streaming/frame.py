"""A Dask DataFrame as a table. Each pass computes its partitions again, unless it was persisted."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from dask.delayed import delayed

from basisfit.budget import LOCAL_LIMITS
from basisfit.errors import InvalidRequest
from basisfit.streaming.fit import fit_dataset
from basisfit.streaming.graph import on_dask
from basisfit.tables.table import Table
from basisfit_schemas.dataset import Notice
from basisfit_schemas.fit import FitRequest, FitResponse


def fit_frame(request: FitRequest) -> FitResponse:
    return fit_dataset(request, Frame(request.data), on_dask)


@dataclass(frozen=True)
class Slice:
    """A `Partition`: one pandas DataFrame."""

    frame: Any
    title: str
    offset: int = 0

    def chunks(self, names: Sequence[str]) -> Iterator[Table]:
        if len(self.frame):
            yield Table.from_data(self.frame, None, LOCAL_LIMITS)


class Frame:
    """A `Dataset`."""

    def __init__(self, frame: Any) -> None:
        if not hasattr(frame, "columns"):
            raise InvalidRequest("`data` is a Dask collection without named columns. Pass a DataFrame.", "#/data")
        self._frame, self.warnings = frame, list[Notice]()
        self._outline = Table.from_data(frame._meta, None, LOCAL_LIMITS)
        self.names = self._outline.names

    def find(self, name: str) -> str:
        return self._outline.column(name).name

    def kind(self, name: str) -> None:
        """The declared types are only a guess."""

    def lengths(self) -> None:
        return None

    def partitions(self, names: Sequence[str]) -> list[Any]:
        used = self._frame[[key for key in self._frame.columns if str(key) in names]]
        return [delayed(Slice)(frame, f"partition {index}") for index, frame in enumerate(used.to_delayed())]

    def check_unchanged(self) -> None:
        """Each pass compares the number of rows, which is all that can be told."""
