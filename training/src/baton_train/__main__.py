"""The command: a warm start if there are demonstrations, and then GRPO if there are tasks."""

import argparse
import os
import sys
from pathlib import Path

from .baton import connect
from .errors import TrainingError
from .files import read_demonstrations, read_tasks
from .isolation import Assurances
from .judge_check import SERVER, measure_judges
from .recipe import Recipe, read_recipe


def parse(arguments: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="training/run", description=__doc__)
    parser.add_argument("recipe", type=Path, help="a TOML file, such as training/recipes/cpu.toml")
    parser.add_argument("--output", type=Path, required=True, help="where to save, and resume")
    parser.add_argument("--demonstrations", type=Path, help='JSON Lines from "baton export"')
    parser.add_argument("--tasks", type=Path, help='a task file, as for "baton eval"')
    parser.add_argument("--agent", help="the agent whose policy is trained on the tasks")
    parser.add_argument("--check", choices=["exact", "number", "choice", "math"])
    parser.add_argument("--judge", help="the endpoint that scores rubrics")
    parser.add_argument(
        "--labelled-runs",
        metavar="FILE",
        help=f'runs with true scores to measure the judge on, or "{SERVER}" for the tenant\'s own',
    )
    for flag, about in [
        ("--yes-no", "ask the judge one yes-or-no question for each criterion"),
        ("--independent", "no episode's tool calls can affect another episode"),
        ("--assume-read-only", "the tools change nothing, though they are not marked so"),
    ]:
        parser.add_argument(flag, action="store_true", help=about)
    parser.add_argument("--model", help="a Hugging Face name or a folder, in place of the recipe's")
    parser.add_argument("--state", type=Path, help="a local Baton's state folder")
    options = parser.parse_args(arguments)
    if not (options.demonstrations or options.tasks):
        parser.error("give --demonstrations, --tasks or both")
    if bool(options.tasks) != bool(options.agent):
        parser.error("--tasks and --agent go together")
    if options.labelled_runs and not options.tasks:
        parser.error("--labelled-runs needs --tasks")
    return options


def launch(recipe: Recipe, arguments: list[str]) -> None:
    """Becomes `accelerate launch`, which runs this command again in each process."""
    flags = []
    for name, value in recipe.accelerate.items():
        flags += [f"--{name}"] if value is True else [f"--{name}={value}"] if value else []
    command = ["-m", "accelerate.commands.launch", *flags, "--module", "baton_train", *arguments]
    os.execve(sys.executable, [sys.executable, *command], os.environ | {"BATON_LAUNCHED": "1"})


def main(arguments: list[str]) -> None:
    options = parse(arguments)
    recipe = read_recipe(options.recipe)
    demonstrations = options.demonstrations and read_demonstrations(options.demonstrations)
    tasks = options.tasks and read_tasks(
        options.tasks, options.check, options.judge, yes_no=options.yes_no
    )
    if options.labelled_runs and "BATON_LAUNCHED" not in os.environ:
        scores = options.output / "judge"
        measure_judges(connect(options.state), tasks, options.tasks, options.labelled_runs, scores)
    if recipe.accelerate and "BATON_LAUNCHED" not in os.environ:
        launch(recipe, arguments)

    # These take seconds to import, which a mistake above should not wait for.
    from .grpo import environment_of, grpo, grpo_settings
    from .stage import Stage
    from .warm_start import warm_start

    model = options.model or recipe.model
    first = Stage(options.output / "warm-start", recipe, model, options.demonstrations)
    model = str(first.result) if demonstrations else model
    second = Stage(options.output / "grpo", recipe, model, options.tasks)
    if tasks:
        # Whatever would stop GRPO should do so before the warm start, not after it.
        assured = Assurances(options.independent, options.assume_read_only)
        environment = environment_of(connect(options.state), options.agent, tasks, recipe, assured)
        environment.judge_is_measured = bool(options.labelled_runs)
        grpo_settings(second)
    if demonstrations:
        warm_start(first, demonstrations)
    if tasks:
        grpo(second, environment)
    if os.environ.get("RANK", "0") == "0":
        print(f"The trained model is in {(second if tasks else first).result}")


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except TrainingError as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit("Stopped. The same command goes on from the last checkpoint.")
