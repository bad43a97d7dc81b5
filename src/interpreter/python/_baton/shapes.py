"""Short descriptions of values, which run none of a cell's own code and cost little at any size."""

import datetime
import decimal
import itertools
import types
from collections.abc import Iterable, Mapping
from typing import Any

from .awaitless import AsyncFunction
from .results import ExactFloat, ListResult, TextResult
from .tools import Server, Tool

_SAFE_TO_SHOW = (
    bool,
    float,
    ExactFloat,
    types.NoneType,
    decimal.Decimal,
    Server,
    Tool,
    AsyncFunction,
)
_DATES = (datetime.date, datetime.datetime, datetime.time, datetime.timedelta)
_PLAIN_KINDS: dict[type, type] = {ListResult: list, TextResult: str}
_BRACKETS: dict[type, str] = {list: "[{}]", tuple: "({})", set: "{{{}}}", frozenset: "{{{}}}"}


def clip(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def listing(items: Iterable[str], count: int, limit: int) -> str:
    shown = ", ".join(itertools.islice(items, limit))
    return shown if count <= limit else f"{shown}, … ({count} in all)"


def keys_of(value: Mapping[Any, Any], limit: int = 20) -> str:
    return listing((preview(key, 1) for key in value), len(value), limit)


def preview(value: Any, depth: int = 2) -> str:
    """The beginning of a value, much as Python would print it."""
    kind = _PLAIN_KINDS.get(type(value), type(value))
    if kind in (str, bytes):
        return repr(value) if len(value) <= 60 else f"{value[:60]!r}… ({len(value)} long)"
    if kind is int:
        return str(value) if value.bit_length() < 200 else "<a very large int>"
    if kind in _SAFE_TO_SHOW or kind in _DATES:
        return clip(str(value), 60)
    if kind in (types.FunctionType, types.ModuleType, type):
        return f"<{'class' if kind is type else kind.__name__} {value.__name__}>"
    if isinstance(value, dict) and kind.__module__ != "__main__":
        pairs = (f"{preview(key, 0)}: {preview(item, depth - 1)}" for key, item in value.items())
        return f"{{{listing(pairs, len(value), 6) if depth or not value else '…'}}}"
    if kind in _BRACKETS:
        items = (preview(item, depth - 1) for item in value)
        inside = listing(items, len(value), 3) if depth or not value else "…"
        return _BRACKETS[kind].format(inside)
    return f"<{kind.__name__}>"


def shape(value: Any) -> str:
    """What a value is, to follow "is"."""
    if value is None:
        return "None"
    if isinstance(value, dict):
        return f"a dict with the keys {keys_of(value)}" if value else "an empty dict"
    if isinstance(value, (list, tuple)):
        kind = type(value).__name__
        if not value:
            return f"an empty {kind}"
        first = shape(value[0]) if isinstance(value[0], dict) else preview(value[0], 1)
        return f"a {kind} of {len(value)}, and its first item is {first}"
    if isinstance(value, str):
        return f"a str of {len(value)} characters: {clip(value, 150)!r}"
    return f"of type {type(value).__name__}: {preview(value)}"
