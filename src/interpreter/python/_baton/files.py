"""The session's files, as one folder with no others in it, which is the working directory.

A cell reads the versions that its host pinned when it began, a block at a time. What it writes
stays here until it ends. Any path outside the folder goes on to the system, which has no files.
"""

import base64
import codecs
import errno
import functools
import io
import os
import re
import unicodedata
import weakref
from collections.abc import Iterator
from typing import Any, NoReturn

from . import channel

FOLDER = "/files"
BLOCK_BYTES = 1 << 20
# As FileName in api/files.ts, which counts characters as this does.
_NAME = re.compile(r"[^/\\\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]{1,255}")
_MODE = re.compile(r"(?=[bt+]*[rwxa][bt+]*\Z)(?!.*(?:[bt].*[bt]|\+.*\+))")


class Folder:
    # False for a cell that has nothing to do with files, such as a grader's.
    exists = False
    writable = False
    # Until the session has a file, Python says that it has none and points to the tools.
    in_use = False


# A stored file is its size, and one that this cell wrote is its bytes.
_files: dict[str, int | bytearray] = {}
_stored: set[str] = set()
_writers: list[weakref.ref[io.IOBase]] = []


class SessionFile(io.RawIOBase):
    def __init__(self, name: str, mode: str, content: int | bytearray) -> None:
        self.name, self.mode = name, mode
        self._content = content
        self._at = _size(content) if "a" in mode else 0

    def readable(self) -> bool:
        return "r" in self.mode or "+" in self.mode

    def writable(self) -> bool:
        return "r" not in self.mode or "+" in self.mode

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        at = offset + (0, self._at, _size(self._content))[whence]
        if at < 0:
            fail(errno.EINVAL, self.name)
        self._at = at
        return at

    def readinto(self, buffer: Any) -> int:
        if self._at >= _size(self._content):
            return 0
        index, start = divmod(self._at, BLOCK_BYTES)
        if isinstance(self._content, int):
            part: bytes | bytearray = _block(self.name, index)[start : start + len(buffer)]
        else:
            part = self._content[self._at : self._at + len(buffer)]
        buffer[: len(part)] = part
        self._at += len(part)
        return len(part)

    def write(self, data: Any) -> int:
        content = self._content
        assert isinstance(content, bytearray)
        start = len(content) if "a" in self.mode else self._at
        end = start + len(data)
        if end > len(content):
            self.truncate(end)
        content[start:end] = data
        self._at = end
        return len(data)

    def truncate(self, size: int | None = None) -> int:
        content, size = self._content, self._at if size is None else size
        if not isinstance(content, bytearray):
            raise io.UnsupportedOperation("truncate")
        _check_room(self.name, size - len(content))
        content[size:] = bytes(max(0, size - len(content)))
        return size


def _size(content: int | bytearray) -> int:
    return content if isinstance(content, int) else len(content)


def fail(code: int, name: str, message: str | None = None) -> NoReturn:
    raise OSError(code, message or os.strerror(code), name)


def _check_room(name: str, more: int) -> None:
    limit = channel.limits["files"]
    if more + sum(len(each) for each in _files.values() if isinstance(each, bytearray)) > limit:
        fail(errno.EFBIG, name, f"One block of code may write {limit >> 20} MB of files")


def _fetch(name: str, **part: object) -> bytes:
    if not channel.is_running():
        raise RuntimeError("no file can be read while variables are saved or restored")
    channel.send(channel.encode({"file": name, **part}))
    channel.suspend()
    reply = channel.receive()
    if "error" in reply:
        fail(errno.EIO, name, reply["error"])
    return os.read(channel.FILES, reply["size"])


@functools.lru_cache(maxsize=2)
def _block(name: str, index: int) -> bytes:
    return _fetch(name, offset=index * BLOCK_BYTES, length=BLOCK_BYTES)


def _editable(name: str) -> bytearray:
    content = _files[name]
    if isinstance(content, bytearray):
        return content
    _check_room(name, content)
    blocks = range(-(-content // BLOCK_BYTES))
    return bytearray().join([_block(name, index) for index in blocks])


def name_of(path: Any) -> str | None:
    """What a path names in the folder: "" for the folder itself, and None if it lies outside."""
    if not Folder.exists or not isinstance(path, str | bytes | os.PathLike):
        return None
    whole = os.path.normpath(os.path.join(FOLDER, os.fsdecode(path)))
    if whole != FOLDER and not whole.startswith(f"{FOLDER}/"):
        return None
    return unicodedata.normalize("NFC", whole[len(FOLDER) + 1 :])


def size_of(name: str) -> int:
    if name not in _files:
        fail(errno.ENOENT if name else errno.EISDIR, name or FOLDER)
    return _size(_files[name])


def _check_name(name: str) -> None:
    if not Folder.writable:
        fail(errno.ENOSYS, name, "This Baton has no bucket (BATON_FILES) to keep files in")
    if not _NAME.fullmatch(name):
        fail(errno.EINVAL, name, "Give a plain name of up to 255 characters, with no folder")


def _raw(name: str, mode: str) -> SessionFile:
    if "r" in mode:
        size_of(name)
        if "+" not in mode:
            return SessionFile(name, mode, _files[name])
    _check_name(name)
    if "x" in mode and name in _files:
        fail(errno.EEXIST, name)
    _files[name] = _editable(name) if name in _files and "w" not in mode else bytearray()
    Folder.in_use = True
    return SessionFile(name, mode, _files[name])


def _blocks(name: str) -> Iterator[bytes]:
    content = _files[name]
    for index, at in enumerate(range(0, _size(content), BLOCK_BYTES)):
        yield (
            _block(name, index)
            if isinstance(content, int)
            else bytes(content[at : at + BLOCK_BYTES])
        )


def _narrow_encoding(name: str) -> str:
    """The first block that is not ASCII decides. UTF-8 with a few bad bytes is still UTF-8."""
    rest = b""
    for block in _blocks(name):
        if b"\0" in block:
            return "utf-8"
        if not rest and block.isascii():
            continue
        block = rest + block
        text, used = codecs.utf_8_decode(block, "ignore", False)
        good, bad = len(text) - len(text.encode("ascii", "ignore")), used - len(text.encode())
        if good or bad:
            return "utf-8" if good > bad else "cp1252"
        rest = block[used:]
    return "cp1252" if rest else "utf-8"


@functools.cache
def _stored_encoding(name: str) -> str:
    return _narrow_encoding(name)


def _encoding_of(name: str, mode: str, asked: str | None) -> str:
    """Spreadsheets save text with a byte order mark, or in Windows-1252. Models expect neither."""
    if asked not in (None, "locale") and not codecs.lookup(str(asked)).name.startswith("utf-8"):
        return str(asked)
    start = next(_blocks(name), b"")
    if not start:
        return "utf-8" if asked in (None, "locale") else str(asked)
    if start.startswith(codecs.BOM_UTF16_BE) and "a" in mode:
        return "utf-16-be"
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    if start.startswith(codecs.BOM_UTF8):
        return "utf-8-sig"
    return (_stored_encoding if isinstance(_files[name], int) else _narrow_encoding)(name)


def open_file(
    name: str,
    mode: str = "r",
    buffering: int = -1,
    encoding: str | None = None,
    errors: str | None = None,
    newline: str | None = None,
) -> io.IOBase:
    if not _MODE.match(mode):
        raise ValueError(f"invalid mode: {mode!r}")
    raw = _raw(name, mode)
    if "b" not in mode:
        if isinstance(_files[name], int) and _block(name, 0).startswith(b"%PDF-"):
            raw, encoding = SessionFile(name, mode, bytearray(_fetch(name, pdf=True))), "utf-8"
        else:
            # Also for writing: what is added to a file has to be in its encoding.
            encoding = _encoding_of(name, mode, encoding)
    kind: Any = io.BufferedWriter if raw.writable() else io.BufferedReader
    file: io.IOBase = (io.BufferedRandom if "+" in mode else kind)(raw)
    if "b" not in mode:
        file = io.TextIOWrapper(file, encoding, errors, newline)  # type: ignore[type-var]
        file.mode = mode  # type: ignore[misc]
    if raw.writable():
        _writers.append(weakref.ref(file))
    return file


def is_session_file(value: object) -> bool:
    buffered = value.buffer if isinstance(value, io.TextIOWrapper) else value
    return (
        isinstance(buffered, io.BufferedIOBase)
        and type(getattr(buffered, "raw", None)) is SessionFile
    )


def remove(name: str) -> None:
    size_of(name)
    del _files[name]


def rename(name: str, target: Any) -> None:
    size_of(name)
    new = name_of(target) or f"/{os.fsdecode(target)}"
    _check_name(new)
    if new != name:
        _files[new] = _editable(name)
        del _files[name]


def holds(path: Any) -> bool:
    """Whether questions about a path can be answered."""
    return Folder.in_use and name_of(path) is not None


def mount(listed: list[tuple[str, int]] | None) -> None:
    """None if the deployment has nowhere to keep files."""
    Folder.exists, Folder.writable = True, listed is not None
    add(listed or [])


def add(listed: list[tuple[str, int]]) -> None:
    """Files that the session has, or that a tool has just given it."""
    for name, size in listed:
        _files[name] = size
        _stored.add(name)
        _block.cache_clear()
        _stored_encoding.cache_clear()
        Folder.in_use = True


class ToolFile(dict[str, Any]):
    """What stands for a file in a tool's result. Code that asks for its base64 still gets that."""

    def __missing__(self, key: str) -> str:
        if key not in ("data", "blob"):
            raise KeyError(key)
        with open_file(self["file"], "rb") as file:
            return base64.b64encode(file.read()).decode()

    def __reduce_ex__(self, _: object) -> tuple[Any, ...]:
        return dict, (dict(self),)


ToolFile.__name__ = "dict"


def with_files(value: Any) -> Any:
    if isinstance(value, list):
        return [with_files(item) for item in value]
    is_file = isinstance(value, dict) and "mimeType" in value and str(value.get("file")) in _files
    return ToolFile(value) if is_file else value


def names() -> list[str]:
    return sorted(_files)


def flush() -> list[str]:
    """Finishes the files that the cell left open, as Python does on exit. Returns any error."""
    errors = []
    for reference in _writers:
        try:
            if (file := reference()) and not file.closed:
                file.flush()
        except (OSError, ValueError) as error:
            errors.append(f"A file was cut short: {error}")
    return errors[:1]


def send_changes() -> list[tuple[str, int | None]]:
    """Sends the bytes that were written. Returns names and sizes, with None for a deletion."""
    changes: list[tuple[str, int | None]] = [
        (name, None) for name in sorted(_stored - _files.keys())
    ]
    for name, content in _files.items():
        if isinstance(content, bytearray):
            os.write(channel.FILES, content)
            changes.append((name, len(content)))
    return changes
