"""Trains random weights of a model's shapes on the longest episodes that a recipe allows, and
prints the peak memory and the time of a step. It downloads only the model's config.json."""

import argparse
import sys
import tempfile
from pathlib import Path

from ..errors import TrainingError
from ..recipe import read_recipe


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="training/fit", description=__doc__)
    parser.add_argument("recipe", type=Path, help="a TOML file, such as training/recipes/gpu.toml")
    parser.add_argument("--model", help="a Hugging Face name or a folder, in place of the recipe's")
    # The optimiser's state exists only from the second step on.
    parser.add_argument("--steps", type=int, default=2, metavar="N", help="of each stage")
    parser.add_argument("--memory", type=float, metavar="GB", help="use only this much of the GPU")
    options = parser.parse_args(arguments)
    if options.steps < 1 or (options.memory is not None and not options.memory > 0):
        parser.error("--steps and --memory must be above 0")
    recipe = read_recipe(options.recipe)
    recipe.model = options.model or recipe.model

    # This takes seconds to import, which a mistake above should not wait for.
    from .measure import measure

    with tempfile.TemporaryDirectory() as folder:
        print(measure(recipe, options.steps, Path(folder), options.memory))


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except TrainingError as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit("Stopped.")
