"""Loads the variables that an earlier cell saved, without those that no longer load."""

import gc
import io
import pickle
import sys
import types
from os import read
from typing import Any

from . import channel, stored
from .cells import main


class Source(io.RawIOBase):
    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = read(channel.VARIABLES, min(len(buffer), 65_536))
        buffer[: len(data)] = data
        return len(data)


class Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        try:
            return super().find_class(module, name)
        except Exception:
            return stored.lose(stored.Lost())


def restore(mode: str) -> str | None:
    """Returns a notice if anything was lost. The host chooses the mode: see run-cell.ts."""
    source = io.BufferedReader(Source(), 32_768)
    header = source.readline(len(stored.HEADER) + 8)
    if not header:
        return None
    if header != stored.HEADER and header.startswith(b"baton variables "):
        channel.end("newer variables")
    if mode == "none":
        return "The variables of earlier cells could not be restored. Define them again."
    stored.Damage.mode = mode
    try:
        variables = dict(Unpickler(source).load())
    except BaseException:
        channel.end("bad variables")
    sys.setprofile(None)
    lost = _damaged(variables) if stored.Damage.objects else []
    vars(main).update({name: value for name, value in variables.items() if name not in lost})
    return f"Could not be restored from earlier cells: {', '.join(lost)}" if lost else None


def _damaged(variables: dict[str, Any]) -> list[str]:
    whole = {id(vars(main)), id(vars(sys.modules["builtins"]))}
    return [name for name, value in variables.items() if _holds_damage(value, whole)]


def _holds_damage(root: object, whole: set[int]) -> bool:
    seen: set[int] = set()
    unvisited = [root]
    while unvisited:
        value = unvisited.pop()
        if id(value) in stored.Damage.objects:
            return True
        if gc.is_tracked(value) and id(value) not in seen and id(value) not in whole:
            seen.add(id(value))
            if not _is_from_library(value):
                unvisited += gc.get_referents(value)
    whole |= seen
    return False


def _is_from_library(value: object) -> bool:
    if isinstance(value, types.FunctionType):
        return value.__globals__ is not vars(main)
    if isinstance(value, type):
        return value.__module__ != "__main__"
    return isinstance(value, types.ModuleType)
