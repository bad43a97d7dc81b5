"""Makes `await` optional: a call blocks, unless rewrite.py saw that an awaitable is wanted."""

import asyncio
import concurrent.futures
import functools
import time
import types
from collections.abc import Callable, Iterable
from typing import Any

from .loop import as_coroutine, loop, sleep


class Awaitless:
    """Something that can be called for its result, or started for an awaitable."""

    __slots__ = ()

    def start(self, /, *args: Any, **keywords: Any) -> Any:
        raise NotImplementedError

    def __call__(self, /, *args: Any, **keywords: Any) -> Any:
        return loop.run_until_complete(self.start(*args, **keywords))


class AsyncFunction(Awaitless):
    """A cell's own `async def`, or one of asyncio's functions."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.__wrapped__ = function
        self.__name__ = function.__name__
        self.__doc__ = function.__doc__

    def start(self, /, *args: Any, **keywords: Any) -> Any:
        return self.__wrapped__(*args, **keywords)

    def __get__(self, instance: object, owner: type | None = None) -> "AsyncFunction":
        if instance is None:
            return self
        return AsyncFunction(types.MethodType(self.__wrapped__, instance))

    def __repr__(self) -> str:
        return f"<async function {self.__name__}>"


def awaited(function: Any) -> Any:
    """What to call in place of a function whose result is awaited on the spot."""
    if isinstance(function, types.MethodType) and isinstance(function.__func__, Awaitless):
        return functools.partial(function.__func__.start, function.__self__)
    return function.start if isinstance(function, Awaitless) else function


def scheduled(function: Any) -> Any:
    """The same for a result on its way to `gather`. A future can be awaited twice, and saved."""
    start = awaited(function)
    if start is function:
        return function
    return lambda *args, **keywords: ensure_future(start(*args, **keywords))


def ensure_future(value: Any, **_: Any) -> asyncio.Future[Any]:
    return value if asyncio.isfuture(value) else loop.create_task(value)


def gather(*items: Any, return_exceptions: bool = False) -> Any:
    # One coroutine given twice has to become one task.
    futures = {id(item): item for item in items}
    futures = {key: ensure_future(item) for key, item in futures.items()}
    ordered = (futures[id(item)] for item in items)
    return asyncio.tasks.gather(*ordered, return_exceptions=return_exceptions)


def wait(items: Iterable[Any], **options: Any) -> Any:
    return asyncio.tasks.wait([ensure_future(item) for item in items], **options)


def wait_for(item: Any, timeout: float | None) -> Any:
    return asyncio.tasks.wait_for(ensure_future(item), timeout)


def as_completed(items: Iterable[Any], **options: Any) -> Any:
    return asyncio.tasks.as_completed([ensure_future(item) for item in items], **options)


def run(value: Any, **_: Any) -> Any:
    return loop.run_until_complete(value)


def get_loop() -> asyncio.AbstractEventLoop:
    return loop


def set_loop(_: object) -> None:
    pass


class ThreadPoolExecutor(concurrent.futures.Executor):
    """There are no threads, so each job runs as it is submitted."""

    def __init__(self, *_: Any, **__: Any) -> None:
        pass

    def submit(self, fn: Callable[..., Any], /, *args: Any, **keywords: Any) -> Any:
        future: concurrent.futures.Future[Any] = concurrent.futures.Future()
        try:
            future.set_result(fn(*args, **keywords))
        except Exception as error:
            future.set_exception(error)
        return future


# The names that rewrite.py puts into a cell.
HOOKS = {
    "__async_function__": AsyncFunction,
    "__awaited__": awaited,
    "__scheduled__": scheduled,
    "__as_coroutine__": as_coroutine,
    "__block_on__": run,
}


def install() -> None:
    asyncio._set_running_loop(loop)
    replace(time, sleep=sleep)
    replace(concurrent.futures, ThreadPoolExecutor=ThreadPoolExecutor)
    replace(asyncio, run=run, ensure_future=ensure_future, as_completed=as_completed)
    replace(asyncio, get_event_loop=get_loop, new_event_loop=get_loop, set_event_loop=set_loop)
    waiting: list[Any] = [gather, wait, wait_for, asyncio.tasks.sleep, asyncio.to_thread]
    replace(asyncio, **{function.__name__: AsyncFunction(function) for function in waiting})


# Saved variables name a replacement by its place in the standard library, which will not move.
public_names: dict[int, tuple[str, str]] = {}


def replace(module: types.ModuleType, **replacements: Any) -> None:
    for name, replacement in replacements.items():
        setattr(module, name, replacement)
        public_names[id(replacement)] = module.__name__, name
