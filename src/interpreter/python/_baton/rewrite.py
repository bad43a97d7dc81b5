"""Changes a cell's syntax tree so that `await` is optional and its last value is shown.

Saved functions are compiled again from their cell's source, so the result may depend on nothing
but that source, and must keep each function's name, first line and free variables.
"""

import ast
import collections
import re
from collections.abc import Iterator

SCHEDULERS = {"gather", "create_task", "ensure_future", "wait", "wait_for", "as_completed"}
# Functions whose results the host shows. Filled when the image is built.
shown_by_host: set[str] = set()
# A last line with no value to show. Its brackets must pair, or it might be `print(a) or f(b)`.
ENDS_BY_PRINTING = re.compile(r"print\([^();]*+(?:\([^();]*+\)[^();]*+)*+\)")


def rewrite(source: str, filename: str) -> ast.Module | str:
    # Making the tree, and walking it, are slow in wasm, and most cells have no need of either.
    awaits = any(word in source for word in ("await", "async", "gather"))
    before, _, last = source.rstrip().rpartition("\n")
    if not awaits and ENDS_BY_PRINTING.fullmatch(last) and not before.rstrip().endswith("\\"):
        return source
    tree = ast.parse(source, filename)
    _show_last_value(tree)
    if awaits:
        _Scheduling(tree).mark_calls()
        _TolerateAwait().visit(tree)
    return tree


def _hook(name: str, argument: ast.expr) -> ast.Call:
    function = ast.copy_location(ast.Name(name, ast.Load()), argument)
    return ast.copy_location(ast.Call(function, [argument], []), argument)


def _show_last_value(tree: ast.Module) -> None:
    match tree.body:
        case [*_, ast.Expr(value) as last]:
            match value.value if isinstance(value, ast.Await) else value:
                case ast.Call(ast.Name(name)) if name in shown_by_host:
                    pass
                case _:
                    last.value = _hook("__show__", value)


class _Scheduling:
    """Finds the calls whose results flow into `gather` and its like, so that they run at once."""

    def __init__(self, tree: ast.Module) -> None:
        self.calls: list[ast.Call] = []
        # A tool may well be called `create_task` or `wait`, so the receiver counts too.
        self.receivers = {"asyncio", "loop"}
        self.bare_names = {"gather"}
        self.assigned: dict[str, list[ast.expr]] = collections.defaultdict(list)
        for node in ast.walk(tree):
            self._note(node)

    def _note(self, node: ast.AST) -> None:
        match node:
            case ast.Call(ast.Attribute(ast.Name(name), "append" | "add" | "extend"), [value]):
                self.assigned[name].append(value)
            case ast.Call():
                self.calls.append(node)
            case (
                ast.Assign([ast.Name(name) | ast.Subscript(ast.Name(name))], value)
                | ast.AugAssign(ast.Name(name), _, value)
                | ast.AnnAssign(ast.Name(name), _, ast.expr() as value)
            ):
                self.assigned[name].append(value)
            case ast.withitem(ast.Call(function), ast.Name(name)):
                if ast.unparse(function).endswith("TaskGroup"):
                    self.receivers.add(name)
            case ast.ImportFrom("asyncio", aliases):
                self.bare_names |= {alias.name for alias in aliases} & SCHEDULERS

    def mark_calls(self) -> None:
        for call in [call for call in self.calls if self._is_scheduler(call.func)]:
            for source in self._sources(call.args[:1] if _takes_one(call) else call.args):
                match source:
                    case ast.Call(ast.Name("map"), [function, *_]):
                        source.args[0] = _hook("__scheduled__", function)
                    case _:
                        source.func = _hook("__scheduled__", source.func)

    def _is_scheduler(self, function: ast.expr) -> bool:
        match function:
            case ast.Name(name):
                return name in self.bare_names
            case ast.Attribute(ast.Name(receiver), name):
                return receiver in self.receivers and name in SCHEDULERS
        return False

    def _sources(self, nodes: list[ast.expr]) -> Iterator[ast.Call]:
        for node in nodes:
            match node:
                case (
                    ast.Starred(inner)
                    | ast.ListComp(inner)
                    | ast.SetComp(inner)
                    | ast.GeneratorExp(inner)
                    | ast.DictComp(_, inner)
                    | ast.Call(ast.Name("list" | "tuple"), [inner])
                    | ast.Call(ast.Attribute(inner, "values"), [])
                ):
                    yield from self._sources([inner])
                case ast.List(items) | ast.Tuple(items) | ast.Set(items) | ast.Dict(_, items):
                    yield from self._sources(items)
                case ast.BinOp(left, ast.Add(), right):
                    yield from self._sources([left, right])
                case ast.Name(name):
                    yield from self._sources(self.assigned.pop(name, []))
                case ast.Call():
                    yield node


def _takes_one(call: ast.Call) -> bool:
    """Only `gather` takes awaitables after its first argument; `wait_for` has its timeout there."""
    return not ast.unparse(call.func).removesuffix(")").endswith("gather")


class _TolerateAwait(ast.NodeTransformer):
    can_await = True

    def _visit_scope(self, node: ast.AST, can_await: bool) -> ast.AST:
        outer, self.can_await = self.can_await, can_await
        self.generic_visit(node)
        self.can_await = outer
        return node

    def visit_FunctionDef(self, node: ast.AST) -> ast.AST:
        return self._visit_scope(node, can_await=False)

    visit_Lambda = visit_ClassDef = visit_FunctionDef

    def visit_AsyncFunctionDef(self, node: ast.AsyncFunctionDef) -> ast.AST:
        yields = any(isinstance(inner, ast.Yield) for inner in ast.walk(node))
        # Python itself awaits `__aenter__` and its like, and iterates over a generator.
        if not yields and not node.name.startswith("__"):
            decorator = ast.Name("__async_function__", ast.Load())
            node.decorator_list.append(ast.copy_location(decorator, node))
        return self._visit_scope(node, can_await=True)

    def visit_Await(self, node: ast.Await) -> ast.AST:
        self.generic_visit(node)
        if not self.can_await:
            return _hook("__block_on__", node.value)
        if isinstance(node.value, ast.Call):
            node.value.func = _hook("__awaited__", node.value.func)
        node.value = _hook("__as_coroutine__", node.value)
        return node
