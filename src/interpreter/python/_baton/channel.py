"""The file descriptors that the host serves, which are all that Python has of the world."""

import json
from os import fsync, read, write
from typing import Any, Literal, NoReturn

from .results import decode_wide

MESSAGES, LIBRARY, VARIABLES, SIGNALS, FILES = 3, 4, 5, 6, 7

# Bound now, so that a cell which patches json does not break its own tool calls.
_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), check_circular=False).encode
_decode = json.JSONDecoder().raw_decode

# In bytes, by name. The host states them, and enforces them as well.
limits: dict[str, int] = {}
phases = ["restoring"]


def encode(message: object) -> bytes:
    # Half of a surrogate pair comes out as its escape, which is valid JSON.
    return _encode(message).encode(errors="backslashreplace")


def send(message: bytes) -> None:
    write(MESSAGES, message)


def receive() -> dict[str, Any]:
    try:
        size = int.from_bytes(read(MESSAGES, 4), "little")
        text = read(MESSAGES, size).decode()
        message: dict[str, Any] = (decode_wide if text.startswith('{"wide"') else _decode)(text)[0]
    except MemoryError:
        end("out of memory")
    return message


def suspend() -> None:
    """Returns when the host has answered what was sent. Other cells run meanwhile."""
    fsync(MESSAGES)


def is_running() -> bool:
    return phases[-1] == "running"


def enter(phase: Literal["running", "saving"]) -> None:
    phases.append(phase)
    write(SIGNALS, phase.encode())


def end(
    reason: Literal["finished", "out of memory", "bad variables", "newer variables"],
) -> NoReturn:
    """The host stops Python on the spot, so no `except` or `finally` runs."""
    write(SIGNALS, reason.encode())
    raise AssertionError("the host let an ended cell go on")
