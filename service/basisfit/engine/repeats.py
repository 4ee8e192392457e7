"""How an estimator fares over repeats of an experiment whose truth is known."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from basisfit.engine.curve import Curve
from basisfit.engine.estimation import Estimation
from basisfit.engine.expansion import Expansion
from basisfit.engine.factor import factorize
from basisfit.engine.inference.simulation import Moments, simulate
from basisfit.engine.reduction import Reduction
from basisfit.engine.rows import Rows
from basisfit.engine.sample import Sample
from basisfit.engine.solution import solve
from basisfit.engine.whitening import WHITE
from basisfit.numerics.compiled import Floats


class Outcome(NamedTuple):
    mean: Floats  # at each point
    pointwise_variance: Floats
    theta_mean: Floats
    theta_root: Floats
    training_error: float
    trials: float = np.inf
    total_error: float | None = None  # the standard error of the mean squared error
    is_proven: bool = True


class Repeats(NamedTuple):
    """m simulated estimates."""

    expansion: Expansion
    working: Floats  # (m, p), with the response's offset in them
    theta: Floats  # (m, p)
    training_errors: Floats  # (m)
    is_proven: bool


def exact_outcome(reduction: Reduction, sigma: float, points: Sample) -> Outcome:
    """A linear estimator's mean is its fit to the noiseless truth, which `reduction` holds."""
    solution = solve(reduction, reduction.named_strength(), keep_residuals=False)
    expansion, sampling = reduction.rows.expansion, solution.smoother.sampling
    assert sampling is not None
    curve = Curve(expansion.without_response(), expansion.offset.item(), solution.working[0, 0], sampling.working[0])
    mean, errors = curve.at(points)
    assert errors is not None
    training = (solution.residuals.rss + sigma * sigma * solution.smoother.dof) / solution.projection.rows
    return Outcome(mean, (sigma * errors) ** 2, solution.theta[0], sigma * sampling.theta[0], training.item())


def repeats_at_one_strength(reduction: Reduction, sigma: float, trials: int, seed: int) -> Iterator[Repeats]:
    projection, expansion, strength = reduction.projection, reduction.rows.expansion, reduction.named_strength()
    solve(reduction, strength, keep_residuals=False)  # refuses what a plain fit would refuse
    outside = sigma * sigma * (projection.rows[0] - projection.rank)  # the expected noise beyond the span of the terms
    for targets, estimates in simulate(reduction, strength, projection.target[0], sigma, trials, seed):
        training = (projection.rss_of(estimates.working, targets)[0] + outside) / projection.rows[0]
        working = estimates.working[0] + expansion.offset * expansion.unit
        yield Repeats(expansion, working, estimates.theta[0], training, estimates.is_proven)


def repeats_with_choice(
    estimation: Callable[[Floats], Estimation], exact: Floats, sigma: float, trials: int, seed: int
) -> Iterator[Repeats]:
    """Choosing the strength looks at the rows, so each repeat is a whole fit."""
    generator = np.random.default_rng(seed)
    for _ in range(trials):
        solution, choice = estimation(exact + sigma * generator.standard_normal(len(exact))).run(keep_residuals=False)
        expansion = solution.projection.expansion
        working = solution.working[0] + expansion.offset * expansion.unit
        is_proven = choice is None or choice.scores.is_proven
        yield Repeats(expansion, working, solution.theta, solution.residuals.rss / solution.projection.rows, is_proven)


def simulated_outcome(chunks: Iterable[Repeats], points: Sample, wanted: Floats) -> Outcome:
    working, theta, errors, is_proven, gauge = Moments(), Moments(), Moments(), True, None
    for repeats in chunks:
        gauge = _gauge(repeats.expansion, points, wanted) if gauge is None else gauge
        misses = repeats.working @ gauge[:, :-1].T - gauge[:, -1]
        errors.add(np.column_stack([np.vecdot(misses, misses), repeats.training_errors]))
        working.add(repeats.working)
        theta.add(repeats.theta)
        is_proven &= repeats.is_proven
    mean, deviations = Curve(repeats.expansion.without_response(), 0.0, working.mean, working.root).at(points)
    assert deviations is not None
    total_error = float(np.linalg.norm(errors.root[0]) / np.sqrt(errors.count))
    return Outcome(mean, deviations**2, theta.mean, theta.root, errors.mean[1], errors.count, total_error, is_proven)


def _gauge(expansion: Expansion, points: Sample, wanted: Floats) -> Floats:
    """A matrix R such that ‖R·(c, -1)‖² is the mean squared error of coefficients c over the points."""
    against_truth = expansion.without_response()
    against_truth.response = name = "\0wanted"
    sample = replace(points, inputs=replace(points.inputs, numbers=points.inputs.numbers | {name: wanted}))
    factor = factorize(Rows(sample, against_truth, WHITE), with_rss=True)
    return factor.r[0] / np.sqrt(factor.totals[0, 0])
