"""Reads a skill's source when it is saved. None of it is run."""

import ast
import builtins
import dis
import importlib.util
import inspect
import re
import types
from collections.abc import Iterator
from typing import Any

from .skills import compile_skill

Function = ast.FunctionDef | ast.AsyncFunctionDef

TASK = re.compile(r"^[ \t]*Task:[ \t]*", re.MULTILINE | re.IGNORECASE)
JSON_TYPES = {
    "str": "string", "int": "integer", "float": "number", "bool": "boolean", "list": "array",
    "dict": "object",
}  # fmt: skip


class RefusalError(Exception):
    pass


def read(name: str, source: str) -> dict[str, Any]:
    """What the host needs to know of a skill, or the `error` that is wrong with it."""
    try:
        function = _function_in(ast.parse(source), name)
        code = compile_skill(name, source)
        description, uses = _docstring_of(function, source)
        return {
            "signature": f"{name}({_spaced(function.args)})",
            "parameters": _parameters_of(function),
            "description": description,
            "uses": uses,
            "globals": sorted({*_globals_of(code)} - {name, *vars(builtins)}),
            "attributes": sorted({*_attributes_in(function)}),
            "missingModules": sorted({*_missing_modules(function)}),
        }
    except SyntaxError as error:
        place = (
            f" at line {error.lineno}: {(error.text or '').strip()[:200]}" if error.lineno else ""
        )
        return {"error": f"there is a syntax error ({error.msg}){place}"}
    except RefusalError as refusal:
        return {"error": str(refusal)}


def _function_in(tree: ast.Module, name: str) -> Function:
    function = next((n for n in tree.body if isinstance(n, Function) and n.name == name), None)
    if function is None:
        raise RefusalError(f"it defines no function named {name}. Begin it with `def {name}(`")
    if other := next((node for node in tree.body if node is not function), None):
        raise RefusalError(
            f"line {other.lineno} is outside the function. "
            f"Move imports, constants and helpers inside {name}"
        )
    if function.decorator_list:
        raise RefusalError("the function has a decorator. Remove it")
    if function.args.posonlyargs or function.args.vararg or function.args.kwarg:
        raise RefusalError("a model gives each value by name. Remove `/`, `*args` and `**kwargs`")
    if any(_yields(statement) for statement in function.body):
        raise RefusalError("the function yields. Return a list")
    return function


def _yields(node: ast.AST) -> bool:
    if isinstance(node, Function | ast.Lambda):
        return False
    is_yield = isinstance(node, ast.Yield | ast.YieldFrom)
    return is_yield or any(map(_yields, ast.iter_child_nodes(node)))


def _spaced(arguments: ast.arguments) -> str:
    """As tools' signatures are written: `ast.unparse` puts no spaces around a default's sign."""
    return ", ".join(
        ast.unparse(argument) + (f" = {ast.unparse(default)}" if default else "")
        for argument, default in _with_defaults(arguments)
    )


def _with_defaults(arguments: ast.arguments) -> list[tuple[ast.arg, ast.expr | None]]:
    lacking = [None] * (len(arguments.args) - len(arguments.defaults))
    defaults = [*lacking, *arguments.defaults, *arguments.kw_defaults]
    return list(zip([*arguments.args, *arguments.kwonlyargs], defaults, strict=True))


def _parameters_of(function: Function) -> list[dict[str, Any]]:
    def type_of(argument: ast.arg) -> str | None:
        text = ast.unparse(argument.annotation).lower() if argument.annotation else ""
        found = re.fullmatch(r"(\w+)(?:\[.*\])?(?: \| none)?", text)
        return JSON_TYPES.get(found[1]) if found else None

    return [
        {"name": argument.arg, "type": type_of(argument), "required": default is None}
        for argument, default in _with_defaults(function.args)
    ]


def _docstring_of(function: Function, source: str) -> tuple[str, list[dict[str, str]]]:
    text = ast.get_docstring(function) or ""
    description = re.split(r"\n\s*\n", TASK.split(text)[0].strip())[0]
    if not description:
        raise RefusalError("it needs a docstring that begins by saying what the function does")
    try:
        return description, _uses_in(text, function)
    except RefusalError:
        # A `\n` in one of a use's strings breaks its line, unless the docstring is read as written.
        written = (ast.get_source_segment(source, function.body[0]) or "").lstrip("rRuU")
        quotes = 3 if written[:3] in ('"""', "'''") else 1
        return description, _uses_in(inspect.cleandoc(written[quotes:-quotes]), function)


def _uses_in(docstring: str, function: Function) -> list[dict[str, str]]:
    opening = re.compile(
        rf"^[ \t]*(?:>>>|Call:)?[ \t]*(?=(?:print\()?(?:await )?{function.name}\()", re.MULTILINE
    )
    uses = []
    for part in TASK.split(docstring)[1:]:
        task, *rest = opening.split(part, maxsplit=1)
        call = _call_in(rest[0], function) if rest and task.strip() else None
        if call is None:
            raise RefusalError(
                f"the use `Task: {task.strip()[:80]}` needs the task on that line, "
                f"and on the next a whole call of {function.name} with values for its parameters"
            )
        uses.append({"task": task.strip(), "call": call})
    return uses


def _call_in(text: str, function: Function) -> str | None:
    """The call that a text opens with, on one line, if its arguments fit the function."""
    lines = text.split("\n")
    for count in range(1, len(lines) + 1):
        source = "\n".join(lines[:count])
        try:
            tree = ast.parse(source)
        except SyntaxError:
            continue
        for node in ast.walk(tree):
            if isinstance(node, ast.Call) and ast.unparse(node.func) == function.name:
                written = ast.get_source_segment(source, node) or ""
                call = ast.unparse(node) if "\n" in written else written
                return call if _fits(node, function) else None
    return None


def _fits(call: ast.Call, function: Function) -> bool:
    positional = [argument.arg for argument in function.args.args[: len(call.args)]]
    given = [*positional, *(keyword.arg for keyword in call.keywords)]
    parameters = _parameters_of(function)
    required = {each["name"] for each in parameters if each["required"]}
    is_once = len({*given}) == len(call.args) + len(call.keywords)
    return is_once and required <= {*given} <= {each["name"] for each in parameters}


def _globals_of(code: types.CodeType) -> Iterator[str]:
    # Annotations are never evaluated, so they may name what was never imported.
    if code.co_name == "__annotate__":
        return
    for instruction in dis.get_instructions(code):
        is_default = instruction.opname == "LOAD_NAME" and code.co_name == "<module>"
        if is_default or instruction.opname == "LOAD_GLOBAL":
            yield instruction.argval
    for inner in code.co_consts:
        if isinstance(inner, types.CodeType):
            yield from _globals_of(inner)


def _attributes_in(function: Function) -> Iterator[tuple[str, str]]:
    for node in ast.walk(function):
        if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name):
            yield node.value.id, node.attr


def _missing_modules(function: Function) -> Iterator[str]:
    for node in ast.walk(function):
        names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        if isinstance(node, ast.ImportFrom):
            names = [node.module or "."]
        for module in (name.partition(".")[0] for name in names):
            if not module or importlib.util.find_spec(module) is None:
                yield module or "."
