"""One stage of training: its settings, its checkpoints and the model that it ends with."""

import hashlib
import json
import shutil
from pathlib import Path
from typing import Any, TypeVar

import trl.trainer.utils
from peft import LoraConfig, PeftModel
from transformers import (
    AutoModelForCausalLM,
    PreTrainedTokenizerBase,
    PreTrainedTokenizerFast,
    TrainingArguments,
    set_seed,
)

from .device import DEVICE, check_cpu_is_meant
from .errors import TrainingError
from .recipe import Recipe
from .tree_scoring import score_by_trees

Settings = TypeVar("Settings")
Arguments = TypeVar("Arguments", bound=TrainingArguments)

# Off the GPU, TRL puts every position of a prompt through the output layer and then discards the
# result. There this name decides only that, and the kernels choose their own device apart from it.
vars(trl.trainer.utils)["_use_triton"] = lambda _device: True


def load_model(name: str, dtype: str) -> Any:
    try:
        return AutoModelForCausalLM.from_pretrained(name, dtype=dtype)
    except (OSError, ValueError) as error:
        raise TrainingError(f"Cannot load the model {name}: {error}") from error


def load_tokenizer(name: str) -> PreTrainedTokenizerBase:
    """As tokenizer.json has it. `AutoTokenizer` drops SmolLM2's rule for digits."""
    try:
        tokenizer: PreTrainedTokenizerBase = PreTrainedTokenizerFast.from_pretrained(name)
    except (OSError, ValueError) as error:
        raise TrainingError(f"Cannot load the model {name}: {error}") from error
    return tokenizer


def _configure(kind: type[Settings], table: str, values: dict[str, Any]) -> Settings:
    try:
        return kind(**values)
    except (TypeError, ValueError) as error:
        raise TrainingError(f"The recipe's [{table}] cannot be used: {error}") from error


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


class Stage:
    def __init__(self, folder: Path, recipe: Recipe, base: str, data: Path) -> None:
        self.folder = folder
        self.recipe = recipe
        self.base = base
        self.data = data
        self.result = folder / "model"

    def settings(self, kind: type[Arguments], table: str, values: dict[str, Any]) -> Arguments:
        on_cpu = DEVICE == "cpu"
        if on_cpu and not values.get("use_cpu"):
            check_cpu_is_meant()
        defaults = {
            "output_dir": str(self.folder),
            "use_cpu": on_cpu,
            "bf16": not on_cpu,
            "activation_checkpointing": not on_cpu,
            "logging_steps": 1,
            "save_steps": 10,
            "save_total_limit": 2,
            "report_to": "none",
        }
        # TRL pads to a multiple of 128 for the sake of GPU kernels.
        unpadded = {"pad_to_multiple_of": None} if on_cpu else {}
        args = _configure(kind, table, defaults | unpadded | values)
        if args.n_gpu > 1:
            raise TrainingError(
                f"There are {args.n_gpu} GPUs, and the recipe is for one. Choose it, as in "
                "CUDA_VISIBLE_DEVICES=0, or give the recipe an [accelerate] table."
            )
        return args

    def parts(self, args: Any) -> dict[str, Any]:
        """What both of TRL's trainers take."""
        # An adapter's first weights are drawn before the trainer sets its seed.
        set_seed(args.seed)
        lora = {"task_type": "CAUSAL_LM", "target_modules": "all-linear"} | (self.recipe.lora or {})
        return {
            "args": args,
            "peft_config": None
            if self.recipe.lora is None
            else _configure(LoraConfig, "lora", lora),
            "model": load_model(self.base, self.recipe.dtype),
        }

    def is_done(self, args: Any) -> bool:
        with args.main_process_first():
            self._claim_folder()
        return bool(self.finished_steps() >= max(args.max_steps, 1))

    def finished_steps(self) -> int:
        state = self.folder / "trainer_state.json"
        finished = state.exists() and self.result.exists()
        return int(json.loads(state.read_text())["global_step"]) if finished else 0

    def train(self, trainer: Any) -> None:
        if self.recipe.share_prefixes:
            model = trainer.model
            score_by_trees(model.get_base_model() if isinstance(model, PeftModel) else model)
        trainer.train(resume_from_checkpoint=self._last_checkpoint())

    def run(self, trainer: Any) -> None:
        """Trains, and saves the result."""
        self.train(trainer)
        weights = self.folder / "weights"
        trainer.save_model(str(weights))
        if trainer.is_world_process_zero():
            if self.recipe.lora is not None:
                self._merge(weights)
            shutil.rmtree(self.result, ignore_errors=True)
            weights.rename(self.result)
            trainer.save_state()
        trainer.accelerator.wait_for_everyone()

    def _claim_folder(self) -> None:
        """A checkpoint means nothing on another model, and its place nothing in other data."""
        # By content, so that a folder may move, and a warm start that has gone on is noticed.
        weights = [_digest(path) for path in sorted(Path(self.base).glob("*.safetensors"))]
        origin = {
            "model": weights or self.base,
            "data": _digest(self.data),
            "lora": self.recipe.lora,
        }
        record = self.folder / "origin.json"
        if self._last_checkpoint() or self.result.exists():
            before = json.loads(record.read_text())
            if changed := [name for name in origin if origin[name] != before[name]]:
                raise TrainingError(
                    f"Since {self.folder} was trained, its {' and '.join(changed)} changed. "
                    "Give another --output, or delete that folder."
                )
        else:
            self.folder.mkdir(parents=True, exist_ok=True)
            record.write_text(json.dumps(origin))

    def _last_checkpoint(self) -> str | None:
        # The state is written last, so a checkpoint that was cut short has none.
        whole = [state.parent for state in self.folder.glob("checkpoint-*/trainer_state.json")]
        return max(map(str, whole), key=lambda path: int(path.rpartition("-")[2]), default=None)

    def _merge(self, folder: Path) -> None:
        # In 16 bits, most of a small update would be rounded away.
        merged = PeftModel.from_pretrained(load_model(self.base, "float32"), folder)
        model = merged.merge_and_unload()
        shutil.rmtree(folder)
        model.save_pretrained(folder)
        load_tokenizer(self.base).save_pretrained(folder)
