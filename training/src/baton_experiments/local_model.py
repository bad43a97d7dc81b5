"""The model server of `npm start`, as an endpoint of a Baton that is already running."""

import json
import os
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


def find_node() -> str:
    """One that runs TypeScript."""
    return subprocess.check_output(["node", "-e", FIND_NODE], cwd=ROOT, text=True).strip()


@contextmanager
def node_server(script: str, *arguments: str) -> Iterator[Any]:
    """Runs a script that ends with its input, and yields the line of JSON that it prints."""
    command, pipe = [find_node(), script, *arguments], subprocess.PIPE
    with subprocess.Popen(command, cwd=ROOT, stdin=pipe, stdout=pipe, text=True) as server:
        line = next(iter(server.stdout or []), None)
        if not line:
            raise TrainingError(f"{script} did not start.")
        yield json.loads(line)


@contextmanager
def local_model(baton: Baton, model: str, **settings: Any) -> Iterator[None]:
    """Serves a model as the endpoint `local`, with more `settings`.

    Like PyTorch, it uses a thread for each core unless OMP_NUM_THREADS says otherwise.
    """
    if Path(model).exists():
        model = str(Path(model).resolve())
    options: dict[str, object] = {"model": model, "contextTokens": CONTEXT_TOKENS}
    if (threads := os.environ.get("OMP_NUM_THREADS", "")).isdigit():
        options["threads"] = int(threads)
    with node_server("cli/model/standalone.ts", json.dumps(options)) as endpoint:
        baton.call("PUT", f"/endpoints/{ENDPOINT}", endpoint | settings)
        yield
