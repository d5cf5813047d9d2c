"""The hidden folder in which a result is written, and the clearing of those that were left."""

import secrets
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

_PREFIX = ".imvc-new-"


@contextmanager
def staging_folder(home: Path) -> Iterator[Path]:
    """Yield an empty folder under `home`, which is removed afterwards unless it was moved.

    A run holds a lock in its folder. The system releases that when the run is killed, which lets
    the next run tell an abandoned folder from one in use.
    """
    clear_abandoned(home)
    holder = home / f"{_PREFIX}{secrets.token_hex(4)}"
    try:
        holder.mkdir(parents=True)
        with (holder / "lock").open("wb") as lock:
            _take(lock)
            (holder / "result").mkdir()
            yield holder / "result"
    finally:
        shutil.rmtree(holder, ignore_errors=True)


def clear_abandoned(home: Path) -> None:
    """Remove the staging folders in `home` that no living run holds."""
    for holder in home.glob(f"{_PREFIX}{'[0-9a-f]' * 8}"):
        # A folder that holds nothing else may be a run's that is about to take its lock.
        if not holder.is_symlink() and any(each.name != "lock" for each in holder.glob("*")):
            with suppress(OSError), (holder / "lock").open("ab") as lock:
                if _take(lock):
                    shutil.rmtree(holder, ignore_errors=True)


def _take(lock: IO[bytes]) -> bool:
    """Return False if another run holds the lock, or the file system has no locks."""
    if sys.platform == "win32":
        return False
    import fcntl

    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        return False
    return True
