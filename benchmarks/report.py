"""The outcomes as a Markdown table and as a chart, worst first."""

from collections.abc import Sequence
from pathlib import Path

from benchmarks.harness import Outcome, duration

HEAD = "| job | basisfit | fastest peer | its time | ratio | goal |\n|---|--:|---|--:|--:|--:|"


def row(outcome: Outcome) -> str:
    name, seconds, peer, peer_seconds, goal, _ = outcome
    ratio = f"{outcome.ratio:.{2 if outcome.ratio < 0.2 else 1}f}×"
    if outcome.ratio < goal <= round(outcome.ratio, 1):  # rounding must not lift a ratio to its goal
        ratio = f"{min(outcome.ratio, goal - 0.01):.2f}×"
    ratio = ratio if outcome.ratio >= goal else f"**{ratio} (short)**"
    return f"| {name} | {duration(seconds)} | {peer} | {duration(peer_seconds)} | {ratio} | {goal:g}× |"


def worst_first(outcomes: Sequence[Outcome]) -> list[Outcome]:
    return sorted(outcomes, key=lambda outcome: outcome.ratio / outcome.goal)


def table(outcomes: Sequence[Outcome]) -> str:
    return "\n".join([HEAD, *map(row, worst_first(outcomes))])


def draw(outcomes: Sequence[Outcome], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure((7.5, 4.2), layout="constrained")
    axes = figure.subplots()
    for is_met, label, marker in ((True, "goal met", "o"), (False, "short of its goal", "x")):
        own = [outcome for outcome in outcomes if (outcome.ratio >= outcome.goal) == is_met]
        axes.scatter(
            [o.peer_seconds for o in own], [o.ratio for o in own], 18, marker=marker, label=f"{label}: {len(own)}"
        )
    axes.axhline(2, color="gray", linestyle="--", linewidth=1)
    axes.set(xscale="log", yscale="log", xlabel="time of the fastest peer (s)", ylabel="times as fast as that peer")
    ticks = [0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50, 100]
    axes.set_yticks(ticks, [f"{tick:g}×" for tick in ticks])
    axes.legend(title="one point for each job")
    figure.savefig(path, dpi=110)
