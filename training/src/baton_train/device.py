"""The GPU, if there is one."""

import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from .errors import TrainingError

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"

# On a GPU, Transformers would fetch kernels from the Hub, which no lockfile pins, and fail offline.
os.environ.setdefault("USE_HUB_KERNELS", "NO")


@contextmanager
def device_memory() -> Iterator[None]:
    """Gives a stage all of the GPU's memory, and says what to do if that is too little."""
    # An earlier stage's weights and optimiser are in cycles, which only a collection frees. And
    # vLLM counts what PyTorch keeps in reserve as taken.
    gc.collect()
    torch.cuda.empty_cache()
    try:
        yield
    except torch.OutOfMemoryError as error:
        raise TrainingError(
            f"{error}\nThe recipe needs more memory than the GPU has. Lower context_tokens, "
            "per_device_train_batch_size or the episodes in a step, or use [lora] and "
            'dtype = "bfloat16".'
        ) from error
