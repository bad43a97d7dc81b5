"""Scores a model untrained, after a warm start, after GRPO and served. Run it again to resume."""

import argparse
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, nullcontext
from pathlib import Path

from baton_train.baton import Baton
from baton_train.checkout import ROOT
from baton_train.grpo import environment_of, grpo
from baton_train.recipe import Recipe, read_recipe
from baton_train.stage import Stage
from baton_train.warm_start import warm_start

from . import tools
from .lab import AGENT, Lab, write_lines
from .loopback import bare_baton
from .report import WARM_START, Scores, report
from .scores import Score, score_baseline, score_model
from .served import served

LABS = {"tools": tools.lab}
RECIPES = {"tools": "cpu.toml"}


def parse(name: str, arguments: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog=f"training/experiment {name}", description=__doc__)
    parser.add_argument("--output", type=Path, required=True, help="where to save, and resume")
    parser.add_argument("--recipe", type=Path, default=ROOT / "training/recipes" / RECIPES[name])
    parser.add_argument("--demonstrations", type=int, default=144, metavar="N")
    parser.add_argument("--steps", type=int, metavar="N", help="of GRPO, in place of the recipe's")
    parser.add_argument("--tests", type=int, default=64, metavar="N", help="tasks in each set")
    return parser.parse_args(arguments)


def experiment(address: tuple[str, str], lab: Lab, recipe: Recipe, output: Path) -> str:
    baton, scores = Baton(*address), Scores()
    (output / "scores").mkdir(parents=True, exist_ok=True)
    files = {
        name: write_lines(output / f"{name.replace(' ', '-')}.jsonl", tasks)
        for name, tasks in lab.tests.items()
    }

    def measure(who: str, scoring: AbstractContextManager[Callable[[str], Score]]) -> None:
        """`scoring` is entered once, and only if a score is missing."""
        scorer = None
        with ExitStack() as stack:
            for name, tasks in lab.tests.items():
                saved = output / "scores" / f"{who}, {len(tasks)} {name}, task by task.json"
                if not saved.exists():
                    scorer = scorer or stack.enter_context(scoring)
                    saved.write_text(scorer(name).model_dump_json())
                score = Score.model_validate_json(saved.read_text())
                scores.setdefault(who, {})[name] = score
                print(f"{who}, {name}: {sum(score.right)} of {len(tasks)}", flush=True)

    def measure_model(who: str, model: str) -> None:
        measure(who, nullcontext(lambda name: score_model(baton, model, recipe, lab.tests[name])))

    def measure_baseline(who: str) -> None:
        request = lab.baselines[who]
        measure(who, nullcontext(lambda name: score_baseline(baton, request, lab.tests[name])))

    shown = write_lines(output / "demonstrations.jsonl", lab.demonstrations)
    first = Stage(output / "warm-start", recipe, recipe.model, shown)
    train = write_lines(output / "tasks.jsonl", lab.train)
    second = Stage(output / "grpo", recipe, str(first.result), train)

    for who in lab.baselines:
        measure_baseline(who)
    measure_model("untrained", recipe.model)
    warm_start(first, lab.demonstrations)
    measure_model(WARM_START, str(first.result))
    steps = grpo(second, environment_of(baton, AGENT, lab.train, recipe))
    measure_model(f"GRPO, {steps} steps", str(second.result))
    longest = recipe.grpo["max_completion_length"]
    measure(f"GRPO, {steps} steps, served", served(address, second.result, longest, files))
    return report(scores, second.folder)


def main(name: str, arguments: list[str]) -> None:
    options = parse(name, arguments)
    recipe = read_recipe(options.recipe)
    if options.steps:
        recipe.grpo["max_steps"] = options.steps
    with ExitStack() as stack:
        address = stack.enter_context(bare_baton())
        baton = Baton(*address)
        lab = stack.enter_context(LABS[name](baton, options.demonstrations, options.tests))
        text = experiment(address, lab, recipe, options.output.resolve())
    (options.output / "report.md").write_text(text, encoding="utf-8")
    print(text)
