"""Three simulated workers for a conductor, each good at one field.

No worker is a model. Each looks the answer up, and gives it or a wrong one by a seeded draw.
"""

import random

from baton_train.baton import Baton
from baton_train.files import Task
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Route

# How often each worker is right in its own field, and in the others.
STRENGTHS = {"arithmetic": (0.95, 0.3), "units": (0.9, 0.2), "spelling": (0.85, 0.1)}
FIELDS = list(STRENGTHS)
UNITS = [("hours", "minutes", 60), ("feet", "inches", 12), ("kilos", "grams", 1000)]
STEMS = "sun moon rain snow fire sea star wind sand stone iron wood night day silver gold".split()  # noqa: SIM905
ENDINGS = "light flower bird fish house storm berry field keeper bridge garden smith".split()  # noqa: SIM905

Answers = dict[str, tuple[str, int]]


def question_in(field: str, chance: random.Random) -> tuple[str, int]:
    a, b = chance.randint(2, 400), chance.randint(2, 99)
    big, small, factor = chance.choice(UNITS)
    word = chance.choice(STEMS) + chance.choice(ENDINGS)
    letter = chance.choice(word)
    forms = {
        "arithmetic": [(f"What is {a} times {b}?", a * b), (f"Add {a} and {b}.", a + b)],
        "units": [
            (f"How many {small} are in {a} {big}?", a * factor),
            (f"Convert {a} {big} to {small}.", a * factor),
        ],
        "spelling": [
            (f'How many letters has the word "{word}"?', len(word)),
            (f'Count the letter {letter} in "{word}".', word.count(letter)),
        ],
    }
    return chance.choice(forms[field])


def questions(count: int) -> Answers:
    """All differ, and the fields take turns."""
    chance, found = random.Random(0), Answers()
    while len(found) < count:
        field = FIELDS[len(found) % len(FIELDS)]
        text, answer = question_in(field, chance)
        found.setdefault(text, (field, answer))
    return found


def app_of(answers: Answers) -> Starlette:
    async def complete(request: Request) -> JSONResponse:
        body = await request.json()
        worker, question = body["model"], body["messages"][0]["content"].partition("\n")[0]
        field, answer = answers[question]
        right = random.Random(f"{worker} {question}").random() < STRENGTHS[worker][field != worker]
        message = {"role": "assistant", "content": f"The answer is {answer + (not right)}."}
        return JSONResponse({"choices": [{"message": message, "finish_reason": "stop"}]})

    return Starlette(routes=[Route("/chat/completions", complete, methods=["POST"])])


def configure(baton: Baton, url: str) -> None:
    for field in FIELDS:
        endpoint = {"base_url": url, "model": field, "description": f"Good at {field}."}
        baton.call("PUT", f"/endpoints/simulated-{field}", endpoint)


def tasks_of(answers: Answers) -> list[Task]:
    return [
        Task(input=text, grade={"answer": answer, "check": "number"})
        for text, (_, answer) in answers.items()
    ]


def plan_for(worker: int, field: str = FIELDS[0]) -> str:
    lists = f'model_id = [{worker}]\nsubtasks = ["Answer."]\naccess_list = [[]]'
    return f"This is about {field}. Try the {FIELDS[worker]} worker, {worker}.\n{lists}"
