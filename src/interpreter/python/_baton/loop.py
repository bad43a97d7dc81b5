"""The cell's one event loop. It always counts as running, and may be entered from within itself."""

import asyncio
import collections
import heapq
import inspect
import itertools
import weakref
from collections.abc import Callable
from time import time
from typing import Any, TypeVarTuple

from . import pending

Args = TypeVarTuple("Args")

# Less than the clock can show.
_INSTANT = 0.0001


async def as_coroutine(value: Any) -> Any:
    """Gives what an awaitable gives, and any other value as it is."""
    return await value if inspect.isawaitable(value) else value


class Loop(asyncio.BaseEventLoop):
    _ready: collections.deque[asyncio.Handle]
    _scheduled: list[asyncio.TimerHandle]

    def __init__(self) -> None:
        super().__init__()
        self.forget()

    def forget(self) -> None:
        # By number, since the order of a set would differ on a replay.
        self._numbers = itertools.count()
        self._futures = weakref.WeakValueDictionary[int, asyncio.Future[Any]]()
        self._unseen: list[str] = []

    def create_future(self) -> asyncio.Future[Any]:
        future = self._futures[next(self._numbers)] = super().create_future()
        return future

    def time(self) -> float:
        return time()

    def is_running(self) -> bool:
        return True

    def close(self) -> None:
        pass

    def _write_to_self(self) -> None:
        pass

    def create_task(self, coro: Any, **options: Any) -> asyncio.Task[Any]:
        coroutine = coro if inspect.iscoroutine(coro) else as_coroutine(coro)
        task = self._futures[next(self._numbers)] = super().create_task(coroutine, **options)
        return task

    def run_in_executor(self, executor: Any, func: Callable[[*Args], Any], *args: *Args) -> Any:
        """There are no threads, so the function runs here."""

        async def run() -> Any:
            return func(*args)

        return self.create_task(run())

    def call_exception_handler(self, context: dict[str, Any]) -> None:
        """A future that is collected reports here any error that nobody took from it."""
        if error := context.get("exception"):
            self._unseen.append(f"{type(error).__name__}: {error}")

    def run_until_complete(self, future: Any) -> Any:
        if not inspect.isawaitable(future):
            return future
        task = asyncio.tasks.ensure_future(future, loop=self)
        self._run_until(task.done)
        return task.result()

    def finish_started_work(self) -> None:
        """Lets tasks that nothing awaits make their tool calls. It waits for no timer alone."""
        self._run_until(lambda: not self._ready and not pending.is_awaited())

    def take_unseen_errors(self) -> list[str]:
        """The errors of tasks and calls that nothing has awaited."""
        for future in list(self._futures.values()):
            if future._log_traceback:
                self.call_exception_handler({"exception": future.exception()})
        unseen, self._unseen = self._unseen, []
        return unseen

    def count_sleepers(self) -> int:
        """How many tasks would go on, if time passed."""
        return sum(map(_is_asleep, list(self._futures.values())))

    def _run_until(self, is_over: Callable[[], bool]) -> None:
        caller = asyncio.current_task(self)
        if caller:
            asyncio._leave_task(self, caller)
        try:
            while not is_over():
                self._step()
        finally:
            if caller:
                asyncio._enter_task(self, caller)

    def _step(self) -> None:
        while self._scheduled and (
            self._scheduled[0].cancelled() or self._scheduled[0].when() < time() + _INSTANT
        ):
            self._ready.append(heapq.heappop(self._scheduled))
        if self._ready:
            handle = self._ready.popleft()
            if not handle.cancelled():
                handle._run()
        elif self._scheduled:
            pending.wait(self._scheduled[0].when() - time())
        elif pending.is_awaited():
            pending.wait(None)
        else:
            raise RuntimeError("deadlock: every task is waiting for another")


def _is_asleep(future: asyncio.Future[Any]) -> bool:
    inner = future.get_coro() if isinstance(future, asyncio.Task) and not future.done() else None
    if inspect.iscoroutine(inner) and inner.cr_code.co_name == "<module>":
        # The cell's own top level, which an answer is meant to end.
        return False
    # A task that is only a sleep has nothing left to do.
    while inner := getattr(inner, "cr_await", None):
        if getattr(inner, "cr_code", None) is asyncio.tasks.sleep.__code__:
            return True
    return False


def sleep(seconds: float) -> None:
    if seconds < 0:
        raise ValueError("sleep length must be non-negative")
    deadline = time() + seconds
    while deadline - time() > _INSTANT:
        pending.wait(deadline - time())


loop = Loop()
