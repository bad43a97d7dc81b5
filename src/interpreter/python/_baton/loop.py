"""The cell's one event loop. It always counts as running, and may be entered from within itself."""

import asyncio
import collections
import gc
import heapq
import inspect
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
        return super().create_task(coroutine, **options)

    def run_in_executor(self, executor: Any, func: Callable[[*Args], Any], *args: *Args) -> Any:
        """There are no threads, so the function runs here."""

        async def run() -> Any:
            return func(*args)

        return self.create_task(run())

    def call_exception_handler(self, context: dict[str, Any]) -> None:
        if error := context.get("exception"):
            print(f"A task that was never awaited failed: {type(error).__name__}: {error}")

    def run_until_complete(self, future: Any) -> Any:
        if not inspect.isawaitable(future):
            return future
        task = asyncio.tasks.ensure_future(future, loop=self)
        caller = asyncio.current_task(self)
        if caller:
            asyncio._leave_task(self, caller)
        try:
            while not task.done():
                self._step()
        finally:
            if caller:
                asyncio._enter_task(self, caller)
        return task.result()

    def finish_started_work(self) -> None:
        """Lets tasks that nothing awaits make their tool calls. It waits for no timer alone."""
        if not self._ready and not pending.is_awaited():
            return
        while self._ready or pending.is_awaited():
            self._step()
        # A task reports an error that nobody saw when it is collected.
        gc.collect()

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


def sleep(seconds: float) -> None:
    if seconds < 0:
        raise ValueError("sleep length must be non-negative")
    deadline = time() + seconds
    while deadline - time() > _INSTANT:
        pending.wait(deadline - time())


loop = Loop()
