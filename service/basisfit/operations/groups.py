"""Cuts a batch into slabs: runs of groups whose rows make one block together."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache

import numpy as np
from numpy.typing import NDArray

from basisfit.engine.rows import block_rows
from basisfit.engine.sample import Inputs
from basisfit.errors import InvalidRequest, MissingValue, quoted
from basisfit.numerics.compiled import Floats, Integers, Mask, allocating_kernel
from basisfit.operations.job import Job
from basisfit.tables.table import Table

SLAB_VALUES = 2**17  # in one stack of p × p matrices

Slab = tuple[int, int]  # its first group, and the one after its last


@dataclass
class Groups:
    """Rows are counted in an order in which each group is one run."""

    names: list[str]
    starts: Integers  # (groups + 1)
    inputs: Callable[[int, int], Inputs]  # those of a run of groups
    order: Integers | None = None  # each row's place among the rows sent, if that differs
    dropped: Mask | None = None  # the rows sent that belong to no group
    shared: Inputs | None = None  # if every group has all the rows sent: those, less the response
    responses: list[Floats] = field(default_factory=list)  # and each group's response

    def rows(self, first: int, stop: int) -> Integers:
        """The places among the rows sent."""
        rows = slice(self.starts[first], self.starts[stop])
        return np.arange(rows.start, rows.stop) if self.order is None else self.order[rows]

    def slabs(self, terms: int, within: Slab) -> list[Slab]:
        most, cuts = max(SLAB_VALUES // terms**2, 1), [within[0]]
        while (first := cuts[-1]) < within[1]:
            fitting = int(self.starts.searchsorted(self.starts[first] + block_rows(terms + 1), "right")) - 1
            cuts.append(max(min(fitting, first + most, within[1]), first + 1))
        return list(zip(cuts, cuts[1:]))  # noqa: RUF007


def by_column(job: Job, table: Table, name: str) -> Groups:
    inputs, (codes, labels) = job.read(table), table.column(name).labels()
    job.needs.check_response(table, [job.plan.request.response])
    codes = codes.astype(np.int32)  # a writable copy, as the kernels are compiled for
    job.budget.limits.check("max_groups", len(labels), "groups")
    firsts, starts, is_grouped = _count(codes, len(labels))
    dropped = codes < 0 if starts[-1] < len(codes) else None
    if dropped is not None and (job.plan.request.missing == "error" or dropped.all()):
        raise MissingValue(
            f"Column {quoted(name)} has no value in row {dropped.argmax() + 1}, so that row belongs to no group. "
            'Supply it, or set `missing` to "drop" to leave out such rows.'
        )
    order = None if is_grouped else _order(codes, firsts, starts, len(labels))

    def read(first: int, stop: int) -> Inputs:
        rows = slice(starts[first], starts[stop])
        return inputs.take(rows if order is None else order[rows])

    return Groups([labels[code] for code in firsts.tolist()], starts, read, order, dropped)


def by_response(job: Job, table: Table, names: list[str]) -> Groups:
    job.budget.limits.check("max_groups", len(names), "groups")
    if len(set(names)) < len(names):
        raise InvalidRequest("`responses` names a column twice. List each once.", "#/responses")
    job.needs.response = None
    shared = job.read(table)
    job.needs.check_response(table, names)
    job.needs.response = response = job.plan.request.response
    responses, rows = [table.column(name).numbers() for name in names], np.arange(table.rows)

    @cache  # all slabs but the last are of one length
    def repeated(count: int) -> Inputs:
        return shared.take(np.tile(rows, count)) if count > 1 else shared

    def read(first: int, stop: int) -> Inputs:
        inputs = repeated(stop - first)
        return replace(inputs, numbers=inputs.numbers | {response: np.concatenate(responses[first:stop])})

    return Groups(names, np.arange(len(names) + 1) * table.rows, read, shared=shared, responses=responses)


@allocating_kernel
def _count(codes: NDArray[np.int32], count: int) -> tuple[Integers, Integers, bool]:
    """The codes in order of first appearance, where each one's run would start, and whether those are runs already."""
    sizes, firsts, seen, is_grouped = np.zeros(count, np.int64), np.empty(count, np.int64), 0, True
    for code in codes:
        if code >= 0:
            if not sizes[code]:
                firsts[seen] = code
                seen += 1
            sizes[code] += 1
        is_grouped = is_grouped and code >= 0 and code == firsts[seen - 1]
    starts = np.zeros(seen + 1, np.int64)
    for group in range(seen):
        starts[group + 1] = starts[group] + sizes[firsts[group]]
    return firsts[:seen], starts, is_grouped


@allocating_kernel
def _order(codes: NDArray[np.int32], firsts: Integers, starts: Integers, count: int) -> Integers:
    order, places = np.empty(starts[-1], np.int64), np.empty(count, np.int64)
    for group, code in enumerate(firsts):
        places[code] = starts[group]
    for row, code in enumerate(codes):
        if code >= 0:
            order[places[code]] = row
            places[code] += 1
    return order
