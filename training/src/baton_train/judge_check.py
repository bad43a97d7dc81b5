"""Stops training on a judge's rewards if they would teach nothing."""

import os
import subprocess
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from .baton import Baton, Run
from .checkout import CLI
from .errors import TrainingError
from .files import Task

# The word that stands for the tenant's own graded runs, in place of a file.
SERVER = "server"
FEWEST_SCORES = 8
LEAST_SPREAD = 0.01
WAY_ON = "Use a stronger judge, try --yes-no, or grade the tasks by their outcome."


class Separation(BaseModel):
    auc: float
    low: float
    high: float


class Summary(BaseModel):
    judge: str
    separation: Separation | None
    better_than_chance: bool


class Report(BaseModel):
    right: int
    wrong: int
    judges: list[Summary]


def _way_of(task: Task) -> str:
    if task.grade.get("scoring") == "yes_no":
        return "yes-no"
    return "rubric" if "rubric" in task.grade else "generic"


def measure_judges(
    baton: Baton, tasks: list[Task], task_file: Path, runs: str, folder: Path
) -> None:
    """Has `baton judge` try each judge of the tasks, in each way that they use it, on `runs`."""
    ways: dict[str, set[str]] = {}
    for task in tasks:
        if "judge" in task.grade:
            ways.setdefault(task.grade["judge"], set()).add(_way_of(task))
    if not ways:
        raise TrainingError("No task is graded by a judge. Give --judge, or drop --labelled-runs.")
    has_rubrics = any("rubric" in task.grade for task in tasks)
    for judge, own in ways.items():
        options = [
            f"--judge={judge}",
            f"--judges={','.join(sorted(own))}",
            f"--out={folder}",
            *([f"--rubrics={task_file}"] if has_rubrics else []),
            *([] if runs == SERVER else ["--", runs]),
        ]
        # Its progress and its errors go straight to the terminal.
        command, variables = [*CLI, "judge", "--json", *options], os.environ | baton.variables
        done = subprocess.run(command, stdout=subprocess.PIPE, env=variables, check=False)
        if done.returncode:
            raise TrainingError(f"The judge {judge} could not be measured, so nothing was trained.")
        _require_skill(judge, Report.model_validate_json(done.stdout))


def _require_skill(judge: str, report: Report) -> None:
    for summary in report.judges:
        name = f"The judge {judge} ({summary.judge})"
        if not (area := summary.separation):
            raise TrainingError(f"{name} did not score both a right run and a wrong one.")
        found = (
            f"on {report.right} right and {report.wrong} wrong runs, its area under the ROC curve "
            f"is {area.auc:.2f} ({area.low:.2f} to {area.high:.2f}), where chance is 0.50"
        )
        if not summary.better_than_chance:
            raise TrainingError(
                f"{name} is not shown to be better than chance: {found}. Nothing was trained. "
                f"{WAY_ON} More labelled runs would narrow the interval."
            )
        print(f"{name} is better than chance: {found}.")


class VariationCheck:
    """Watches a judge's first scores, since equal ones teach nothing."""

    def __init__(self) -> None:
        self._scores: list[float] = []

    @property
    def _varies(self) -> bool:
        return max(self._scores, default=0) - min(self._scores, default=0) >= LEAST_SPREAD

    def see(self, episodes: Iterable[tuple[dict[str, Any], Run]]) -> None:
        """Takes each run after its request. One that failed scores 0 without being judged."""
        if self._varies:
            return
        self._scores += [
            score
            for request, run in episodes
            if "judge" in request["grade"] and run.status == "completed" and run.reward
            if (score := run.reward.score) is not None
        ]
        if len(self._scores) >= FEWEST_SCORES and not self._varies:
            raise TrainingError(
                f"The judge gave all of the first {len(self._scores)} answers a score of "
                f"{self._scores[0]:.2f}, so it cannot tell better from worse. {WAY_ON} If it is "
                "right and they are all alike, show that with --labelled-runs."
            )
