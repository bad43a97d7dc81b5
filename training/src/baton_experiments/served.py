"""Scores a trained model again as users would run it: converted, served, and by `baton eval`."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from baton_train.baton import Baton

from .lab import AGENT
from .local_model import ENDPOINT, local_model
from .loopback import baton_eval
from .scores import Score


@contextmanager
def served(
    address: tuple[str, str], model: Path, longest: int, tests: dict[str, Path]
) -> Iterator[Callable[[str], Score]]:
    """Yields what scores the model on one of `tests`, by its name."""
    baton = Baton(*address)
    with local_model(baton, str(model), max_output_tokens=longest):
        trained = baton.agent(AGENT)
        agent = {name: trained[name] for name in trained.keys() - {"name", "shared"}}
        baton.call("PUT", "/agents/served", agent | {"model": ENDPOINT})
        yield lambda name: _score(address, tests[name])


def _score(address: tuple[str, str], tasks: Path) -> Score:
    folder = tasks.with_name("evals") / tasks.stem
    baton_eval(address, tasks, folder, "--fresh", "--agent", "served")
    runs = json.loads((folder / "report.json").read_text(encoding="utf-8"))["runs"]
    return Score(
        right=[run["score"] == 1 for run in runs],
        answered=sum(run["status"] == "completed" for run in runs),
        ungraded=sum(run["score"] is None for run in runs),
    )
