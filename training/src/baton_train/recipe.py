import tomllib
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, Field, PositiveInt, ValidationError, model_validator

from .errors import TrainingError, faults_of
from .files import read_text


class Recipe(BaseModel, extra="forbid"):
    model: str
    dtype: Literal["float32", "bfloat16"] = "float32"
    context_tokens: PositiveInt = 8192
    min_workers: PositiveInt | None = None
    # The reward that an episode loses for each dollar that it spends.
    cost_weight: float = Field(0, ge=0, allow_inf_nan=False)
    share_prefixes: bool = False
    chat_template: dict[str, Any] = {}
    # Each table goes to its library as it is, so that every setting there can be reached.
    lora: dict[str, Any] | None = None
    warm_start: dict[str, Any] = {}
    grpo: dict[str, Any] = {}
    accelerate: dict[str, bool | int | str] = {}

    @model_validator(mode="after")
    def can_share_prefixes(self) -> Self:
        # A tree needs one episode in each row. And processes have different numbers of trees, so
        # with sharded weights they would wait for one another for ever.
        settings = self.warm_start | self.grpo | self.accelerate
        for name in ["packing", "padding_free", "use_fsdp", "fsdp", "use_deepspeed", "deepspeed"]:
            if self.share_prefixes and settings.get(name):
                raise ValueError(f"share_prefixes does not work with {name}. Remove one of them.")
        return self


def read_recipe(path: Path) -> Recipe:
    try:
        return Recipe.model_validate(tomllib.loads(read_text(path)))
    except tomllib.TOMLDecodeError as error:
        raise TrainingError(f"{path} is not TOML: {error}") from error
    except ValidationError as error:
        raise TrainingError(f"{path}: {faults_of(error)}") from error
