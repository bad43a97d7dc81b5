"""Has `open` and `os` serve the session's files. pathlib, glob and zipfile are built on those."""

import builtins
import contextlib
import errno
import functools
import io
import os
import stat
import time
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

from . import awaitless, files
from .files import FOLDER, Folder


def _stat(name: str, **_: Any) -> os.stat_result:
    mode, size = (stat.S_IFREG | 0o644, files.size_of(name)) if name else (stat.S_IFDIR, 0)
    now = int(time.time())
    return os.stat_result((mode, hash(name) % 2**31, 0, 1, 0, 0, size, now, now, now))


def _listdir(name: str) -> list[str]:
    if name:
        files.fail(errno.ENOTDIR if name in files.names() else errno.ENOENT, name)
    return files.names()


def _mkdir(name: str, *_: Any) -> NoReturn:
    if name:
        files.fail(errno.EPERM, name, "There are no folders here. Give each file a plain name")
    files.fail(errno.EEXIST, FOLDER)


class Entry:
    """As `os.DirEntry`."""

    def __init__(self, folder: str, name: str) -> None:
        self.name, self.path = name, os.path.join(folder, name)

    def __fspath__(self) -> str:
        return self.path

    def stat(self, **_: Any) -> os.stat_result:
        return _stat(self.name)

    def is_file(self, **_: Any) -> bool:
        return True

    def is_dir(self, **_: Any) -> bool:
        return False

    is_symlink = is_junction = is_dir


class Entries(contextlib.AbstractContextManager[Any], Iterator[Entry]):
    def __init__(self, path: Any) -> None:
        self._folder, self._names = os.fsdecode(path), iter(os.listdir(path))

    def __next__(self) -> Entry:
        return Entry(self._folder, next(self._names))

    def close(self, *_: object) -> None:
        pass

    __exit__ = close


def install() -> None:
    def serving(system: Callable[..., Any], own: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(system)
        def function(path: Any = ".", *args: Any, **keywords: Any) -> Any:
            if not files.holds(path):
                return system(path, *args, **keywords)
            return own(path if own is Entries else files.name_of(path), *args, **keywords)

        return function

    system_open, system_getcwd = io.open, os.getcwd

    @functools.wraps(system_open)
    def open_file(file: Any, mode: str = "r", *args: Any, **keywords: Any) -> Any:
        name = files.name_of(file)
        # A path with folders in it is more likely meant for a tool.
        if name is not None and (Folder.in_use or ("r" not in mode and "/" not in name)):
            return files.open_file(name, mode, *args, **keywords)
        return system_open(file, mode, *args, **keywords)

    served: dict[str, Callable[..., Any]] = {
        "stat": _stat, "lstat": _stat, "listdir": _listdir, "scandir": Entries, "mkdir": _mkdir,
        "remove": files.remove, "unlink": files.remove,
        "rename": files.rename, "replace": files.rename,
    }  # fmt: skip
    awaitless.replace(os, **{name: serving(getattr(os, name), own) for name, own in served.items()})
    awaitless.replace(os, getcwd=lambda: FOLDER if Folder.in_use else system_getcwd())
    awaitless.replace(io, open=open_file)
    awaitless.replace(builtins, open=open_file)
