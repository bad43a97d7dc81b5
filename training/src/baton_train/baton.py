"""The few calls of Baton's HTTP API that training makes."""

import os
from pathlib import Path
from typing import Any
from urllib.parse import quote

import urllib3
from pydantic import BaseModel

from .errors import TrainingError
from .files import Message, read_text

CONCURRENCY = 32

# Every call here is safe to repeat: a start bears an idempotency key, and an answer its wait's id.
RETRIES = urllib3.Retry(
    total=8,
    redirect=False,
    allowed_methods=None,
    status_forcelist=[429, 500, 502, 503, 504],
    backoff_factor=0.25,
    raise_on_status=False,
)


class Wait(BaseModel):
    id: str
    kind: str
    messages: list[Message] = []


class Round(BaseModel):
    discounted: float | None


class Fault(BaseModel):
    code: str
    message: str


class Usage(BaseModel):
    cost: float = 0


class Reward(BaseModel):
    value: float | None
    score: float | None
    error: Fault | None = None
    rounds: list[Round] = []
    usage: Usage = Usage()


class Run(BaseModel):
    id: str
    session: str
    status: str
    error: Fault | None
    waiting_for: list[Wait]
    reward: Reward | None
    usage: Usage = Usage()

    @property
    def cost(self) -> float:
        """In dollars, at the endpoints' prices. The judge's part is not the policy's doing."""
        return self.usage.cost - (self.reward.usage.cost if self.reward else 0)


class Baton:
    def __init__(self, url: str, key: str) -> None:
        self.url = url.rstrip("/")
        self.variables = {"BATON_URL": self.url, "BATON_KEY": key}
        self._headers = {"Authorization": f"Bearer {key}"}
        timeout = urllib3.Timeout(connect=10, read=1800)
        self._pool = urllib3.PoolManager(maxsize=CONCURRENCY, retries=RETRIES, timeout=timeout)

    def call(self, method: str, path: str, body: object = None, once: str | None = None) -> Any:
        headers = self._headers | ({"Idempotency-Key": once} if once else {})
        try:
            reply = self._pool.request(method, f"{self.url}/v1{path}", json=body, headers=headers)
        except urllib3.exceptions.HTTPError as error:
            raise TrainingError(f"Cannot reach Baton at {self.url}: {error}") from error
        is_gone = method == "DELETE" and reply.status == 404
        if reply.status >= 300 and not is_gone:
            said = reply.data.decode(errors="replace")[:1000]
            raise TrainingError(f"Baton answered {reply.status} to {method} /v1{path}: {said}")
        return reply.json() if reply.data else None

    def agent(self, name: str) -> Any:
        return self.call("GET", f"/agents/{quote(name, safe='')}")

    def start(self, session: str, request: dict[str, Any]) -> Run:
        run = self.call("POST", f"/sessions/{session}/runs", request, once=session)
        return self._refuse_questions(Run.model_validate(run))

    def reply(self, run: Run, text: str, *, cut: bool = False) -> Run:
        answer = {"reply": text, "finish_reason": "length" if cut else "stop"}
        return self._refuse_questions(self._resume(run, run.waiting_for[0], answer))

    def delete(self, session: str) -> None:
        self.call("DELETE", f"/sessions/{session}")

    def _resume(self, run: Run, wait: Wait, answer: dict[str, Any]) -> Run:
        path = f"/sessions/{run.session}/runs/{run.id}/resume"
        return Run.model_validate(self.call("POST", path, {"id": wait.id, **answer}))

    def _refuse_questions(self, run: Run) -> Run:
        """Nobody watches an episode, so whatever needs a person's consent does not get it."""
        while wait := next((one for one in run.waiting_for if one.kind != "reply"), None):
            run = self._resume(run, wait, {"approve": False})
        return run


def connect(state: Path | None) -> Baton:
    """The Baton of a state folder, or else of the environment, or else the nearest local one."""
    url, key = os.environ.get("BATON_URL"), os.environ.get("BATON_KEY", "").strip()
    if url and not state:
        if not key:
            raise TrainingError("BATON_URL is set, so set BATON_KEY to a tenant's key too.")
        return Baton(url, key)
    nearby = [folder / ".baton" for folder in [Path.cwd(), *Path.cwd().parents]]
    for folder in [state] if state else nearby:
        if (folder / "url").exists():
            key = key if key and not state else read_text(folder / "tenant.key").strip()
            return Baton(read_text(folder / "url").strip(), key)
    raise TrainingError('No Baton was found. Run "npm start", or set BATON_URL and BATON_KEY.')
