"""Takes a few steps of each stage, with the trainers that `training/run` uses."""

import resource
import sys
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from transformers import TrainerCallback

from ..device import DEVICE, device_memory
from ..errors import TrainingError
from ..files import Task
from ..grpo import Environment, grpo_settings, grpo_trainer
from ..recipe import Recipe
from ..stage import Stage
from ..warm_start import warm_start_settings, warm_start_trainer
from .stand_ins import ScriptedBaton, longest_demonstrations, save_random_model

GB = 1e9


@dataclass
class Phase:
    """Its time is that of the last step, since the first also compiles kernels."""

    name: str
    seconds: float = 0
    peak_bytes: int = 0


@dataclass
class Meter(TrainerCallback):
    """Gives each stretch of a step to the phase that it was in."""

    learning: Phase
    sampling: Phase | None = None
    since: float = field(default_factory=time.perf_counter)

    def on_step_begin(self, *_: Any, **__: Any) -> None:
        self.end(self.learning)
        for phase in filter(None, [self.learning, self.sampling]):
            phase.seconds = 0

    def on_step_end(self, *_: Any, **__: Any) -> None:
        self.end(self.learning)

    def end(self, phase: Phase) -> None:
        phase.peak_bytes = max(phase.peak_bytes, _peak_bytes())
        now = time.perf_counter()
        phase.seconds += now - self.since
        self.since = now


def _peak_bytes() -> int:
    """On a GPU, since it was last asked. On a CPU, since the process began."""
    if DEVICE == "cpu":
        unit = 1 if sys.platform == "darwin" else 1024
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit
    torch.cuda.synchronize()
    peak = torch.cuda.max_memory_allocated()
    torch.cuda.reset_peak_memory_stats()
    return peak


def _warm_start(stage: Stage) -> list[Phase]:
    args = warm_start_settings(stage)
    count = args.per_device_train_batch_size * args.gradient_accumulation_steps
    trainer = warm_start_trainer(stage, args, longest_demonstrations(stage.recipe, count))
    meter = Meter(Phase(f"Warm start, {count} demonstrations"))
    trainer.add_callback(meter)
    stage.train(trainer)
    return [meter.learning]


def _grpo(stage: Stage, with_vllm: bool, memory: int) -> list[Phase]:
    args, context = grpo_settings(stage), stage.recipe.context_tokens
    count, turn = args.generation_batch_size or 1, args.max_completion_length or 1
    tasks = [Task(input=str(number), grade={}) for number in range(count)]
    environment = Environment(ScriptedBaton(context, turn), "scripted", tasks, 0, None)
    trainer: Any = grpo_trainer(stage, args, environment)
    sampling = Phase(f"GRPO, sampling {count} episodes")
    meter = Meter(Phase(f"GRPO, learning from {count} episodes"), sampling)
    play = _unsampled(context) if with_vllm else trainer.rollout_func

    def metered(prompts: list[str], trainer: Any) -> Any:
        meter.end(meter.learning)
        episodes = play(prompts, trainer)
        meter.end(sampling)
        return episodes

    trainer.rollout_func = metered
    trainer.add_callback(meter)
    # vLLM is not started, so its share of the GPU is held empty.
    size = int(args.vllm_gpu_memory_utilization * memory) if with_vllm else 0
    held = torch.empty(size, dtype=torch.uint8, device=DEVICE)
    stage.train(trainer)
    if with_vllm:
        meter.learning.name += f", with {len(held) / GB:.1f} GB held for vLLM"
    return [meter.learning] if with_vllm else [sampling, meter.learning]


def _unsampled(context: int) -> Any:
    def episodes(prompts: list[str], _trainer: Any) -> dict[str, Any]:
        rows = torch.randint(256, (len(prompts), context)).tolist()
        return {
            "prompt_ids": [row[:1] for row in rows],
            "completion_ids": [row[1:] for row in rows],
            "logprobs": None,
            "returns": torch.rand(len(prompts)).tolist(),
        }

    return episodes


def _limit_gpu(gigabytes: float | None) -> int:
    """Returns the bytes of it that this process may use."""
    whole = torch.cuda.mem_get_info()[1] if DEVICE == "cuda" else 0
    if not gigabytes:
        return whole
    if gigabytes * GB > whole:
        has = f"has {whole / GB:.1f} GB" if whole else "is not there"
        raise TrainingError(f"--memory is a limit on the GPU, which {has}. Remove it.")
    torch.cuda.set_per_process_memory_fraction(gigabytes * GB / whole)
    return int(gigabytes * GB)


def measure(recipe: Recipe, steps: int, folder: Path, gigabytes: float | None = None) -> str:
    """A table of what one process needs. `folder` takes the random weights."""
    settings = recipe.warm_start | recipe.grpo | recipe.accelerate
    if any(settings.get(name) for name in ["use_fsdp", "fsdp", "use_deepspeed", "deepspeed"]):
        raise TrainingError("One process cannot measure a recipe that shards its model.")
    short = {"max_steps": steps, "save_strategy": "no"}
    tables = {"warm_start": recipe.warm_start | short, "grpo": recipe.grpo | short}
    tables["grpo"]["use_vllm"] = False
    base = folder / "random"
    stage = Stage(folder, recipe.model_copy(update=tables), str(base), folder)
    # A mistake in the recipe, or a GPU that cannot be used, should not wait for the weights.
    grpo_settings(stage)
    memory = _limit_gpu(gigabytes)
    with device_memory():
        size = save_random_model(recipe.model, recipe.dtype, base)
    with device_memory():
        phases = _warm_start(stage)
    with device_memory():
        phases += _grpo(stage, bool(recipe.grpo.get("use_vllm")), memory)
    where = f"{memory / GB:.1f} GB of {torch.cuda.get_device_name()}" if memory else "the CPU"
    return "\n".join(
        [
            f"The recipe fits {where}: {size:,} parameters, {recipe.context_tokens:,} tokens.",
            "",
            "| Phase | Peak memory | Seconds a step |",
            "|---|---|---|",
            *(f"| {it.name} | {it.peak_bytes / GB:.1f} GB | {it.seconds:.1f} |" for it in phases),
        ]
    )
