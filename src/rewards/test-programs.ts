/** What the two sandboxes share: how values cross between them, and how one asks the other. */
const BRIDGE = `
import ast, builtins, collections, datetime, decimal, fractions, json, operator

TEXTUAL = {
    bool: (str, "True".__eq__), int: (hex, lambda text: int(text, 16)),
    float: (float.__repr__, float), complex: (complex.__repr__, complex), str: (str.__str__, str),
    bytes: (bytes.hex, bytes.fromhex), bytearray: (bytearray.hex, bytearray.fromhex),
    decimal.Decimal: (str, decimal.Decimal), fractions.Fraction: (str, fractions.Fraction),
    **{kind: (kind.isoformat, kind.fromisoformat) for kind in (datetime.datetime, datetime.date)},
}
MAPPINGS = [dict, collections.Counter, collections.OrderedDict, collections.defaultdict]
DATA = [*TEXTUAL, *MAPPINGS, list, tuple, set, frozenset, collections.deque]
lent, places, borrowed = [], {}, {}

def pack(value, kind=None):
    kind = kind or type(value)
    if value is None:
        return None
    if kind in TEXTUAL:
        return [DATA.index(kind), TEXTUAL[kind][0](value)]
    if kind in MAPPINGS:
        return [DATA.index(kind), [[pack(key), pack(item)] for key, item in value.items()]]
    if kind in DATA:
        return [DATA.index(kind), [pack(item) for item in value]]
    if type(value) is Remote or isinstance(value, type) and "_place_" in vars(value):
        return ["yours", value._place_]
    is_error = isinstance(value, type) and issubclass(value, Exception)
    if is_error and value.__module__ == "builtins":
        return ["built-in", value.__name__]
    place = places.setdefault(id(value), len(lent))
    if place == len(lent):
        lent.append(value)
    if not is_error:
        return ["mine", place]
    base = next(base for base in value.__bases__ if issubclass(base, Exception))
    return ["mine", place, value.__name__, pack(base)]

def unpack(packed):
    if packed is None:
        return None
    tag, content, *error = packed
    if tag == "yours":
        return lent[content]
    if tag == "built-in":
        return error_class(getattr(builtins, content))
    if tag == "mine":
        if content not in borrowed and error:
            borrowed[content] = type(error[0], (error_class(unpack(error[1])),), {"_place_": content})
        return borrowed.setdefault(content, Remote(content))
    kind = DATA[tag]
    if kind in TEXTUAL:
        return TEXTUAL[kind][1](content)
    if kind not in MAPPINGS:
        return kind([unpack(item) for item in content])
    items = {unpack(key): unpack(item) for key, item in content}
    return items if kind is collections.defaultdict else kind(items)

def error_class(kind):
    return kind if isinstance(kind, type) and issubclass(kind, Exception) else RuntimeError

def ask(action, *values, **named):
    sent = pack([action, values, named])
    outcome, *content = exchange(["ask", sent])
    while outcome == "ask":
        outcome, *content = exchange(serve(*content))
    if outcome == "raised":
        kind = error_class(unpack(content[0]))
        # Out of a plain call it would quietly end a map() or a zip() around that call.
        raise (RuntimeError if issubclass(kind, StopIteration) and action != "next" else kind)(content[1])
    result, changed = unpack(content[0]), unpack(content[1])
    for value, after in zip(values, changed or ()):
        if type(value) is type(after) and type(value) in (list, dict, set):
            value.clear()
            (value.extend if type(value) is list else value.update)(after)
    return result

def serve(packed):
    try:
        action, values, named = unpack(packed)
        before = pack(values)
        result = act(action, values, named)
        after = pack(values)
        return ["returned", result[0] if action == "data" else pack(result), None if after == before else after]
    except Exception as error:
        return ["raised", pack(type(error)), str(error)]

def exchange(message):
    return json.loads(other_side(json.dumps(message)))

def as_data(value):
    return [next((pack(value, kind) for kind in DATA if isinstance(value, kind)), None)]

OPERATORS = "eq lt le gt ge add sub mul truediv".split()
ACTIONS = {
    **{name: getattr(operator, name) for name in [*OPERATORS, "call", "getitem", "setitem", "neg"]},
    **{name: getattr(builtins, name) for name in "getattr setattr iter next len bool str repr hash".split()},
    "instancecheck": lambda kind, value: isinstance(value, kind),
    "data": as_data,
}

class Remote:
    """An object that stays on the other side."""

    def __init__(self, place):
        vars(self)["_place_"] = place

def forward(action):
    return lambda self, /, *values, **named: ask(action, self, *values, **named)

def forward_operator(action):
    def apply(self, other):
        if type(other) is Remote or action in ("mul", "truediv"):
            return ask(action, self, other)
        # Were it shown the value that it is compared with, it could agree with anything.
        data = ask("data", self)
        return ACTIONS[action](data, other) if type(data) in DATA else NotImplemented
    return apply

for action in ACTIONS:
    setattr(Remote, f"__{action}__", (forward_operator if action in OPERATORS else forward)(action))
`;

/** Runs the answer's code, and then does with its objects what the tests ask. */
const ANSWER = `
def act(action, values, named):
    if action != "load":
        return ACTIONS[action](*values, **named)
    names = {"__name__": "answer"}
    exec(compile(SOURCE, "answer", "exec"), names)
    return {name: names[name] for name in values[0] if name in names}

message = exchange(None)
while True:
    message = exchange(serve(message[1]))
`;

/** Ends with `[verdict, why]`. */
const TESTS = `
def act(action, values, named):
    # Through any other attribute, such as a function's globals, the answer could reach the tests.
    own = type(values[0]).__module__ == "tests"
    public = action in ("getattr", "setattr") and own and type(values[1]) is str and values[1][:1] != "_"
    if not public and action not in ("call", "iter", "next", "len", "bool", "data", "eq", "hash"):
        raise AttributeError("an answer may call what the tests give it, and use its public attributes")
    return ACTIONS[action](*values, **named)

def run(tree):
    used = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
    wanted = sorted(name for name in used - vars(builtins).keys() if not name.startswith("__"))
    given = dict(ask("load", list(wanted)))
    names = {name: given[name] for name in wanted if name in given} | {"__name__": "tests"}
    exec(compile(tree, "tests", "exec"), names)
    for node in filter(is_test, tree.body):
        test = names[node.name]
        if isinstance(node, ast.ClassDef):
            run_class(test)
        elif test.__code__.co_argcount == 0:
            test()

def run_class(kind):
    for name in filter(lambda name: name.startswith("test"), dir(kind)):
        kind(name).debug() if hasattr(kind, "debug") else getattr(kind(), name)()

def is_test(node):
    if isinstance(node, ast.ClassDef):
        return any(getattr(part, "name", "").startswith("test") for part in node.body)
    return isinstance(node, ast.FunctionDef) and node.name.startswith("test")

def checks_something(node):
    if isinstance(node, ast.FunctionDef):
        return is_test(node) and not node.args.args
    if isinstance(node, ast.If) and "__main__" in ast.unparse(node.test):
        return False
    passive = (ast.ClassDef, ast.Import, ast.ImportFrom, ast.Assign, ast.AsyncFunctionDef)
    return is_test(node) or not isinstance(node, passive)

def describe(error):
    line, trace = "", error.__traceback__
    while trace:
        if trace.tb_frame.f_code.co_filename == "tests":
            line = f" at line {trace.tb_lineno} of the tests"
        trace = trace.tb_next
    return f"{type(error).__name__}{line}: {error}".removesuffix(": ")

def verdict():
    try:
        tree = ast.parse(SOURCE, "tests")
    except SyntaxError as error:
        return ["broken", f"The tests are not valid Python: {error}."]
    if not any(checks_something(node) for node in tree.body):
        return ["broken", "The tests run nothing. Add assertions, or call the function that holds them."]
    try:
        run(tree)
    except BaseException as error:
        return ["failed", describe(error)]
    return ["passed", ""]

final_answer(verdict())
`;

/** A cell would be rewritten to await its calls. Under `exec` all of this is plain Python. */
function cellOf(program: string, source: string): string {
  const text = (value: string) => `json.loads(${JSON.stringify(JSON.stringify(value))})`;
  const names = `{"SOURCE": ${text(source.toWellFormed())}, "other_side": other_side}`;
  return `exec(${text(BRIDGE + program)}, ${names})`;
}

export const answerCell = (code: string): string => cellOf(ANSWER, code);
export const testsCell = (tests: string): string => cellOf(TESTS, tests);
