"""Runs ordinary cells while the image is built, so that no real cell pays for a first time.

CPython specialises its bytecode and fills its caches as it goes, and memory is reset before every
cell. Done here, that work is kept, and a cell has less memory to put back.
"""

import builtins
import contextlib
import gc
import io
import itertools
import json
import os
import sys
from collections.abc import Iterator
from typing import Any

from . import cells, channel, culprit, driver, pending, restore, save, tools
from .loop import loop

CELLS = (
    "found = search_tools('words')\nload_server('shop')\nload_tools('shop', ['find'])",
    "import json\ntotal = 0\nfor n in range(3):\n    total += shop.find(n=n)['n']\nprint(total)",
    "rows = [shop.find(name=f'row {n}', tags=['a'], score=n / 2) for n in range(2)]\nrows",
    "def first(rows):\n    return rows[0]\nrow = first(rows)\nprint(json.dumps(row, indent=2))",
    "async def find(n):\n    return await shop.find(n=n)\nawait asyncio.gather(find(1), find(2))",
    "rows = await asyncio.gather(*[shop.find(n=n) for n in range(3)])",
    "rows[0]['missing']",
)
ROUNDS = 20


class Host:
    """Answers each call with its keywords, in place of the file descriptors."""

    def __init__(self, code: str, variables: bytes) -> None:
        limits = {"variables": 1 << 20, "message": 1 << 20}
        bindings = {"shop": {"server": "shop"}}
        self.unread = {channel.VARIABLES: io.BytesIO(variables)}
        self.written: dict[int, bytes] = {}
        self.requests: list[dict[str, Any]] = []
        self.reply({"code": code, "bindings": bindings, "restore": "all", "limits": limits})

    def reply(self, message: object) -> None:
        text = channel.encode(message)
        self.unread[channel.MESSAGES] = io.BytesIO(len(text).to_bytes(4, "little") + text)

    def read(self, descriptor: int, size: int) -> bytes:
        return self.unread[descriptor].read(size)

    def write(self, descriptor: int, data: bytes) -> None:
        self.written[descriptor] = self.written.get(descriptor, b"") + data

    def fsync(self, descriptor: int) -> None:
        self.requests += json.loads(self.written.pop(descriptor))["requests"]
        first = self.requests.pop(0)
        value = first["request"].get("keywords", {"server": "shop", "alias": "shop"})
        self.reply({"id": first["id"], "value": value})


def rehearse() -> None:
    console = os.dup(1)
    with open(os.devnull, "w") as nowhere:
        os.dup2(nowhere.fileno(), 1)
    variables = b""
    for code in CELLS * ROUNDS:
        host = Host(code, variables)
        # A real host stops Python at the last signal.
        with _served_by(host), _left_as_found(), contextlib.suppress(AssertionError):
            driver.run_cell()
        report = json.loads(host.written[channel.MESSAGES])
        if report["notices"] or bool(report["error"]) != ("missing" in code):
            raise RuntimeError(f"a rehearsed cell went wrong: {report}")
        variables = host.written[channel.VARIABLES]
    os.dup2(console, 1)


@contextlib.contextmanager
def _served_by(host: Host) -> Iterator[None]:
    names = ("read", "write", "fsync")
    uses = [
        (user, name) for user in (channel, restore, save) for name in names if name in vars(user)
    ]
    for user, name in uses:
        setattr(user, name, getattr(host, name))
    yield
    for user, name in uses:
        setattr(user, name, getattr(os, name))


@contextlib.contextmanager
def _left_as_found() -> Iterator[None]:
    names, depth = dict(vars(cells.main)), sys.getrecursionlimit()
    yield
    vars(cells.main).clear()
    vars(cells.main).update(names)
    sys.modules["__main__"] = cells.main
    sys.setrecursionlimit(depth)
    gc.enable()
    while tools.bindings:
        delattr(builtins, tools.bindings.popitem()[0])
    cells.sources.clear()
    cells.compile_cell.cache_clear()
    channel.phases[1:] = []
    loop.forget()
    pending.ids = itertools.count()
    culprit.last.error, culprit.last.names = None, {}
