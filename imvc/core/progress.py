"""Progress events: solvers report them, and whoever listens shows them."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Progress:
    """`done` of `total` steps of `task` are finished; `values` are its objective or losses."""

    task: str
    done: int = 0
    total: int | None = None
    values: Mapping[str, float] = field(default_factory=dict)


_listener: ContextVar[Callable[[Progress], None] | None] = ContextVar("listener", default=None)


@contextmanager
def listen(listener: Callable[[Progress], None] | None) -> Iterator[None]:
    """Send the progress of the work inside the block to `listener`; None mutes it."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def report(task: str, done: int = 0, total: int | None = None, **values: float) -> None:
    """Tell the listener, if there is one, how far a task has come."""
    if listener := _listener.get():
        listener(Progress(task, done, total, values))
