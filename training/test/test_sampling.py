from types import SimpleNamespace

import pytest
import torch
from baton_train.device import DEVICE
from baton_train.sampling import Turn, local_sampler, vllm_sampler
from baton_train.stage import load_model


@pytest.mark.parametrize("at_once", [7, 1000])
def test_a_batch_with_a_shared_opening_samples_as_each_prompt_alone(
    monkeypatch, tiny, chat, at_once
):
    monkeypatch.setattr("baton_train.sampling.READ_AT_ONCE", at_once)
    model = load_model(tiny, "float32").to(DEVICE)
    options = {"do_sample": False, "max_new_tokens": 8}
    prompts = [chat.encode(f"The same opening. {rest}") for rest in ["", "x", "A longer one."]]
    alone = [
        model.generate(torch.tensor([ids]).to(DEVICE), **options)[0, len(ids) :] for ids in prompts
    ]
    together = local_sampler(model, [chat.end], **options)(prompts)
    assert [turn.ids for turn in together] == [ids.tolist() for ids in alone]


def test_a_scripted_vllm_is_called_even_with_nothing_to_ask():
    calls = []

    def generate(prompts, images, num_generations):
        calls.append((prompts, num_generations))
        return prompts, [(7, 8)], [[[-0.1], [-0.2]]], None, None

    sample = vllm_sampler(SimpleNamespace(generate=generate), filler=0)
    assert sample([[1, 2]]) == [Turn([7, 8], [-0.1, -0.2])]
    assert sample([]) == []
    assert calls == [([[1, 2]], 1), ([[0]], 1)]
