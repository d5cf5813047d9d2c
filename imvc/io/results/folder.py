"""Where a command's result goes: checked before the work starts, and replaced all at once."""

import json
import os
import re
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from imvc.core.errors import ImvcError
from imvc.io.results.staging import clear_abandoned, staging_folder
from imvc.model.atomic import atomic_path

RESULT_FILES = (
    "labels.csv",
    "embedding.csv",
    "model.imvc",
    "model-samples.imvc",
    "run.json",
    "report.html",
)
LABEL_PARTS, FIGURES, DIGEST, HIERARCHY = "labels", "figures", "report.json", "hierarchy.csv"

_FEATURE_TABLES = ("markers.csv", "dimensions.csv", "dimension_features.csv")
_ANNOTATION_TABLES = ("associations.csv", "traits.csv")
_SURVIVAL_TABLES = ("survival.csv", "survival_curves.csv")
_RECURRENCE_TABLES = ("marker_recurrence.csv", "outcome_recurrence.csv")
_FIGURE = re.compile(rf"{FIGURES}/[a-z0-9_-]+\.svg")


def result_files(folder: Path) -> list[str]:
    """Name every file that a clustering in `folder` may have, partitioned labels included.

    A user's own table may be called survival.csv too, so such files count only if recorded.
    """
    parts = folder.glob(f"{LABEL_PARTS}/part-{'[0-9]' * 5}*.parquet")
    return [*RESULT_FILES, *recorded_files(folder), *(f"{LABEL_PARTS}/{p.name}" for p in parts)]


def analysis_files(is_annotated: bool, has_survival: bool) -> list[str]:
    """Name the files with fixed names that an analysis will write."""
    names = [*_FEATURE_TABLES, "methods.md"]
    return names + [*_ANNOTATION_TABLES] * is_annotated + [*_SURVIVAL_TABLES] * has_survival


def depends_on_annotations(name: str) -> bool:
    """Tell whether a result's file is made again when annotations are added."""
    pages = ("report.html", "methods.md", *_ANNOTATION_TABLES, *_SURVIVAL_TABLES)
    return name in pages or _FIGURE.fullmatch(name) is not None


def read_run(folder: Path) -> dict[str, Any]:
    """Return a result's run.json; nothing, if it is absent or not a record."""
    try:
        record = json.loads((folder / "run.json").read_text("utf-8"))
    except OSError, ValueError:
        return {}
    return record if isinstance(record, dict) else {}


def recorded_files(folder: Path) -> dict[str, str]:
    """Return the checksum of each file that run.json lists, if a result may have such a file."""
    listed = read_run(folder).get("files")
    known = {*RESULT_FILES, *analysis_files(True, True), *_RECURRENCE_TABLES, DIGEST, HIERARCHY}
    pairs = listed.items() if isinstance(listed, dict) else ()
    return {name: value for name, value in pairs if name in known or _FIGURE.fullmatch(name)}


def changed_files(folder: Path, names: Iterable[str]) -> list[str]:
    """Return those of these files that differ from what run.json records."""
    from imvc.io.files import checksum

    recorded = recorded_files(folder)
    present = (name for name in names if name in recorded and (folder / name).is_file())
    return [name for name in present if checksum(folder / name) != recorded[name]]


class OutputError(ImvcError):
    """A result cannot be written where it was asked for."""


class ResultFolder:
    """A folder that takes a set of files together. Build it before the work, so it refuses early.

    Parameters
    ----------
    path : path
    names : iterable of str
        Every file that this sort of result may have, relative to the folder. Those of an earlier
        result all go when the new one arrives. No other file in the folder is touched.
    force : bool
        Whether an earlier result may be replaced.
    inputs : iterable of paths
        Files that the command reads, which even `force` never replaces.
    expendable : iterable of str
        Files that may be replaced without `force`.

    Attributes
    ----------
    written : list of Path
        The new result's files, once `writing` has succeeded.

    Examples
    --------
    >>> folder = ResultFolder("out", ["labels.csv"], force=False)  # doctest: +SKIP
    >>> with folder.writing() as staging:  # doctest: +SKIP
    ...     (staging / "labels.csv").write_text("...")
    """

    def __init__(
        self,
        path: str | Path,
        names: Iterable[str],
        *,
        force: bool = False,
        inputs: Iterable[str | Path] = (),
        expendable: Iterable[str] = (),
    ) -> None:
        self.path, self.force = Path(path), force
        self.expendable = set(map(Path, expendable))
        self.written: list[Path] = []
        self.names = [Path(name) for name in names]
        self.inputs = [Path(each) for each in inputs]
        _check_writable(self.path)
        self._earlier(self.names)

    @contextmanager
    def writing(self) -> Iterator[Path]:
        """Yield an empty folder, whose files become the result if the block succeeds."""
        target = self.path.resolve()
        # Inside the target if it exists: it may be a mount point, or its parent read-only.
        home = target if target.exists() else target.parent
        clear_abandoned(target.parent)
        with _explained(self.path), staging_folder(home) as staging:
            yield staging
            written = [p.relative_to(staging) for p in staging.rglob("*") if p.is_file()]
            for name in written:
                with (staging / name).open("rb+") as file:
                    os.fsync(file.fileno())
            if target.exists():
                _swap(target, self._earlier([*self.names, *written]), staging, written)
            else:
                staging.rename(target)
            self.written = written

    def _earlier(self, names: Iterable[Path]) -> list[Path]:
        found = [name for name in dict.fromkeys(names) if os.path.lexists(self.path / name)]
        for name in found:
            _check_replaceable(self.path / name, self.force or name in self.expendable, self.inputs)
        return found


class ResultFile:
    """A result that is one file. It has the parameters and the guarantees of `ResultFolder`."""

    def __init__(
        self, path: str | Path, *, force: bool = False, inputs: Iterable[str | Path] = ()
    ) -> None:
        self.path, self.force, self.inputs = Path(path), force, [Path(each) for each in inputs]
        _check_writable(self.path.parent)
        self._check()

    @contextmanager
    def writing(self) -> Iterator[Path]:
        """Yield a path with the same ending, which becomes the result if the block succeeds."""
        with _explained(self.path):
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with atomic_path(self.path) as temporary:
                yield temporary
                self._check()

    def _check(self) -> None:
        if self.path.exists():
            _check_replaceable(self.path, self.force, self.inputs)


def _check_writable(folder: Path) -> None:
    nearest = next(p for p in (folder, *folder.absolute().parents) if os.path.lexists(p))
    if not nearest.is_dir():
        raise OutputError(f"{nearest} is not a folder. Choose another place with `output=...`.")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise OutputError(
            f"You may not write in {nearest}. Choose another place with `output=...`."
        )


def _check_replaceable(path: Path, force: bool, inputs: list[Path]) -> None:
    if path.exists():
        if not path.is_file():
            raise OutputError(
                f"{path} exists and is not a file. Choose another place with `output=...`."
            )
        if any(source.exists() and path.samefile(source) for source in inputs):
            raise OutputError(
                f"The result would replace {path}, which is an input. Choose another place "
                "with `output=...`."
            )
    if not force:
        raise OutputError(
            f"{path} already exists. Pass `force=True` to replace the earlier result, "
            "or choose another place with `output=...`."
        )


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OutputError(
            f"{path} cannot be written: {error.strerror or error}. Any earlier result is "
            "unchanged. Free some space, or choose another place with `output=...`."
        ) from error


def _swap(target: Path, earlier: list[Path], staging: Path, written: list[Path]) -> None:
    """Move every earlier file out before any new one moves in; undo the moves on a failure."""
    kept = target / f".imvc-earlier-{secrets.token_hex(4)}"
    moves = [(target / name, kept / name) for name in earlier]
    moves += [(staging / name, target / name) for name in written]
    begun = []
    try:
        for name in set(earlier) & set(written):
            if (target / name).exists():
                shutil.copymode(target / name, staging / name)
        for _, destination in moves:
            destination.parent.mkdir(parents=True, exist_ok=True)
        for source, destination in moves:
            begun.append((source, destination))
            source.rename(destination)
    except BaseException:
        for source, destination in reversed(begun):
            if not os.path.lexists(source):
                destination.rename(source)
        # Not in a `finally`: should undoing fail too, this folder is all that holds the result.
        shutil.rmtree(kept, ignore_errors=True)
        raise
    shutil.rmtree(kept, ignore_errors=True)
