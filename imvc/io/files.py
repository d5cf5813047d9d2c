"""Pick a file's reader, and turn whatever goes wrong in it into one clear message."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from imvc.core.errors import DataError, ImvcError, suggest
from imvc.core.registry import registry
from imvc.core.specs import ReaderSpec
from imvc.io.contents import Contents
from imvc.io.formats import COMPRESSIONS
from imvc.io.options import ReadOptions

_REFUSED = {
    **dict.fromkeys((".pkl", ".pickle", ".joblib", ".pt"), "a pickle, which could run code"),
    **dict.fromkeys((".rds", ".rda", ".rdata"), "an R data file"),
    **dict.fromkeys((".h5", ".hdf5"), "an HDF5 file of unknown layout"),
    **dict.fromkeys((".json", ".jsonl", ".xml", ".html", ".pdf"), "not a table"),
    ".imvc": "a model",
}


def find_reader(path: Path) -> tuple[ReaderSpec, str]:
    """Return the reader for a file's longest known ending, and the file's name without that."""
    readers, name = registry().readers, path.name or path.resolve().name
    fitting = [
        (len(suffix), spec)
        for spec in readers.values()
        for suffix in spec.suffixes
        if name.lower().endswith(suffix.lower())
    ]
    if fitting:
        length, spec = max(fitting, key=lambda pair: pair[0])
        return spec, name[:-length] or name
    if path.is_dir():
        return readers["parquet"], name
    if what := _REFUSED.get(path.suffix.lower()):
        raise DataError(f"{path} is {what}. Save each view as CSV, Parquet or .npy instead.")
    return readers["text"], Path(path.stem if path.suffix in COMPRESSIONS else name).stem


def read_file(path: Path, options: ReadOptions) -> Contents:
    """Run a file's reader, and give each table a name and an origin."""
    spec, stem = find_reader(path)
    reader = registry().load(spec)
    with reading(path, spec.name):
        found = reader(path, options)
    contents = found if isinstance(found, Contents) else Contents(list(found))
    shared = len(contents.tables) > 1
    contents.tables = [
        replace(
            table,
            name=table.name or stem,
            origin=table.origin or (f"{path}, view {table.name!r}" if shared else str(path)),
        )
        for table in contents.tables
    ]
    return contents


@contextmanager
def reading(path: Path, form: str) -> Iterator[None]:
    """Report any failure of the block as a `DataError` that names the file."""
    if not path.exists():
        nearby = [each.name for each in path.parent.iterdir()] if path.parent.is_dir() else []
        raise DataError(f"{path} does not exist.{suggest(path.name, nearby[:1000])}")
    try:
        yield
    except (ImvcError, KeyboardInterrupt, SystemExit):
        raise
    except (PermissionError, IsADirectoryError) as error:
        raise DataError(f"{path} cannot be opened: {error.strerror or error}.") from error
    except BaseException as error:  # A parser written in Rust does not raise an Exception.
        cause = (str(error).strip() or type(error).__name__).splitlines()[0][:200]
        raise DataError(
            f"{path} cannot be read as {form}: it is damaged, cut short or of another format "
            f"({cause}). Copy or export it again."
        ) from error


def checksum(path: Path) -> str | None:
    """Return the SHA-256 of a file, or of a folder's parts in order; None for a pipe."""
    if path.is_dir():
        from imvc.io.formats.arrow import parquet_parts

        parts = "".join(str(checksum(part)) for part in parquet_parts(path))
        return hashlib.sha256(parts.encode()).hexdigest()
    if not path.is_file():
        return None
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
