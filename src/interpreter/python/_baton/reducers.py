"""How to save the values that pickle cannot, with no bytecode and no addresses in the result."""

import asyncio
import contextlib
import dataclasses
import enum
import functools
import gc
import pickle
import re
import sys
import types
import typing
from collections import namedtuple
from typing import Any

from . import library, stored
from .awaitless import AsyncFunction, public_names
from .cells import compile_cell, find_code, is_from_cell, is_from_skill, sources
from .skills import Skill
from .tools import Server, Tool

# As `__reduce__` returns it.
Reduced = tuple[Any, ...]

# Python makes these when a class is created, and they differ between versions.
CLASS_INTERNALS = {
    "__dict__", "__weakref__", "__slots__", "__slotnames__", "_abc_impl", "__orig_bases__",
    "__annotate_func__", "__annotations_cache__", "__annotations__", "__parameters__",
    "__dataclass_fields__", "__dataclass_params__", "__match_args__",
}  # fmt: skip
FUNCTION_ATTRIBUTES = ("__name__", "__qualname__", "__doc__", "__defaults__", "__kwdefaults__")
FIELD_OPTIONS = ("default", "default_factory", "init", "repr", "hash", "compare", "kw_only")
DATACLASS_OPTIONS = ("init", "repr", "eq", "order", "unsafe_hash", "frozen")
DICT_VIEWS = {type(getattr({}, name)()): name for name in ("keys", "values", "items")}
CachedFunction = type(functools.cache(len))
TupleField = type(vars(namedtuple("Pair", "first"))["first"])


def reduce(value: Any) -> Reduced | None:
    """None where pickle's own way will do."""
    kind = type(value)
    if id(value) in public_names:
        return stored.load_attribute, public_names[id(value)]
    if kind is types.FunctionType:
        if is_from_skill(value.__code__):
            raise pickle.PicklingError("it would keep an old version of its skill")
        return _reduce_function(value) if is_from_cell(value.__code__) else None
    if isinstance(value, type):
        return _reduce_class(value) if value.__module__ == "__main__" else None
    if kind in DICT_VIEWS:
        return getattr(dict, DICT_VIEWS[kind]), (gc.get_referents(value)[0],)
    return _reduce_instance(value)


def _reduce_instance(value: Any) -> Reduced | None:
    match value:
        case Server():
            return stored.make_server, (value.__server__,)
        case asyncio.AbstractEventLoop():
            return stored.get_loop, ()
        case Tool():
            return stored.make_tool, (value.server, value.__name__)
        case Skill():
            return stored.make_skill, (value.__name__,)
        case types.ModuleType():
            return stored.load_module, (value.__name__, library.loaded_under(value.__name__))
        case AsyncFunction():
            return stored.make_async_function, (value.__wrapped__,)
        case CachedFunction() if value.__module__ == "__main__":
            return stored.make_cached, (value.__wrapped__, value.cache_parameters())
        case types.CellType():
            return _with_state(stored.make_cell, (), {"cell_contents": value.cell_contents})
        case classmethod() | staticmethod():
            return type(value), (value.__func__,)
        case property():
            return property, (value.fget, value.fset, value.fdel)
        case functools.cached_property():
            return _with_state(type(value), (value.func,), {"attrname": value.attrname})
        case typing.TypeVar():
            return typing.TypeVar, (value.__name__,)
        case re.Match():
            return _reduce_match(value)
        case asyncio.Future() if value.done() and not value.cancelled():
            # `await` takes a plain value too, so a result can stand in for its future.
            return stored.same, (value.exception() or value.result(),)
        case BaseException() if type(value).__module__ == "__main__":
            return stored.make_exception, (type(value), value.args), vars(value)
    return None


def _with_state(
    constructor: Any, arguments: tuple[Any, ...], state: Any, setter: Any = stored.set_attributes
) -> Reduced:
    # State is set after the object exists, which lets it refer back to the object.
    return constructor, arguments, state, None, None, setter


def _reduce_match(match: re.Match[Any]) -> Reduced:
    for method in ("match", "fullmatch"):
        again = getattr(match.re, method)(match.string, match.start(), match.endpos)
        if again and again.regs == match.regs:
            return stored.make_match, (match.re, method, match.string, match.start(), match.endpos)
    raise pickle.PicklingError("the match cannot be found again")


def _reduce_function(function: types.FunctionType) -> Reduced:
    code = function.__code__
    source = sources[code.co_filename]
    position = code.co_name, code.co_firstlineno
    index = find_code(compile_cell(source), *position).index(code)
    cells = dict(zip(code.co_freevars, function.__closure__ or (), strict=True))
    attributes = {name: getattr(function, name) for name in FUNCTION_ATTRIBUTES} | vars(function)
    return _with_state(stored.make_function, (source, *position, index, cells), attributes)


def _is_generated(value: object) -> bool:
    """True for members that dataclass, namedtuple, Enum or __slots__ will make again."""
    if isinstance(value, (classmethod, staticmethod)):
        value = value.__func__
    if isinstance(value, types.FunctionType):
        return not is_from_cell(value.__code__)
    return isinstance(value, (types.MemberDescriptorType, TupleField))


def _annotations(cls: type) -> dict[str, Any]:
    """An annotation is evaluated only when asked for, and may name something never imported."""
    with contextlib.suppress(NameError):
        return cls.__annotations__
    lazy = sys.modules["annotationlib"]
    return dict(lazy.get_annotations(cls, format=lazy.Format.STRING))


def _reduce_class(cls: Any) -> Reduced:
    own, name = vars(cls), cls.__name__
    if typing.is_typeddict(cls):
        return stored.make_typed_dict, (name, _annotations(cls), cls.__total__)
    attributes = {
        key: value
        for key, value in own.items()
        if key not in CLASS_INTERNALS and not _is_generated(value)
    }
    if issubclass(cls, enum.Enum):
        members = {key: member.value for key, member in cls.__members__.items()}
        kinds = (types.FunctionType, property, classmethod, staticmethod)
        methods = {key: value for key, value in attributes.items() if isinstance(value, kinds)}
        return _with_state(stored.make_class, (type(cls), name, cls.__bases__, members), methods)
    attributes["__annotations__"] = _annotations(cls)
    if issubclass(cls, tuple) and "_fields" in own:
        defaults = tuple(own["_field_defaults"].values())
        return _with_state(stored.make_namedtuple, (name, own["_fields"], defaults), attributes)
    body = {"__slots__": own["__slots__"]} if "__slots__" in own else {}
    arguments = type(cls), name, types.get_original_bases(cls), body
    if "__dataclass_fields__" not in own:
        return _with_state(stored.make_class, arguments, attributes)
    state = attributes, _own_fields(cls), _options(cls.__dataclass_params__, DATACLASS_OPTIONS)
    return _with_state(stored.make_class, arguments, state, stored.finish_dataclass)


def _own_fields(cls: type) -> dict[str, dict[str, Any]]:
    own = _annotations(cls)
    fields = [field for field in dataclasses.fields(cls) if field.name in own]
    return {field.name: _options(field, FIELD_OPTIONS) for field in fields}


def _options(holder: object, names: tuple[str, ...]) -> dict[str, Any]:
    options = {name: getattr(holder, name) for name in names}
    return {name: value for name, value in options.items() if value is not dataclasses.MISSING}
