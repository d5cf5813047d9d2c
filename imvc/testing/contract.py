"""The contract that every method meets, built-in or not. A pass takes five fits of 90 samples."""

import random
import sys
import tempfile
import traceback
import warnings
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager
from copy import deepcopy
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import clone

from imvc.core.chain import check_chain
from imvc.core.data import Consensus, Views
from imvc.core.errors import ImvcError, ImvcWarning, ModelFileError
from imvc.core.registry import registry
from imvc.core.specs import Patterns
from imvc.evaluation.scores import accuracy
from imvc.evaluation.synthetic import make_blobs
from imvc.inputs.intake import as_views
from imvc.model import engine
from imvc.model.pipeline import Pipeline, load, make
from imvc.numerics.linalg import dense
from imvc.numerics.types import Array

MIN_ACCURACY = 0.9
SIZES = (30, 30, 30)
WIDTHS = (12, 20, 16, 14, 24, 18)

_NEVER_WRITE = "Write `values = values - mean`, not `values -= mean`, or copy the array first."


class BreachError(ImvcError):
    """A method breaks the contract; the message says how."""


class Trial:
    """One method on the contract's data. The checks share its fits."""

    def __init__(self, model: Pipeline) -> None:
        self.model = clone(model).set_params(n_clusters=len(SIZES), random_state=0)
        spec = registry().methods.get(model.name)
        self.needs_complete_view = spec is not None and spec.patterns == Patterns.ONE_COMPLETE_VIEW

    def data(self, n_views: int) -> tuple[list[Array], Array, Array]:
        """Return separated clusters, a mask that hides 30% of each view, and the true labels."""
        views, mask, truth = make_blobs(SIZES, WIDTHS[:n_views], separation=12.0)
        mask[:, 0] |= self.needs_complete_view
        return views, mask, truth

    def fit(self, views: list[Array], mask: Array) -> Pipeline:
        """Fit a fresh copy of the model."""
        fitted: Pipeline = clone(self.model).fit(views, mask=mask)
        return fitted

    @cached_property
    def on_three(self) -> Pipeline:
        """The model fitted on three views."""
        return self.fit(*self.data(3)[:2])

    @cached_property
    def on_six(self) -> Consensus:
        """What the stages make of six views."""
        return self.walk()

    @cached_property
    def repeated(self) -> tuple[Pipeline, list[str]]:
        """The fit on three views again, other values under the mask, and the state it changed."""
        views, mask, _ = self.data(3)
        for values, observed in zip(views, mask.T, strict=True):
            values[~observed] = 1e6
        before = _global_state() | {"the caller's arrays": deepcopy([views, mask])}
        fitted = self.fit(views, mask)
        after = _global_state() | {"the caller's arrays": [views, mask]}
        return fitted, [name for name in before if not _equal(before[name], after[name])]

    def walk(self, noisy: Collection[int] = ()) -> Consensus:
        """Fit stage by stage on six views, the `noisy` ones replaced, watching each one's input.

        A pipeline orders the samples by their values; this does not, so two walks differ only if
        a stage looks at what was replaced.
        """
        views, mask, _ = self.data(6)
        for position in noisy:
            views[position] = np.random.default_rng(position).normal(size=views[position].shape)
        run, stages = engine.Run.on(as_views(views, mask)), self.model.build_stages()
        check_chain(stages, run.value)
        steps = engine.walk(stages, run, len(SIZES), [0])
        for stage in stages:
            stage.check_params()
            given, before = run.value, deepcopy(_arrays(run.value))
            run = next(steps)
            if not _equal(before, _arrays(given)):
                raise BreachError(f"The stage {stage.name!r} changes its input. {_NEVER_WRITE}")
        result: Consensus = run.value
        return result


def _runs(trial: Trial) -> None:
    if trial.on_six.memberships.shape != (sum(SIZES), len(SIZES)):
        raise BreachError(
            f"It returns memberships of the wrong shape, {trial.on_six.memberships.shape}, "
            f"for {sum(SIZES)} samples in {len(SIZES)} clusters."
        )
    memberships, embedding = trial.on_three.memberships_, dense(trial.on_three.embedding_)
    if memberships.min() < 0 or not np.allclose(memberships.sum(axis=1), 1, atol=1e-5):
        raise BreachError("Each row of its memberships must be non-negative and sum to 1.")
    if not np.isfinite(embedding).all():
        raise BreachError("Its embedding has NaN or infinite values.")


def _recovers_clusters(trial: Trial) -> None:
    found = {
        2: trial.fit(*trial.data(2)[:2]).labels_,
        3: trial.on_three.labels_,
        6: trial.on_six.memberships.argmax(axis=1),
    }
    reached = {n: accuracy(trial.data(n)[2], labels) for n, labels in found.items()}
    if low := [f"{a:.2f} on {n} views" for n, a in reached.items() if a < MIN_ACCURACY]:
        raise BreachError(
            "It does not recover three well-separated clusters with 30% of each view missing: "
            f"its accuracy is {' and '.join(low)}, and {MIN_ACCURACY} is needed."
        )


def _is_reproducible(trial: Trial) -> None:
    if _same_result(trial.on_three, trial.repeated[0]):
        return
    if _same_result(trial.on_three, trial.fit(*trial.data(3)[:2])):
        raise BreachError("Its result depends on the values of hidden rows.")
    raise BreachError(
        "It is not reproducible: two fits with one seed gave different results. "
        "Draw every random number, and every library's seed, from `context.rng`."
    )


def _leaves_state(trial: Trial) -> None:
    if changed := trial.repeated[1]:
        raise BreachError(
            f"A fit changes {' and '.join(changed)}. Draw random numbers from `context.rng`, "
            "and change a setting only inside a `with` block that restores it."
        )


def _uses_every_view(trial: Trial) -> None:
    _, mask, truth = trial.data(3)
    labels, everything = trial.on_three.labels_, set(range(len(WIDTHS)))
    # Placing the samples that have one view alone proves its use, and saves a fit.
    alone = [mask[:, position] & (mask.sum(axis=1) == 1) for position in range(3)]
    unproven = [p for p, rows in enumerate(alone) if not _places(truth, labels, rows)]
    for position in [*unproven, max(everything)]:
        # A method that selects views may pass one over, but not when the others are noise.
        if _same_consensus(trial.on_six, trial.walk({position})) and _same_consensus(
            trial.walk(everything - {position}), trial.walk(everything)
        ):
            raise BreachError(
                f"It ignores a view: replacing view {position + 1} of {len(WIDTHS)} with noise "
                "changes nothing. Use every view, or refuse those that it cannot use."
            )


def _places(truth: Array, labels: Array, rows: Array) -> bool:
    usual = np.array([np.bincount(labels[truth == c]).argmax() for c in range(len(SIZES))])
    expected = usual[truth[rows]]
    return rows.sum() >= 4 and len(set(expected)) > 1 and np.array_equal(labels[rows], expected)


def _predicts(trial: Trial) -> None:
    views, mask, _ = trial.data(3)
    model = trial.on_three
    agreement = np.mean(model.predict(views, mask=mask) == model.labels_)
    if agreement < MIN_ACCURACY:
        raise BreachError(
            f"`predict` gives only {agreement:.0%} of the training samples their fitted label. "
            "A stage's `apply` must map samples as its `fit` did."
        )
    # The other views then have no rows, which `apply` must cope with.
    model.predict({model.view_names_[1]: views[1][:1]})


def _survives_saving(trial: Trial) -> None:
    views, mask, _ = trial.data(3)
    expected = trial.on_three.predict_proba(views, mask=mask)
    advice = "Keep all that `apply` needs in attributes whose names end in `_`."
    with tempfile.TemporaryDirectory() as folder:
        trial.on_three.save(Path(folder) / "model.imvc")
        try:
            predicted = load(Path(folder) / "model.imvc").predict_proba(views, mask=mask)
        except (AttributeError, ModelFileError) as error:
            cause = error.__cause__ or error
            raise BreachError(f"It cannot be saved whole: on loading, {cause}. {advice}") from error
    if not np.array_equal(predicted, expected):
        raise BreachError(f"It cannot be saved whole: loading changes its predictions. {advice}")


CHECKS: dict[str, Callable[[Trial], None]] = {
    "returns the right shapes and leaves its input alone": _runs,
    "recovers clusters from 2, 3 and 6 incomplete views": _recovers_clusters,
    "gives one result for one seed, whatever is hidden": _is_reproducible,
    "leaves global state alone": _leaves_state,
    "uses every view": _uses_every_view,
    "predicts from any views": _predicts,
    "predicts the same after saving and loading": _survives_saving,
}


def run_contract(method: str | Path | Pipeline) -> dict[str, str | None]:
    """Return, for each check that ran, what is wrong or None. A failed first check ends the run."""
    trial = Trial(method if isinstance(method, Pipeline) else make(method))
    outcomes: dict[str, str | None] = {}
    for name, check in CHECKS.items():
        try:
            with _own_global_state():
                warnings.simplefilter("ignore", ImvcWarning)
                check(trial)
            outcomes[name] = None
        except Exception as error:
            outcomes[name] = _explain(error)
            if check is _runs:
                break
    return outcomes


def _explain(error: Exception) -> str:
    if isinstance(error, ImvcError):
        return str(error)
    frame = traceback.extract_tb(error.__traceback__)[-1]
    raised = f"{type(error).__name__}: {error} ({frame.filename}, line {frame.lineno})"
    if "read-only" in str(error):
        return f"It changes its input, which is read-only. {_NEVER_WRITE} {raised}"
    return f"It raised {raised}."


def _arrays(value: Any) -> list[Any]:
    if isinstance(value, Views):
        own = [[dense(view.values), view.rows] for view in value]
        return own + _arrays(value.source) + _arrays(value.unreduced)
    if isinstance(value, Consensus):
        return [_arrays(part) for part in vars(value).values()]
    return [] if value is None else [dense(value)]


def _equal(first: Any, second: Any) -> bool:
    if isinstance(first, list | tuple):
        return len(first) == len(second) and all(map(_equal, first, second, strict=True))
    return np.array_equal(first, second) if isinstance(first, np.ndarray) else first == second


def _close(first: Any, second: Any) -> bool:
    first, second = dense(first), dense(second)
    return first.shape == second.shape and np.allclose(first, second, rtol=1e-9, atol=1e-12)


def _same_result(first: Pipeline, second: Pipeline) -> bool:
    return all(
        _close(getattr(first, k), getattr(second, k)) for k in ("memberships_", "embedding_")
    )


def _same_consensus(first: Consensus, second: Consensus) -> bool:
    parts = [k for k in ("memberships", "embedding", "affinity") if vars(first)[k] is not None]
    return all(_close(vars(first)[k], vars(second)[k]) for k in parts)


def _global_state() -> dict[str, Any]:
    state = {
        "NumPy's global random generator": np.random.get_state(),  # noqa: NPY002
        "Python's global random generator": random.getstate(),
        "NumPy's error handling": np.geterr(),
        "the warning filters": list(warnings.filters),
    }
    if torch := sys.modules.get("torch"):
        state["torch's global random generator"] = torch.get_rng_state().numpy()
        state["torch's settings"] = (torch.get_num_threads(), torch.get_default_dtype())
    return state


@contextmanager
def _own_global_state() -> Iterator[None]:
    """Give a check fresh global generators, so that reseeding shows, and restore the caller's."""
    numpy_state, python_state = np.random.get_state(), random.getstate()  # noqa: NPY002
    with ExitStack() as stack, warnings.catch_warnings(), np.errstate():
        stack.callback(np.random.set_state, numpy_state)
        stack.callback(random.setstate, python_state)
        np.random.seed()  # noqa: NPY002
        random.seed()
        if torch := sys.modules.get("torch"):
            stack.callback(torch.set_rng_state, torch.get_rng_state())
            torch.default_generator.seed()
        yield
