"""An exception as a small model needs it: what went wrong, where in the cell, and a hint."""

import contextlib
import types

from .cells import is_from_cell, is_from_skill, sources
from .hints import hint_for, wanted_tool
from .shapes import clip

MAX_MESSAGE = 2_000

Failure = dict[str, str | None]
NO_FAILURE: Failure = {"error": None, "unknownName": None, "wanted": None}


def report(error: BaseException, source: str) -> Failure:
    """The text for the model, and what the host needs to point it to a tool."""
    return {
        "error": describe(error, source),
        "unknownName": _unknown_name(error),
        "wanted": wanted_tool(error, _entries(error)),
    }


def describe(error: BaseException, source: str) -> str:
    if isinstance(error, SyntaxError) and error.filename in sources and error.lineno:
        place = _line(source, error.lineno, "line {}")
        return f"{type(error).__name__}: {error.msg}\n{place}"
    entries = _entries(error)
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
        entries += _entries(error)
    lines = [_headline(error), *_places(entries, source)]
    # A hint looks at the cell's own objects, and one that cannot be had is no loss.
    with contextlib.suppress(Exception):
        if hint := hint_for(error, entries):
            lines.append(f"Hint: {hint}")
    return "\n".join(lines)


def _unknown_name(error: BaseException) -> str | None:
    if type(error) in (NameError, ModuleNotFoundError):
        name = getattr(error, "name", None)
        return name[:200] if isinstance(name, str) else None
    return None


def _headline(error: BaseException) -> str:
    message = ""
    with contextlib.suppress(Exception):
        message = clip(str(error), MAX_MESSAGE)
    return f"{type(error).__name__}: {message}" if message else type(error).__name__


def _entries(error: BaseException) -> list[types.TracebackType]:
    entries, entry = [], error.__traceback__
    while entry:
        entries.append(entry)
        entry = entry.tb_next
    return entries


def _places(entries: list[types.TracebackType], source: str) -> list[str]:
    """The line that the cell was on and, if that called its own code, the one that failed."""
    own = [entry for entry in entries if is_from_cell(entry.tb_frame.f_code)]
    places: dict[tuple[str, int], str] = {}
    for entry in own[:1] + own[-1:]:
        code = entry.tb_frame.f_code
        text = sources[code.co_filename]
        label = "line {}" if text == source else "line {} of an earlier cell"
        if is_from_skill(code):
            label = f"line {{}} of the {code.co_filename[1:-1]}"
        elif not code.co_name.startswith("<"):
            label += f", in {code.co_name}"
        places.setdefault((text, entry.tb_lineno), _line(text, entry.tb_lineno, label))
    return list(places.values())


def _line(source: str, number: int, label: str) -> str:
    lines = source.replace("\r\n", "\n").split("\n")
    text = lines[number - 1].strip() if 0 < number <= len(lines) else ""
    return f"  {label.format(number)}: {clip(text, 200)}"
