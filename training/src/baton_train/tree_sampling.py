"""Samples turns from a prefix tree, whose cache lasts from one turn of the episodes to the next."""

from typing import Any

import torch
from transformers import Cache, DynamicLayer

from .prefix_tree import PrefixTree, families
from .sampling import Turn
from .tree_attention import attend_by_trees

TREE_TOKENS = 8192
READ_AT_ONCE = 256
ROOM_TOKENS = 1024


class RoomyLayer(DynamicLayer):
    """Keeps room for more tokens. `DynamicLayer` copies the whole tree's cache to add each one."""

    _room: torch.Tensor | None = None

    def update(
        self, key_states: torch.Tensor, value_states: torch.Tensor, *_: Any, **__: Any
    ) -> tuple[torch.Tensor, torch.Tensor]:
        new = torch.stack([key_states, value_states])
        start = self.get_seq_length()
        end = start + new.shape[-2]
        room = new[..., :0, :] if self._room is None else self._room
        if end > room.shape[-2]:
            room = torch.nn.functional.pad(room, (0, 0, 0, end - room.shape[-2] + ROOM_TOKENS))
        room[..., start:end, :] = new
        self._room, self.is_initialized = room, True
        self.keys, self.values = room[..., :end, :]
        return self.keys, self.values


class TreeSampler:
    """It holds what the weights computed, so it serves only until they change."""

    def __init__(self, model: Any, stops: list[int], longest: int, temperature: float) -> None:
        attend_by_trees(model)
        self._model = model
        self._stops = stops
        self._longest = longest
        self._temperature = temperature
        self._forget()

    @torch.no_grad()
    def __call__(self, prompts: list[list[int]]) -> list[Turn]:
        turns: dict[int, Turn] = {}
        for family in families(prompts, TREE_TOKENS):
            if len(self._tree) > TREE_TOKENS:
                self._forget()
            turns |= zip(family, self._sample([prompts[at] for at in family]), strict=True)
        return [turns[at] for at in range(len(prompts))]

    def _forget(self) -> None:
        self._tree = PrefixTree()
        self._cache = Cache(layer_class_to_replicate=RoomyLayer)
        self._states: list[torch.Tensor] = []

    def _sample(self, prompts: list[list[int]]) -> list[Turn]:
        turns = [Turn([]) for _ in prompts]
        tips = {at: self._tree.path(ids)[-1] for at, ids in enumerate(prompts)}
        while tips:
            for (at, tip), token in zip([*tips.items()], self._next([*tips.values()]), strict=True):
                turns[at].ids.append(token)
                if token in self._stops or len(turns[at].ids) == self._longest:
                    del tips[at]
                else:
                    tips[at] = self._tree.child(tip, token)
        return turns

    def _next(self, tips: list[int]) -> list[int]:
        self._read_new_nodes()
        distinct, where = torch.tensor(tips).unique(return_inverse=True)
        states = torch.stack([self._states[node] for node in distinct.tolist()])
        logits = self._model.get_output_embeddings()(states).float()
        if self._temperature == 0:
            return list(logits.argmax(-1)[where].tolist())
        chances = (logits / self._temperature).softmax(-1)
        # A draw for every episode from each distinct tip, of which an episode takes its own.
        draws = chances.multinomial(len(tips), replacement=True)
        return list(draws[where, torch.arange(len(tips))].tolist())

    def _read_new_nodes(self) -> None:
        for start in range(len(self._states), len(self._tree), READ_AT_ONCE):
            end = min(start + READ_AT_ONCE, len(self._tree))
            inputs = self._tree.inputs(start, end, self._model.device)
            output = self._model.get_decoder()(**inputs, cache=self._cache, use_cache=True)
            self._states += output.last_hidden_state[0]
