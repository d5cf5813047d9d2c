"""Model files: which parts of a model are stored, under which names, and reading them back."""

import warnings
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import numpy as np

from imvc import __version__
from imvc.core.errors import ImvcWarning, ModelFileError, PluginError, TooLargeError
from imvc.core.kinds import Kind
from imvc.inputs.schema import ViewSchema
from imvc.model import stored_values
from imvc.model.atomic import atomic_path
from imvc.model.calibration import Calibration
from imvc.model.confidence import ViewClassifier
from imvc.model.consistency import check_samples, check_state
from imvc.model.hierarchy import Hierarchy, Level, Link
from imvc.model.migrations import MIGRATIONS, upgraded_samples
from imvc.model.profiles import Profile
from imvc.model.state import FittedState, SampleResults
from imvc.model.voting import Voters

FORMAT_VERSION = 3

KeepSamples = bool | Literal["beside"]

# A change here needs a new FORMAT_VERSION and an entry in MIGRATIONS.
PARAMETERS = ("n_clusters", "random_state", "landmarks", "name")
FIELDS: dict[type, str] = {
    FittedState: "schema stages n_leading cluster_order n_dimensions classifiers calibration "
    "view_weights history choices seed n_samples_seen profiles voters warm_up samples "
    "hierarchy",
    ViewSchema: "name kind n_features feature_names categories means is_sparse",
    ViewClassifier: "weights offsets kappa",
    Calibration: "slopes offsets ceiling",
    Profile: "n_rows means deviations columns centres scales partners signs summary "
    "repeatability skewness is_whole",
    Voters: "views memberships embedding",
    SampleResults: "sample_ids mask memberships embedding confidence batch leaves confidences",
    Hierarchy: "levels links",
    Level: "clusters classifiers calibration",
    Link: "first second p_value depth view",
}
_NESTED: dict[str, type] = {
    "schema": ViewSchema,
    "classifiers": ViewClassifier,
    "profiles": Profile,
    "calibration": Calibration,
    "voters": Voters,
    "samples": SampleResults,
    "hierarchy": Hierarchy,
    "levels": Level,
    "links": Link,
}


def samples_path(path: Path) -> Path:
    """Return where the per-sample results of the model file at `path` are kept beside it."""
    return path.with_name(f"{path.stem}-samples{path.suffix}")


def write_model(
    path: Path, parameters: dict[str, Any], state: FittedState, keep_samples: KeepSamples
) -> None:
    """Save a model atomically, and warn of any training samples that it cannot do without."""
    fitted = _record(replace(state, samples=None)) | {
        "schema": [_record(_without_ids(each)) for each in state.schema],
        "samples": _record(state.results) if keep_samples is True else None,
    }
    header = {"format": "imvc-model", "version": FORMAT_VERSION, "imvc": __version__}
    content = {"parameters": {key: parameters[key] for key in PARAMETERS}, "fitted": fitted}
    with ExitStack() as stack:
        digest = stored_values.write_archive(
            stack.enter_context(atomic_path(path)), header, content
        )
        if keep_samples == "beside":
            beside = stack.enter_context(atomic_path(samples_path(path)))
            header |= {"format": "imvc-samples", "model": digest}
            stored_values.write_archive(beside, header, _record(state.results))
    if keep_samples is not True and (reason := _why_it_holds_samples(state)):
        warnings.warn(
            f"{path.name} holds data of the training samples, because {reason}. "
            "Share it only as you would share the data.",
            ImvcWarning,
            stacklevel=3,
        )


def read_model(path: Path) -> tuple[dict[str, Any], FittedState]:
    """Return a saved model's parameters and state, with any results that were kept beside it."""
    with _opened(path) as (archive, manifest):
        if manifest["format"] == "imvc-samples":
            raise ModelFileError(
                f"{path} holds only a model's per-sample results. Open the model file beside it."
            )
        # Format 1 also has unfitted stages, which would give an upgrade step nothing to work on.
        content = stored_values.read_state(archive, manifest, skip="stages")
        for version in range(manifest["version"], FORMAT_VERSION):
            content = MIGRATIONS[version](content)
        parameters, fitted = {k: content["parameters"][k] for k in PARAMETERS}, content["fitted"]
        state = _restore(FittedState, fitted)
        check_state(state)
        digest = stored_values.digest(archive)
    if state.samples is None and samples_path(path).is_file():
        try:
            state = _with_samples(state, samples_path(path), digest)
        except ModelFileError as error:
            warnings.warn(
                f"The model has no per-sample results: {error}", ImvcWarning, stacklevel=3
            )
    return parameters | {"stages": [stage.unfitted() for stage in state.stages]}, state


def _with_samples(state: FittedState, path: Path, digest: str) -> FittedState:
    with _opened(path) as (archive, manifest):
        if manifest.get("model") != digest:
            raise ModelFileError(f"{path} belongs to another model.")
        record = stored_values.read_state(archive, manifest)
        samples = _restore(SampleResults, upgraded_samples(record, manifest["version"]))
        check_samples(state, samples)
        return replace(state, samples=samples)


@contextmanager
def _opened(path: Path) -> Iterator[tuple[zipfile.ZipFile, dict[str, Any]]]:
    """Yield an archive and its manifest. Whatever then goes wrong is blamed on the file."""
    try:
        with zipfile.ZipFile(path) as archive:
            manifest = stored_values.read_manifest(archive, path)
            if manifest["version"] > FORMAT_VERSION:
                raise ModelFileError(
                    f"{path} has format version {manifest['version']}, from imvc "
                    f"{manifest['imvc']}; this imvc reads up to {FORMAT_VERSION}. Upgrade imvc."
                )
            yield archive, manifest
    except ModelFileError, PluginError, TooLargeError:
        raise
    except OSError as error:
        raise ModelFileError(f"{path} cannot be opened: {error.strerror or error}.") from error
    except Exception as error:
        raise ModelFileError(
            f"{path} is not an imvc model file, or is damaged ({error}). "
            "Use the file as imvc wrote it, or fit again."
        ) from error


def _record(value: Any) -> Any:
    """Turn the classes of `FIELDS` into dicts, wherever they are nested."""
    if type(value) in FIELDS:
        return {name: _record(getattr(value, name)) for name in FIELDS[type(value)].split()}
    return list(map(_record, value)) if type(value) is list else value


def _restore(kind: type, record: Any) -> Any:
    """Undo `_record`, for one record, a list of them, or None."""
    if not isinstance(record, dict):
        return record and [_restore(kind, each) for each in record]
    fields = {name: record[name] for name in FIELDS[kind].split()}
    return kind(**fields | {n: _restore(_NESTED[n], fields[n]) for n in fields if n in _NESTED})


def _without_ids(view: ViewSchema) -> ViewSchema:
    """Drop a precomputed view's column names, which are sample IDs."""
    return view if view.kind == Kind.FEATURES else replace(view, feature_names=None)


def _why_a_mean_is_a_row(state: FittedState) -> str | None:
    # Other results than the training samples' own say nothing of what the means were made from.
    if state.samples is None or len(state.samples.sample_ids) != state.n_samples_seen:
        return None
    for view, count in zip(state.schema, state.samples.mask.sum(axis=0), strict=True):
        if count == 1 and view.means is not None:
            return f"the means of view {view.name!r} are the values of its only sample"
    finest = state.samples.memberships if state.hierarchy is None else state.samples.leaves
    if 1 in np.bincount(np.asarray(finest).argmax(axis=1)):
        return "a cluster has one sample, so its centre describes that sample"
    return None


def _why_it_holds_samples(state: FittedState) -> str | None:
    if state.voters is not None:
        return "this method places new samples by their nearest training rows"
    if state.warm_up is not None:
        return "a stream resumes from its first rows until it has a few hundred"
    for stage in state.stages:
        if stage.keeps_samples:
            return f"the stage {stage.name!r} works from training rows"
    if (reason := _why_a_mean_is_a_row(state)) is not None:
        return reason
    ids = () if state.samples is None else state.samples.sample_ids
    for view in map(_without_ids, state.schema):
        names = () if view.feature_names is None else view.feature_names
        # A similarity matrix that was read as features, say. A narrow table cannot be one.
        if 2 * len(names) > len(ids) and 2 * len(set(names).intersection(ids)) > len(names):
            return f"the columns of view {view.name!r} are named after them"
    return None
