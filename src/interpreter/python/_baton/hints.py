"""What to try next, for the mistakes that small models make most."""

import ast
import builtins
import difflib
import errno
import itertools
import json
import re
import types
from collections.abc import Iterable
from typing import Any

from . import culprit, files
from .cells import is_from_cell, main
from .shapes import clip, keys_of, listing, shape
from .tools import Server, Tool

USE_TOOLS = (
    "This Python has no files, network, shell or keyboard. Files and the network are reached "
    'only through tools: find one with search_tools("what you need").'
)
USE_FILES = (
    "open() takes the plain name of one of these files: {}. Any other file, and the network, are "
    'reached only through tools: find one with search_tools("what you need").'
)
OUTSIDE_MODULES = {
    "aiohttp", "ftplib", "http", "httpx", "imaplib", "multiprocessing", "requests", "smtplib",
    "socket", "ssl", "subprocess", "tempfile", "urllib", "urllib3", "webbrowser",
}  # fmt: skip
USUAL_IMPORTS = {
    "base64", "calendar", "collections", "copy", "csv", "dataclasses", "datetime", "decimal",
    "functools", "hashlib", "heapq", "io", "itertools", "operator", "os", "random", "statistics",
    "string", "sys", "textwrap", "time", "urllib", "uuid", "zoneinfo",
}  # fmt: skip
USUAL_NAMES = {
    "collections": ("Counter", "OrderedDict", "defaultdict", "deque", "namedtuple"),
    "dataclasses": ("dataclass",),
    "datetime": ("timedelta", "timezone"),
    "decimal": ("Decimal",),
    "zoneinfo": ("ZoneInfo",),
}
JSON_START = re.compile(r'\s*+(\{\s*+"|\[\s*+[\[{"])')


def hint_for(error: BaseException, entries: list[types.TracebackType]) -> str | None:
    is_outside = _reached_outside(error, entries)
    if files.Folder.in_use and (is_outside or isinstance(error, FileNotFoundError)):
        names = files.names()
        return USE_FILES.format(listing(map(repr, names), len(names), 20) or "(none)")
    if is_outside:
        return USE_TOOLS
    match error:
        case ModuleNotFoundError():
            return "Only the standard library is here, and nothing can be installed."
        case NameError(name=str(name)):
            return _name_hint(name)
        case AttributeError(name=str(name)):
            return _attribute_hint(name, error.obj, _subject(entries[-1]))
        case json.JSONDecodeError():
            return f"The text is not JSON. It begins {clip(error.doc, 150)!r}"
        case TypeError() if "JSON object must be str" in str(error):
            return "The value is already parsed, as tool results are: use it without json.loads."
        case LookupError() | TypeError() if is_from_cell(entries[-1].tb_frame.f_code):
            return _subscript_hint(error, entries[-1])
    return None


def wanted_tool(error: BaseException, entries: list[types.TracebackType]) -> str | None:
    """Words to search for, if the cell tried to do by itself what only a tool can."""
    if not _reached_outside(error, entries):
        return None
    is_file = isinstance(error, OSError) and error.filename is not None
    return "read or write the text of a file" if is_file else "fetch"


def _reached_outside(error: BaseException, entries: list[types.TracebackType]) -> bool:
    if isinstance(error, ModuleNotFoundError):
        return (error.name or "").partition(".")[0].lstrip("_") in OUTSIDE_MODULES
    if isinstance(error, OSError) and error.errno in (errno.ENOSYS, errno.EBADF):
        return True
    modules = {entry.tb_frame.f_globals.get("__name__", "") for entry in entries} - {"urllib.parse"}
    return any(module.partition(".")[0] in OUTSIDE_MODULES for module in modules)


def _name_hint(name: str) -> str | None:
    if name == "null":
        return "Did you mean 'None'?"
    # `code`, `token` and `queue` are modules too, but far more often a variable gone missing.
    if name in USUAL_IMPORTS:
        return f"Add `import {name}`."
    for module, names in USUAL_NAMES.items():
        if name in names:
            return f"Add `from {module} import {name}`."
    return _nearest(name, [*vars(main), *vars(builtins)]) or None


def _nearest(wanted: object, names: Iterable[object]) -> str:
    """A question that names the most similar one, or nothing."""
    if not isinstance(wanted, str):
        return ""
    known = {
        name.lower(): name
        for name in itertools.islice(names, 2_000)
        if isinstance(name, str) and len(name) <= 100 and not name.startswith("__")
    }
    word = wanted[:100].lower()
    abbreviated = [
        name
        for name in known
        if min(len(word), len(name)) > 3 and (name.startswith(word) or word.startswith(name))
    ]
    matches = difflib.get_close_matches(word, known, 1, 0.7) or abbreviated
    return f"Did you mean {known[matches[0]]!r}?" if matches else ""


def _subject(entry: types.TracebackType) -> str:
    node = culprit.failed_node(entry) if is_from_cell(entry.tb_frame.f_code) else None
    if isinstance(node, ast.Subscript | ast.Attribute):
        return f"`{clip(ast.unparse(node.value), 60)}`"
    return "The value"


def _attribute_hint(name: str, owner: Any, subject: str) -> str | None:
    if isinstance(owner, dict) and name in owner:
        return f"{subject} is a dict: write [{name!r}], not .{name}"
    if isinstance(owner, Tool):
        return f"{subject} is a tool. Call it, with (), and use its result."
    if owner is None or isinstance(owner, dict | list | tuple | str):
        keys = owner if isinstance(owner, dict) else ()
        return f"{subject} is {shape(owner)}. {_nearest(name, [*keys, *dir(owner)])}".strip()
    return _nearest(name, dir(owner)) or None


def _subscript_hint(error: BaseException, entry: types.TracebackType) -> str | None:
    node = culprit.failed_node(entry)
    if not isinstance(node, ast.Subscript):
        return None
    value = culprit.value_of(node.value)
    if isinstance(value, Server | Tool):
        return f"{_subject(entry)} is {value!r}. Call a tool, with (), and use its result."
    if isinstance(error, KeyError) and isinstance(value, dict) and value:
        keys = f"The keys of {_subject(entry)} are {keys_of(value)}."
        return f"{_nearest(error.args[0], value)} {keys}".strip()
    found = f"{_subject(entry)} is {shape(value)}."
    if isinstance(error, TypeError) and isinstance(value, str) and JSON_START.match(value):
        return f"{found} It is JSON text: parse it first, with json.loads."
    return found
