"""Turns what a cell passes to a tool or to `final_answer` into JSON values."""

import base64
import dataclasses
import datetime
import decimal
import enum
import fractions
import inspect
import math
from collections.abc import ItemsView, Iterator, KeysView, Mapping, Sequence, Set, ValuesView
from typing import Any

from .loop import loop

# Leaves room, under the host's 128, for the message around a value.
MAX_DEPTH = 120
# JavaScript reads every JSON number as a double.
MAX_EXACT_INTEGER = 2**53 - 1


def to_json(value: Any, depth: int = 0) -> Any:
    if value is None or type(value) in (str, bool):
        return value
    if depth > MAX_DEPTH:
        raise ValueError(f"the value contains itself, or is nested over {MAX_DEPTH} levels deep")
    if isinstance(value, dict):
        return {_key(key): to_json(item, depth + 1) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [to_json(item, depth + 1) for item in value]
    if isinstance(value, enum.Enum):
        return to_json(value.value, depth)
    if isinstance(value, int):
        return value if abs(value) <= MAX_EXACT_INTEGER else str(decimal.Decimal(value))
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return to_json(_simplify(value), depth + isinstance(value, Iterator))


def _key(key: Any) -> str:
    if type(key) is str:
        return key
    plain = to_json(key)
    if plain is None or isinstance(plain, bool):
        return {None: "null", True: "true", False: "false"}[plain]
    return plain if isinstance(plain, str) else str(key)


def _simplify(value: Any) -> Any:
    match value:
        case str():
            return str.__str__(value)
        case datetime.date() | datetime.time():
            return value.isoformat()
        case decimal.Decimal():
            return _from_decimal(value)
        case fractions.Fraction():
            return float(value)
        case bytes() | bytearray():
            return _from_bytes(value)
        case Mapping():
            return dict(value)
        case ValuesView() | KeysView() | ItemsView() | Sequence() | Iterator():
            return list(value)
        case Set():
            return _in_order(value)
        case BaseException():
            return f"{type(value).__name__}: {value}"
    if inspect.isawaitable(value):
        return loop.run_until_complete(value)
    if callable(value):
        raise TypeError(f"{value!r} is not data. Call it, with (), and pass its result")
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if type(value).__module__ in ("__main__", "types") and hasattr(value, "__dict__"):
        return {name: item for name, item in vars(value).items() if not name.startswith("_")}
    return str(value)


def _from_decimal(value: decimal.Decimal) -> float | str:
    number = math.nan if value.is_nan() else float(value)
    return number if value.is_nan() or decimal.Decimal(repr(number)) == value else str(value)


def _from_bytes(value: bytes | bytearray) -> str:
    try:
        return value.decode()
    except UnicodeDecodeError:
        return base64.b64encode(value).decode()


def _in_order(items: Set[Any]) -> list[Any]:
    try:
        return sorted(items)
    except TypeError:
        return sorted(items, key=repr)
