"""One run of a study: fit a model on a case, within a time limit, and score it."""

import faulthandler
import math
import os
import time
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from copy import copy
from dataclasses import dataclass
from typing import Any

from imvc.core import progress
from imvc.core.errors import ImvcError
from imvc.evaluation.oracles import labels_by_view
from imvc.evaluation.scores import score
from imvc.model.pipeline import Pipeline
from imvc.studies.cases import Case
from imvc.studies.oracles import BEST_VIEW
from imvc.studies.resources import measured

OK, FAILED, TIMED_OUT = "ok", "failed", "time-out"
_GRACE_SECONDS = 1


@dataclass(frozen=True, eq=False)
class Trial:
    """A model and a case. `grid` describes the model's point in its method's grid."""

    method: str
    grid: str
    model: Pipeline
    case: Case
    key: str


@dataclass(frozen=True)
class Limits:
    """The seconds that a fit may take, and whether its process exists for it alone."""

    timeout: float | None
    owns_process: bool


def run_trial(limits: Limits, trial: Trial) -> list[dict[str, Any]]:
    """Return the run's outcome and, for a method that picks one view, that of the best view."""
    cost: dict[str, float] = {}
    try:
        views, truth = trial.case.load()
        model = copy(trial.model)
        model.set_params(n_clusters=trial.case.n_clusters, random_state=trial.case.seed)
        with within(limits) as raised, measured() as cost:
            model.fit(views)
        known = truth >= 0
        message = " ".join(dict.fromkeys(str(each.message) for each in raised))
        shared = {"status": OK, "message": message, **cost}
        outcomes = [shared | score(truth[known], model.labels_[known])]
        singles: list[dict[str, Any]] = [
            shared | score(truth[known], labels[known]) | {"oracle": BEST_VIEW, "view": name}
            for name, labels in labels_by_view(model, views).items()
        ]
        return outcomes + sorted(singles, key=lambda each: -each["accuracy"])[:1]
    except TimeIsUpError:
        return [_timed_out(limits) | cost]
    except (Exception, SystemExit) as error:
        kind = "" if isinstance(error, ImvcError) else f"{type(error).__name__}: "
        return [{"status": FAILED, "message": f"{kind}{error}", **cost}]


def killed_trial(limits: Limits, trial: Trial, seconds: float) -> list[dict[str, Any]]:
    """Return the outcome of a run whose process died after so many seconds."""
    if limits.timeout and seconds > limits.timeout + _GRACE_SECONDS:
        return [_timed_out(limits)]
    return [{"status": FAILED, "message": "Its process died, most often for lack of memory."}]


def _timed_out(limits: Limits) -> dict[str, Any]:
    return {"status": TIMED_OUT, "message": f"Stopped after the limit of {limits.timeout:g} s."}


class TimeIsUpError(Exception):
    """The fit has passed its deadline."""


@contextmanager
def within(limits: Limits) -> Iterator[list[warnings.WarningMessage]]:
    """Stop the block at its first solver step past the limit; yield the warnings that it raises."""
    deadline = time.monotonic() + (limits.timeout or math.inf)

    def check(event: object = None) -> None:
        if time.monotonic() > deadline:
            raise TimeIsUpError

    with ExitStack() as stack:
        stack.enter_context(progress.listen(check))
        raised: list[warnings.WarningMessage] = []
        if limits.owns_process:
            raised = stack.enter_context(warnings.catch_warnings(record=True))
            if limits.timeout:
                # This watchdog ends the process even in the middle of a call into compiled code.
                void = stack.enter_context(open(os.devnull, "w"))
                seconds = limits.timeout + _GRACE_SECONDS
                faulthandler.dump_traceback_later(seconds, exit=True, file=void)
                stack.callback(faulthandler.cancel_dump_traceback_later)
        yield raised
    check()
