"""The exact best subset of each size, by branch and bound.

A node has fixed terms and open ones, and branches on the open term that matters most: fix it, or drop it. It holds
the open columns with the fixed ones projected out, which scores additions, and the rows of the inverse factor of
fixed and open terms together, which bounds deletions. Both change by one projection, so κ is never squared.
"""

import math
import time

import numpy as np

from basisfit.budget import Budget
from basisfit.engine.solvers.estimator import PATH_LENGTH, Estimates, SparseEstimator
from basisfit.engine.standard_form import StandardForm
from basisfit.errors import InvalidRequest, TooLarge
from basisfit.numerics.compiled import EPSILON, Floats, Integers, Mask, copy, dot, kernel, subtract_multiple
from basisfit.numerics.factors import invert, triangle_of
from basisfit.numerics.graded import swap

MOST_BYTES = 2**29
DEPENDENT = 1e-26  # the squared length below which a unit column lies within the span of the fixed ones
BLURRED = 1e10  # where a column cancels this much against the fixed ones, rounding would choose the subset
RIDGE = 1e-8
BETA, LOSS, GAIN = range(3)
OF_ANY, OF_INDEPENDENT = range(2)


class BestSubset(SparseEstimator):
    def __init__(self, form: StandardForm, by_size: bool, budget: Budget, time_share: float) -> None:
        """`by_size` says that strengths are sizes. A search may take `time_share` of the time that is left."""
        super().__init__(form)
        self.by_size, self.budget, self.time_share = by_size, budget, time_share
        columns = form.columns[0, :, : form.rank].T
        self.lengths = np.linalg.norm(columns, axis=0)
        self.lengths[self.lengths == 0] = 1
        self.columns = columns / self.lengths
        self.largest = min(form.rank, MOST_BYTES // (8 * (form.size + 1) * (form.size + form.rank)))

    def solve(self, strengths: Floats, targets: Floats | None = None) -> Estimates:
        """A size that no independent subset reaches gives NaN."""
        rotated, size = self.form.rotate(targets), self.form.size
        aims = rotated[0, :, self.form.free_count :][:, : self.form.rank]
        if self.by_size and self.largest < min(strengths.max(), self.form.rank):
            raise TooLarge(
                f"A search among {size} terms fits in {MOST_BYTES >> 20} MiB only up to `size` {self.largest}. "
                "Ask for a smaller size or fewer terms, or use `lasso`."
            )
        phi, is_proven = np.zeros((len(aims), strengths.shape[1], size)), True
        for turn, (aim, rows) in enumerate(zip(aims, phi)):
            subsets, finished = self._best_subsets(aim, strengths[0], self.time_share / (len(aims) - turn))
            is_proven &= finished
            for row, subset in zip(rows, subsets):
                if subset is None:
                    row[:] = np.nan
                else:
                    r = triangle_of(np.column_stack([self.columns[:, subset], aim]))
                    row[subset] = invert(r[None], len(r) - 1)[0] @ r[:-1, -1] / self.lengths[subset]
        phi = phi.reshape(1, -1, size)
        images = np.broadcast_to(rotated, (1, phi.shape[1], rotated.shape[2])).copy()
        images[..., self.form.free_count :] = phi @ self.form.columns
        return Estimates(*self.form.coefficients(*self.form.steps(images, phi)), phi, is_proven)

    def _best_subsets(self, aim: Floats, strengths: Floats, share: float) -> tuple[list[Integers | None], bool]:
        wanted, forces = np.ones(self.largest + 1, bool), strengths * self.weight.item()
        if self.by_size:
            wanted = np.isin(np.arange(min(self.largest, strengths.max()) + 1), strengths)
        price = forces[0] if len(forces) == 1 and not self.by_size else 0.0
        rss, members, finished = self._search(
            aim, wanted, price, time.monotonic() + share * self.budget.search_seconds()
        )
        if self.by_size:
            sizes = [int(size) if size < len(rss) and rss[int(size)] < np.inf else None for size in strengths]
        else:
            objectives = rss + forces[:, None] * np.arange(len(rss))
            sizes = objectives.argmin(axis=1).tolist()
            finished &= self.largest == self.form.rank or bool((objectives.min(axis=1) <= forces * len(rss)).all())
        return [None if size is None else np.sort(members[size, :size]) for size in sizes], finished

    def _search(self, aim: Floats, wanted: Mask, price: float, deadline: float) -> tuple[Floats, Integers, bool]:
        (rank, size), depth = self.columns.shape, max(len(wanted) - 1, 1)
        # Dependent columns have no inverse. A ridge far below any useful precision gives them one.
        ridge = RIDGE * (rank < size)
        r = triangle_of(np.vstack([np.column_stack([self.columns, aim]), ridge * np.eye(size, size + 1)]))
        inverse = invert(r[None], len(r) - 1)[0]
        rss, members = np.full(depth + 1, np.inf), np.zeros((depth + 1, depth), np.int64)
        rss[0], least = aim @ aim, np.ones(2)
        best = (rss, members, np.pad(wanted, (0, 1)), least)
        # How far rounding may have moved the square root of a bound, and the RSS below which none is better.
        rounding, floor = 4 * EPSILON * np.linalg.norm(inverse), (8 * EPSILON) ** 2 * rss[0]
        # The ridge raises a bound as far as a subset needs large coefficients, which shows only during the search.
        coefficient = max(self.form.cancellation, 1e3)
        while True:
            node, level = self._root(aim, r, inverse, depth), -2
            slack = (rounding + ridge * coefficient) * rss[0] ** 0.5
            while level != -1 and (level == -2 or time.monotonic() <= deadline):
                self.budget.check()
                steps = 2 * depth + 10**8 // (size * size + 2000)
                level = _branch(node, best, level, steps, price, slack, floor, rank < size)
                self._check_distinct(least[OF_ANY])
            if level != -1 or not ridge or coefficient >= (needed := min(least[OF_INDEPENDENT] ** -0.75, 1 / RIDGE)):
                return rss[: len(wanted)], members, level == -1
            coefficient = 10 * needed
            del node

    def _root(self, aim: Floats, r: Floats, inverse: Floats, depth: int) -> "Node":
        rank, size = self.columns.shape
        primal, dual = np.empty((depth, size + 1, rank)), np.empty((depth, size, size))
        scores, ids = np.empty((depth, 3, size)), np.empty((depth, size), np.int64)
        primal[0, :-1], primal[0, -1], dual[0], ids[0] = self.columns.T, aim, inverse, np.arange(size)
        scores[0, BETA] = inverse @ r[:-1, -1]
        scores[0, LOSS] = scores[0, BETA] ** 2 / np.vecdot(inverse, inverse)
        return (
            primal,
            dual,
            scores,
            ids,
            np.full(depth, size),
            np.full(depth, r[-1, -1] ** 2),
            np.zeros(depth, np.int64),
        )

    def _check_distinct(self, least: float) -> None:
        if self.form.cancellation > BLURRED and least < BLURRED**-2:
            raise InvalidRequest(
                "The penalized terms are so alike that float64 cannot tell which subset is best. Give the basis a "
                "`center` near the inputs, use an orthogonal `family`, or ask for a smaller `size`.",
                "#/regularizer",
            )

    def default_strengths(self) -> Floats:
        if self.by_size:
            return np.arange(min(self.largest, max(self.projection.rows[0] - self.form.free_count - 2, 1)) + 1.0)
        aim = self.form.rotate()[0, 0, self.form.free_count :]
        noise = self.projection.rss[0] / max(self.projection.rows[0] - self.projection.rank, 1)
        first = aim @ aim or 1.0
        return np.geomspace(first, np.clip(noise / 100, 1e-16 * first, 1e-4 * first), PATH_LENGTH) / self.weight.item()

    def penalty(self, phi: Floats) -> float:
        return float(np.count_nonzero(phi))


# For each depth: the open columns and the aim; the inverse rows; BETA, LOSS and GAIN of each open term; their ids;
# their number; the RSS of fixed and open terms together; and the term fixed on the way to the next depth.
Node = tuple[Floats, Floats, Floats, Integers, Integers, Floats, Integers]
# For each size: the least RSS so far; its terms; and whether it is wanted. Then the least squared length left
# OF_ANY column, and OF_INDEPENDENT ones.
Best = tuple[Floats, Integers, Mask, Floats]


@kernel
def _branch(
    node: Node, best: Best, level: int, steps: int, price: float, slack: float, floor: float, by_gain: bool
) -> int:
    """Goes on depth-first from `level`, or from the root if that is -2. Returns where to go on, or -1 at the end."""
    primal, dual, scores, ids, counts, bounds, fixed = node
    if level == -2:
        level = 0
        _score_additions(node, best, 0)
    for _ in range(steps):
        last = counts[level] - 1
        if not _is_promising(scores[level, LOSS, : last + 1], bounds[level], level, best, price, slack, floor):
            level -= 1
            if level < 0:
                break
            _drop_last(node, level)
            continue
        pick, order = 0, scores[level, GAIN if by_gain else LOSS]
        for i in range(1, last + 1):
            pick = i if order[i] > order[pick] else pick
        swap(primal[level, pick], primal[level, last])
        swap(dual[level, pick], dual[level, last])
        for row in scores[level]:
            row[pick], row[last] = row[last], row[pick]
        ids[level, pick], ids[level, last] = ids[level, last], ids[level, pick]
        pivot = primal[level, last]
        square = dot(pivot, pivot)
        if not square > DEPENDENT:
            _drop_last(node, level)
            continue
        fixed[level], counts[level + 1], bounds[level + 1] = ids[level, last], last, bounds[level]
        for i in range(last + 1):
            j = i if i < last else -1
            copy(primal[level + 1, j], primal[level, j])
            subtract_multiple(primal[level + 1, j], dot(pivot, primal[level, j]) / square, pivot)
        for i in range(last):
            ids[level + 1, i] = ids[level, i]
            scores[level + 1, BETA, i], scores[level + 1, LOSS, i] = scores[level, BETA, i], scores[level, LOSS, i]
            if level + 2 < len(counts):
                copy(dual[level + 1, i], dual[level, i])
        level += 1
        _score_additions(node, best, level)
    return level


@kernel
def _score_additions(node: Node, best: Best, level: int) -> None:
    """Tries each open term as the last of a subset, which settles that size for the whole branch."""
    primal, _, scores, ids, counts, _, fixed = node
    aim, least, pick, most = primal[level, -1], best[3], -1, -1.0
    for i in range(counts[level]):
        square = dot(primal[level, i], primal[level, i])
        least[OF_ANY] = min(least[OF_ANY], square)
        least[OF_INDEPENDENT] = min(least[OF_INDEPENDENT], square if square > DEPENDENT else 1.0)
        scores[level, GAIN, i] = gain = dot(primal[level, i], aim) ** 2 / square if square > DEPENDENT else -1.0
        if gain > most:
            pick, most = i, gain
    if pick >= 0:
        column, rss = primal[level, pick], 0.0
        multiple = dot(column, aim) / dot(column, column)
        for n in range(len(aim)):
            rss += (aim[n] - multiple * column[n]) ** 2
        if rss < best[0][level + 1]:
            best[0][level + 1], best[1][level + 1, level] = rss, ids[level, pick]
            for i in range(level):
                best[1][level + 1, i] = fixed[i]


@kernel
def _drop_last(node: Node, level: int) -> None:
    _, dual, scores, _, counts, bounds, _ = node
    counts[level] = last = counts[level] - 1
    pivot, beta = dual[level, last], scores[level, BETA]
    square = dot(pivot, pivot)
    bounds[level] += scores[level, LOSS, last]
    for i in range(last):
        row = dual[level, i]
        multiple = dot(row, pivot) / square
        subtract_multiple(row, multiple, pivot)
        beta[i] -= multiple * beta[last]
        scores[level, LOSS, i] = beta[i] ** 2 / dot(row, row)


@kernel
def _is_promising(
    losses: Floats, bound: float, level: int, best: Best, price: float, slack: float, floor: float
) -> bool:
    """To drop d open terms costs at least the d-th smallest of the losses that each would cause alone."""
    rss, _, wanted, _ = best
    objective = np.inf
    for size in range(len(rss) if price else 0):
        objective = min(objective, rss[size] + price * size)
    for size in range(level + 2, min(level + len(losses), len(rss) - 1) + 1):
        ceiling = min(rss[size], objective - price * size)
        room = (math.sqrt(ceiling) + slack) ** 2 - bound
        if wanted[size] and ceiling > floor and not room <= 0:
            cheap = 0
            for i in range(len(losses)):
                cheap += not losses[i] >= room
            if cheap >= level + len(losses) - size:
                return True
    return False
