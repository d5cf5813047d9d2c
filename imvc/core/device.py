"""Where networks train."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from imvc.core.errors import ParameterError, TooLargeError

if TYPE_CHECKING:
    import torch

_THREADS_FROM = 1e8


def choose_device(name: str) -> torch.device:
    """Resolve ``"auto"`` to CUDA, then MPS, then the CPU; refuse a device that is not present."""
    import torch

    n_gpus = torch.cuda.device_count() if name != "cpu" and torch.cuda.is_available() else 0
    present = [f"cuda:{index}" for index in range(n_gpus)]
    present += ["mps"] * torch.backends.mps.is_available() + ["cpu"]
    if name == "auto":
        return torch.device("cuda" if n_gpus else present[0])
    if name not in present and not (name == "cuda" and n_gpus):
        raise ParameterError(
            f"The device {name!r} is not available. Use 'auto', or one of: {', '.join(present)}."
        )
    return torch.device(name)


@contextmanager
def torch_limits(work: float = 0) -> Iterator[None]:
    """Run PyTorch, and say in plain words if its device runs out of memory. Also a decorator.

    It gets one thread unless `work`, the multiplications in a step, is enough for several: on
    small steps its threads gain nothing, and on a busy machine they spin.
    """
    import torch

    before = torch.get_num_threads()
    torch.set_num_threads(before if work >= _THREADS_FROM else 1)
    try:
        yield
    except RuntimeError as error:
        # Only PyTorch's allocator has a class for it. A full device also fails CUDA's start,
        # cuBLAS's and MPS, each in its own words.
        if not re.search("out of memory|STATUS_ALLOC_FAILED", str(error)):
            raise
        raise TooLargeError(
            "The GPU has run out of memory. Free it, narrow the networks, or set device=cpu."
        ) from error
    finally:
        torch.set_num_threads(before)
