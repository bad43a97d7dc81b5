"""Servers, their tools, and the built-ins that find and load them."""

import asyncio
import builtins
import importlib.machinery
import sys
import types
from typing import Any

from . import pending
from .awaitless import Awaitless, public_names
from .cells import main
from .to_json import to_json

MAX_NAME = 1_000
MAX_QUERY = 10_000

bindings: dict[str, "Server | Tool"] = {}


def _start(request: dict[str, Any]) -> asyncio.Future[Any]:
    return pending.start(to_json(request, depth=-1))


def _block(reply: asyncio.Future[Any]) -> Any:
    """Waits without running other tasks, as a function that is not awaited should."""
    while not reply.done():
        pending.wait(None)
    return reply.result()


def ask_host(request: dict[str, Any]) -> Any:
    return _block(_start(request))


class Tool(Awaitless):
    __slots__ = ("__name__", "server")

    def __init__(self, server: str, name: str) -> None:
        self.server = server
        self.__name__ = name

    def start(self, /, *args: Any, **keywords: Any) -> asyncio.Future[Any]:
        names = {"server": self.server, "tool": self.__name__}
        return _start({"action": "call", **names, "positional": args, "keywords": keywords})

    def __call__(self, /, *args: Any, **keywords: Any) -> Any:
        return _block(self.start(*args, **keywords))

    def __repr__(self) -> str:
        return f"<tool {self.__name__} of {self.server}>"


class Server:
    """Every attribute is a tool, so its own state has a name that no tool can have."""

    __slots__ = ("__server__",)
    __all__ = ()
    __iter__ = None

    def __init__(self, name: str) -> None:
        self.__server__ = name

    def __getattr__(self, name: str) -> Tool:
        if name.startswith("__") and name.endswith("__"):
            raise AttributeError(name)
        return self[name]

    def __getitem__(self, name: str) -> Tool:
        return Tool(self.__server__, _name(name, "a tool's name"))

    def __repr__(self) -> str:
        return f"<server {self.__server__}>"


class ServerImporter:
    """Serves `import weather` and `from weather import get_forecast`."""

    def find_spec(self, name: str, *_: object) -> importlib.machinery.ModuleSpec | None:
        loader: Any = self
        return importlib.machinery.ModuleSpec(name, loader) if name in bindings else None

    def create_module(self, spec: importlib.machinery.ModuleSpec) -> object:
        return bindings[spec.name]

    def exec_module(self, _: object) -> None:
        pass


def bind(name: str, server: str, tool: str | None = None) -> "Server | Tool":
    """Bindings sit among the built-ins, where a variable can shadow them and none is saved."""
    if name in bindings or not hasattr(builtins, name):
        bindings[name] = Server(server) if tool is None else Tool(server, tool)
        setattr(builtins, name, bindings[name])
    return bindings.get(name) or Server(server)


def attach(path: str, server: str, tool: str) -> None:
    """Makes `module.name` a tool, as in `email.send(...)` or `from tools import send`."""
    module_name, _, name = path.partition(".")
    try:
        module = importlib.import_module(module_name)
    except ImportError:
        module = sys.modules[module_name] = types.ModuleType(module_name)
    if not hasattr(module, name):
        setattr(module, name, Tool(server, tool))
    if not hasattr(builtins, module_name):
        setattr(builtins, module_name, module)


def _name(value: object, what: str) -> str:
    if isinstance(value, Server):
        return value.__server__
    if isinstance(value, Tool):
        return value.__name__
    if not isinstance(value, str):
        raise TypeError(f"{what} must be a string, not {type(value).__name__}")
    if len(value) > MAX_NAME:
        raise ValueError(f"{what} may have at most {MAX_NAME} characters")
    return value


def _load(request: dict[str, Any]) -> object:
    loaded = ask_host(request)
    server = bind(loaded["alias"], loaded["server"])
    _move_aside(loaded["alias"], loaded["server"])
    return server


def _move_aside(alias: str, server: str) -> None:
    """Frees a server's name of a variable that shadows it."""
    variables = vars(main)
    shadow = variables.get(alias)
    if isinstance(shadow, Server) and shadow.__server__ == server:
        return
    variables.pop(alias, None)
    if shadow is None or isinstance(shadow, Server | Tool | types.ModuleType):
        return
    rename_variable(alias, shadow, "server")


def rename_variable(old: str, value: object, hidden: str) -> None:
    name = f"{old}_value"
    while name in vars(main):
        name += "_"
    vars(main)[name] = value
    print(f"The variable {old} hid that {hidden}, and is now called {name}.")


def search_tools(query: str) -> Any:
    """Shows the tools, on any server, that match the words of the query."""
    text = " ".join(map(str, query)) if isinstance(query, list | tuple) else str(query)
    return ask_host({"action": "search_tools", "query": text[:MAX_QUERY]})


def load_server(name: "str | Server", page: int = 1) -> object:
    """Shows the names of a server's tools, and returns the server."""
    if type(page) is not int or not 1 <= page < 2**31:
        raise ValueError("page must be a whole number, from 1")
    return _load({"action": "load_server", "server": _name(name, "a server's name"), "page": page})


def load_tools(server: "str | Server", *more: Any, names: Any = None) -> object:
    """Shows the signatures of the named tools, or of all, and returns the server."""
    groups = [group for group in (*more, names) if group is not None]
    tools = [
        _name(name, "a tool's name")
        for group in groups
        for name in (group if isinstance(group, list | tuple | set) else [group])
    ]
    if len(tools) > MAX_NAME:
        raise ValueError(f"load_tools takes at most {MAX_NAME} names")
    return _load(
        {"action": "load_tools", "server": _name(server, "a server's name"), "tools": tools}
    )


LOADING = {function.__name__: function for function in (search_tools, load_server, load_tools)}
# A model that defines one of these would otherwise lose the real one for the whole session.
own_names = [*LOADING, "final_answer"]


def define(name: str) -> None:
    """Adds a built-in that the host declares, checks and runs."""

    def function(*args: Any, **keywords: Any) -> Any:
        request = {"action": "built_in", "name": name, "positional": args, "keywords": keywords}
        return ask_host(request)

    function.__name__ = function.__qualname__ = name
    public_names[id(function)] = "builtins", name
    own_names.append(name)
    setattr(builtins, name, function)


def show_help(subject: object = None) -> None:
    """`help` on a tool or server shows its signatures, not the class behind it."""
    if isinstance(subject, Tool):
        load_tools(subject.server, subject)
    elif isinstance(subject, Server):
        load_tools(subject)
    elif subject is not None:
        importlib.import_module("pydoc").help(subject)
