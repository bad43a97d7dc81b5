"""Scores a model or a baseline on tasks, with Baton's own grades."""

from statistics import NormalDist
from typing import Any

from baton_train.baton import Baton, Run
from baton_train.chat import Chat
from baton_train.device import DEVICE
from baton_train.episodes import Policy, play
from baton_train.files import Task
from baton_train.recipe import Recipe
from baton_train.sampling import Sampler, local_sampler
from baton_train.stage import load_model, load_tokenizer
from baton_train.tree_sampling import TreeSampler
from pydantic import BaseModel

from .lab import AGENT, run_once

BATCH = 24


class Score(BaseModel):
    right: list[bool]
    # Runs that came to an answer. For a conductor, those are the valid plans.
    answered: int
    ungraded: int


def score_of(runs: list[Run]) -> Score:
    return Score(
        right=[bool(run.reward and run.reward.score == 1) for run in runs],
        answered=sum(run.status == "completed" for run in runs),
        ungraded=sum(bool(run.reward and run.reward.score is None) for run in runs),
    )


def wilson(hits: int, count: int) -> tuple[float, float]:
    """The 95% interval of a proportion."""
    z = NormalDist().inv_cdf(0.975)
    middle = (hits + z**2 / 2) / (count + z**2)
    half = z * (hits * (count - hits) / count + z**2 / 4) ** 0.5 / (count + z**2)
    return max(0, middle - half), min(1, middle + half)


def score_baseline(baton: Baton, request: dict[str, Any], tasks: list[Task]) -> Score:
    asked = [request | task.model_dump(exclude_none=True) for task in tasks]
    return score_of([run_once(baton, one)[0] for one in asked])


def score_model(baton: Baton, name: str, recipe: Recipe, tasks: list[Task]) -> Score:
    """At temperature 0, as `npm start` serves it."""
    chat = Chat(load_tokenizer(name), recipe.chat_template)
    reply = recipe.grpo["max_completion_length"]
    model = load_model(name, recipe.dtype).to(DEVICE)
    sample: Sampler = (
        TreeSampler(model, [chat.end], reply, temperature=0)
        if recipe.share_prefixes
        else local_sampler(model, [chat.end], do_sample=False, max_new_tokens=reply)
    )
    policy = Policy(chat, sample, [chat.end], recipe.context_tokens - reply)
    asked = [{"agent": AGENT, **task.model_dump(exclude_none=True)} for task in tasks]
    batches = [asked[at : at + BATCH] for at in range(0, len(asked), BATCH)]
    return score_of([one.run for batch in batches for one in play(baton, policy, batch)])
