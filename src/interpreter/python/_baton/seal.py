"""Runs once, when the image is built: cuts Pyodide's ties to JavaScript and sets up the cell."""

import builtins
import errno
import functools
import gc
import importlib
import json
import os
import sys
import warnings
from collections.abc import Callable
from typing import Any, NoReturn

from . import (
    awaitless,
    cells,
    channel,
    culprit,
    driver,
    file_calls,
    files,
    library,
    pending,
    rehearsal,
    rewrite,
    settings,
    skill_source,  # noqa: F401 (read-skill.ts imports it from the image)
    tools,
)

# Memory is reset before every cell, so any other module is loaded again on each use.
PRELOADED = """
    _strptime base64 bisect calendar collections copy csv dataclasses datetime decimal enum
    encodings.ascii encodings.latin_1 encodings.unicode_escape fractions functools glob hashlib
    heapq html itertools operator pathlib pprint random statistics string textwrap traceback
    typing unicodedata urllib.parse uuid
"""
# Outside the session's files these would answer "nothing there", which a model would believe.
SILENT_PROBES = {
    "os": ("walk", "system"),
    "os.path": ("exists", "isfile", "isdir"),
    "glob": ("glob", "iglob"),
    "pathlib:Path": ("exists", "is_file", "is_dir", "glob", "rglob", "walk"),
}


def seal() -> None:
    _use_library()
    for name in PRELOADED.split():
        importlib.import_module(name)
    library.install_time_zones()
    _forget_javascript()
    file_calls.install()
    _refuse_probes()
    awaitless.install()
    settings.install()
    _define_builtins()
    sys.modules["__main__"] = cells.main
    # One stream keeps the two in order. What is buffered when a cell is stopped is lost.
    sys.stdout.reconfigure(line_buffering=True, errors="backslashreplace")  # type: ignore[union-attr]
    sys.stderr = sys.stdout
    warnings.simplefilter("ignore")
    culprit.watch()
    rehearsal.rehearse()
    library.in_image.update(sys.modules)
    library.descriptor = channel.LIBRARY
    gc.collect()
    # The collector then leaves the image's objects, and so its pages, alone.
    gc.freeze()


def _use_library() -> None:
    with open("index.json") as index:
        library.index.update({file: tuple(place) for file, place in json.load(index).items()})
    library.descriptor = os.open("library.bin", os.O_RDONLY)
    finders: list[Any] = [library.Importer(), tools.ServerImporter()]
    sys.meta_path[2:] = finders


def _forget_javascript() -> None:
    for name in list(sys.modules):
        if name == "js" or name.lstrip("_").startswith("pyodide"):
            del sys.modules[name]
    # These would call into JavaScript as they load.
    hidden: dict[str, Any] = {"_pyodide_core": None, "_ctypes": None}
    sys.modules.update(hidden)
    os.environ.clear()
    sys.path.clear()
    sys.path_importer_cache.clear()


def _unavailable(*_: object, **__: object) -> NoReturn:
    raise OSError(errno.ENOSYS, "Not available here")


def _refuse_probes() -> None:
    def refusing(function: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(function)
        def probe(*args: Any, **keywords: Any) -> Any:
            is_known = function.__name__ != "system" and args and files.holds(args[0])
            if not is_known and cells.is_from_cell(sys._getframe(1).f_code):
                _unavailable()
            return function(*args, **keywords)

        return probe

    for path, names in SILENT_PROBES.items():
        module, _, attribute = path.partition(":")
        owner = getattr(sys.modules[module], attribute) if attribute else sys.modules[module]
        for name in names:
            probe = refusing(getattr(owner, name))
            setattr(owner, name, probe)
            if not attribute:
                awaitless.public_names[id(probe)] = module, name


def _define_builtins() -> None:
    public: dict[str, Any] = {
        **tools.LOADING,
        "final_answer": driver.final_answer,
        "ToolError": pending.ToolError,
        "help": tools.show_help,
        "input": _unavailable,
    }
    rewrite.shown_by_host.update(tools.LOADING)
    for name, value in public.items():
        awaitless.public_names[id(value)] = "builtins", name
    modules = {name: sys.modules[name] for name in ("asyncio", "json", "math", "re")}
    hooks = {**awaitless.HOOKS, "__show__": driver.show, "__run_cell__": driver.run_cell}
    vars(builtins).update(public | modules | hooks)
