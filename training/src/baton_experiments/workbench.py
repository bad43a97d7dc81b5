"""Trains a tool agent that has learnt skills on WorkBench, with the commands of the manual, and
scores it untrained, after the warm start and after GRPO. Run it again to resume."""

import argparse
import json
import os
import shlex
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from baton_train.baton import Baton
from baton_train.checkout import CLI, ROOT
from baton_train.errors import TrainingError
from baton_train.files import Task, read_lines, read_text
from baton_train.recipe import read_recipe

from .local_model import find_node, local_model, node_server
from .report import gain, reward_curve, share
from .scores import Score

# As in the benchmark of `baton learn`, whose skills are this agent's.
AGENT = "agent"
BUILD = 'import("./scripts/build.js").then((it) => it.buildWorker(process.execPath))'
WARM_START = "warm start"
PROGRAMS = {"baton": CLI, "training/run": [sys.executable, "-m", "baton_train"]}


class Solved(Task):
    """A line of the solved.jsonl that `baton learn` writes."""

    solution: str
    printed: str


def parse(arguments: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="training/experiment workbench", description=__doc__)
    parser.add_argument("--output", type=Path, required=True, help="where to save, and resume")
    for flag, default, about in [
        ("--learned", ROOT / ".cache/learn/learned/agent", 'what "npm run bench -- learn" wrote'),
        ("--data", ROOT.parent / "shared/data", "the folder that holds workbench/"),
        ("--recipe", ROOT / "training/recipes/cpu.toml", "by default cpu.toml"),
    ]:
        parser.add_argument(flag, type=Path, default=default, help=about)
    parser.add_argument("--model", help="a Hugging Face name or a folder, in place of the recipe's")
    parser.add_argument("--split", choices=["dev", "test"], default="test", help="to score on")
    parser.add_argument("--tests", type=int, metavar="N", help="only the split's first N tasks")
    return parser.parse_args(arguments)


class Shell:
    """Shows each command, and runs it against one Baton."""

    def __init__(self, url: str, key: str) -> None:
        self.baton = Baton(url, key)
        self._variables = os.environ | {"BATON_URL": url, "BATON_KEY": key}

    def run(self, program: str, *words: object) -> None:
        arguments = [str(word) for word in words]
        print(f"\n$ {shlex.join([program, *arguments])}", flush=True)
        command = [*PROGRAMS[program], *arguments]
        if subprocess.run(command, env=self._variables, check=False).returncode:
            raise TrainingError(f'"{program}" failed. Run this again to go on.')


@contextmanager
def workbench(data: Path, split: str, folder: Path) -> Iterator[Shell]:
    """Also writes train.jsonl and the split's tasks that need an action into `folder`."""
    if not (data / "workbench").is_dir():
        raise TrainingError(f"{data} has no workbench/. Give --data the folder that holds it.")
    if subprocess.run([find_node(), "-e", BUILD], cwd=ROOT, check=False).returncode:
        raise TrainingError("The Worker could not be built.")
    arguments = [str(data.resolve()), split, str(folder.resolve())]
    with node_server("bench/learn/standalone.ts", *arguments) as address:
        yield Shell(address["url"], address["key"])


def demonstrate(baton: Baton, number: int, task: Solved) -> None:
    """Leaves a graded run in Baton, whose replies are the teacher's call and what that printed."""
    asked = task.model_dump(exclude_none=True, exclude={"solution", "printed"})
    run = baton.start(f"demonstration-{number}", asked | {"agent": AGENT, "policy": "external"})
    for reply in [f"```python\n{task.solution}\n```", task.printed]:
        if run.waiting_for:
            run = baton.reply(run, reply)


def score(shell: Shell, model: str, longest: int, tasks: Path, folder: Path) -> Score:
    """Served as `npm start` would serve it, at temperature 0."""
    if not (folder / "score.json").exists():
        flags = ["--out", folder, "--independent", "--concurrency", 1, "--agent", AGENT]
        greedy = {"temperature": 0}
        with local_model(shell.baton, model, max_output_tokens=longest, parameters=greedy):
            shell.run("baton", "eval", tasks, *flags)
        runs = json.loads(read_text(folder / "report.json"))["runs"]
        if ungraded := sum(run["score"] is None for run in runs):
            raise TrainingError(f"{ungraded} runs got no score. Run this again to go on.")
        right = [run["score"] == 1 for run in runs]
        answered = sum(run["status"] == "completed" for run in runs)
        scored = Score(right=right, answered=answered, ungraded=0)
        (folder / "score.json").write_text(scored.model_dump_json())
    return Score.model_validate_json(read_text(folder / "score.json"))


def report(scores: dict[str, Score]) -> list[str]:
    lines = ["| Who | Right (95% interval) | Against the warm start | Answered |", "|---" * 4 + "|"]
    for who, one in scores.items():
        against = "" if who == WARM_START else gain(one, scores[WARM_START])
        right = share(sum(one.right), len(one.right))
        lines.append(f"| {who} | {right} | {against} | {one.answered} |")
    return lines


def main(arguments: list[str]) -> None:
    options = parse(arguments)
    output, recipe = options.output, read_recipe(options.recipe)
    model = options.model or recipe.model
    if not (options.learned / "solved.jsonl").exists():
        raise TrainingError(f'{options.learned} has no skills. Run "npm run bench -- learn" first.')
    solved = read_lines(options.learned / "solved.jsonl", Solved)
    shown, tests = output / "demonstrations.jsonl", output / f"{options.split}.jsonl"
    train = [options.recipe, "--output", output, "--model", model, "--demonstrations", shown]
    practice = ["--tasks", output / "train.jsonl", "--agent", AGENT, "--independent"]
    output.mkdir(parents=True, exist_ok=True)

    with workbench(options.data, options.split, output) as shell:
        lines = read_text(tests).strip().split("\n")[: options.tests]
        tests.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
        shell.run("baton", "apply", options.learned / "baton.jsonc")
        if not shown.exists():
            for number, task in enumerate(solved):
                demonstrate(shell.baton, number, task)
            shell.run("baton", "export", "--min-score", 1, "--out", shown)
        scores: dict[str, Score] = {}

        def measure(who: str, model: object) -> None:
            folder = output / "evals" / f"{who}, {len(lines)} {options.split}"
            longest = recipe.grpo.get("max_completion_length", 256)
            scores[who] = score(shell, str(model), longest, tests, folder)
            print(f"{who}: {share(sum(scores[who].right), len(lines))}", flush=True)

        shell.run("training/run", *train)
        measure(WARM_START, output / "warm-start/model")
        shell.run("training/run", *train, *practice)
        steps = json.loads(read_text(output / "grpo/trainer_state.json"))["global_step"]
        measure(f"GRPO, {steps} steps", output / "grpo/model")
        # Last, since it uses all its turns and so is the slowest.
        measure("untrained", model)
    table = report({"untrained": scores.pop("untrained"), **scores})
    text = "\n".join([*table, "", *reward_curve(output / "grpo"), ""])
    (output / "report.md").write_text(text, encoding="utf-8")
    print(text)
