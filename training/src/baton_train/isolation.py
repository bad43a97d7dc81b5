"""Keeps one episode from changing another's reward, by the rules of `baton eval`."""

from dataclasses import dataclass
from typing import Any, Literal

from .errors import TrainingError
from .files import Task


@dataclass(frozen=True)
class Assurances:
    """What the user says of the tools, which Baton cannot find out for itself."""

    independent: bool = False
    assume_read_only: bool = False

    def read_only_for(self, task: Task) -> bool | Literal["unless_denied"]:
        if self.assume_read_only:
            return False
        # Even a call that is denied shows that such a task has the wrong kind of grade.
        if _is_graded_by_reply(task.grade):
            return True
        return False if task.setup or self.independent else "unless_denied"

    def must_run_alone(self, task: Task) -> bool:
        """A setup may merely reset one shared world, which would undo another episode's work."""
        return task.setup is not None and not self.independent


def _is_graded_by_reply(grade: dict[str, Any]) -> bool:
    return "answer" in grade or "tests" in grade


def refusal(request: dict[str, Any], message: str) -> TrainingError:
    """For an episode that Baton stopped before it changed something."""
    # The first sentence names the tool. The rest is advice for a caller of the API.
    stopped = message.partition(". ")[0].removesuffix(".")
    if _is_graded_by_reply(request.get("grade", {})):
        cause = (
            "A task that changes something is graded by what it did. This one is graded by the "
            "reply alone, so the policy would learn to say that it acted. To go on:\n"
            '- Grade the task by "calls" or "verify", and give it a "setup" that makes its world.'
        )
    else:
        cause = (
            "The episodes would share what it changes, so one's reward would depend on the others. "
            "To go on:\n"
            '- Give the task a "setup": a tool that makes a world for each episode, or resets the '
            "only one.\n"
            "- If no episode's calls can affect another episode, give --independent."
        )
    return TrainingError(
        f"Task {request['input'][:200]!r}: {stopped}.\n{cause}\n- If the tool changes nothing, "
        "mark it readOnlyHint on its server, or give --assume-read-only."
    )
