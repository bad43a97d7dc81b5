"""Turns a conversation into token ids, one turn at a time."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from jinja2 import TemplateError
from transformers import PreTrainedTokenizerBase

from .errors import TrainingError
from .files import Function, Message, ToolCall

SLOT = re.compile("\ue000([0-9]+)\ue001")
EXCHANGE = [Message(role="user", content=""), Message(role="assistant", content="")]
# Some templates insist on an id of nine characters.
PROBE = ToolCall(id="probe0000", function=Function(name="a_probed_function", arguments={}))

Tools = list[dict[str, Any]] | None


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
        self._risky = re.compile(f"{self._special.pattern}|\ue000")
        self.end = self._after_reply(EXCHANGE[:1])[0]
        if self.end not in self._specials.values():
            raise TrainingError("The model's chat template must end a reply with a special token.")

    def opening(self, messages: Sequence[Message], tools: Tools = None) -> list[int]:
        return self._fill(*self._render(messages, tools))

    def reply(self, message: Message) -> list[int]:
        """What the policy would write for this message, with its end token."""
        if not message.tool_calls:
            return [*self.encode(message.content), self.end]
        # The template opens both replies alike, and the plain one shows where that opening ends.
        before = self._render([*EXCHANGE, EXCHANGE[0]])[0].partition(_slot(1))[0]
        rendered, texts = self._render(_exchange_with(message))
        ids = self._fill(rendered.removeprefix(before), texts)
        return ids[: ids.index(self.end) + 1]

    @cached_property
    def writes_calls(self) -> bool:
        """Whether the template has a form of its own for native tool calls and their results."""
        call = Message(role="assistant", content="", tool_calls=[PROBE])
        try:
            rendered, _ = self._render(_exchange_with(call))
        except TemplateError:
            return False
        return PROBE.function.name in rendered and _slot(2) in rendered

    def observation(self, messages: Sequence[Message]) -> list[int]:
        """All that lies between one reply's end token and the next reply."""
        return self._after_reply(messages)[1:]

    def encode(self, text: str) -> list[int]:
        ids = self._tokenizer.encode(text, add_special_tokens=False, split_special_tokens=True)
        return list(ids)

    def decode(self, ids: list[int]) -> str:
        return str(self._tokenizer.decode(ids, skip_special_tokens=True))

    def _after_reply(self, messages: Sequence[Message]) -> list[int]:
        rendered, texts = self._render([*EXCHANGE, *messages])
        return self._fill(rendered.partition(_slot(1))[2], texts)

    def _render(self, messages: Sequence[Message], tools: Tools = None) -> tuple[str, list[str]]:
        """The template's text, and what belongs in each of its slots."""
        texts = [one.content for one in messages]

        def hide(found: re.Match[str]) -> str:
            texts.append(found[0])
            return _slot(len(texts) - 1)

        def hidden(value: Any) -> Any:
            return json.loads(self._risky.sub(hide, json.dumps(value, ensure_ascii=False)))

        def shown(at: int, one: Message) -> dict[str, Any]:
            content = _slot(at) if one.content or not one.tool_calls else ""
            more = one.model_dump(include={"tool_calls", "tool_call_id"})
            filled = {name: hidden(value) for name, value in more.items() if value}
            return {"role": one.role, "content": content, **filled}

        rendered = self._tokenizer.apply_chat_template(
            [shown(at, one) for at, one in enumerate(messages)],
            tools=hidden(tools),
            tokenize=False,
            add_generation_prompt=True,
            **self._options,
        )
        return str(rendered), texts

    def _fill(self, rendered: str, texts: list[str]) -> list[int]:
        ids = []
        for piece in self._special.split(rendered):
            if piece in self._specials:
                ids.append(self._specials[piece])
            else:
                ids += self.encode(SLOT.sub(lambda slot: texts[int(slot[1])], piece))
        return ids


def _slot(number: int) -> str:
    return f"\ue000{number}\ue001"


def _exchange_with(reply: Message) -> list[Message]:
    results = [Message(role="tool", content="", tool_call_id=call.id) for call in reply.tool_calls]
    return [EXCHANGE[0], reply, *results, *reversed(EXCHANGE)]


def _with_calls_as_text(messages: Sequence[Message]) -> list[Message]:
    """In Qwen's tags, which SmolLM3 also writes. A turn's results are one message of the user's."""
    plain: list[Message] = []
    for at, one in enumerate(messages):
        if one.role == "tool":
            earlier = [plain.pop().content] if at and messages[at - 1].role == "tool" else []
            plain.append(Message(role="user", content="\n".join([*earlier, one.content])))
            continue
        calls = [
            json.dumps(call.function.model_dump(), ensure_ascii=False) for call in one.tool_calls
        ]
        parts = [one.content, *(f"<tool_call>\n{call}\n</tool_call>" for call in calls)]
        content = "\n".join(filter(None, parts))
        plain.append(Message(role=one.role, content=content, weight=one.weight))
    return plain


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


def transcript_of(chat: Chat, messages: Sequence[Message], tools: Tools = None) -> Transcript:
    """The ids that an episode would have, had the policy written these replies."""
    if not chat.writes_calls:
        messages = _with_calls_as_text(messages)
    transcript, start = Transcript(), 0
    for at, message in enumerate(messages):
        if not message.is_taught:
            continue
        if start == 0:
            transcript.prompt = chat.opening(messages[:at], tools)
        else:
            transcript.add_given(chat.observation(messages[start:at]))
        transcript.add_written(chat.reply(message))
        start = at + 1
    return transcript
