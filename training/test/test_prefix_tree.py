import random

import pytest
import torch
from baton_train import tree_attention, tree_sampling, tree_scoring
from baton_train.device import DEVICE
from baton_train.errors import TrainingError
from baton_train.prefix_tree import PrefixTree, families
from baton_train.stage import load_model
from baton_train.tree_sampling import TreeSampler
from trl.trainer.utils import add_fused_lm_head


def relatives(seed, count=9):
    """Rows that branch off one another, with twins and rows that begin others among them."""
    chance, rows = random.Random(seed), [[5, 6, 7]]
    while len(rows) < count:
        stem = chance.choice(rows)
        tail = chance.choices(range(8), k=chance.randint(0, 6))
        rows.append(stem[: chance.randint(2, 12)] + tail)
    return rows


def padded_batch(rows, seed):
    """As GRPO has it: padding on both sides, and only some tokens counted."""
    chance, width = random.Random(seed), max(map(len, rows)) + 3
    ids, mask = torch.zeros(2, len(rows), width, dtype=torch.long)
    labels = torch.full_like(ids, -100)
    for at, row in enumerate(rows):
        left = chance.randint(0, 3)
        ids[at, left : left + len(row)] = torch.tensor(row)
        mask[at, left : left + len(row)] = 1
        for place in chance.sample(range(left + 1, left + len(row)), len(row) // 2):
            labels[at, place] = ids[at, place]
    return {
        "input_ids": ids.to(DEVICE),
        "attention_mask": mask.to(DEVICE),
        "labels": labels.to(DEVICE),
    }


def scored(tiny, batch, by_trees, dtype="float32"):
    model = load_model(tiny, dtype).to(DEVICE)
    add_fused_lm_head(model, temperature=0.7, outputs=("log_probs", "entropy", "is_top1"))
    if by_trees:
        tree_scoring.score_by_trees(model)
    output = model(**batch, fused_lm_head=True)
    advantages = torch.linspace(-1, 2, len(output.log_probs), device=DEVICE)
    (advantages @ output.log_probs).sum().backward()
    fields = {name: output[name] for name in [*tree_scoring.PER_TOKEN, "label_mask"]}
    return fields | {"gradient": torch.cat([one.grad.flatten() for one in model.parameters()])}


@pytest.mark.parametrize("most", [1, 12, 1000])
@pytest.mark.parametrize("seed", range(4))
def test_trees_give_the_scores_and_gradients_of_rows(monkeypatch, tiny, seed, most):
    monkeypatch.setattr(tree_scoring, "TREE_TOKENS", most)
    monkeypatch.setattr(tree_attention, "QUERIES_AT_ONCE", 4)
    monkeypatch.setattr(tree_attention, "PLAIN_ON", DEVICE if seed % 2 else "")
    batch = padded_batch(relatives(seed), seed)
    by_trees, by_rows = scored(tiny, batch, True), scored(tiny, batch, False)
    torch.testing.assert_close(by_trees, by_rows, atol=1e-3, rtol=1e-3)


def test_a_batch_of_many_trees_holds_the_activations_of_one(monkeypatch, tiny):
    monkeypatch.setattr(tree_scoring, "TREE_TOKENS", 40)

    def held(count):
        model, sizes = load_model(tiny, "float32").to(DEVICE), []
        add_fused_lm_head(model)
        tree_scoring.score_by_trees(model)
        batch = padded_batch([[first] * 40 for first in range(count)], 0)
        with torch.autograd.graph.saved_tensors_hooks(lambda one: sizes.append(one.numel()), id):
            model(**batch, fused_lm_head=True)
        return sum(sizes)

    assert held(8) < 1.1 * held(1)


@pytest.mark.parametrize("seed", range(4))
def test_in_bfloat16_trees_round_about_as_much_as_rows_do(tiny, seed):
    batch = padded_batch(relatives(seed), seed)
    exact = scored(tiny, batch, False)
    by_trees, by_rows = (scored(tiny, batch, share, "bfloat16") for share in [True, False])
    for name in ["log_probs", "gradient"]:
        assert (by_trees[name] - exact[name]).norm() < 2 * (by_rows[name] - exact[name]).norm()


@pytest.mark.parametrize("most", [1, 20, 1000])
def test_a_tree_writes_what_each_prompt_alone_does_turn_after_turn(monkeypatch, tiny, chat, most):
    monkeypatch.setattr(tree_sampling, "TREE_TOKENS", most)
    monkeypatch.setattr(tree_sampling, "READ_AT_ONCE", 5)
    monkeypatch.setattr(tree_sampling, "ROOM_TOKENS", 3)
    model, prompts = load_model(tiny, "float32").to(DEVICE), relatives(most)
    sample = TreeSampler(load_model(tiny, "float32").to(DEVICE), [chat.end], 6, temperature=0)
    for _ in range(2):
        alone = [
            model.generate(torch.tensor([ids]).to(DEVICE), do_sample=False, max_new_tokens=6)[
                0
            ].tolist()
            for ids in prompts
        ]
        turns = sample(prompts)
        assert [ids + turn.ids for ids, turn in zip(prompts, turns, strict=True)] == alone
        prompts = [[*ids, 3, 4] for ids in alone]
    assert sample([]) == []


def test_twins_draw_apart_and_by_the_models_own_chances(tiny, chat):
    torch.manual_seed(0)
    model, prompts = load_model(tiny, "float32").to(DEVICE), [[5, 6, 7], [5, 9]]
    turns = TreeSampler(model, [chat.end], 1, temperature=0.5)(prompts * 2000)
    for at, ids in enumerate(prompts):
        chances = (model(torch.tensor([ids]).to(DEVICE)).logits[0, -1] / 0.5).softmax(-1)
        drawn = torch.tensor([turn.ids[0] for turn in turns[at::2]])
        shares = drawn.bincount(minlength=len(chances)) / len(drawn)
        assert (shares - chances.cpu()).abs().max() < 0.03


@pytest.mark.parametrize("seed", range(4))
def test_every_row_is_in_one_family_and_no_family_is_too_large(seed):
    rows = relatives(seed, 40)
    found = list(families(rows, 14))
    assert sorted(at for family in found for at in family) == list(range(40))
    for family in found:
        tree = PrefixTree()
        for at in family:
            tree.path(rows[at])
        assert len(family) == 1 or len(tree) <= 14


def test_a_model_with_a_sliding_window_is_refused(tiny):
    model = load_model(tiny, "float32").to(DEVICE)
    model.config.sliding_window = 4
    with pytest.raises(TrainingError, match="share_prefixes"):
        tree_attention.attend_by_trees(model)
