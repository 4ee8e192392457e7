"""One pass as a Dask graph: a task for each partition, and a tree of merges."""

from collections.abc import Sequence
from copy import deepcopy
from functools import partial
from typing import Any

import numpy as np
from dask import config
from dask.delayed import delayed

from basisfit.engine import threads
from basisfit.streaming.dataset import Partition, Work, merged
from basisfit.streaming.heap import reusing_memory

BRANCHES = 8


def graph(works: Sequence[Work[Any]], partitions: Sequence[Any]) -> tuple[Any, list[Any]]:
    """The root and the leaves."""
    leaves = [
        delayed(partial(_summarize, work), traverse=False)(delayed(partition, traverse=False))
        for work, partition in zip(works, partitions)
    ]
    level = leaves
    while len(level) > 1:
        level = [delayed(_merge)(*level[start : start + BRANCHES]) for start in range(0, len(level), BRANCHES)]
    return level[0], leaves


def on_dask(works: Sequence[Work[Any]], partitions: Sequence[Any]) -> Any:
    """The `Runner` for whichever scheduler Dask is set to use."""
    # Fused with the tasks that make its partition, a summary cannot be moved to a worker that lacks the rows.
    with config.set({"optimization.fuse.delayed": True}):
        return graph(works, partitions)[0].compute()


def _summarize(work: Work[Any], partition: Partition) -> Any:
    with reusing_memory(), threads.alone():  # Dask already keeps each core busy
        return work(partition)


def _merge(*summaries: Any) -> Any:
    """Merging writes to a summary, and Dask uses the original again if it loses the result with a worker."""
    with np.errstate(all="ignore"):
        return merged(map(deepcopy, summaries))
