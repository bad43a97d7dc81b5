"""The files that training reads: tasks for GRPO, and demonstrations for the warm start."""

import subprocess
import sys
from pathlib import Path
from typing import Any, Literal, Self, TypeVar

from pydantic import BaseModel, Json, ValidationError, field_validator, model_validator

from .checkout import CLI
from .errors import TrainingError, faults_of

Line = TypeVar("Line", bound=BaseModel)


class Task(BaseModel):
    input: str
    grade: dict[str, Any]
    setup: dict[str, Any] | None = None
    now: str | None = None
    workers: list[int] | None = None


class Function(BaseModel):
    name: str
    arguments: dict[str, Any] | Json[dict[str, Any]]

    @field_validator("arguments", mode="before")
    @classmethod
    def blank_is_none(cls, arguments: Any) -> Any:
        return arguments or {}


class ToolCall(BaseModel):
    id: str = ""
    type: Literal["function"] = "function"
    function: Function


class Message(BaseModel):
    role: Literal["system", "user", "assistant", "tool"]
    content: str
    tool_calls: list[ToolCall] = []
    tool_call_id: str = ""
    weight: Literal[0, 1] = 1

    @property
    def is_taught(self) -> bool:
        return self.role == "assistant" and self.weight == 1


class Demonstration(BaseModel):
    messages: list[Message]
    tools: list[dict[str, Any]] | None = None

    @model_validator(mode="after")
    def has_a_reply(self) -> Self:
        taught = [message.is_taught for message in self.messages]
        if not any(taught) or taught[0]:
            raise ValueError("it needs a prompt, and then an assistant's message to learn")
        return self


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except (OSError, UnicodeDecodeError) as error:
        raise TrainingError(f"Cannot read {path} as UTF-8 text: {error}") from error


def read_tasks(
    path: Path, check: str | None = None, judge: str | None = None, *, yes_no: bool = False
) -> list[Task]:
    """By the reader of `baton eval`, so that a file means the same to both."""
    options = [f"--{name}={value}" for name, value in [("check", check), ("judge", judge)] if value]
    options += ["--yes-no"] if yes_no else []
    command = [*CLI, "validate", "--json", *options, "--", str(path)]
    try:
        read = subprocess.run(command, capture_output=True, encoding="utf-8", check=True)
    except subprocess.CalledProcessError as error:
        raise TrainingError(error.stderr.strip()) from error
    except FileNotFoundError as error:
        raise TrainingError(f"Reading {path} needs Node 20 or later. Install it.") from error
    sys.stderr.write(read.stderr)
    return _parse_lines(path, read.stdout, Task)


def read_demonstrations(path: Path) -> list[Demonstration]:
    return read_lines(path, Demonstration)


def read_lines(path: Path, kind: type[Line]) -> list[Line]:
    return _parse_lines(path, read_text(path), kind)


def _parse_lines(path: Path, text: str, kind: type[Line]) -> list[Line]:
    found = []
    # Not `splitlines`, which also cuts at characters that JSON allows inside a string.
    for number, line in enumerate(text.split("\n"), 1):
        try:
            if line.strip():
                found.append(kind.model_validate_json(line))
        except ValidationError as error:
            raise TrainingError(f"{path}, line {number}: {faults_of(error)}") from error
    if not found:
        raise TrainingError(f"{path} is empty. It needs one JSON object on each line.")
    return found
