"""Skills: functions whose code the host keeps, so that no variable ever holds an old version."""

import ast
import builtins
import contextlib
from typing import Any

from . import tools
from .awaitless import Awaitless, awaited
from .cells import SKILL_FILE, main, sources
from .loop import as_coroutine, loop
from .rewrite import rewrite
from .to_json import to_json

# The host checks and records this many calls a cell. Later ones only fetch code that is missing.
REPORTED_CALLS = 50
# Larger arguments and results are left out of those reports.
REPORTED_BYTES = 20_000

_functions: dict[str, Any] = {}
# The skill of each call that the host was told of.
_reported: list[str] = []


class Skill(Awaitless):
    __slots__ = ("__name__",)

    def __init__(self, name: str) -> None:
        self.__name__ = name

    def __call__(self, /, *args: Any, **keywords: Any) -> Any:
        name = self.__name__
        if name in _functions and len(_reported) >= REPORTED_CALLS:
            return _functions[name](*args, **keywords)
        call, reply = _begin(name, args, keywords)
        if "earlier" in reply:
            return reply["earlier"]
        try:
            return _end(call, _functions[name](*args, **keywords))
        except Exception:
            _tell("skill_ended", call, failed=True)
            raise

    def start(self, /, *args: Any, **keywords: Any) -> Any:
        return loop.create_task(self._run(args, keywords))

    async def _run(self, args: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        name = self.__name__
        if name in _functions and len(_reported) >= REPORTED_CALLS:
            return await as_coroutine(awaited(_functions[name])(*args, **keywords))
        call, reply = _begin(name, args, keywords)
        if "earlier" in reply:
            return reply["earlier"]
        try:
            return _end(call, await as_coroutine(awaited(_functions[name])(*args, **keywords)))
        except Exception:
            _tell("skill_ended", call, failed=True)
            raise

    def __repr__(self) -> str:
        return f"<skill {self.__name__}>"


def define(name: str) -> None:
    """Comes after the variables are restored, since one of them may be older than the skill."""
    tools.own_names.append(name)
    setattr(builtins, name, Skill(name))
    if name in vars(main):
        tools.rename_variable(name, vars(main).pop(name), "skill")


def compile_skill(name: str, source: str) -> Any:
    filename = f"{SKILL_FILE}{name}>"
    sources[filename] = source
    return compile(rewrite(source, filename), filename, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)


def _begin(name: str, args: tuple[Any, ...], keywords: dict[str, Any]) -> tuple[int, Any]:
    """The call's number, and a reply that has an `earlier` result if the call would repeat one."""
    call = len(_reported)
    _reported.append(name)
    given = _small(given=[args, keywords])
    reply = _tell("skill_began", call, wants_code=name not in _functions, **given)
    if "code" in reply:
        # A namespace of its own, so that no variable of a cell can change what it does.
        namespace: dict[str, Any] = {"__name__": "skill"}
        for alias, to in reply["bindings"].items():
            if "." in alias:
                tools.attach(alias, **to)
            else:
                server = tools.Server(to["server"])
                namespace[alias] = server[to["tool"]] if "tool" in to else server
        exec(compile_skill(name, reply["code"]), namespace)
        _functions[name] = namespace[name]
    return call, reply


def _end(call: int, value: Any) -> Any:
    _tell("skill_ended", call, failed=False, **_small(value=value))
    return value


def _small(**fields: Any) -> dict[str, Any]:
    """The fields if they are short, plain data. Writing an iterator as JSON would use it up."""
    with contextlib.suppress(Exception):
        if _is_plain(fields, [REPORTED_BYTES]) and len(to_json(fields)) <= REPORTED_BYTES:
            return fields
    return {}


def _is_plain(value: Any, room: list[int]) -> bool:
    room[0] -= 1 + (len(value) if isinstance(value, str) else 0)
    if room[0] < 0 or hasattr(value, "__next__") or hasattr(value, "__await__"):
        return False
    if isinstance(value, dict | list | tuple):
        parts = value.values() if isinstance(value, dict) else value
        return all(_is_plain(part, room) for part in parts)
    return True


def _tell(action: str, call: int, **fields: Any) -> Any:
    return tools.ask_host({"action": action, "name": _reported[call], "call": call, **fields})
