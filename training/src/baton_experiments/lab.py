"""Runs with written replies, and files of tasks."""

import uuid
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from baton_train.baton import Baton, Run
from baton_train.files import Demonstration, Message, Task
from pydantic import BaseModel

AGENT = "trained"


def write_lines(path: Path, rows: Sequence[BaseModel]) -> Path:
    lines = [f"{row.model_dump_json(exclude_defaults=True)}\n" for row in rows]
    path.write_text("".join(lines), encoding="utf-8")
    return path


def run_once(
    baton: Baton, request: dict[str, Any], replies: Sequence[str] = ()
) -> tuple[Run, list[Message]]:
    """A run with written replies, and its messages."""
    session = uuid.uuid4().hex
    run, messages = baton.start(session, request), []
    for reply in replies:
        messages = [*run.waiting_for[0].messages, Message(role="assistant", content=reply)]
        run = baton.reply(run, reply)
    baton.delete(session)
    return run, messages


def demonstrate(baton: Baton, task: Task, replies: list[str], least: float) -> Demonstration:
    """Plays the replies in Baton, so that prompts and outputs are the real ones."""
    request = {"agent": AGENT, "policy": "external", **task.model_dump(exclude_none=True)}
    run, messages = run_once(baton, request, replies)
    if not run.reward or (run.reward.value or 0) < least:
        raise RuntimeError(f"The demonstration of {task.input!r} failed: {run}")
    return Demonstration(messages=messages)
