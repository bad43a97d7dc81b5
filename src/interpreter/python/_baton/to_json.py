"""Turns what a cell passes to a tool or to `final_answer` into JSON with its meaning, or raises."""

import base64
import collections
import dataclasses
import datetime
import decimal
import enum
import fractions
import inspect
import io
import json
import math
from collections.abc import ItemsView, Iterator, KeysView, Mapping, Sequence, Set, ValuesView
from typing import Any

from .files import is_session_file
from .loop import loop
from .results import ExactFloat

# Leaves room, under the host's 128, for the message around a value.
MAX_DEPTH = 120
# A Decimal whose point is further out than this is written with an exponent.
MAX_PLAIN_EXPONENT = 100
# Common numbers take a short way, to spare the fuel of a long list of them.
SHORT_INTEGER = 2**63

_quote = json.encoder.encode_basestring


def to_json(value: Any, depth: int = 0) -> bytes:
    """It writes the text itself, since `json` can write no number that a float cannot hold."""
    out = bytearray()
    _write(out, value, depth)
    return bytes(out)


def _write(out: bytearray, value: Any, depth: int) -> None:
    if type(value) is str:
        # Half of a surrogate pair comes out as its escape, which is valid JSON.
        out += _quote(value).encode(errors="backslashreplace")
    elif type(value) is float and math.isfinite(value):
        out += b"%r" % value
    elif type(value) is int and abs(value) < SHORT_INTEGER:
        out += b"%d" % value
    elif value is None or type(value) is bool:
        out += b"null" if value is None else b"true" if value else b"false"
    elif depth > MAX_DEPTH:
        raise ValueError(f"the value contains itself, or is nested over {MAX_DEPTH} levels deep")
    elif isinstance(value, dict):
        _write_dict(out, value, depth + 1)
    elif isinstance(value, (list, tuple)):
        out += b"["
        for item in value:
            _write(out, item, depth + 1)
            out += b","
        out[-1:] = b"]" if value else b"[]"
    elif isinstance(value, enum.Enum):
        _write(out, value.value, depth)
    elif isinstance(value, (int, float)):
        out += _number(value).encode()
    elif isinstance(value, decimal.Decimal):
        text = _number(value)
        # The mark of a spelling that is meant: see messages.ts.
        out += (text if "E" in text else f"{text}E0").encode()
    else:
        _write(out, _simplify(value), depth + isinstance(value, Iterator))


def _write_dict(out: bytearray, value: dict[Any, Any], depth: int) -> None:
    out += b"{"
    for key, item in value.items():
        out += _quote(key if type(key) is str else _key(key)).encode(errors="backslashreplace")
        out += b":"
        _write(out, item, depth)
        out += b","
    out[-1:] = b"}" if value else b"{}"
    if set(map(type, value)) - {str}:
        _refuse_collisions(value)


def _refuse_collisions(value: dict[Any, Any]) -> None:
    seen: dict[str, Any] = {}
    for key in value:
        first = seen.setdefault(_key(key), key)
        if first is not key:
            raise ValueError(f"the keys {first!r} and {key!r} are one key in JSON. Rename one")


def _key(key: Any) -> str:
    text = to_json(key).decode()
    if text[0] == '"':
        return str(json.loads(text))
    return str(key) if text[0] in "[{" else text.removesuffix("E0")


def _number(value: int | float | decimal.Decimal) -> str:
    if isinstance(value, int):
        # `repr` refuses over 4,300 digits.
        return int.__repr__(value) if value.bit_length() < 2_000 else str(decimal.Decimal(value))
    if isinstance(value, ExactFloat):
        return value.text
    if isinstance(value, float) and math.isfinite(value):
        return float.__repr__(value)
    if isinstance(value, decimal.Decimal) and value.is_finite():
        return format(value, "f" if abs(value.adjusted()) <= MAX_PLAIN_EXPONENT else "E")
    raise ValueError(f"{value} is not a number that JSON can hold. Mend what computed it")


def _simplify(value: Any) -> Any:
    match value:
        case str():
            return str.__str__(value)
        case collections.UserString():
            return value.data
        case datetime.date() | datetime.time():
            return value.isoformat()
        case fractions.Fraction():
            return _from_fraction(value)
        case bytes() | bytearray() | memoryview():
            return base64.b64encode(value).decode()
        case io.IOBase() if is_session_file(value):
            return value.read()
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
        public = {name: item for name, item in vars(value).items() if not name.startswith("_")}
        if public or not vars(value):
            return public
    if not any("__str__" in vars(kind) for kind in type(value).__mro__[:-1]):
        raise TypeError(f"a {type(value).__name__} is not data. Pass text, numbers, lists or dicts")
    return str(value)


def _from_fraction(value: fractions.Fraction) -> int | float:
    if value.denominator == 1:
        return value.numerator
    if fractions.Fraction(repr(float(value))) != value:
        raise ValueError(f"{value} has no exact form in JSON. Pass float() or str() of it")
    return float(value)


def _in_order(items: Set[Any]) -> list[Any]:
    try:
        return sorted(items)
    except TypeError:
        return sorted(items, key=repr)
