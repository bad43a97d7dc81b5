"""The namespace that cells share, and the source behind each piece of their code."""

import ast
import functools
import types

from .rewrite import rewrite

SKILL_FILE = "<skill "

main = types.ModuleType("__main__")
sources: dict[str, str] = {}


@functools.cache
def compile_cell(source: str) -> types.CodeType:
    filename = f"<cell {len(sources)}>"
    sources[filename] = source
    program = rewrite(source, filename)
    code: types.CodeType = compile(program, filename, "exec", flags=ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
    return code


def is_from_cell(code: types.CodeType) -> bool:
    return code.co_filename in sources


def is_from_skill(code: types.CodeType) -> bool:
    return code.co_filename.startswith(SKILL_FILE)


def find_code(parent: types.CodeType, name: str, line: int) -> list[types.CodeType]:
    """Lists the functions with this name and line: a line may hold several lambdas."""
    found = []
    for code in parent.co_consts:
        if isinstance(code, types.CodeType):
            if (code.co_name, code.co_firstlineno) == (name, line):
                found.append(code)
            found += find_code(code, name, line)
    return found
