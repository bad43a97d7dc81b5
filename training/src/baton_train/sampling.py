"""Where a policy's next turn comes from: the model in this process, or vLLM."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch

# Tokens of a batch. Read whole, its prompts' activations would be larger than their cache.
READ_AT_ONCE = 16384


@dataclass
class Turn:
    ids: list[int]
    logprobs: list[float] | None = None


Sampler = Callable[[list[list[int]]], list[Turn]]


def local_sampler(model: Any, stops: list[int], **options: Any) -> Sampler:
    """`options` are those of Transformers' `generate`."""

    @torch.no_grad()
    def sample(prompts: list[list[int]]) -> list[Turn]:
        if not prompts:
            return []
        # Episodes share a long opening, which is read once. So the padding comes after it.
        shared = _shared_length(prompts)
        width = max(map(len, prompts))

        def padded(row: list[int], filler: int) -> list[int]:
            return row[:shared] + [filler] * (width - len(row)) + row[shared:]

        ids = torch.tensor([padded(row, stops[0]) for row in prompts], device=model.device)
        seen = torch.tensor([padded([1] * len(row), 0) for row in prompts], device=model.device)
        cache = None
        if shared:
            cache = model(ids[:1, :shared], use_cache=True, logits_to_keep=1).cache
            cache.batch_repeat_interleave(len(prompts))
        rows = model.generate(
            input_ids=ids,
            attention_mask=seen,
            cache=cache,
            use_cache=True,
            prefill_chunk_size=max(1, READ_AT_ONCE // len(prompts)),
            eos_token_id=stops,
            pad_token_id=stops[0],
            **options,
        )
        return [Turn(_up_to_stop(row, stops)) for row in rows[:, width:].tolist()]

    return sample


def _shared_length(prompts: list[list[int]]) -> int:
    """Each prompt keeps at least one token of its own, for `generate` to start from."""
    most = min(map(len, prompts)) - 1
    return next((at for at in range(most) if len({row[at] for row in prompts}) > 1), most)


def _up_to_stop(ids: list[int], stops: list[int]) -> list[int]:
    return next((ids[: at + 1] for at, token in enumerate(ids) if token in stops), ids)


def vllm_sampler(generation: Any, filler: int) -> Sampler:
    """`generation` is the trainer's `VLLMGeneration`."""

    def sample(prompts: list[list[int]]) -> list[Turn]:
        # The call is collective, so a process with nothing to ask still makes it. And it asks for
        # one generation each, since server mode takes the prompts of a group to be all alike.
        _, rows, logprobs, *_ = generation.generate(
            prompts=prompts or [[filler]], images=None, num_generations=1
        )
        return [
            Turn(list(ids), [top[0] for top in tops])
            for _, ids, tops in zip(prompts, rows, logprobs, strict=False)
        ]

    return sample
