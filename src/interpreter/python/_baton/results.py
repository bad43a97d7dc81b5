"""The types that a tool's result has where a plain one would lose part of it.

Saved variables name these classes, so their names and their module are part of that format.
"""

import decimal
import json
import math
from typing import Any, Self

SHOWN_BLOCKS = 5
SHOWN_CHARACTERS = 1_000


class ExactFloat(float):
    """A number with more digits than a float holds. It prints and is sent on as it came."""

    __slots__ = ("text",)
    text: str

    def __new__(cls, text: str) -> Self:
        number = super().__new__(cls, text)
        number.text = str(text)
        return number

    def __repr__(self) -> str:
        return self.text

    def __reduce__(self) -> tuple[Any, ...]:
        return ExactFloat, (self.text,)


def _read_float(text: str) -> float:
    number = float(text)
    try:
        same = math.isfinite(number) and decimal.Decimal(text) == decimal.Decimal(repr(number))
    except decimal.InvalidOperation:
        same = False
    return number if same else ExactFloat(text)


def _read_int(text: str) -> int:
    # `int` refuses a text of over 4,300 digits.
    return int(text) if len(text) < 600 else int(decimal.Decimal(text))


decode_wide = json.JSONDecoder(parse_float=_read_float, parse_int=_read_int).raw_decode


class WithContent:
    """A structured result whose server sent something else beside it."""

    content: list[Any]

    def __repr__(self) -> str:
        return f"{super().__repr__()}  # Its .content has more: {describe(self.content)}"


class DictResult(WithContent, dict[str, Any]):
    pass


class ListResult(WithContent, list[Any]):
    pass


class TextResult(str):
    content: list[Any]


_CARRIERS: dict[type, Any] = {dict: DictResult, list: ListResult, str: TextResult}


def describe(content: list[Any]) -> str:
    def brief(block: Any) -> str:
        if isinstance(block, dict) and block.get("type") in ("image", "audio") and "data" in block:
            block = {**block, "data": ...}
        text = repr(block)
        return text if len(text) <= SHOWN_CHARACTERS else f"{text[:SHOWN_CHARACTERS]}…"

    more = [f"… ({len(content)} in all)"] if len(content) > SHOWN_BLOCKS else []
    return f"[{', '.join([*map(brief, content[:SHOWN_BLOCKS]), *more])}]"


def with_content(value: Any, content: list[Any]) -> Any:
    carrier = _CARRIERS.get(type(value))
    if not isinstance(value, dict | list):
        # A scalar is often put into a sentence, where a note would spoil it.
        print(f"Beside its result, the tool sent: {describe(content)}")
    if carrier is None:
        return value
    result = carrier(value)
    result.content = content
    return result
