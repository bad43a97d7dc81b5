"""Trains a conductor over MMLU-Pro's replayed workers, and scores each stage. It resumes."""

import argparse
import time
from collections.abc import Callable
from pathlib import Path

from baton_train.baton import Baton
from baton_train.checkout import ROOT
from baton_train.grpo import environment_of, grpo
from baton_train.recipe import Recipe, read_recipe
from baton_train.stage import Stage
from baton_train.warm_start import warm_start

from .lab import AGENT, write_lines
from .loopback import bare_baton
from .mmlu_pro import BEST, WORKERS, Asked, Question, read_questions, replayed_workers
from .report import gain, reward_curve, share
from .routing import demonstrations, table_of
from .scores import Score, score_baseline, score_model

ALONE = "the best worker"
COLUMNS = [
    "Who",
    "Right (95% interval)",
    "Against the best worker",
    "Asked it",
    "Answered",
    "Workers asked",
    "Dollars per 1,000",
]


class Measured(Score):
    asked_best: int
    requests: int
    cost: float


def parse(arguments: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="training/experiment conductor", description=__doc__)
    parser.add_argument("--output", type=Path, required=True, help="where to save, and resume")
    parser.add_argument(
        "--data", type=Path, default=ROOT.parent / "shared/data", help="holds mmlu-pro/"
    )
    parser.add_argument("--recipe", type=Path, default=ROOT / "training/recipes/cpu-conductor.toml")
    parser.add_argument("--split", choices=["dev", "test"], default="test", help="to score on")
    for name, default, about in [
        ("demonstrations", 320, "for the warm start"),
        ("steps", None, "of GRPO, in place of the recipe's"),
        ("tests", 1000, "questions for each trained model, with one round"),
        ("sample", 96, "questions for the untrained model, and for each trained one with reviews"),
        ("window", 600, "the policy's context_tokens, to which Baton clips questions and answers"),
    ]:
        parser.add_argument(f"--{name}", type=int, default=default, metavar="N", help=about)
    return parser.parse_args(arguments)


def configure(baton: Baton, rounds: int) -> None:
    workers = [{"model": one.endpoint, "description": one.name} for one in WORKERS]
    agent = {"kind": "conductor", "model": "policy", "workers": workers, "prompt_version": 1}
    baton.call("PUT", f"/agents/{AGENT}", agent | {"max_rounds": rounds})
    baton.call("PUT", "/agents/alone", agent | {"workflow": "single"})


def measured(score: Score, asked: Asked) -> Measured:
    return Measured(
        **score.model_dump(),
        asked_best=len({question.input for question, worker in asked if worker == BEST}),
        requests=len(asked),
        cost=sum(question.cost(worker) for question, worker in asked),
    )


def report(rows: dict[str, Measured]) -> str:
    lines = [f"| {' | '.join(COLUMNS)} |", "|---" * len(COLUMNS) + "|"]
    for who, one in rows.items():
        count = len(one.right)
        best = rows[ALONE].model_copy(update={"right": rows[ALONE].right[:count]})
        cells = [who, share(sum(one.right), count), gain(one, best), share(one.asked_best, count)]
        cells += [
            str(one.answered),
            f"{one.requests / count:.2f}",
            f"{1000 * one.cost / count:.2f}",
        ]
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)


def experiment(
    baton: Baton,
    asked: Asked,
    questions: list[Question],
    recipe: Recipe,
    options: argparse.Namespace,
) -> str:
    output, started = options.output.resolve(), time.monotonic()
    (output / "scores").mkdir(parents=True, exist_ok=True)
    train = [one for one in questions if one.split == "train"]
    tests = [one for one in questions if one.split == options.split][: options.tests]
    table = table_of(train, recipe.cost_weight)
    rows: dict[str, Measured] = {}

    def measure(who: str, count: int, scoring: Callable[[], Score]) -> None:
        name = f"{who}, {options.split} {count}, window {options.window}.json"
        saved = output / "scores" / name
        if not saved.exists():
            asked.clear()
            saved.write_text(measured(scoring(), asked).model_dump_json())
        rows[who] = Measured.model_validate_json(saved.read_text())
        minutes = (time.monotonic() - started) / 60
        print(f"After {minutes:.1f} min:\n{report(rows)}", flush=True)

    def measure_rule(who: str, worker_for: Callable[[Question], int]) -> None:
        tasks = [one.task([worker_for(one)]) for one in tests]
        measure(who, len(tasks), lambda: score_baseline(baton, {"agent": "alone"}, tasks))

    def measure_model(who: str, model: str, count: int, rounds: int) -> None:
        configure(baton, rounds)
        tasks = [one.task() for one in tests[:count]]
        measure(who, len(tasks), lambda: score_model(baton, model, recipe, tasks))

    def measure_trained(who: str, stage: Stage) -> None:
        measure_model(who, str(stage.result), options.tests, rounds=1)
        measure_model(f"{who}, with a review", str(stage.result), options.sample, rounds=2)

    configure(baton, rounds=1)
    measure_rule(ALONE, lambda _: WORKERS.index(BEST))
    measure_rule("the demonstrations' table", lambda one: table[one.category][0])
    measure_model("untrained", recipe.model, options.sample, rounds=1)
    configure(baton, rounds=2)
    shown = demonstrations(baton, train[: options.demonstrations], table, recipe.min_workers)
    file = write_lines(output / "demonstrations.jsonl", shown)
    first = Stage(output / "warm-start", recipe, recipe.model, file)
    warm_start(first, shown)
    measure_trained("warm start", first)

    configure(baton, rounds=2)
    # A task that names no workers gets a random pool.
    everyone = list(range(len(WORKERS)))
    tasks = [one.task(None if at % 2 else everyone) for at, one in enumerate(train)]
    file = write_lines(output / "tasks.jsonl", tasks)
    second = Stage(output / "grpo", recipe, str(first.result), file)
    steps = grpo(second, environment_of(baton, AGENT, tasks, recipe))
    measure_trained(f"GRPO, {steps} steps", second)
    return "\n".join([report(rows), "", *reward_curve(second.folder), ""])


def main(arguments: list[str]) -> None:
    options = parse(arguments)
    recipe, questions = read_recipe(options.recipe), read_questions(options.data)
    if options.steps:
        recipe.grpo["max_steps"] = options.steps
    with bare_baton() as address:
        baton = Baton(*address)
        with replayed_workers(baton, questions) as asked:
            # An external policy's endpoint is never called. It only says how much the policy reads.
            unused = baton.call("GET", f"/endpoints/{BEST.endpoint}")["base_url"]
            policy = {"base_url": unused, "model": "policy", "context_tokens": options.window}
            baton.call("PUT", "/endpoints/policy", policy)
            text = experiment(baton, asked, questions, recipe, options)
    (options.output / "report.md").write_text(text, encoding="utf-8")
    print(text)
