"""Makes a training batch go through the model as prefix trees. The gradients are the same."""

import functools
from typing import Any

import torch
from torch.utils.checkpoint import checkpoint
from trl.trainer.utils import FusedCausalLMOutput

from .prefix_tree import PrefixTree, families
from .tree_attention import attend_by_trees

IGNORED = -100
TREE_TOKENS = 4096
PER_TOKEN = ["log_probs", "entropy", "is_top1"]


def score_by_trees(model: Any) -> None:
    """`model` is a causal model that one of TRL's trainers has given its fused head."""
    attend_by_trees(model)
    by_rows = model.forward

    def score_tree(tree: PrefixTree, wanted: list[int]) -> Any:
        def at_parents(_module: Any, _arguments: Any, output: Any) -> None:
            parents = [tree.parents[node] for node in wanted]
            output.last_hidden_state = output.last_hidden_state[:, parents]

        inputs = tree.inputs(0, len(tree), model.device)
        with model.base_model.register_forward_hook(at_parents):
            return by_rows(
                **inputs, shift_labels=inputs["input_ids"][:, wanted], fused_lm_head=True
            )

    @functools.wraps(by_rows)
    def forward(*unnamed: Any, **inputs: Any) -> Any:
        if not inputs.get("fused_lm_head"):
            return by_rows(*unnamed, **inputs)
        ids, present = inputs["input_ids"], inputs["attention_mask"].bool()
        counted = inputs["labels"] != IGNORED
        counted[:, 0] = False
        rows = [row[kept].tolist() for row, kept in zip(ids, present, strict=True)]
        # Where each token's scores are, among those of all the trees.
        places, outputs, scored = torch.zeros_like(ids), [], 0
        trees = list(families(rows, TREE_TOKENS))
        for family in trees:
            tree = PrefixTree()
            paths = torch.tensor([node for at in family for node in tree.path(rows[at])])
            needed = paths.to(ids.device)[counted[family][present[family]]]
            wanted, where = needed.unique(return_inverse=True)
            score = functools.partial(score_tree, tree, wanted.tolist())
            # A batch may have many trees, so only one's activations are held at a time.
            kept = family is trees[-1] or model.is_activation_checkpointing
            outputs.append(score() if kept else checkpoint(score, use_reentrant=False))
            places[family] = places[family].masked_scatter(counted[family], where + scored)
            scored += len(wanted)
        return _spread(outputs, places[:, 1:], counted[:, 1:])

    model.forward = forward


def _spread(outputs: list[Any], places: torch.Tensor, counted: torch.Tensor) -> FusedCausalLMOutput:
    fields = {}
    for name in PER_TOKEN:
        if name in outputs[0]:
            values = torch.cat([output[name][0] for output in outputs])[places[counted]]
            fields[name] = values.new_zeros(counted.shape).masked_scatter(counted, values)
    return FusedCausalLMOutput(**fields, label_mask=counted)
