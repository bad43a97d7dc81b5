"""The conductor's demonstrations. They teach whom to ask, by a table that is counted on `train`."""

import random
from collections import defaultdict
from statistics import fmean

from baton_train.baton import Baton
from baton_train.files import Demonstration

from .lab import demonstrate
from .mmlu_pro import WORKERS, Question

ACCEPT = "model_id = []\nsubtasks = []\naccess_list = []"
# A conductor's reward for a right answer, less that for a wrong one.
RIGHT_OVER_WRONG = 0.5
# A review more than doubles a demonstration's tokens, so only one in so many has it.
REVIEWED_EVERY = 5

# For each subject, the positions of the workers from the best to the worst.
Table = dict[str, list[int]]


def table_of(train: list[Question], cost_weight: float) -> Table:
    """By the mean reward of asking that worker alone, cost included."""
    subjects = defaultdict(list)
    for question in train:
        subjects[question.category].append(question)

    def ranking(questions: list[Question]) -> list[int]:
        rewards = [
            fmean(
                RIGHT_OVER_WRONG * one.is_right(worker) - cost_weight * one.cost(worker)
                for one in questions
            )
            for worker in WORKERS
        ]
        return sorted(range(len(WORKERS)), key=lambda at: -rewards[at])

    return {subject: ranking(questions) for subject, questions in subjects.items()}


def plan_for(subject: str, worker: int, pool: list[int]) -> str:
    number = pool.index(worker)
    lists = f'model_id = [{number}]\nsubtasks = ["Answer"]\naccess_list = [[]]'
    return f"For {subject}, {WORKERS[worker].name}: {number}\n{lists}"


def demonstrations(
    baton: Baton, questions: list[Question], table: Table, min_workers: int | None
) -> list[Demonstration]:
    """Every other one has a random pool. A review asks the next best if the answer was wrong."""
    chance, shown = random.Random(0), []
    for at, question in enumerate(questions):
        pool = list(range(len(WORKERS)))
        if min_workers and at % 2:
            pool = chance.sample(pool, chance.randint(min_workers, len(pool)))
        ranked = [worker for worker in table[question.category] if worker in pool]
        plans = [plan_for(question.category, worker, pool) for worker in ranked[:2]]
        review = ACCEPT if question.is_right(WORKERS[ranked[0]]) else plans[-1]
        played = demonstrate(baton, question.task(pool), [plans[0], review], least=0.5)
        kept = played.messages if at % REVIEWED_EVERY == 0 else played.messages[:-2]
        shown.append(Demonstration(messages=kept))
    return shown
