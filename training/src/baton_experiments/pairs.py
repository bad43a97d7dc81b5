"""A right and a wrong run of the same task, for judges to rank."""

import random
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from baton_train.baton import Baton, Reward, Run
from pydantic import BaseModel

from .lab import AGENT, run_once
from .services import IDS, SERVICES
from .templates import TAUGHT
from .tools import generate


class Episode(BaseModel):
    """A line of GRPO's `episodes-N.jsonl`. Its reward is from the task's known answer."""

    input: str
    replies: list[str]
    reward: Reward


def replay(baton: Baton, task_input: str, replies: list[str], grade: dict[str, Any] | None) -> Run:
    request = {"agent": AGENT, "policy": "external", "input": task_input}
    return run_once(baton, request | ({"grade": grade} if grade else {}), replies)[0]


def scripted_episodes(baton: Baton, count: int) -> Iterator[Episode]:
    """Each task's solution, and the same with another tool, other things or a made-up answer."""
    chance = random.Random(0)
    for at, (task, right) in enumerate(generate(SERVICES, TAUGHT, count)):
        *loads, last = right
        tool = re.findall(r"get_\w+", last)[0]
        offered = ([service.tool(field) for field in service.fields] for service in SERVICES)
        other = chance.choice([one for own in offered if tool in own for one in own if one != tool])
        mistakes = [
            [reply.replace(tool, other) for reply in right],
            [*loads, re.sub(r"(?<==)\d+", lambda _: str(chance.choice(IDS)), last)],
            [*loads, re.sub(r"\(.*\)", f"({chance.choice(IDS)})", last)],
        ]
        for replies in right, mistakes[at % len(mistakes)]:
            if reward := replay(baton, task.input, replies, task.grade).reward:
                yield Episode(input=task.input, replies=replies, reward=reward)


def pairs_of(baton: Baton, episodes: Iterable[Episode]) -> Iterator[tuple[Episode, Episode]]:
    """A task's first right and first wrong answer. A run with no answer is never judged."""

    def answers(episode: Episode) -> bool:
        try:
            return replay(baton, episode.input, episode.replies, None).status == "completed"
        except IndexError:
            # It ended before its last reply: one that was cut short is replayed as if whole.
            return False

    tasks: defaultdict[str, list[Episode]] = defaultdict(list)
    for episode in episodes:
        tasks[episode.input].append(episode)
    for runs in tasks.values():
        right = next((one for one in runs if one.reward.score == 1 and answers(one)), None)
        wrongs = (one for one in runs if one.reward.score == 0 and answers(one))
        if right and (wrong := next(wrongs, None)):
            yield right, wrong
