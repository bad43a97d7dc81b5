"""Runs one cell: restore the variables, execute, save, and report."""

import collections
import gc
import itertools
import sys
from typing import Any, NoReturn

from . import channel, errors, files, pending, settings, skills, tools
from .cells import compile_cell, main
from .loop import loop
from .restore import restore
from .save import save
from .shapes import clip, listing, preview
from .to_json import to_json

MAX_SUMMARIES = 200
MAX_TASK_ERRORS = 5
# Room in the last message for everything but the answer.
REPORT_BYTES = 512 * 1024

_notices: list[str] = []
# A task may answer while an earlier answer waits for it. The first one stands.
_answers: list[Any] = []


def run_cell() -> NoReturn:
    cell = channel.receive()
    channel.limits.update(cell["limits"])
    settings.seed_afresh()
    if "files" in cell:
        files.mount(cell["files"])
    for name in cell.get("builtIns", ()):
        tools.define(name)
    for name, binding in cell["bindings"].items():
        (tools.attach if "." in name else tools.bind)(name, **binding)
    # Everything being loaded is live, so collecting would be wasted work.
    gc.disable()
    if notice := restore(cell["restore"]):
        _notices.append(notice)
    settings.apply(vars(main))
    for name in cell.get("skills", ()):
        skills.define(name)
    gc.enable()
    channel.enter("running")
    try:
        _execute(cell["code"])
        loop.finish_started_work()
    except MemoryError:
        channel.end("out of memory")
    except BaseException as error:
        if not isinstance(error, SystemExit) or error.code:
            _notices.extend(_task_errors())
            _finish(errors.report(error, cell["code"]))
    _notices.extend(_loose_ends())
    _finish()


def _execute(code: str) -> None:
    try:
        loop.run_until_complete(eval(compile_cell(code), vars(main)))
    except SystemExit as error:
        if error.code:
            raise


def _task_errors() -> list[str]:
    counts = collections.Counter(loop.take_unseen_errors())
    lines = [
        f"{'A task that was' if count == 1 else f'{count} tasks that were'} never awaited failed: "
        + clip(error, 500)
        for error, count in itertools.islice(counts.items(), MAX_TASK_ERRORS)
    ]
    if len(counts) > MAX_TASK_ERRORS:
        lines.append(f"{counts.total()} tasks failed in all.")
    return ["\n".join(lines)] if lines else []


def _loose_ends() -> list[str]:
    """What went wrong in the tasks that nothing awaited, once they have run as far as they can."""
    ends = _task_errors()
    if sleepers := loop.count_sleepers():
        ends.append(f"Tasks that were still asleep have been stopped ({sleepers}). Await them.")
    return ends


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
    _answers.append(value)
    try:
        loop.finish_started_work()
        answer = b'{"value":%b}' % to_json(_answers[0])
    finally:
        _answers.pop()
    if len(answer) > channel.limits["message"] - REPORT_BYTES:
        raise ValueError(f"the answer is too large: {len(answer)} bytes as JSON")
    if ends := _loose_ends():
        refusal = "The answer was not sent, because work that the cell started did not succeed."
        _finish({**errors.NO_FAILURE, "error": "\n".join([*ends, refusal])})
    _finish(answer=answer)


def _finish(failure: errors.Failure = errors.NO_FAILURE, answer: bytes = b"null") -> NoReturn:
    gc.disable()
    # `final_answer` may be called from deep within the cell, or under a limit that it lowered.
    sys.setrecursionlimit(sys.getrecursionlimit() + 1_000)
    if sys.__stdout__ and not sys.__stdout__.closed:
        sys.__stdout__.flush()
    pending.last_result[0] = None
    _notices.extend(files.flush())
    kept, dropped = save()
    if dropped:
        reasons = (f"{clip(name, 60)} ({reason})" for name, reason in dropped.items())
        _notices.append(f"Not kept for later cells: {listing(reasons, len(dropped), 20)}")
    report = {
        **failure,
        "notices": _notices,
        "files": files.send_changes(),
        "summaries": [_summarise(*item) for item in itertools.islice(kept.items(), MAX_SUMMARIES)],
    }
    for part in (b'{"answer":', answer, b",", channel.encode(report)[1:]):
        channel.send(part)
    channel.end("finished")


def _summarise(name: str, value: object) -> dict[str, str]:
    kind = clip(type(value).__name__, 60)
    return {"name": clip(name, 200), "type": kind, "preview": clip(preview(value), 200)}
