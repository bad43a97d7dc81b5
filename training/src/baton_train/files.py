"""The files that training reads: tasks for GRPO, and demonstrations for the warm start."""

import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal, Self, TypeVar

from pydantic import (
    AliasChoices,
    BaseModel,
    Field,
    ValidationError,
    field_validator,
    model_validator,
)

from .checkout import CLI
from .errors import TrainingError, faults_of

Line = TypeVar("Line", bound=BaseModel)


class Task(BaseModel):
    input: str
    grade: dict[str, Any]
    workers: list[int] | None = None


class TaskLine(BaseModel):
    """A task as `baton eval` reads it."""

    input: str = Field(
        validation_alias=AliasChoices("input", "task", "question", "prompt", "problem")
    )
    grade: dict[str, Any] | None = None
    answer: Any = Field(
        None, validation_alias=AliasChoices("answer", "expected", "expected_answer")
    )
    check: str | None = None
    tests: str | list[str] | None = None
    rubric: dict[str, Any] | None = None
    workers: list[int] | None = None

    @model_validator(mode="before")
    @classmethod
    def in_any_case(cls, line: Any) -> Any:
        if not isinstance(line, dict):
            return line
        return {name.strip().lower(): value for name, value in line.items()}

    @field_validator("answer")
    @classmethod
    def without_working(cls, answer: Any) -> Any:
        """GSM8K's own files give the working, and then "#### 18"."""
        return answer.rpartition("\n#### ")[2].strip() if isinstance(answer, str) else answer

    def graded(self, check: str | None, judge: str | None) -> dict[str, Any]:
        if judge and self.rubric:
            return {"judge": judge, "rubric": self.rubric}
        if self.grade:
            return self.grade
        if self.tests:
            return {"tests": self.tests if isinstance(self.tests, str) else "\n".join(self.tests)}
        if self.answer is not None:
            if not (self.check or check):
                raise ValueError('say how to compare its answer, with a "check" field or --check')
            return {"answer": self.answer, "check": self.check or check}
        if judge:
            return {"judge": judge}
        raise ValueError("give it an answer or tests, or give --judge with an endpoint's name")


class Message(BaseModel):
    role: Literal["system", "user", "assistant"]
    content: str
    weight: Literal[0, 1] = 1

    @property
    def is_taught(self) -> bool:
        return self.role == "assistant" and self.weight == 1


class Demonstration(BaseModel):
    messages: list[Message]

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


def read_tasks(path: Path, check: str | None = None, judge: str | None = None) -> list[Task]:
    def task_of(text: str) -> Task:
        line = TaskLine.model_validate_json(text)
        return Task(input=line.input.strip(), grade=line.graded(check, judge), workers=line.workers)

    is_sheet = path.suffix.lower() in [".csv", ".tsv", ".xls", ".xlsx", ".ods", ".numbers"]
    text = _sheet_as_lines(path, check, judge) if is_sheet else read_text(path)
    return _parse_lines(path, text, task_of)


def _sheet_as_lines(path: Path, check: str | None, judge: str | None) -> str:
    """By the reader of `baton eval`, so that a sheet means the same to both."""
    options = [f"--{name}={value}" for name, value in [("check", check), ("judge", judge)] if value]
    command = [*CLI, "validate", "--json", *options, "--", str(path)]
    try:
        return subprocess.run(command, capture_output=True, encoding="utf-8", check=True).stdout
    except subprocess.CalledProcessError as error:
        raise TrainingError(error.stderr.strip()) from error
    except FileNotFoundError as error:
        raise TrainingError(
            f"Reading {path} needs Node. Install it, or give JSON Lines."
        ) from error


def read_demonstrations(path: Path) -> list[Demonstration]:
    return read_lines(path, Demonstration)


def read_lines(path: Path, kind: type[Line]) -> list[Line]:
    return _parse_lines(path, read_text(path), kind.model_validate_json)


def _parse_lines(path: Path, text: str, read: Callable[[str], Line]) -> list[Line]:
    found = []
    # Not `splitlines`, which also cuts at characters that JSON allows inside a string.
    for number, line in enumerate(text.split("\n"), 1):
        try:
            if line.strip():
                found.append(read(line))
        except ValueError as error:
            cause = faults_of(error) if isinstance(error, ValidationError) else error
            raise TrainingError(f"{path}, line {number}: {cause}") from error
    if not found:
        raise TrainingError(f"{path} is empty. It needs one JSON object on each line.")
    return found
