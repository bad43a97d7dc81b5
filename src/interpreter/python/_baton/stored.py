"""What saved variables call, by name, to build themselves again.

This module is part of a stored format: its name, and each function's name and parameters, must
stay as they are for as long as such variables exist.
"""

import collections
import dataclasses
import functools
import importlib
import re
import sys
import types
import typing
from collections.abc import Callable
from typing import Any

from .awaitless import AsyncFunction
from .cells import compile_cell, find_code, is_from_cell, main
from .loop import loop
from .skills import Skill
from .tools import Server, Tool

HEADER = b"baton variables 1\n"


class Lost:
    """Stands in for a value that could not be built, so that loading can go on."""


class Damage:
    # By id. A variable that holds any of these is dropped.
    objects: typing.ClassVar[dict[int, object]] = {}
    # How much the host has asked to load: see run-cell.ts.
    mode = "all"


def lose(value: object) -> object:
    Damage.objects[id(value)] = value
    return value


def _refuse_cell_code(frame: types.FrameType, event: str, _: object) -> None:
    if event == "call" and is_from_cell(frame.f_code):
        raise RuntimeError("a cell's own code may not run while variables load")


def build(constructor: Any, arguments: tuple[Any, ...]) -> object:
    """Every object that is not plain data is made here, so that its failure stays its own."""
    if Damage.mode == "without cell code":
        sys.setprofile(_refuse_cell_code)
    elif Damage.mode == "without cell classes" and constructor in (make_class, make_namedtuple):
        return lose(Lost())
    if Damage.objects and any(id(argument) in Damage.objects for argument in arguments):
        return lose(Lost())
    try:
        return constructor(*arguments)
    except Exception:
        return lose(Lost())


def fill(target: Any, contents: tuple[Any, list[Any], list[Any], Any]) -> None:
    """The rest of pickle's protocol, guarded like `build`."""
    state, items, pairs, setter = contents
    if Damage.mode == "without cell code":
        sys.setprofile(_refuse_cell_code)
    try:
        for item in items:
            target.append(item)
        for key, value in pairs:
            target[key] = value
        if state is not None:
            (setter or _set_state)(target, state)
    except Exception:
        lose(target)


def _set_state(target: Any, state: Any) -> None:
    if hasattr(target, "__setstate__"):
        target.__setstate__(state)
        return
    attributes, slots = state if isinstance(state, tuple) else (state, {})
    if attributes:
        vars(target).update(attributes)
    set_attributes(target, slots)


def set_attributes(target: object, attributes: dict[str, Any]) -> None:
    for name, value in attributes.items():
        setattr(target, name, value)


def same(value: object) -> object:
    return value


def join_text(parts: list[str]) -> str:
    return "".join(parts)


def load_module(name: str, submodules: list[str]) -> types.ModuleType:
    for submodule in submodules:
        importlib.import_module(submodule)
    return importlib.import_module(name)


def load_attribute(module: str, name: str) -> object:
    return getattr(importlib.import_module(module), name)


def get_loop() -> object:
    return loop


def make_server(name: str) -> Server:
    return Server(name)


def make_tool(server: str, name: str) -> Tool:
    return Tool(server, name)


def make_skill(name: str) -> Skill:
    return Skill(name)


def make_function(
    source: str, name: str, line: int, index: int, cells: dict[str, types.CellType]
) -> types.FunctionType:
    code = find_code(compile_cell(source), name, line)[index]
    closure = tuple(cells.get(variable) or types.CellType() for variable in code.co_freevars)
    return types.FunctionType(code, vars(main), closure=closure)


def make_async_function(function: Callable[..., Any]) -> AsyncFunction:
    return AsyncFunction(function)


def make_cached(function: Callable[..., Any], options: dict[str, Any]) -> object:
    return functools.lru_cache(**options)(function)


def make_cell() -> types.CellType:
    return types.CellType()


def make_class(metaclass: type, name: str, bases: tuple[Any, ...], body: dict[str, Any]) -> type:
    def fill_body(namespace: dict[str, Any]) -> None:
        # One at a time, since an Enum's namespace watches each assignment.
        for key, value in {"__module__": "__main__", **body}.items():
            namespace[key] = value

    return types.new_class(name, bases, {"metaclass": metaclass}, fill_body)


def make_namedtuple(name: str, fields: tuple[str, ...], defaults: tuple[Any, ...]) -> type:
    return collections.namedtuple(name, fields, defaults=defaults, module="__main__")


def make_typed_dict(name: str, fields: dict[str, Any], total: bool) -> type:
    factory: Any = typing.TypedDict
    cls: type = factory(name, fields, total=total)
    cls.__module__ = "__main__"
    return cls


def finish_dataclass(cls: type, state: tuple[dict[str, Any], ...]) -> None:
    attributes, fields, options = state
    slots = {name: vars(cls)[name] for name in fields if name in vars(cls)}
    set_attributes(cls, attributes)
    set_attributes(cls, {name: dataclasses.field(**field) for name, field in fields.items()})
    dataclasses.dataclass(cls, **options)
    set_attributes(cls, slots)


def make_exception(cls: type[BaseException], arguments: tuple[Any, ...]) -> BaseException:
    return cls.__new__(cls, *arguments)


def make_match(pattern: re.Pattern[Any], method: str, text: Any, start: int, end: int) -> object:
    return getattr(pattern, method)(text, start, end)
