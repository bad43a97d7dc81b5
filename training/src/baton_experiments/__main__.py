"""Runs an experiment. Each has options of its own, and goes on where it stopped."""

import argparse
import sys
from collections.abc import Callable

from baton_train.errors import TrainingError

from . import conductor, workbench

EXPERIMENTS: dict[str, Callable[[list[str]], None]] = {
    "workbench": workbench.main,
    "conductor": conductor.main,
}


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="training/experiment", description=__doc__)
    parser.add_argument("name", choices=EXPERIMENTS)
    # The name may stand anywhere among the options.
    name = next((word for word in arguments if word in EXPERIMENTS), None)
    name = name or parser.parse_args(arguments[:1]).name
    arguments.remove(name)
    EXPERIMENTS[name](arguments)


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except TrainingError as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit("Stopped. The same command goes on from here.")
