"""Where networks train."""

from typing import TYPE_CHECKING

from imvc.core.errors import ParameterError

if TYPE_CHECKING:
    import torch


def choose_device(name: str) -> "torch.device":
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
