"""Runs one cell: restore the variables, execute, save, and report."""

import gc
import itertools
import random
import sys
from typing import Any, NoReturn

from . import channel, errors, pending, tools
from .cells import compile_cell, main
from .loop import loop
from .restore import restore
from .save import save
from .shapes import clip, listing, preview
from .to_json import to_json

MAX_SUMMARIES = 200
# Room in the last message for everything but the answer.
REPORT_BYTES = 512 * 1024

_notices: list[str] = []


def run_cell() -> NoReturn:
    cell = channel.receive()
    channel.limits.update(cell["limits"])
    random.seed()
    for name, binding in cell["bindings"].items():
        (tools.attach if "." in name else tools.bind)(name, **binding)
    # Everything being loaded is live, so collecting would be wasted work.
    gc.disable()
    if notice := restore(cell["restore"]):
        _notices.append(notice)
    gc.enable()
    channel.enter("running")
    try:
        loop.run_until_complete(eval(compile_cell(cell["code"]), vars(main)))
        loop.finish_started_work()
    except MemoryError:
        channel.end("out of memory")
    except BaseException as error:
        if not isinstance(error, SystemExit) or error.code:
            _finish(errors.report(error, cell["code"]))
    _finish()


def show(value: object) -> None:
    if value is not None:
        print(repr(value))


def final_answer(value: Any = None, **named: Any) -> NoReturn:
    """Ends the run, with this value as its output."""
    if value is None and named:
        # Models guess at the parameter's name: `answer=`, `result=`.
        value = next(iter(named.values())) if len(named) == 1 else named
    elif named:
        raise TypeError("final_answer takes one value: put several in a dict")
    answer = channel.encode({"value": to_json(value)})
    if len(answer) > channel.limits["message"] - REPORT_BYTES:
        raise ValueError(f"the answer is too large: {len(answer)} bytes as JSON")
    _finish(answer=answer)


def _finish(failure: errors.Failure = errors.NO_FAILURE, answer: bytes = b"null") -> NoReturn:
    gc.disable()
    # `final_answer` may be called from deep within the cell, or under a limit that it lowered.
    sys.setrecursionlimit(sys.getrecursionlimit() + 1_000)
    if sys.__stdout__ and not sys.__stdout__.closed:
        sys.__stdout__.flush()
    pending.last_result[0] = None
    kept, dropped = save()
    if dropped:
        reasons = (f"{clip(name, 60)} ({reason})" for name, reason in dropped.items())
        _notices.append(f"Not kept for later cells: {listing(reasons, len(dropped), 20)}")
    report = {
        **failure,
        "notices": _notices,
        "summaries": [_summarise(*item) for item in itertools.islice(kept.items(), MAX_SUMMARIES)],
    }
    for part in (b'{"answer":', answer, b",", channel.encode(report)[1:]):
        channel.send(part)
    channel.end("finished")


def _summarise(name: str, value: object) -> dict[str, str]:
    kind = clip(type(value).__name__, 60)
    return {"name": clip(name, 200), "type": kind, "preview": clip(preview(value), 200)}
