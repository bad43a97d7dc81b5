"""The model server of `npm start`, as an endpoint of a Baton that is already running."""

import json
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from baton_train.baton import Baton
from baton_train.checkout import ROOT
from baton_train.errors import TrainingError

ENDPOINT = "local"
CONTEXT_TOKENS = 8192

FIND_NODE = 'import("./scripts/toolchain.js").then((it) => it.findNode()).then(console.log)'


@contextmanager
def local_model(
    baton: Baton, model: str | None = None, threads: int | None = None, **settings: Any
) -> Iterator[str]:
    """Serves a model as the endpoint `local`, with more `settings`, and yields the model's name."""
    node = subprocess.check_output(["node", "-e", FIND_NODE], cwd=ROOT, text=True).strip()
    if model and Path(model).exists():
        model = str(Path(model).resolve())
    options = json.dumps({"model": model, "threads": threads, "contextTokens": CONTEXT_TOKENS})
    command, pipe = [node, "cli/model/standalone.ts", options], subprocess.PIPE
    with subprocess.Popen(command, cwd=ROOT, stdin=pipe, stdout=pipe, text=True) as server:
        line = next(iter(server.stdout or []), None)
        if not line:
            raise TrainingError("The local model did not start.")
        endpoint = json.loads(line) | settings
        baton.call("PUT", f"/endpoints/{ENDPOINT}", endpoint)
        yield endpoint["model"]
