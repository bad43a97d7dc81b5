"""The model server of `npm start`, as an endpoint of a Baton that is already running."""

import argparse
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


def study_parser(name: str, about: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog=f"training/experiment {name}", description=about)
    parser.add_argument("--output", type=Path, required=True, help="where to save, and resume")
    parser.add_argument("--model", metavar="NAME", help="as for npm start, and by default its own")
    parser.add_argument("--threads", type=int, metavar="N", help="by default one for each core")
    return parser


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
