"""Requests that are on their way to the host, or waiting for its reply."""

import asyncio
import itertools
import math
from typing import Any

from . import channel, files
from .results import with_content

_ENVELOPE_BYTES = 64


class ToolError(Exception):
    """A tool failed, was denied, or has an unknown outcome."""

    __module__ = "builtins"


ids = itertools.count()
_unsent: dict[int, bytes] = {}
_replies: dict[int, asyncio.Future[Any]] = {}
# A failed `tool()["key"]` leaves its result in no variable, and the hint needs it.
last_result: list[Any] = [None]


def start(request: bytes) -> asyncio.Future[Any]:
    if not channel.is_running():
        raise RuntimeError("no tool can be called while variables are saved or restored")
    number = next(ids)
    encoded = b'{"id":%d,"request":%b}' % (number, request)
    if len(encoded) > channel.limits["message"] - _ENVELOPE_BYTES:
        raise ToolError(f"the arguments are over {channel.limits['message'] >> 20} MB")
    _unsent[number] = encoded
    reply = _replies[number] = asyncio.get_running_loop().create_future()
    return reply


def is_awaited() -> bool:
    """Whether any reply is still wanted."""
    return any(not reply.done() for reply in _replies.values())


def wait(seconds: float | None) -> None:
    """Sends what was started, then takes exactly one reply, or waits out the time."""
    batch = []
    for number, encoded in _unsent.items():
        if _replies[number].cancelled():
            del _replies[number]
        else:
            batch.append(encoded)
    _unsent.clear()
    # The clock counts milliseconds; rounding first keeps float error from adding one.
    timeout = b"null" if seconds is None else b"%d" % math.ceil(round(min(seconds, 1e9) * 1000, 2))
    channel.send(b'{"timeout":%b,"requests":[%b]}' % (timeout, b",".join(batch)))
    last_result[0] = None
    channel.suspend()
    _deliver(channel.receive())


def _deliver(message: dict[str, Any]) -> None:
    if "refused" in message:
        raise RuntimeError(message["refused"])
    reply = _replies.pop(message.get("id", -1), None)
    if reply is None or reply.done():
        return
    if "error" in message:
        reply.set_exception(ToolError(message["error"]))
    else:
        value, content = message.get("value"), message.get("content")
        if "files" in message:
            files.add(message["files"])
            value, content = files.with_files(value), files.with_files(content)
        last_result[0] = with_content(value, content) if content else value
        reply.set_result(last_result[0])
