"""Turns a conversation into token ids, one turn at a time."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from transformers import PreTrainedTokenizerBase

from .errors import TrainingError
from .files import Message

SLOT = re.compile("\ue000([0-9]+)\ue001")
EXCHANGE = [Message(role="user", content=""), Message(role="assistant", content="")]


class Chat:
    """The template sees only numbered slots, so no message can pass as one of its own tokens."""

    def __init__(self, tokenizer: PreTrainedTokenizerBase, options: dict[str, Any]) -> None:
        if not tokenizer.chat_template:
            raise TrainingError("The model has no chat template. Use an instruction-tuned one.")
        self._tokenizer = tokenizer
        self._options = options
        added = tokenizer.added_tokens_decoder.items()
        self._specials = {token.content: number for number, token in added if token.special}
        longest_first = sorted(self._specials, key=len, reverse=True)
        self._special = re.compile(f"({'|'.join(map(re.escape, longest_first))})")
        self.end = self._after_reply(EXCHANGE[:1])[0]
        if self.end not in self._specials.values():
            raise TrainingError("The model's chat template must end a reply with a special token.")

    def opening(self, messages: Sequence[Message]) -> list[int]:
        return self._fill(self._render(messages), messages)

    def observation(self, messages: Sequence[Message]) -> list[int]:
        """All that lies between one reply's end token and the next reply."""
        return self._after_reply(messages)[1:]

    def encode(self, text: str) -> list[int]:
        ids = self._tokenizer.encode(text, add_special_tokens=False, split_special_tokens=True)
        return list(ids)

    def decode(self, ids: list[int]) -> str:
        return str(self._tokenizer.decode(ids, skip_special_tokens=True))

    def _after_reply(self, messages: Sequence[Message]) -> list[int]:
        whole = [*EXCHANGE, *messages]
        return self._fill(self._render(whole).partition(_slot(1))[2], whole)

    def _render(self, messages: Sequence[Message]) -> str:
        slots = [{"role": one.role, "content": _slot(at)} for at, one in enumerate(messages)]
        return str(
            self._tokenizer.apply_chat_template(
                slots, tokenize=False, add_generation_prompt=True, **self._options
            )
        )

    def _fill(self, rendered: str, messages: Sequence[Message]) -> list[int]:
        ids = []
        for piece in self._special.split(rendered):
            if piece in self._specials:
                ids.append(self._specials[piece])
            else:
                ids += self.encode(SLOT.sub(lambda slot: messages[int(slot[1])].content, piece))
        return ids


def _slot(number: int) -> str:
    return f"\ue000{number}\ue001"


@dataclass
class Transcript:
    """It only grows: text that is tokenised again need not give the ids that were sampled."""

    prompt: list[int] = field(default_factory=list)
    completion: list[int] = field(default_factory=list)
    mask: list[int] = field(default_factory=list)
    logprobs: list[float] = field(default_factory=list)

    @property
    def ids(self) -> list[int]:
        return self.prompt + self.completion

    def add_written(self, ids: list[int], logprobs: list[float] | None = None) -> None:
        self.completion += ids
        self.mask += [1] * len(ids)
        self.logprobs += logprobs or [0.0] * len(ids)

    def add_given(self, ids: list[int]) -> None:
        self.completion += ids
        self.mask += [0] * len(ids)
        self.logprobs += [0.0] * len(ids)


def transcript_of(chat: Chat, messages: Sequence[Message]) -> Transcript:
    """The ids that an episode would have, had the policy written these replies."""
    transcript, start = Transcript(), 0
    for at, message in enumerate(messages):
        if not message.is_taught:
            continue
        if start == 0:
            transcript.prompt = chat.opening(messages[:at])
        else:
            transcript.add_given(chat.observation(messages[start:at]))
        transcript.add_written([*chat.encode(message.content), chat.end])
        start = at + 1
    return transcript
