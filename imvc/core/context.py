"""What a stage is handed beside its input: the cluster count, randomness and the solver loop."""

import math
from collections.abc import Callable

import numpy as np

from imvc.core import progress
from imvc.core.data import View
from imvc.core.errors import FitError
from imvc.core.memory import require_memory
from imvc.numerics.types import Array


class Context:
    """The setting of one stage's fit.

    Attributes
    ----------
    rng : numpy.random.Generator
        The only source of randomness that a stage may use.
    history : dict of str to list of float
        Each value that the stage recorded, step by step.
    choices : dict of str to list of str
        By view name, what the stage said through `explain`.
    depends_on_k : bool
        Whether the stage read `n_clusters`. If not, its work is reused for other counts.
    start : int array of shape (n_samples,), or None
        For a stage that declares `takes_start`, clusters that the search for a tree has proposed.
    sizes : int array of shape (n_clusters,), or None
        Those clusters' sizes among all searched samples, if the ones at hand are no uniform draw.
    """

    def __init__(
        self,
        n_clusters: int,
        seed: int | np.random.SeedSequence = 0,
        stage: str = "stage",
        start: Array | None = None,
        sizes: Array | None = None,
    ) -> None:
        self._n_clusters = n_clusters
        self.rng = np.random.default_rng(seed)
        self.stage = stage
        self.start, self.sizes = start, sizes
        self.history: dict[str, list[float]] = {}
        self.choices: dict[str, list[str]] = {}
        self.depends_on_k = False

    @property
    def n_clusters(self) -> int:
        """The number of clusters to find."""
        self.depends_on_k = True
        return self._n_clusters

    def explain(self, view: View, choice: str) -> None:
        """Say in a few words what the stage chose for a view. The model lists it in `choices_`."""
        self.choices.setdefault(view.name, []).append(str(choice))

    def record(self, done: int, total: int | None, **values: float) -> None:
        """Add one step's objective or losses to the history, and report progress."""
        for name, value in values.items():
            if not math.isfinite(value):
                raise FitError(
                    f"The {name} of {self.stage!r} became {value} at step {done}. Scale the "
                    "views first, or lower the stage's learning rate or penalty weights."
                )
            self.history.setdefault(name, []).append(float(value))
        progress.report(self.stage, done, total, **values)

    def iterate(
        self,
        step: Callable[[], float],
        *,
        max_iter: int,
        tol: float,
        min_iter: int = 2,
        until: Callable[[], bool] | None = None,
        name: str = "objective",
    ) -> list[float]:
        """Call `step`, which returns the objective, until that settles; return its trace.

        The loop ends after `max_iter` steps or, from step `min_iter` on, once the relative change
        is at most `tol`. With `until`, that test decides instead of `tol`. A later loop of the
        same `name` replaces this one in the history.
        """
        trace = self.history[name] = []
        for done in range(1, max_iter + 1):
            self.record(done, max_iter, **{name: step()})
            if until is not None:
                settled = until()
            else:
                settled = done > 1 and abs(trace[-1] - trace[-2]) <= tol * abs(trace[-2])
            if settled and done >= min_iter:
                break
        return trace

    def require_memory(self, n_bytes: float) -> None:
        """Refuse at once if the stage is about to need more memory than is free."""
        require_memory(n_bytes, f"The stage {self.stage!r}")
