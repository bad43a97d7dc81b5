"""Scores a model untrained, after a warm start and after GRPO. Run it again to resume."""

import argparse
import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from baton_train.baton import Baton
from baton_train.errors import TrainingError
from baton_train.grpo import environment_of, grpo
from baton_train.recipe import Recipe, read_recipe
from baton_train.stage import Stage
from baton_train.warm_start import warm_start
from pydantic import BaseModel

from . import conductor, tools
from .lab import AGENT, Lab
from .loopback import ROOT, bare_baton
from .report import report
from .scores import Score, score_baseline, score_model

LABS = {"conductor": conductor.lab, "tools": tools.lab}


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="training/experiment", description=__doc__)
    parser.add_argument("name", choices=LABS)
    parser.add_argument("--output", type=Path, required=True, help="where to save, and resume")
    parser.add_argument("--recipe", type=Path, default=ROOT / "training/recipes/cpu.toml")
    parser.add_argument("--demonstrations", type=int, default=180, metavar="N")
    parser.add_argument("--steps", type=int, metavar="N", help="of GRPO, in place of the recipe's")
    parser.add_argument("--tests", type=int, default=150, metavar="N", help="tasks in each set")
    return parser.parse_args()


def write_lines(path: Path, rows: Sequence[BaseModel]) -> Path:
    path.write_text("".join(f"{row.model_dump_json(exclude_defaults=True)}\n" for row in rows))
    return path


def experiment(baton: Baton, lab: Lab, recipe: Recipe, output: Path) -> str:
    (output / "scores").mkdir(parents=True, exist_ok=True)
    scores: dict[tuple[str, str], Score] = {}

    def measure(who: str, scorer: Callable[..., Score]) -> None:
        for name, tasks in lab.tests.items():
            saved = output / "scores" / f"{who}, {len(tasks)} {name}.json"
            if not saved.exists():
                saved.write_text(scorer(tasks).model_dump_json())
            scores[name, who] = Score.model_validate_json(saved.read_text())
            print(f"{who}, {name}: {scores[name, who]}", flush=True)

    for name, tasks in lab.tests.items():
        write_lines(output / f"{name.replace(' ', '-')}.jsonl", tasks)
    shown = write_lines(output / "demonstrations.jsonl", lab.demonstrations)
    first = Stage(output / "warm-start", recipe, recipe.model, shown)
    train = write_lines(output / "tasks.jsonl", lab.train)
    second = Stage(output / "grpo", recipe, str(first.result), train)

    for who, request in lab.baselines.items():
        measure(who, partial(score_baseline, baton, request))
    measure("untrained", partial(score_model, baton, recipe.model, recipe))
    warm_start(first, lab.demonstrations)
    measure("warm start", partial(score_model, baton, str(first.result), recipe))
    steps = grpo(second, environment_of(baton, AGENT, lab.train, recipe))
    measure(f"GRPO, {steps} steps", partial(score_model, baton, str(second.result), recipe))
    return report(scores, second.folder)


def main() -> None:
    options = parse()
    recipe = read_recipe(options.recipe)
    if options.steps:
        recipe.grpo["max_steps"] = options.steps
    with bare_baton() as address:
        baton = Baton(*address)
        with LABS[options.name](baton, options.demonstrations, options.tests) as lab:
            text = experiment(baton, lab, recipe, options.output)
    (options.output / "report.md").write_text(text, encoding="utf-8")
    print(text)


if __name__ == "__main__":
    try:
        main()
    except TrainingError as error:
        sys.exit(str(error))
