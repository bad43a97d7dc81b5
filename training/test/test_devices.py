"""What matters on a GPU, as far as a CPU can show it."""

import gc
import os
import weakref

import pytest
import torch
from baton_train import grpo, stage
from baton_train.errors import TrainingError
from baton_train.fit.measure import measure
from baton_train.fit.stand_ins import ScriptedBaton
from baton_train.recipe import Recipe
from baton_train.warm_start import warm_start
from test_shared_prefixes import TASKS, made_up
from test_training import demonstrations, grpo_table, stage_of, weights
from trl.trainer.grpo_config import GRPOConfig

ENVIRONMENT = grpo.Environment(None, "", TASKS, 0, None)


@pytest.fixture
def no_chance_collection():
    gc.disable()
    yield
    gc.enable()


def test_the_warm_starts_weights_are_gone_before_grpo_loads_its_own(
    monkeypatch, tmp_path, tiny, no_chance_collection
):
    load, loaded, held = stage.load_model, [], []

    def watched(*arguments):
        held.append(sum(weight() is not None for weight in loaded))
        model = load(*arguments)
        loaded.extend(map(weakref.ref, model.parameters()))
        return model

    monkeypatch.setattr(stage, "load_model", watched)
    monkeypatch.setattr(grpo, "Rollouts", lambda *_: made_up)
    warm_start(stage_of(tmp_path / "first", tiny, demonstrations()), demonstrations())
    held.clear()
    grpo.grpo(stage_of(tmp_path / "second", tiny, TASKS, grpo=grpo_table(2)), ENVIRONMENT)
    assert held[0] == 0


@pytest.mark.parametrize("where", ["baton_train.grpo.baton_reward", "baton_train.stage.load_model"])
def test_running_out_of_memory_says_what_to_lower(monkeypatch, tmp_path, tiny, where):
    def full(*_, **__):
        raise torch.OutOfMemoryError("Tried to allocate 2.00 GiB.")

    monkeypatch.setattr(grpo, "Rollouts", lambda *_: made_up)
    monkeypatch.setattr(where, full)
    with pytest.raises(TrainingError, match=r"(?s)2\.00 GiB.*per_device_train_batch_size"):
        grpo.grpo(stage_of(tmp_path, tiny, TASKS, grpo=grpo_table(2)), ENVIRONMENT)


def test_no_model_fetches_kernels_from_the_hub(monkeypatch, tmp_path, tiny):
    monkeypatch.setattr(grpo, "Rollouts", lambda *_: made_up)
    one = stage_of(tmp_path, tiny, TASKS, grpo=grpo_table(2, beta=0.1))
    one.recipe.lora = None
    trainer = grpo.grpo_trainer(one, grpo.grpo_settings(one), ENVIRONMENT)
    assert [trainer.model.use_kernels, trainer.ref_model.use_kernels] == [False, False]


def test_one_process_that_sees_several_gpus_is_told_to_choose(monkeypatch, tmp_path, tiny):
    monkeypatch.setattr(GRPOConfig, "n_gpu", 4)
    with pytest.raises(TrainingError, match=r"4 GPUs.*CUDA_VISIBLE_DEVICES=0"):
        grpo.grpo_settings(stage_of(tmp_path, tiny, TASKS, grpo=grpo_table(2)))


@pytest.mark.parametrize(
    ("said", "cause"),
    [
        ("570.133.07", r"570\.133\.07, and CUDA 13\.0 needs 580"),
        ("Failed to initialize NVML: Driver/library version mismatch", "version mismatch"),
    ],
)
def test_a_gpu_that_cannot_be_used_stops_training(monkeypatch, tmp_path, tiny, said, cause):
    stand_in = tmp_path / "nvidia-smi"
    stand_in.write_text(f"#!/bin/sh\necho '{said}'\n")
    stand_in.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setattr(stage, "DEVICE", "cpu")
    monkeypatch.setattr(torch.version, "cuda", "13.0")
    one = stage_of(tmp_path, tiny, TASKS, grpo=grpo_table(2))
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES")
    with pytest.raises(TrainingError, match=cause):
        grpo.grpo_settings(one)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert grpo.grpo_settings(one).use_cpu


@pytest.mark.parametrize(
    ("dtype", "lora", "share"),
    [
        ("float32", {"r": 2}, False),
        ("float32", None, True),
        ("bfloat16", {"r": 2}, True),
        ("bfloat16", None, False),
    ],
)
def test_mixed_precision_samples_learns_and_saves(monkeypatch, tmp_path, tiny, dtype, lora, share):
    monkeypatch.setattr(grpo, "baton_reward", lambda **_: [0.0, 1.0])
    table = grpo_table(2, bf16=True, activation_checkpointing=True, beta=0.1)
    one = stage_of(tmp_path, tiny, TASKS, grpo=table, dtype=dtype, share_prefixes=share)
    one.recipe.lora = lora
    grpo.grpo(one, grpo.Environment(ScriptedBaton(200, 8), "", TASKS, 0, None))
    assert 0.005 < (weights(one.result) - weights(tiny).to(getattr(torch, dtype))).abs().max() < 1


@pytest.mark.parametrize("vllm", [False, True])
def test_a_recipe_is_measured_on_episodes_that_fill_its_context(monkeypatch, tmp_path, tiny, vllm):
    train, widths = stage.Stage.train, []

    def watched(self, trainer):
        def note(_module, inputs):
            if torch.is_grad_enabled():
                widths.append(inputs[0].shape[1])

        trainer.model.get_input_embeddings().register_forward_pre_hook(note)
        train(self, trainer)

    monkeypatch.setattr(stage.Stage, "train", watched)
    unpadded = {"pad_to_multiple_of": None}
    table = grpo_table(2, use_vllm=vllm, **unpadded)
    recipe = Recipe(model=tiny, context_tokens=200, lora={"r": 2}, warm_start=unpadded, grpo=table)
    report = measure(recipe, 1, tmp_path)
    assert widths == [pytest.approx(200, abs=1)] * 2
    assert ("sampling 2 episodes" in report, "held for vLLM" in report) == (not vllm, vllm)


def test_a_sharded_recipe_is_not_measured_as_if_it_were_whole(tmp_path):
    with pytest.raises(TrainingError, match="shards"):
        measure(Recipe(model="unused", accelerate={"use_fsdp": True}), 1, tmp_path)
