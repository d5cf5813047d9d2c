"""Refuse work that cannot fit in memory before it allocates."""

from pathlib import Path

import psutil

from imvc.core.errors import TooLargeError

_ALWAYS_FITS = 2**26
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def free_memory() -> int:
    """Return the bytes that this process can still take, within its container's limit."""
    free = int(psutil.virtual_memory().available)
    limit = _CONTAINER_LIMIT.read_text().strip() if _CONTAINER_LIMIT.exists() else ""
    if limit.isdigit():
        free = min(free, int(limit) - psutil.Process().memory_info().rss)
    return free


def require_memory(
    n_bytes: float,
    who: str,
    advice: str = "Use fewer samples, or the method 'auto', whose memory is linear in the samples.",
) -> None:
    """Raise `TooLargeError` if `n_bytes` is more than is free."""
    if n_bytes > _ALWAYS_FITS and n_bytes > (free := free_memory()):
        raise TooLargeError(
            f"{who} would need about {n_bytes / 1e9:,.1f} GB of memory, and "
            f"{free / 1e9:,.1f} GB is free. {advice}"
        )
