"""GRPO, with Baton as the environment."""

import json
import os
import random
from dataclasses import dataclass, field
from typing import Any

import torch
from datasets import Dataset
from trl.trainer.grpo_config import GRPOConfig
from trl.trainer.grpo_trainer import GRPOTrainer

from .baton import Baton, Reward
from .chat import Chat, Transcript
from .device import device_memory
from .episodes import Episode, Policy, play
from .errors import TrainingError
from .files import Task
from .isolation import Assurances
from .judge_check import VariationCheck
from .recipe import Recipe
from .sampling import local_sampler, vllm_sampler
from .stage import Stage, load_tokenizer
from .tree_sampling import TreeSampler

NARROWING = ["top_p", "top_k", "min_p", "repetition_penalty"]


@dataclass
class Environment:
    baton: Baton
    agent: str
    tasks: list[Task]
    pool_size: int
    min_workers: int | None
    assurances: Assurances = field(default_factory=Assurances)
    judge_is_measured: bool = False

    @property
    def takes_turns(self) -> bool:
        return any(map(self.assurances.must_run_alone, self.tasks))

    def request(self, number: int, seed: str) -> dict[str, Any]:
        """The same for a whole group, in whichever processes its episodes are played."""
        request = {"agent": self.agent, **self.tasks[number].model_dump(exclude_none=True)}
        request["read_only"] = self.assurances.read_only_for(self.tasks[number])
        if self.min_workers and "workers" not in request:
            chance = random.Random(f"{seed} {number}")
            size = chance.randint(self.min_workers, self.pool_size)
            request["workers"] = chance.sample(range(self.pool_size), size)
        return request


def environment_of(
    baton: Baton,
    agent: str,
    tasks: list[Task],
    recipe: Recipe,
    assurances: Assurances | None = None,
) -> Environment:
    settings = baton.agent(agent)
    workers = len(settings.get("workers", []))
    if settings.get("workflow", "router") != "router":
        raise TrainingError(f"{agent} has a fixed workflow, so it has no policy to train.")
    if (recipe.min_workers or 0) > workers:
        raise TrainingError(f"{agent} has {workers} workers. Lower or remove min_workers.")
    assurances = assurances or Assurances()
    environment = Environment(baton, agent, tasks, workers, recipe.min_workers, assurances)
    if environment.takes_turns:
        way_on = "If the setup makes a world for each episode, give --independent."
        if int(os.environ.get("WORLD_SIZE", "1")) > 1:
            raise TrainingError(f"Several processes would share what a setup resets. {way_on}")
        print(f"Tasks have a setup, so episodes are played one at a time. {way_on}")
    return environment


def return_of(reward: Reward) -> float | None:
    """With reviews, the first round counts at its discount and the last one in full.

    Rounds between them count for nothing, or a policy would gain by never accepting an answer.
    """
    if len(reward.rounds) < 2 or reward.value is None:
        return reward.value
    first, last = reward.rounds[0].discounted, reward.rounds[-1].discounted
    return None if first is None or last is None else first + last


def net_return(episode: Episode, cost_weight: float) -> float | None:
    """Never below 0, or a policy would gain by giving up at once on whatever is hard."""
    gross = return_of(episode.reward)
    return None if gross is None else max(0, gross - cost_weight * episode.run.cost)


class Rollouts:
    """TRL's `rollout_func`. A prompt is only the number of a task, repeated for its group."""

    def __init__(self, stage: Stage, environment: Environment, chat: Chat) -> None:
        self._stage = stage
        self._environment = environment
        self._chat = chat
        self._variation: VariationCheck | None = None

    def __call__(self, prompts: list[str], trainer: Any) -> dict[str, Any]:
        seed = f"{trainer.args.seed} {trainer.state.global_step}"
        requests = [self._environment.request(int(prompt), seed) for prompt in prompts]

        def in_any_process(here: bool) -> bool:
            flag = torch.tensor([int(here)], device=trainer.accelerator.device)
            return bool(trainer.accelerator.gather(flag).any())

        # Dropout and gradient checkpointing have no place in sampling.
        trainer.model.eval()
        baton, policy = self._environment.baton, self._policy(trainer)
        batches = [[one] for one in requests] if self._environment.takes_turns else [requests]
        episodes = [one for batch in batches for one in play(baton, policy, batch, in_any_process)]
        trainer.model.train()
        self._record(trainer, requests, episodes)
        # Not on a resume: by then the policy may have learnt to earn equal scores.
        if trainer.state.global_step == 0 and not self._environment.judge_is_measured:
            self._variation = self._variation or VariationCheck()
        if self._variation:
            self._variation.see(zip(requests, [one.run for one in episodes], strict=True))
        # A run can fail before its policy is asked, and TRL needs tokens in every row.
        blank = Transcript([self._chat.end], [self._chat.end], [0], [0.0])
        transcripts = [one.transcript if one.messages else blank for one in episodes]
        return {
            "prompt_ids": [one.prompt for one in transcripts],
            "completion_ids": [one.completion for one in transcripts],
            "env_mask": [one.mask for one in transcripts],
            "logprobs": [one.logprobs for one in transcripts] if trainer.use_vllm else None,
            "returns": [net_return(one, self._stage.recipe.cost_weight) for one in episodes],
        }

    def _policy(self, trainer: Any) -> Policy:
        args, stops = trainer.args, [self._chat.end, *trainer.eos_token_ids]
        model = trainer.accelerator.unwrap_model(trainer.model)
        if trainer.use_vllm:
            sample = vllm_sampler(trainer.vllm_generation, self._chat.end)
        elif self._stage.recipe.share_prefixes and not self._stage.recipe.grpo.keys() & NARROWING:
            sample = TreeSampler(model, stops, args.max_completion_length, args.temperature)
        else:
            # Named one by one, or the model's own defaults would narrow what is sampled.
            options = {name: getattr(args, name) for name in ["temperature", *NARROWING]}
            sample = local_sampler(
                model, stops, do_sample=True, max_new_tokens=args.max_completion_length, **options
            )
        room = self._stage.recipe.context_tokens - args.max_completion_length
        return Policy(self._chat, sample, stops, room)

    def _record(self, trainer: Any, asked: list[dict[str, Any]], episodes: list[Episode]) -> None:
        path = self._stage.folder / f"episodes-{trainer.accelerator.process_index}.jsonl"
        with path.open("a", encoding="utf-8") as log:
            for request, episode in zip(asked, episodes, strict=True):
                line = {
                    "step": trainer.state.global_step + 1,
                    "input": request["input"],
                    "workers": request.get("workers"),
                    "replies": episode.replies,
                    "reward": episode.reward.model_dump(exclude_defaults=True),
                    "cost": episode.run.cost,
                }
                print(json.dumps(line), file=log)


def baton_reward(returns: list[float | None], log_metric: Any, **_: Any) -> list[float | None]:
    """TRL leaves an episode with no reward out of its group's mean, and gives it no advantage."""
    log_metric("unrewarded", returns.count(None) / len(returns))
    return returns


class SparingTrainer(GRPOTrainer):
    """An episode with no advantage adds nothing to the gradient, so its tokens are not read."""

    def compute_loss(self, model: Any, inputs: Any, *more: Any, **named: Any) -> Any:
        telling = inputs["advantages"] != 0
        # The backward pass needs something to start from.
        telling[0] |= ~telling.any()
        # A token that is not read scores 0, and its ratio to an old score could overflow.
        names = inputs.keys() & {"prompt_mask", "completion_mask", "old_per_token_logps"}
        spared = {name: inputs[name] * telling[:, None] for name in names}
        return super().compute_loss(model, inputs | spared, *more, **named)


def grpo_settings(stage: Stage) -> GRPOConfig:
    # TRL's default loss is not the papers'.
    return stage.settings(GRPOConfig, "grpo", {"loss_type": "grpo"} | stage.recipe.grpo)


def grpo_trainer(stage: Stage, args: GRPOConfig, environment: Environment) -> GRPOTrainer:
    count = len(environment.tasks)
    per_step = (args.generation_batch_size or 0) // (args.num_generations or 1)
    if count < per_step:
        raise TrainingError(f"A step takes {per_step} tasks, and {stage.data} has only {count}.")
    tokenizer = load_tokenizer(stage.base)
    # Other losses count or rank all the tokens, or have a term that needs no advantage.
    can_spare = args.loss_type == "grpo" and not (
        args.beta or args.entropy_coef or args.use_adaptive_entropy or args.top_entropy_quantile < 1
    )
    kind = SparingTrainer if stage.recipe.share_prefixes and can_spare else GRPOTrainer
    return kind(
        **stage.parts(args),
        processing_class=tokenizer,
        train_dataset=Dataset.from_dict({"prompt": [str(number) for number in range(count)]}),
        rollout_func=Rollouts(stage, environment, Chat(tokenizer, stage.recipe.chat_template)),
        reward_funcs=baton_reward,
    )


def grpo(stage: Stage, environment: Environment) -> int:
    """Returns the number of steps that the model has had."""
    args = grpo_settings(stage)
    if not stage.is_done(args):
        with device_memory():
            stage.run(grpo_trainer(stage, args, environment))
    return stage.finished_steps()
