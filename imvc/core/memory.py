"""Refuse work that cannot fit in memory before it allocates."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

from imvc.core.errors import TooLargeError

_ALWAYS_FITS = 2**26
_OWN_GROUPS = Path("/proc/self/cgroup")
_GROUPS = Path("/sys/fs/cgroup")
# For control groups v2 and v1: the file of the limit, and the uses that cannot be reclaimed.
_GROUP_FILES = {
    "": ("memory.max", ("anon", "shmem")),
    "memory": ("memory.limit_in_bytes", ("total_rss", "total_shmem")),
}


def free_memory() -> int:
    """Return the bytes that this process can still take, within a container's or job's limits."""
    free = min([psutil.virtual_memory().available, *_free_in_groups(), *_free_under_ulimit()])
    return max(int(free), 0)


def _free_in_groups() -> Iterator[int]:
    """A scheduler may set the limit on the process's control group or on any above it."""
    for line in _OWN_GROUPS.read_text().splitlines() if _OWN_GROUPS.exists() else ():
        _, controller, name = line.split(":", 2)
        if controller in _GROUP_FILES:
            limit, uses = _GROUP_FILES[controller]
            own = Path(name.lstrip("/"))
            for group in (_GROUPS / controller / each for each in (own, *own.parents)):
                with suppress(OSError, ValueError):  # The group is out of sight, or has no limit.
                    free = int((group / limit).read_text())
                    used = dict(map(str.split, (group / "memory.stat").read_text().splitlines()))
                    yield free - sum(int(used.get(use, 0)) for use in uses)


def _free_under_ulimit() -> Iterator[int]:
    if psutil.LINUX:
        process = psutil.Process()
        used = process.memory_info()
        for kind, taken in ((psutil.RLIMIT_AS, used.vms), (psutil.RLIMIT_DATA, used.data)):
            if (limit := process.rlimit(kind)[0]) != psutil.RLIM_INFINITY:
                yield limit - taken


def require_memory(
    n_bytes: float,
    who: str,
    advice: str = "Use fewer samples, or the default method, whose memory is linear in them.",
) -> None:
    """Raise `TooLargeError` if `n_bytes` is more than is free."""
    if n_bytes > _ALWAYS_FITS and n_bytes > (free := free_memory()):
        raise TooLargeError(
            f"{who} would need about {n_bytes / 1e9:,.1f} GB of memory, and "
            f"{free / 1e9:,.1f} GB is free. {advice}"
        )
