"""A tool agent on generated tasks over four MCP servers, with templates and a server held out."""

import random
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from baton_train.baton import Baton
from baton_train.files import Task
from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from starlette.applications import Starlette

from .lab import AGENT, Lab, demonstrate
from .loopback import serving

IDS = range(100, 400)


@dataclass(frozen=True)
class Service:
    name: str
    thing: str
    fields: tuple[str, ...]

    def value(self, field: str, number: int) -> int:
        return random.Random(f"{self.name} {field} {number}").randint(10, 999)

    def tool(self, field: str) -> str:
        return f"get_{self.thing}_{field}"


SERVICES = [
    Service("shop", "product", ("price", "stock", "weight")),
    Service("fleet", "truck", ("mileage", "load", "fuel")),
    Service("school", "course", ("seats", "hours", "fee")),
    Service("farm", "field", ("area", "harvest", "rainfall")),
]


@dataclass(frozen=True)
class Template:
    question: str
    # Python, in which {x} and {y} stand for the values of the things {a} and {b}.
    solution: str


TEMPLATES = {
    "one": Template("What is the {field} of {thing} {a}?", "{x}"),
    "sum": Template("What is the total {field} of {thing}s {a} and {b}?", "{x} + {y}"),
    "larger": Template("What is the larger {field} of {thing}s {a} and {b}?", "max({x}, {y})"),
    "times": Template("What is {n} times the {field} of {thing} {a}?", "{n} * {x}"),
    "smaller": Template("What is the smaller {field} of {thing}s {a} and {b}?", "min({x}, {y})"),
    "plus": Template("What is {n} plus the {field} of {thing} {a}?", "{n} + {x}"),
}
TAUGHT, HELD_OUT = ["one", "sum", "larger", "times"], ["smaller", "plus"]


def mcp_server(service: Service) -> Starlette:
    server = MCPServer(service.name, log_level="WARNING")

    def add(field: str) -> None:
        def look_up(id: int) -> str:
            if id not in IDS:
                raise ToolError(f"There is no {service.thing} {id}.")
            return str(service.value(field, id))

        about = f"The {field} of a {service.thing}."
        server.add_tool(look_up, service.tool(field), description=about, structured_output=False)

    for field in service.fields:
        add(field)
    return server.streamable_http_app(json_response=True, stateless_http=True)


def draw(service: Service, template: str, chance: random.Random) -> tuple[Task, list[str]]:
    """A task, and the replies that solve it."""
    field, (a, b), n = chance.choice(service.fields), chance.sample(IDS, 2), chance.randint(2, 9)
    x, y, tool = service.value(field, a), service.value(field, b), service.tool(field)
    answers = {"one": x, "sum": x + y, "larger": max(x, y), "smaller": min(x, y)}
    answer = (answers | {"times": n * x, "plus": n + x})[template]
    text = TEMPLATES[template].question.format(field=field, thing=service.thing, a=a, b=b, n=n)
    call = f"{service.name}.{tool}"
    solution = TEMPLATES[template].solution.format(x=f"{call}(id={a})", y=f"{call}(id={b})", n=n)
    cells = [
        f'load_server("{service.name}")',
        f'load_tools("{service.name}", ["{tool}"])',
        f"final_answer({solution})",
    ]
    task = Task(input=text, grade={"answer": answer, "check": "number"})
    return task, [f"```python\n{cell}\n```" for cell in cells]


def generate(
    services: list[Service], templates: list[str], count: int
) -> list[tuple[Task, list[str]]]:
    chance = random.Random(0)
    found: dict[str, tuple[Task, list[str]]] = {}
    while len(found) < count:
        task, replies = draw(chance.choice(services), chance.choice(templates), chance)
        found.setdefault(task.input, (task, replies))
    return list(found.values())


@contextmanager
def servers(baton: Baton, max_turns: int) -> Iterator[None]:
    with ExitStack() as stack:
        for service in SERVICES:
            url = stack.enter_context(serving(mcp_server(service)))
            about = f"The {', '.join(service.fields)} of each {service.thing}."
            baton.call(
                "PUT", f"/servers/{service.name}", {"url": f"{url}/mcp", "description": about}
            )
        # An agent must name a model, though an external policy never calls it.
        baton.call("PUT", "/endpoints/unused", {"base_url": url, "model": "unused"})
        agent = {"kind": "tools", "model": "unused", "max_turns": max_turns}
        baton.call("PUT", f"/agents/{AGENT}", agent)
        yield


@contextmanager
def lab(baton: Baton, demonstrations: int, tests: int) -> Iterator[Lab]:
    *known, unknown = SERVICES
    solved = generate(known, TAUGHT, 1000 + tests)
    sets = {
        "new questions": solved[1000:],
        "held-out templates": generate(known, HELD_OUT, tests),
        "held-out server": generate([unknown], TAUGHT, tests),
    }
    with servers(baton, max_turns=5):
        yield Lab(
            [task for task, _ in solved[:1000]],
            [
                demonstrate(baton, task, replies, least=1)
                for task, replies in solved[:demonstrations]
            ],
            {name: [task for task, _ in tasks] for name, tasks in sets.items()},
        )
