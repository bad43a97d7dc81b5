"""MMLU-Pro's questions, and six models' recorded replies to them, replayed as workers.

A replayed worker gives the same reply whatever its subtask, and whatever steps it is shown.
"""

import gzip
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from baton_train.baton import Baton
from baton_train.errors import TrainingError
from baton_train.files import Task
from pydantic import BaseModel
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Route

from .loopback import serving

CHARACTERS_PER_TOKEN = 4


class Worker(NamedTuple):
    model: str
    # All that the policy is told of it.
    name: str
    # Dollars per million tokens. They are assumed, near hosted prices of late 2024.
    input_price: float
    output_price: float

    @property
    def endpoint(self) -> str:
        return f"replayed-{self.model.replace('.', '-')}"


WORKERS = [
    Worker("gemini-1.5-flash", "Flash", 0.075, 0.3),
    Worker("llama-3.1-70b", "Llama", 0.35, 0.4),
    Worker("gemini-1.5-pro", "Pro", 1.25, 5),
    Worker("deepseek-coder-v2", "Coder", 0.14, 0.28),
    Worker("llama-3.1-8b", "Small", 0.05, 0.08),
    Worker("mathstral-7b", "Mini", 0.05, 0.08),
]
BEST = WORKERS[2]


class Reply(BaseModel):
    text: str
    chose: str | None


class Question(BaseModel):
    split: str
    category: str
    question: str
    options: list[str]
    answer: str
    replies: dict[str, Reply]

    @property
    def input(self) -> str:
        """It names the subject first, as MMLU-Pro's own prompt does."""
        lines = [f"{chr(ord('A') + at)}. {option}" for at, option in enumerate(self.options)]
        return "\n".join([f"({self.category}) {self.question}", *lines]).strip()

    def task(self, workers: list[int] | None = None) -> Task:
        grade = {"answer": self.answer, "check": "choice"}
        return Task(input=self.input, grade=grade, workers=workers)

    def is_right(self, worker: Worker) -> bool:
        """As MMLU-Pro's authors read the reply."""
        return self.replies[worker.model].chose == self.answer

    def tokens(self, worker: Worker) -> tuple[int, int]:
        """Read and written. The record has no counts, so they are estimated."""
        read, written = self.input, self.replies[worker.model].text
        return len(read) // CHARACTERS_PER_TOKEN, len(written) // CHARACTERS_PER_TOKEN

    def cost(self, worker: Worker) -> float:
        read, written = self.tokens(worker)
        return (read * worker.input_price + written * worker.output_price) / 1e6


def read_questions(data: Path) -> list[Question]:
    path = data / "mmlu-pro/replies.jsonl.gz"
    try:
        with gzip.open(path) as lines:
            return [Question.model_validate_json(line) for line in lines]
    except OSError as error:
        raise TrainingError(f"Cannot read {path}: {error}. Name its folder with --data.") from error


Asked = list[tuple[Question, Worker]]


@contextmanager
def replayed_workers(baton: Baton, questions: list[Question]) -> Iterator[Asked]:
    """Saves an endpoint for each worker, and yields the list of the requests that they get."""
    by_input = {one.input: one for one in questions}
    by_model = {worker.model: worker for worker in WORKERS}
    asked = Asked()

    async def complete(request: Request) -> JSONResponse:
        body = await request.json()
        question = by_input[body["messages"][0]["content"].partition("\n\nYour subtask:")[0]]
        worker = by_model[body["model"]]
        asked.append((question, worker))
        message = {"role": "assistant", "content": question.replies[worker.model].text}
        read, written = question.tokens(worker)
        usage = {"prompt_tokens": read, "completion_tokens": written}
        choice = {"message": message, "finish_reason": "stop"}
        return JSONResponse({"choices": [choice], "usage": usage})

    app = Starlette(routes=[Route("/chat/completions", complete, methods=["POST"])])
    with serving(app) as url:
        for worker in WORKERS:
            price = {"input": worker.input_price, "output": worker.output_price}
            endpoint = {"base_url": url, "model": worker.model, "price": price}
            baton.call("PUT", f"/endpoints/{worker.endpoint}", endpoint)
        yield asked
