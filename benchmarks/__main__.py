"""python -m benchmarks [PART ...] [--only PATTERN] [--seed N] [--chart FILE]"""

import argparse
import itertools
import re
import secrets
from pathlib import Path

import numpy as np

from benchmarks import report
from benchmarks.goals import goals
from benchmarks.growth import growth
from benchmarks.harness import compare
from benchmarks.interfaces import interfaces, start_and_memory
from benchmarks.sweep import sizes, sweep
from benchmarks.wide import wide

PARTS = ("goals", "small", "large", "wide", "interfaces", "start", "growth", "scale")


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description="Times basisfit beside its peers.")
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}; all by default")
    parser.add_argument("--only", default="", metavar="PATTERN", help="compare only jobs whose name matches")
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6), help="new for each run by default")
    parser.add_argument("--chart", type=Path, metavar="FILE", help="draw the ratios")
    options = parser.parse_args()
    if not (parts := set(options.parts or PARTS)) <= set(PARTS):
        parser.error(f"The parts are {', '.join(PARTS)}.")
    rng = np.random.default_rng(seed := options.seed)
    small, large = sizes(rng)
    print(f"Seed {seed}. Keep the machine idle.\n\n{report.HEAD}", flush=True)

    jobs = {
        "goals": goals(rng),
        "small": sweep(seed, small),
        "large": sweep(seed, large),
        "wide": wide(rng),
        "interfaces": interfaces(rng, (small, large)),
    }
    outcomes = []
    for job in itertools.chain.from_iterable(own for part, own in jobs.items() if part in parts):
        if re.search(options.only, job.name) and (outcome := compare(job)):
            outcomes.append(outcome)
            print(report.row(outcome), flush=True)
    if outcomes:
        print(f"\nWorst first:\n\n{report.table(outcomes)}\n")
    if options.chart:
        report.draw(outcomes, options.chart)

    remarks = [
        [f"{outcome.name}: {outcome.remark}." for outcome in outcomes if outcome.remark],
        start_and_memory(rng) if "start" in parts else [],
        growth(seed, large // 2) if "growth" in parts else [],
    ]
    for remark in itertools.chain(*remarks):
        print(f"- {remark}", flush=True)
    if "scale" in parts:
        from benchmarks import scale

        scale.main()


if __name__ == "__main__":
    main()
