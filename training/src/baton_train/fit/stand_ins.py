"""A model with random weights, and scripted episodes that are as long as a recipe allows."""

import random
import string
from pathlib import Path
from typing import Any

import torch
from tokenizers import Tokenizer, decoders, models, pre_tokenizers
from transformers import AutoConfig, AutoModelForCausalLM, PreTrainedTokenizerFast

from ..baton import Baton, Reward, Run, Wait
from ..device import DEVICE
from ..errors import TrainingError
from ..files import Demonstration, Message
from ..recipe import Recipe

TEMPLATE = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)
# What the template adds to an episode of two turns, without the second turn's end token.
FRAME_TOKENS = 40


def save_random_model(name: str, dtype: str, folder: Path) -> int:
    """Reads only the model's config.json, and returns its number of parameters.

    The tokenizer has one token for each byte, so that a text's length is known.
    """
    pieces = sorted(pre_tokenizers.ByteLevel.alphabet())
    core = Tokenizer(models.BPE({piece: at for at, piece in enumerate(pieces)}, []))
    core.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    core.decoder = decoders.ByteLevel()
    core.add_special_tokens(["<|im_start|>", "<|im_end|>"])
    tokenizer = PreTrainedTokenizerFast(
        tokenizer_object=core, eos_token="<|im_end|>", pad_token="<|im_end|>"
    )
    tokenizer.chat_template = TEMPLATE
    tokenizer.save_pretrained(folder)
    try:
        config = AutoConfig.from_pretrained(name)
    except (OSError, ValueError) as error:
        raise TrainingError(f"Cannot read the config.json of {name}: {error}") from error
    config.eos_token_id = config.pad_token_id = tokenizer.eos_token_id
    config.bos_token_id = None
    with torch.device(DEVICE):
        model = AutoModelForCausalLM.from_config(config, dtype=dtype)
    model.save_pretrained(folder)
    return int(model.num_parameters())


def noise(length: int, seed: object) -> str:
    return "".join(random.Random(str(seed)).choices(string.ascii_letters, k=length))


def longest_demonstrations(recipe: Recipe, count: int) -> list[Demonstration]:
    """All of each is learned, but for its first few tokens."""
    asked = Message(role="user", content="")
    replies = [noise(recipe.context_tokens - FRAME_TOKENS // 2, at) for at in range(count)]
    return [
        Demonstration(messages=[asked, Message(role="assistant", content=it)]) for it in replies
    ]


class ScriptedBaton(Baton):
    """Its episodes have two turns, and between them an output that fills the context.

    A group shares an opening of a quarter of the room. Rewards are random, so every episode has an
    advantage.
    """

    def __init__(self, context_tokens: int, turn_tokens: int) -> None:
        room = context_tokens - 2 * turn_tokens - FRAME_TOKENS
        if room < 0:
            raise TrainingError("Two turns do not fit in the recipe's context_tokens. Raise it.")
        self._opening, self._output = room // 4, room - room // 4

    def start(self, session: str, request: dict[str, Any]) -> Run:
        task = Message(role="user", content=noise(self._opening, request["input"]))
        return _run(session, [task])

    def reply(self, run: Run, text: str, *, cut: bool = False) -> Run:
        messages = run.waiting_for[0].messages
        if len(messages) > 1:
            score = random.random()
            return _run(run.session, [], Reward(value=score, score=score))
        output = Message(role="user", content=noise(self._output, run.session))
        return _run(run.session, [*messages, Message(role="assistant", content=text), output])

    def delete(self, session: str) -> None:
        pass


def _run(session: str, messages: list[Message], reward: Reward | None = None) -> Run:
    waits = [Wait(id="turn", kind="reply", messages=messages)] if messages else []
    status = "waiting" if waits else "completed"
    return Run(
        id=session, session=session, status=status, error=None, waiting_for=waits, reward=reward
    )
