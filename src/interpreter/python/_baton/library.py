"""The standard library and the time zones, read from the host's library file on demand."""

import importlib.machinery
import io
import marshal
import sys
import types
import zlib
import zoneinfo
from os import pread
from typing import Any

from . import channel

# File name to offset and size.
index: dict[str, tuple[int, int]] = {}
in_image: set[str] = set()
# The build reads the same file from disk, under another number.
descriptor = channel.LIBRARY


def _read(file: str) -> bytes:
    offset, size = index[file]
    return zlib.decompress(pread(descriptor, size, offset))


def _file_of(module: str) -> str | None:
    stem = module.replace(".", "/")
    return next((file for file in (f"{stem}/__init__.py", f"{stem}.py") if file in index), None)


def loaded_under(package: str) -> list[str]:
    """The submodules that cells have imported, which a later cell will expect to find."""
    return sorted(name for name in sys.modules.keys() - in_image if name.startswith(f"{package}."))


class Importer:
    def find_spec(self, name: str, *_: object) -> importlib.machinery.ModuleSpec | None:
        file = _file_of(name)
        if file is None:
            return None
        loader: Any = self
        is_package = file.endswith("/__init__.py")
        spec = importlib.machinery.ModuleSpec(name, loader, origin=file, is_package=is_package)
        spec.has_location = True
        return spec

    def create_module(self, _: object) -> None:
        return None

    def exec_module(self, module: types.ModuleType) -> None:
        exec(marshal.loads(_read(str(module.__file__))), vars(module))


def _open_zone(key: str) -> io.BytesIO:
    if f"zoneinfo/{key}" not in index:
        raise zoneinfo.ZoneInfoNotFoundError(f"no time zone {key}; names are like Europe/Oslo")
    return io.BytesIO(_read(f"zoneinfo/{key}"))


def available_timezones() -> set[str]:
    files = (file for file in index if file.startswith("zoneinfo/") and not file.endswith(".py"))
    return {file.removeprefix("zoneinfo/") for file in files}


def install_time_zones() -> None:
    zoneinfo.reset_tzpath([])
    vars(sys.modules["zoneinfo._common"])["load_tzdata"] = _open_zone
    zoneinfo.available_timezones = available_timezones
