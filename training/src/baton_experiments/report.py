import json
from pathlib import Path
from statistics import NormalDist, fmean, stdev

from .scores import Score, wilson

CURVE_POINTS = 10


def share(hits: int, count: int) -> str:
    low, high = wilson(hits, count)
    return f"{hits}/{count} = {hits / count:.0%} ({low:.0%} to {high:.0%})"


def gain(after: Score, before: Score) -> str:
    """In points, task by task. As in `baton eval`, a -1 and a 1 keep the interval from closing."""
    changes = [new - old for new, old in zip(after.right, before.right, strict=True)]
    padded = [*changes, -1, 1]
    half = NormalDist().inv_cdf(0.975) * stdev(padded) / len(padded) ** 0.5
    low, high = fmean(padded) - half, fmean(padded) + half
    return f"{100 * fmean(changes):+.0f} ({100 * low:+.0f} to {100 * high:+.0f})"


def reward_curve(grpo_folder: Path) -> list[str]:
    history = json.loads((grpo_folder / "trainer_state.json").read_text())["log_history"]
    steps = [entry for entry in history if entry.get("reward") is not None]
    stride = -(-len(steps) // CURVE_POINTS) or 1
    lines = ["| GRPO steps up to | Mean reward | |", "|---" * 3 + "|"]
    for at in range(0, len(steps), stride):
        part = steps[at : at + stride]
        mean = fmean(entry["reward"] for entry in part)
        lines.append(f"| {part[-1]['step']} | {mean:.3f} | {'█' * round(mean * 30)} |")
    return lines
