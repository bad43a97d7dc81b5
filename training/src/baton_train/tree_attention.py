"""Attention that skips what a prefix tree's mask hides, which is most of a large tree."""

from typing import Any

import torch
from transformers import AttentionInterface, AttentionMaskInterface
from transformers.integrations.sdpa_attention import sdpa_attention_forward
from transformers.masking_utils import sdpa_mask

from .errors import TrainingError

NAME = "prefix_tree"
QUERIES_AT_ONCE = 128
# To find what is hidden, a GPU would have to wait for the CPU in every layer.
PLAIN_ON = "cuda"


def attend(
    module: Any,
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    mask: torch.Tensor | None,
    **options: Any,
) -> tuple[torch.Tensor, None]:
    if mask is None or query.device.type == PLAIN_ON:
        return sdpa_attention_forward(module, query, key, value, mask, **options)
    parts = []
    pieces = query.split(QUERIES_AT_ONCE, dim=2), mask.split(QUERIES_AT_ONCE, dim=2)
    for queries, sees in zip(*pieces, strict=True):
        seen = sees.flatten(0, 2).any(dim=0).nonzero()[:, 0]
        # A CPU does this step faster in 32 bits than in 16.
        part = torch.nn.functional.scaled_dot_product_attention(
            queries.float(),
            key.index_select(2, seen).float(),
            value.index_select(2, seen).float(),
            sees.index_select(3, seen),
            dropout_p=options["dropout"],
            scale=options["scaling"],
            enable_gqa=True,
        )
        parts.append(part.transpose(1, 2).to(query.dtype))
    return torch.cat(parts, dim=1), None


AttentionInterface.register(NAME, attend)
AttentionMaskInterface.register(NAME, sdpa_mask)


def attend_by_trees(model: Any) -> None:
    """A tree's mask takes the place of the model's own, and means nothing to a recurrent layer."""
    if model.config.model_type not in ["llama", "qwen2", "qwen3"] or getattr(
        model.config, "sliding_window", None
    ):
        raise TrainingError(
            "share_prefixes is for Llama, SmolLM2, Qwen2 and Qwen3 models with no sliding window. "
            "Remove it from the recipe."
        )
    model.set_attn_implementation(NAME)
