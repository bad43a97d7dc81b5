"""The GPU, if there is one."""

import gc
import os
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from .errors import TrainingError

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"

# On a GPU, Transformers would fetch kernels from the Hub, which no lockfile pins, and fail offline.
os.environ.setdefault("USE_HUB_KERNELS", "NO")

# cuDNN plans its attention anew for each length, and in sampling every token makes a new one.
torch.backends.cuda.enable_cudnn_sdp(False)

# The least driver that NVIDIA gives for each major version of CUDA.
DRIVERS = {"12": 525, "13": 580}


def check_cpu_is_meant() -> None:
    """PyTorch takes a GPU that it cannot use for none, and the CPU would then train for weeks."""
    smi = shutil.which("nvidia-smi")
    if not smi or os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        return
    query = [smi, "--query-gpu=driver_version", "--format=csv,noheader"]
    asked = subprocess.run(query, capture_output=True, text=True, check=False)
    said = (asked.stdout + asked.stderr).strip().partition("\n")[0]
    cuda = torch.version.cuda
    needed = DRIVERS.get((cuda or "").partition(".")[0], 0)
    major = said.partition(".")[0]
    if not major.isdigit():
        cause = f'nvidia-smi says "{said}". Mend the driver'
    elif int(major) < needed:
        cause = f"Its driver is {said}, and CUDA {cuda} needs {needed} or newer. Update the driver"
    else:
        cause = f"Its driver is {said}, and PyTorch's CUDA is {cuda}. Check CUDA_VISIBLE_DEVICES"
    raise TrainingError(
        f"PyTorch cannot use this machine's NVIDIA GPU. {cause}, "
        'or train on the CPU with CUDA_VISIBLE_DEVICES="".'
    )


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
