"""Plays runs in Baton, with a model of this process as their policy."""

import uuid
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

from .baton import CONCURRENCY, Baton, Reward, Run
from .chat import Chat, Transcript
from .errors import TrainingError
from .files import Message
from .isolation import refusal
from .sampling import Sampler, Turn

# As in serving, a policy that fills its window has only itself to blame.
OVERFLOW = Reward(value=0, score=0)


@dataclass
class Policy:
    chat: Chat
    sample: Sampler
    stops: list[int]
    longest_prompt: int


@dataclass
class Episode:
    run: Run
    transcript: Transcript = field(default_factory=Transcript)
    messages: list[Message] = field(default_factory=list)
    # The policy's own. The opening's worked examples are assistant's messages too.
    replies: list[str] = field(default_factory=list)
    overflowed: bool = False

    @property
    def reward(self) -> Reward:
        if self.overflowed:
            return OVERFLOW
        return self.run.reward or Reward(value=None, score=None, error=self.run.error)

    def observe(self, policy: Policy) -> bool:
        """Takes in what Baton has added, and says whether it is the policy's turn."""
        if self.overflowed or not self.run.waiting_for:
            return False
        messages, known = self.run.waiting_for[0].messages, len(self.messages)
        if messages[:known] != self.messages:
            raise TrainingError("Baton changed an episode's earlier messages. Update it.")
        if known:
            ids = policy.chat.observation(messages[known:])
            self.overflowed = len(self.transcript.ids) + len(ids) > policy.longest_prompt
            if self.overflowed:
                return False
            self.transcript.add_given(ids)
        else:
            self.transcript.prompt = policy.chat.opening(messages)
            if (size := len(self.transcript.prompt)) > policy.longest_prompt:
                raise TrainingError(
                    f"A task opens with {size} tokens, and only {policy.longest_prompt} leave "
                    "room for a reply. Raise the recipe's context_tokens."
                )
        self.messages = list(messages)
        return True

    def write(self, policy: Policy, turn: Turn) -> bool:
        """Adds the policy's turn, and says whether it was cut short."""
        self.transcript.add_written(turn.ids, turn.logprobs)
        cut = turn.ids[-1] not in policy.stops
        if cut:
            self.transcript.add_given([policy.chat.end])
        self.replies.append(policy.chat.decode(turn.ids))
        self.messages.append(Message(role="assistant", content=self.replies[-1]))
        return cut


def play(
    baton: Baton,
    policy: Policy,
    requests: list[dict[str, Any]],
    in_any_process: Callable[[bool], bool] = bool,
) -> list[Episode]:
    """All episodes take a turn together, in every process, since sampling may be collective."""
    # Baton expires sessions named so, should this process be killed before it deletes them.
    sessions = [f"temp:train-{uuid.uuid4().hex}" for _ in requests]

    def start(session: str, request: dict[str, Any]) -> Episode:
        return Episode(baton.start(session, request | {"policy": "external"}))

    def reply(episode: Episode, cut: bool) -> None:
        episode.run = baton.reply(episode.run, episode.replies[-1], cut=cut)

    try:
        with ThreadPoolExecutor(CONCURRENCY) as threads:
            episodes = list(threads.map(start, sessions, requests))
            while True:
                for request, episode in zip(requests, episodes, strict=True):
                    if (fault := episode.run.error) and fault.code == "not_read_only":
                        raise refusal(request, fault.message)
                live = [episode for episode in episodes if episode.observe(policy)]
                if not in_any_process(bool(live)):
                    return episodes
                turns = policy.sample([episode.transcript.ids for episode in live])
                cuts = [one.write(policy, turn) for one, turn in zip(live, turns, strict=True)]
                list(threads.map(reply, live, cuts))
    finally:
        with ThreadPoolExecutor(CONCURRENCY) as threads:
            deletions = [threads.submit(baton.delete, session) for session in sessions]
        if left := [error for one in deletions if (error := one.exception())]:
            print(f"{len(left)} sessions were not deleted, and are left to expire. {left[0]}")
