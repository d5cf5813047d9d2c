"""Run a study: plan its trials, skip those that are finished, and record the rest as they end."""

import json
import warnings
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from imvc import __version__
from imvc.core.errors import ImvcWarning, ParameterError, PluginError
from imvc.distributed.pools import as_finished, dask_client
from imvc.model.pipeline import Pipeline, make
from imvc.studies.cases import cases_of, digest
from imvc.studies.journal import append_entry, read_journal
from imvc.studies.masks import Missingness
from imvc.studies.oracles import mark_best_points
from imvc.studies.runs import tidy
from imvc.studies.study import MAX_RUNS, Contender, Source, Study, select
from imvc.studies.trial import OK, Limits, Trial, killed_trial, run_trial

_IDENTITY = ("dataset", "protocol", "rate", "repeat", "method", "grid")


def run_study(
    study: Study,
    journal: Path | None = None,
    *,
    methods: Sequence[str] | None = None,
    data: Sequence[str] | None = None,
    jobs: int = 1,
    scheduler: str | None = None,
    retry: bool = False,
    force: bool = False,
) -> pd.DataFrame:
    """Run what `journal` does not hold yet, and return a row for every run.

    The parameters are those of `imvc.bench`.
    """
    sources = select(study.sources, data, "data set")
    contenders = select(study.contenders, methods, "method")
    trials = _plan(study, sources, contenders)
    earlier = read_journal(journal) if journal else []
    entries = {} if force else {entry["key"]: entry for entry in earlier}
    if retry:
        entries = {k: entry for k, entry in entries.items() if entry["outcomes"][0]["status"] == OK}
    pending = [trial for trial in trials if trial.key not in entries]
    with dask_client(None) as active:
        limits = Limits(study.timeout, owns_process=scheduler is None and active is None)
    for position, outcomes in as_finished(
        run_trial,
        pending,
        limits,
        jobs=jobs,
        scheduler=scheduler,
        label="runs",
        threads=study.threads,
        if_killed=partial(killed_trial, limits),
    ):
        trial = pending[position]
        entries[trial.key] = {"key": trial.key, "run": _describe(trial), "outcomes": outcomes}
        if journal:
            append_entry(journal, entries[trial.key])
    kept = _set_aside(earlier, study, sources, contenders)
    finished = [*kept, *(entries[trial.key] | {"run": _describe(trial)} for trial in trials)]
    names = list(dict.fromkeys(each.name for each in study.contenders))
    finished.sort(key=lambda entry: names.index(entry["run"]["method"]))
    rows = [entry["run"] | outcome for entry in finished for outcome in entry["outcomes"]]
    return mark_best_points(tidy(rows))


def _plan(study: Study, sources: Sequence[Source], contenders: Sequence[Contender]) -> list[Trial]:
    conditions = sum(len(s.masks) or len(s.protocols) * len(s.rates) or 1 for s in sources)
    n_runs = conditions * (study.repeats or 1) * sum(each.n_points for each in contenders)
    if n_runs > MAX_RUNS:
        raise ParameterError(
            f"The study has {n_runs:,} runs, and the limit is {MAX_RUNS:,}. Use smaller grids."
        )
    models = [(each.name, *point) for each in contenders for point in _models(each, contenders)]
    recipes = [repr((__version__, name, grid, model.recipe())) for name, grid, model in models]
    trials = []
    for source in sources:
        for case in cases_of(source, study.repeats, study.seed):
            setting = (case.dataset, case.protocol, case.rate, case.repeat, case.fingerprint())
            for model, recipe in zip(models, recipes, strict=True):
                trials.append(Trial(*model, case, digest(f"{setting}{recipe}".encode())))
    return list({trial.key: trial for trial in trials}.values())


def _models(contender: Contender, field: Sequence[Contender]) -> Iterator[tuple[str, Pipeline]]:
    for point in contender.points():
        try:
            model = make(contender.method, **contender.settings, **point)
        except PluginError as error:
            if len(field) == 1:
                raise
            warnings.warn(f"{contender.name!r} is left out. {error}", ImvcWarning, stacklevel=1)
            return
        for stage in model.build_stages():
            stage.check_params()
        yield ", ".join(f"{key}={_text(value)}" for key, value in point.items()), model


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, default=str)


def _describe(trial: Trial) -> dict[str, Any]:
    case, shares = trial.case, Missingness(trial.case.mask)
    values = (case.dataset, case.protocol, case.rate, case.repeat, trial.method, trial.grid)
    return dict(zip(_IDENTITY, values, strict=True)) | {
        "seed": case.seed,
        **case.files.record,
        "incomplete_samples": shares.incomplete_samples,
        "absent_cells": shares.absent_cells,
    }


def _set_aside(
    entries: Sequence[dict[str, Any]],
    study: Study,
    sources: Sequence[Source],
    contenders: Sequence[Contender],
) -> list[dict[str, Any]]:
    """Return the latest runs of the study's methods and data sets that this call leaves out."""

    def pairs(sources: Sequence[Source], contenders: Sequence[Contender]) -> set[tuple[str, str]]:
        return {(source.name, each.name) for source in sources for each in contenders}

    left_out = pairs(study.sources, study.contenders) - pairs(sources, contenders)
    latest = {tuple(entry["run"][key] for key in _IDENTITY): entry for entry in entries}
    return [e for e in latest.values() if (e["run"]["dataset"], e["run"]["method"]) in left_out]
