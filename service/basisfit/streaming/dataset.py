"""What a table must offer to be streamed, and how work is run on its partitions."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Protocol, Self, TypeVar

from basisfit.engine.sample import Summary
from basisfit.tables.column import Kind
from basisfit.tables.table import Table
from basisfit_schemas.dataset import Notice

Item = TypeVar("Item")


class Partition(Protocol):
    @property
    def title(self) -> str:
        """The file or partition, as a message names it."""

    @property
    def offset(self) -> int:
        """How many rows of that file come before these."""

    def chunks(self, names: Sequence[str]) -> Iterator[Table]:
        """Those columns, in runs of at least one row."""


class Dataset(Protocol):
    names: list[str]
    warnings: list[Notice]

    def find(self, name: str) -> str:
        """The one of `names` that a request means."""

    def kind(self, name: str) -> Kind | None:
        """None unless it is known without reading the column."""

    def lengths(self) -> list[int] | None:
        """The rows of each partition, if they are known without reading it."""

    def partitions(self, names: Sequence[str]) -> list[Any]:
        """Each a `Partition`, or a Dask task that makes one. Only the columns `names` will be read."""

    def check_unchanged(self) -> None:
        """Every pass must have seen the same rows."""


Work = Callable[[Partition], Summary | None]
# Calls each work on its partition, and merges the summaries in order.
Runner = Callable[[Sequence[Work[Any]], Sequence[Any]], Any]
# Is told how many partitions of how many are done. Each pass starts with 0.
Progress = Callable[[int, int], None]


class Each(list[Item]):
    """A summary that keeps something of each partition."""

    def merge(self, later: Self) -> Self:
        self.extend(later)
        return self


def merged(summaries: Iterable[Summary | None]) -> Summary | None:
    """None stands for no rows."""
    total = None
    for summary in summaries:
        if summary is not None:
            total = summary if total is None else total.merge(summary)
    return total


def unwatched(done: int, total: int) -> None:
    pass


def in_turn(works: Sequence[Work[Any]], partitions: Sequence[Any], progress: Progress = unwatched) -> Any:
    """The `Runner` of one process."""

    def summaries() -> Iterator[Any]:
        for done, (work, partition) in enumerate(zip(works, partitions)):
            progress(done, len(works))
            yield work(partition)
        progress(len(works), len(works))

    return merged(summaries())
