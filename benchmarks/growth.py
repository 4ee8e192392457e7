"""Runs each job of the sweep on ten times the rows."""

from collections.abc import Iterator

import numpy as np

from benchmarks.harness import best_time, peak_bytes
from benchmarks.sweep import sweep


def growth(seed: int, rows: int) -> Iterator[str]:
    times, memories = {}, {}
    for few, many in zip(*(sweep(seed, count) for count in (rows, 10 * rows))):
        times[many.name] = best_time(many.ours).seconds / best_time(few.ours).seconds
        memories[many.name] = peak_bytes(many.ours) / peak_bytes(few.ours)
    for what, factors, goal in (("time", times, 12), ("memory", memories, 10)):
        over = [f"{name} ({factor:.1f}×)" for name, factor in factors.items() if round(factor, 1) > goal]
        yield (
            f"Ten times the rows take {np.median([*factors.values()]):.1f}× the {what} at the median of {len(factors)} "
            f"jobs, and {max(factors.values()):.1f}× at most. Over the goal of {goal}×: {'; '.join(over) or 'none'}."
        )
