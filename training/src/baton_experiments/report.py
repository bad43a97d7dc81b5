import json
from pathlib import Path
from statistics import fmean

from .scores import Score, wilson

CURVE_POINTS = 20


def share(hits: int, count: int) -> str:
    low, high = wilson(hits, count)
    return f"{hits}/{count} = {hits / count:.0%} ({low:.0%} to {high:.0%})"


def report(scores: dict[tuple[str, str], Score], grpo_folder: Path) -> str:
    lines = ["| Tasks | Who | Right (95% interval) | Answered | Ungraded |", "|---" * 5 + "|"]
    for (tasks, who), one in sorted(scores.items(), key=lambda row: row[0][0]):
        shares = f"{share(one.right, one.tasks)} | {share(one.answered, one.tasks)}"
        lines.append(f"| {tasks} | {who} | {shares} | {one.ungraded} |")
    history = json.loads((grpo_folder / "trainer_state.json").read_text())["log_history"]
    steps = [entry for entry in history if entry.get("reward") is not None]
    stride = -(-len(steps) // CURVE_POINTS) or 1
    lines += ["", "| GRPO steps up to | Mean reward | |", "|---" * 3 + "|"]
    for at in range(0, len(steps), stride):
        part = steps[at : at + stride]
        mean = fmean(entry["reward"] for entry in part)
        lines.append(f"| {part[-1]['step']} | {mean:.3f} | {'█' * round(mean * 30)} |")
    return "\n".join(lines) + "\n"
