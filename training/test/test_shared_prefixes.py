"""Recipes with `share_prefixes`, on made-up episodes, so that each takes a moment."""

import math

import pytest
import torch
from baton_train import grpo, tree_scoring
from baton_train.device import DEVICE
from baton_train.errors import TrainingError
from baton_train.files import Task
from baton_train.recipe import read_recipe
from baton_train.sampling import local_sampler
from baton_train.stage import load_model
from baton_train.warm_start import warm_start
from test_training import demonstrations, grpo_table, stage_of, weights

TASKS = [Task(input=text, grade={}) for text in "ab"]
# The second task's episodes earn the same, so they have no advantage.
EPISODES = {"0": [([9, 10, 11, 12], 1.0), ([9, 10, 13], 0.0)], "1": [([*range(20, 40)], 0.0)] * 2}


def made_up(prompts, _trainer):
    rows, returns = zip(*(EPISODES[task][at % 2] for at, task in enumerate(prompts)), strict=True)
    return {
        "prompt_ids": [[5, 6, 7]] * len(rows),
        "completion_ids": list(rows),
        "env_mask": [[1, 0, *[1] * (len(row) - 2)] for row in rows],
        "logprobs": None,
        "returns": list(returns),
    }


@pytest.mark.parametrize(
    ("lora", "settings", "tree_tokens"),
    [
        ({"r": 2}, {"beta": 0.5}, 4096),
        (None, {"beta": 0.5, "activation_checkpointing": True}, 4096),
        (None, {"loss_type": "dapo"}, 4096),
        (None, {"top_entropy_quantile": 0.3}, 4096),
        (None, {"num_iterations": 2, "temperature": 0.02, "learning_rate": 0.001}, 4096),
        (None, {}, 4),
    ],
)
def test_other_settings_learn_the_same_too(
    monkeypatch, tmp_path, tiny, lora, settings, tree_tokens
):
    monkeypatch.setattr(grpo, "Rollouts", lambda *_: made_up)
    monkeypatch.setattr(tree_scoring, "TREE_TOKENS", tree_tokens)
    table = grpo_table(2, per_device_train_batch_size=4, optim="sgd", learning_rate=0.1) | settings

    def trained(share):
        stage = stage_of(tmp_path / str(share), tiny, TASKS, grpo=table, share_prefixes=share)
        stage.recipe.lora = lora
        environment = grpo.Environment(None, "", TASKS, 0, None)
        args = grpo.grpo_settings(stage)
        args.logging_nan_inf_filter = False
        trainer = grpo.grpo_trainer(stage, args, environment)
        stage.run(trainer)
        assert math.isfinite(trainer.state.log_history[-1]["train_loss"])
        return (weights(stage.result) - weights(tiny)) / table["learning_rate"]

    by_rows = trained(False)
    assert by_rows.abs().max() > 1e-2
    torch.testing.assert_close(trained(True), by_rows, atol=1e-3, rtol=1e-3)


def test_a_model_that_scores_by_trees_still_samples_row_by_row(tiny, chat):
    plain, by_trees = load_model(tiny, "float32").to(DEVICE), load_model(tiny, "float32").to(DEVICE)
    tree_scoring.score_by_trees(by_trees)
    first, second = (
        local_sampler(model, [chat.end], max_new_tokens=5)([[5, 6, 7, 8, 9], [5, 6, 10]])
        for model in [plain, by_trees]
    )
    assert first == second


@pytest.mark.parametrize(
    ("table", "name"),
    [
        ("warm_start", "packing"),
        ("warm_start", "padding_free"),
        ("accelerate", "use_fsdp"),
        ("accelerate", "use_deepspeed"),
    ],
)
def test_what_trees_cannot_work_with_is_refused_at_once(tmp_path, table, name):
    path = tmp_path / "recipe.toml"
    path.write_text(f'model = "m"\nshare_prefixes = true\n[{table}]\n{name} = true')
    with pytest.raises(TrainingError, match=f"share_prefixes does not work with {name}"):
        read_recipe(path)
    path.write_text(path.read_text().replace("true", "false", 1))
    assert not read_recipe(path).share_prefixes


def test_without_them_demonstrations_are_packed_up_to_the_context(tmp_path, tiny):
    def trained(packing):
        table = {"optim": "sgd", "learning_rate": 0.1, "max_steps": 1, "packing": packing}
        stage = stage_of(tmp_path / str(packing), tiny, demonstrations(), warm_start=table)
        warm_start(stage, demonstrations())
        return weights(stage.result) - weights(tiny)

    apart = trained(False)
    assert apart.abs().max() > 1e-3
    torch.testing.assert_close(trained(True), apart, atol=1e-5, rtol=1e-3)
