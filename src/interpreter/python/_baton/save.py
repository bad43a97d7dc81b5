"""Writes the cell's variables to the host as one pickle, leaving out those that cannot go."""

import bisect
import copyreg
import io
import itertools
import pickle
import sys
import types
from os import write
from typing import Any

from . import channel, files, settings, stored, tools
from .cells import main
from .reducers import reduce

# These are often left behind by a loop, and finding that out by trying would double the work.
NEVER_SAVED = (types.GeneratorType, types.CoroutineType, types.AsyncGeneratorType)
TEXT_PART = 65_536


class TooLargeError(Exception):
    pass


class Sink:
    """Counts what is written, and passes it on in pieces so that no second copy is held here."""

    def __init__(self, *, to_host: bool) -> None:
        self.to_host = to_host
        self.size = 0

    def write(self, data: bytes) -> None:
        self.size += len(data)
        if self.size > channel.limits["variables"]:
            raise TooLargeError
        if self.to_host:
            write(channel.VARIABLES, data)


class WideText:
    """Text with an emoji goes in parts: pickle needs four spare bytes a character for it."""

    def __init__(self, text: str) -> None:
        self.text = text

    def __reduce__(self) -> tuple[Any, ...]:
        starts = range(0, len(self.text), TEXT_PART)
        return stored.join_text, ([self.text[start : start + TEXT_PART] for start in starts],)


class Pickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        """Not called for dicts, lists, sets, strings and numbers, which stay at the speed of C."""
        reduced: Any = reduce(value)
        if reduced is None:
            if isinstance(value, (type, types.FunctionType)):
                return NotImplemented
            registered = copyreg.dispatch_table.get(type(value))
            reduced = registered(value) if registered else value.__reduce_ex__(5)
        if isinstance(reduced, str):
            return reduced
        constructor, arguments, state, items, pairs, setter = (*reduced, *[None] * 4)[:6]
        if state is None and items is None and pairs is None:
            return stored.build, (constructor, arguments)
        contents = state, list(items or ()), list(pairs or ()), setter
        return stored.build, (constructor, arguments), contents, None, None, stored.fill


def save() -> tuple[dict[str, Any], dict[str, str]]:
    """Returns the variables that were saved, and why each other one was not."""
    kept = {
        name: value
        for name, value in vars(main).items()
        if isinstance(name, str) and not name[:2] == name[-2:] == "__" and not _is_closed(value)
    }
    dropped = {name: _kind(value) for name, value in kept.items() if type(value) in NEVER_SAVED}
    dropped |= {name: "it hid a built-in" for name in tools.own_names if name in kept}
    # A reference by name into __main__ could never load, so make it fail here.
    sys.modules["__main__"] = types.ModuleType("__main__")
    kept = {name: value for name, value in kept.items() if name not in dropped}
    if not _send(kept):
        _drop_until_sent(kept, dropped)
    return kept, dropped


def _is_closed(value: object) -> bool:
    """What `with open(name) as f` leaves behind is of no use, and not worth a notice."""
    if not isinstance(value, io.IOBase):
        return False
    is_file = isinstance(value, (io.StringIO, io.BytesIO)) or files.is_session_file(value)
    return is_file and value.closed


def _kind(value: object) -> str:
    return f"{type(value).__name__} cannot be saved"


def _dump(variables: dict[str, Any], sink: Sink) -> int:
    wide = {
        id(value): WideText(value)
        for value in variables.values()
        if type(value) is str and len(value) > 16 * TEXT_PART and not value.isascii()
    }
    saved = {name: wide.get(id(value), value) for name, value in variables.items()}
    sink.write(stored.HEADER)
    Pickler(sink, protocol=5).dump(saved | settings.changed(variables))
    return sink.size


def _send(variables: dict[str, Any]) -> bool:
    channel.enter("saving")
    try:
        _dump(variables, Sink(to_host=True))
    except BaseException:
        return False
    return True


def _drop_until_sent(kept: dict[str, Any], dropped: dict[str, str]) -> None:
    too_large = f"too large: all variables share {channel.limits['variables'] >> 20} MB"
    sizes = {}
    for name in list(kept):
        try:
            sizes[name] = _dump({name: kept[name]}, Sink(to_host=False))
        except (TooLargeError, MemoryError):
            dropped[name] = too_large
            del kept[name]
        except BaseException:
            dropped[name] = _kind(kept.pop(name))
    if _send(kept):
        return
    # Variables that share data are smaller together than their sizes add up to, so only an
    # attempt can tell what fits.
    largest_first = sorted(sizes, key=sizes.__getitem__, reverse=True)

    def fits_without(count: int) -> bool:
        return _send({name: kept[name] for name in largest_first[count:]})

    most = _enough_to_drop([sizes[name] for name in largest_first])
    for name in largest_first[: bisect.bisect(range(most), False, lo=1, key=fits_without)]:
        dropped[name] = too_large
        del kept[name]
    if not _send(kept):
        channel.end("out of memory")


def _enough_to_drop(largest_first: list[int]) -> int:
    """How many have to go if they share nothing."""
    totals = itertools.accumulate(reversed(largest_first))
    return sum(total > channel.limits["variables"] for total in totals)
