"""A tool agent on generated tasks over eight MCP servers, with templates and two servers held out.

As for a user, demonstrations are few and narrow, and tasks with an answer are many and varied.
"""

import random
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from baton_train.baton import Baton
from baton_train.files import Task

from .lab import AGENT, Lab, demonstrate
from .loopback import serving
from .services import IDS, SERVICES, Service, mcp_server
from .templates import HELD_OUT, PRACTISED, TAUGHT, TEMPLATES

KNOWN_SERVICES, UNKNOWN_SERVICES = SERVICES[:6], SERVICES[6:]
TRAINING_TASKS = 1000
# The demonstrations load by server and by tool, and the published figures are of this wording.
SETTINGS = {"kind": "tools", "model": "unused", "prompt_version": 1, "loading": "tools"}


def draw(service: Service, name: str, chance: random.Random) -> tuple[Task, list[str]]:
    """A task, and the replies that solve it."""
    template, field, n = TEMPLATES[name], chance.choice(service.fields), chance.randint(2, 9)
    numbers, tool = chance.sample(IDS, 3), service.tool(field)
    x, y, z = (service.value(field, number) for number in numbers)
    things = dict(zip("abc", numbers, strict=True))
    calls = [f"{service.name}.{tool}({service.key}={number})" for number in numbers]
    cells = [
        f'load_server("{service.name}")',
        f'load_tools("{service.name}", ["{tool}"])',
        f"final_answer({template.solution.format(n=n, **dict(zip('xyz', calls, strict=True)))})",
    ]
    task = Task(
        input=template.question.format(field=field, thing=service.thing, n=n, **things),
        grade={"answer": template.answer(x, y, z, n), "check": "number"},
    )
    return task, [f"```python\n{cell}\n```" for cell in cells]


def generate(
    services: list[Service], templates: list[str], count: int, seed: int = 0
) -> list[tuple[Task, list[str]]]:
    chance = random.Random(seed)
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
        baton.call("PUT", f"/agents/{AGENT}", SETTINGS | {"max_turns": max_turns})
        yield


@contextmanager
def lab(baton: Baton, demonstrations: int, tests: int) -> Iterator[Lab]:
    solved = generate(KNOWN_SERVICES, TAUGHT, demonstrations, seed=1)
    shown = {task.input for task, _ in solved}
    drawn = generate(KNOWN_SERVICES, PRACTISED, TRAINING_TASKS + tests + demonstrations)
    unshown = [task for task, _ in drawn if task.input not in shown]
    sets = {
        "new questions": unshown[TRAINING_TASKS:][:tests],
        "held-out templates": [task for task, _ in generate(KNOWN_SERVICES, HELD_OUT, tests, 2)],
        "held-out servers": [task for task, _ in generate(UNKNOWN_SERVICES, PRACTISED, tests, 3)],
    }
    with servers(baton, max_turns=4):
        played = [demonstrate(baton, task, replies, least=1) for task, replies in solved]
        yield Lab(unshown[:TRAINING_TASKS], played, sets)
