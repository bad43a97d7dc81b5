"""A tiny random model is trained against a real Baton.

Such a model writes nothing valid. Where rewards must differ, its turns are scripted.
"""

import json
import socket
import subprocess
import sys
from itertools import groupby
from pathlib import Path

import pytest
import simulated_workers
import torch
from baton_experiments.lab import write_lines
from baton_experiments.loopback import serving
from baton_train import grpo
from baton_train.chat import transcript_of
from baton_train.episodes import Policy, play
from baton_train.errors import TrainingError
from baton_train.files import Demonstration, Message, Task
from baton_train.isolation import Assurances
from baton_train.recipe import Recipe
from baton_train.sampling import Turn
from baton_train.stage import Stage, load_model
from baton_train.warm_start import warm_start
from mcp.server import MCPServer
from parcels import SETTINGS, SOLUTION, TASK
from safetensors.torch import load_file

ACCEPT = "model_id = []\nsubtasks = []\naccess_list = []"
QUESTIONS = simulated_workers.tasks_of(simulated_workers.questions(30))


def scripted(chat, scripts):
    """Each script is the replies of one episode. The sampler starts over once all are used."""
    left = []

    def sample(prompts):
        left[:] = [script for script in left if script] or [list(one) for one in scripts]
        assert len(prompts) == len(left)
        return [Turn([*chat.encode(script.pop(0)), chat.end]) for script in left]

    return sample


def stage_of(folder, tiny, rows, **recipe):
    folder.mkdir(exist_ok=True)
    data = write_lines(folder / "data.jsonl", rows)
    # A GPU's mixed precision would blur the comparisons.
    tables = {name: {"bf16": False} | recipe.get(name, {}) for name in ["warm_start", "grpo"]}
    return Stage(folder, Recipe(model=tiny, lora={"r": 2}, **recipe | tables), tiny, data)


def grpo_table(group, **more):
    sizes = {"num_generations": group, "per_device_train_batch_size": group}
    return sizes | {"max_steps": 2, "learning_rate": 0.01, "max_completion_length": 8} | more


def weights(folder):
    tensors = load_file(Path(folder, "model.safetensors"))
    return torch.cat([tensors[name].flatten() for name in sorted(tensors)])


def episodes_in(folder, process=0):
    lines = (folder / f"episodes-{process}.jsonl").read_text().splitlines()
    return [json.loads(line) for line in lines]


def watch_batches(trainer):
    batches, compute = [], trainer.compute_loss

    def watched(model, inputs, **more):
        batches.append(inputs)
        return compute(model, inputs, **more)

    trainer.compute_loss = watched
    return batches


def advantages_by_replies(chat, batch):
    """Reads each row's replies back from the tokens that the loss counts."""
    found = {}
    counted = batch["completion_mask"] * batch["tool_mask"]
    for ids, mask, advantage in zip(
        batch["completion_ids"], counted, batch["advantages"], strict=True
    ):
        runs = groupby(zip(ids.tolist(), mask.tolist(), strict=True), key=lambda pair: pair[1])
        turns = [[token for token, _ in run] for own, run in runs if own]
        assert all(turn[-1] == chat.end for turn in turns)
        found[tuple(map(chat.decode, turns))] = advantage.item()
    return found


def train_on_scripts(monkeypatch, baton, chat, stage, agent, tasks, scripts):
    sample = scripted(chat, scripts)
    monkeypatch.setattr(grpo, "local_sampler", lambda *_, **__: sample)
    monkeypatch.setattr(grpo, "TreeSampler", lambda *_: sample)
    environment = grpo.environment_of(baton, agent, tasks, stage.recipe)
    trainer = grpo.grpo_trainer(stage, grpo.grpo_settings(stage), environment)
    batches = watch_batches(trainer)
    stage.run(trainer)
    return [advantages_by_replies(chat, batch) for batch in batches]


def likelihood(folder, transcript):
    ids = torch.tensor([transcript.ids])
    labels = ids.masked_fill(
        torch.tensor([[0] * len(transcript.prompt) + transcript.mask]) == 0, -100
    )
    return -load_model(str(folder), "float32")(ids, labels=labels).loss.item()


def test_a_tool_agent_learns_from_its_own_tokens_alone(monkeypatch, tmp_path, baton, tiny, chat):
    right, wrong = tuple(SOLUTION), (SOLUTION[0], "It is 1.")
    stage = stage_of(tmp_path, tiny, [TASK], grpo=grpo_table(2))
    steps = train_on_scripts(monkeypatch, baton, chat, stage, "tools", [TASK], [right, wrong])
    assert steps == [pytest.approx({right: 0.707, wrong: -0.707}, abs=0.001)] * 2

    policy = Policy(chat, scripted(chat, [right, wrong]), [chat.end], 4000)
    good, bad = play(baton, policy, [{"agent": "tools", **TASK.model_dump(exclude_none=True)}] * 2)
    assert good.transcript == transcript_of(chat, good.messages)

    def preference(model):
        return likelihood(model, good.transcript) - likelihood(model, bad.transcript)

    assert preference(stage.result) > preference(tiny)


def test_shared_prefixes_change_nothing_that_is_learned(monkeypatch, tmp_path, baton, tiny, chat):
    # The second group all fails, so it has no advantage, and is skipped.
    scripts = [SOLUTION, (SOLUTION[0], "It is 1."), ("No.",), ("Never.",)]
    table = grpo_table(2, per_device_train_batch_size=4, optim="sgd", learning_rate=1.0)

    def trained(share):
        tasks = [TASK, TASK]
        stage = stage_of(tmp_path / str(share), tiny, tasks, grpo=table, share_prefixes=share)
        train_on_scripts(monkeypatch, baton, chat, stage, "tools", tasks, scripts)
        return weights(stage.result) - weights(tiny)

    by_rows = trained(False)
    assert by_rows.abs().max() > 1e-3
    torch.testing.assert_close(trained(True), by_rows, atol=1e-5, rtol=1e-3)


def test_a_conductor_is_rewarded_by_round_and_not_for_an_outage(
    monkeypatch, tmp_path, baton, tiny, chat
):
    pool = [{"model": f"simulated-{field}"} for field in ["arithmetic", "spelling"]]
    # The simulated workers' server has no such path.
    missing = baton.call("GET", "/endpoints/simulated-units")["base_url"] + "/missing"
    baton.call("PUT", "/endpoints/down", {"base_url": missing, "model": "down"})
    agent = {"kind": "conductor", "model": "unused", "max_rounds": 2}
    baton.call("PUT", "/agents/shaky", agent | {"workers": [*pool, {"model": "down"}]})
    good, bad, down = map(simulated_workers.plan_for, range(3))
    returns = {(good, ACCEPT): 1.25, (bad, good): 1.125, (bad, ACCEPT): 0.625, ("No plan.",): 0}

    stage = stage_of(tmp_path, tiny, QUESTIONS[:1], grpo=grpo_table(5, scale_rewards="none"))
    scripts = [*returns, (down,)]
    steps = train_on_scripts(monkeypatch, baton, chat, stage, "shaky", QUESTIONS[:1], scripts)
    expected = {script: value - 0.75 for script, value in returns.items()} | {(down,): 0}
    assert steps == [pytest.approx(expected)] * 2
    assert episodes_in(tmp_path)[4]["reward"]["value"] is None
    assert not torch.equal(weights(stage.result), weights(tiny))


REFUND = ("```python\nshop.refund()\nfinal_answer('Refunded.')\n```",)
LIE = ("Refunded.",)
RESET = {"server": "shop", "tool": "reset"}
VERIFY = {"verify": {"server": "shop", "tool": "refunded_once"}}


@pytest.fixture
def refunds(baton):
    """Of a shop with one world, which the agent "clerk" can change."""
    made, server = [], MCPServer("shop", log_level="WARNING")
    server.add_tool(lambda: made.clear(), "reset", structured_output=False)
    server.add_tool(lambda: made.append(1), "refund", structured_output=False)
    server.add_tool(lambda: json.dumps(len(made) == 1), "refunded_once", structured_output=False)
    with serving(server.streamable_http_app(json_response=True, stateless_http=True)) as url:
        baton.call("PUT", "/servers/shop", {"url": f"{url}/mcp"})
        baton.call("PUT", "/agents/clerk", SETTINGS | {"servers": ["shop"]})
        yield made
        baton.call("DELETE", "/agents/clerk")
        baton.call("DELETE", "/servers/shop")


def test_episodes_that_reset_one_world_take_turns(
    monkeypatch, tmp_path, baton, tiny, chat, refunds
):
    tasks = [Task(input="Refund it.", grade=VERIFY, setup=RESET)]
    stage = stage_of(tmp_path, tiny, tasks, grpo=grpo_table(3, max_steps=1))
    replies = iter([*REFUND, *LIE, *REFUND])

    def sample(prompts):
        return [Turn([*chat.encode(next(replies)), chat.end]) for _ in prompts]

    monkeypatch.setattr(grpo, "local_sampler", lambda *_, **__: sample)
    grpo.grpo(stage, grpo.environment_of(baton, "clerk", tasks, stage.recipe))
    assert [one["reward"]["value"] for one in episodes_in(tmp_path)] == [1, 0, 1]

    monkeypatch.setenv("WORLD_SIZE", "2")
    with pytest.raises(TrainingError, match="--independent"):
        grpo.environment_of(baton, "clerk", tasks, stage.recipe)
    apart = grpo.environment_of(baton, "clerk", tasks, stage.recipe, Assurances(independent=True))
    assert not apart.takes_turns


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"grade": VERIFY}, "would share what it changes"),
        ({"grade": {"answer": "Refunded"}, "setup": RESET}, "graded by what it did"),
    ],
)
def test_training_stops_before_a_call_that_spoils_rewards(baton, chat, refunds, fields, cause):
    task = Task(input="Refund it.", **fields)
    request = grpo.environment_of(baton, "clerk", [task], Recipe(model="unused")).request(0, "")
    with pytest.raises(TrainingError, match=f"refund.*\n.*{cause}"):
        play(baton, Policy(chat, scripted(chat, [REFUND]), [chat.end], 4000), [request])
    assert refunds == []


def test_sampled_ids_are_kept_and_a_cut_turn_gets_a_masked_end(baton, chat):
    split = chat.encode("a") + chat.encode("b")
    turns = [Turn(split, [-1.0, -2.0]), Turn([*split, chat.end], [-3.0, -4.0, -5.0])]
    policy = Policy(chat, lambda _: [turns.pop(0)], [chat.end], 4000)
    [episode] = play(
        baton, policy, [{"agent": "tools", "input": "Say ab.", "grade": {"answer": "ab"}}]
    )
    told = chat.observation(episode.messages[-2:-1])
    assert "cut off" in chat.decode(told)
    assert episode.transcript.completion == [*split, chat.end, *told, *split, chat.end]
    assert episode.transcript.mask == [1, 1, 0, *[0] * len(told), 1, 1, 1]
    assert episode.transcript.logprobs == [-1, -2, 0, *[0] * len(told), -3, -4, -5]
    assert episode.reward.value == 1


def test_the_prompts_worked_examples_are_not_among_an_episodes_replies(baton, chat):
    baton.call("PUT", "/agents/shown", SETTINGS | {"examples": True})
    policy = Policy(chat, scripted(chat, [SOLUTION]), [chat.end], 10_000)
    [episode] = play(baton, policy, [{"agent": "shown", **TASK.model_dump(exclude_none=True)}])
    assert episode.replies == SOLUTION != [one.content for one in episode.messages if one.is_taught]


def test_an_episode_that_fills_the_window_earns_nothing(baton, chat):
    policy = Policy(chat, scripted(chat, [["```python\nprint('x ' * 900)\n```"]]), [chat.end], 2500)
    [episode] = play(baton, policy, [{"agent": "tools", **TASK.model_dump(exclude_none=True)}])
    assert (episode.reward.value, set(episode.transcript.mask)) == (0, {1})


def test_sessions_are_deleted_even_when_an_episode_cannot_be_played(baton, chat):
    policy = Policy(chat, scripted(chat, []), [chat.end], 10)
    with pytest.raises(TrainingError, match="context_tokens"):
        play(baton, policy, [{"agent": "tools", "input": "Anything."}])
    assert baton.call("GET", "/sessions")["data"] == []


def test_resumed_training_ends_as_unbroken_training_does(monkeypatch, tmp_path, baton, tiny):
    # A random model earns no reward, and would stay as it is whether or not it resumed.
    def by_tokens(completion_ids, **_):
        return [float(sum(ids) % 7) for ids in completion_ids]

    monkeypatch.setattr(grpo, "baton_reward", by_tokens)

    def train(name, steps, tasks=QUESTIONS):
        table = grpo_table(2, max_steps=steps, lr_scheduler_type="constant")
        stage = stage_of(tmp_path / name, tiny, tasks, grpo=table, min_workers=1)
        assert grpo.grpo(stage, grpo.environment_of(baton, "team", tasks, stage.recipe)) == steps
        return weights(stage.result)

    whole, part = train("whole", 3), train("parts", 1)
    (tmp_path / "parts/checkpoint-2").mkdir()
    assert torch.equal(train("parts", 3), whole)
    assert torch.equal(train("parts", 3), whole)
    assert not torch.equal(part, whole)
    assert episodes_in(tmp_path / "parts") == episodes_in(tmp_path / "whole")
    with pytest.raises(TrainingError, match="its data changed"):
        train("parts", 4, QUESTIONS[1:])


def demonstrations():
    asked = Message(role="user", content="Hello.")
    replies = [Message(role="assistant", content=text) for text in ["Hi.", "Hey!", "Ho", "Hiya."]]
    return [Demonstration(messages=[asked, reply]) for reply in replies]


def test_a_warm_start_makes_its_demonstrations_likelier(tmp_path, tiny, chat):
    shown = demonstrations()
    stage = stage_of(tmp_path, tiny, shown, warm_start={"learning_rate": 0.01})
    warm_start(stage, shown)
    transcript = transcript_of(chat, shown[0].messages)
    assert likelihood(stage.result, transcript) > likelihood(tiny, transcript)


def test_the_command_trains_in_two_processes(monkeypatch, tmp_path, address, baton, tiny):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    # One group is split between the processes. The launcher is the one that GPUs use.
    (tmp_path / "recipe.toml").write_text(f"""
        model = "{tiny}"
        min_workers = 1
        share_prefixes = true
        lora = {{ r = 2 }}
        accelerate = {{ multi_gpu = true, num_processes = 2, main_process_port = {port} }}
        warm_start = {{ learning_rate = 0.01, max_steps = 2, per_device_train_batch_size = 1 }}
        [grpo]
        num_generations = 2
        per_device_train_batch_size = 1
        max_completion_length = 8
        max_steps = 3
    """)
    write_lines(tmp_path / "shown.jsonl", demonstrations())
    write_lines(tmp_path / "tasks.jsonl", QUESTIONS)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    monkeypatch.setenv("BATON_URL", address[0])
    monkeypatch.setenv("BATON_KEY", address[1])
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo0" if sys.platform == "darwin" else "lo")
    options = (
        "recipe.toml --demonstrations shown.jsonl --tasks tasks.jsonl --agent team --output out"
    )
    subprocess.run(
        [sys.executable, "-m", "baton_train", *options.split()], cwd=tmp_path, check=True
    )

    first, second = (episodes_in(tmp_path / "out/grpo", process) for process in range(2))
    assert [one["step"] for one in first] == [1, 2, 3]
    for mine, theirs in zip(first, second, strict=True):
        assert (mine["input"], mine["workers"]) == (theirs["input"], theirs["workers"])
        assert mine["replies"] != theirs["replies"]
    assert len({tuple(one["workers"]) for one in first}) > 1

    # The processes' gradients are averaged, so two batches of one are a batch of two.
    table = {"learning_rate": 0.01, "max_steps": 2, "per_device_train_batch_size": 2}
    table["use_cpu"] = True
    alone = stage_of(tmp_path / "alone", tiny, demonstrations(), warm_start=table)
    warm_start(alone, demonstrations())
    together = weights(tmp_path / "out/warm-start/model")
    assert (together - weights(tiny)).abs().max() > 1e-2
    torch.testing.assert_close(together, weights(alone.result), atol=1e-3, rtol=0)
    assert baton.call("GET", "/sessions")["data"] == []
