"""Supervised training on demonstrations, so that GRPO has valid actions to choose among."""

from datasets import Dataset
from trl.trainer.sft_config import SFTConfig
from trl.trainer.sft_trainer import SFTTrainer

from .chat import Chat, Transcript, transcript_of
from .device import device_memory
from .errors import TrainingError
from .files import Demonstration
from .stage import Stage, load_tokenizer
from .tree_scoring import IGNORED


def warm_start_settings(stage: Stage) -> SFTConfig:
    recipe = stage.recipe
    # No demonstration is cut, but TRL must know how long a pack may be.
    longest = recipe.context_tokens if recipe.warm_start.get("packing") else None
    return stage.settings(SFTConfig, "warm_start", {"max_length": longest} | recipe.warm_start)


def warm_start_trainer(
    stage: Stage, args: SFTConfig, demonstrations: list[Demonstration]
) -> SFTTrainer:
    recipe = stage.recipe
    tokenizer = load_tokenizer(stage.base)
    chat = Chat(tokenizer, recipe.chat_template)
    transcripts = [transcript_of(chat, one.messages, one.tools) for one in demonstrations]
    rows = [row_of(one) for one in transcripts if len(one.ids) <= recipe.context_tokens]
    if not rows:
        raise TrainingError("No demonstration fits the recipe's context_tokens. Raise it.")
    if left_out := len(transcripts) - len(rows):
        print(f"{left_out} demonstrations are longer than context_tokens, and are left out.")
    dataset = Dataset.from_list(rows)
    return SFTTrainer(**stage.parts(args), processing_class=tokenizer, train_dataset=dataset)


def warm_start(stage: Stage, demonstrations: list[Demonstration]) -> None:
    args = warm_start_settings(stage)
    if not stage.is_done(args):
        with device_memory():
            stage.run(warm_start_trainer(stage, args, demonstrations))


def row_of(transcript: Transcript) -> dict[str, list[int]]:
    mask = [0] * len(transcript.prompt) + transcript.mask
    labels = [token if own else IGNORED for token, own in zip(transcript.ids, mask, strict=True)]
    return {"input_ids": transcript.ids, "labels": labels}
