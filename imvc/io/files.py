"""Pick a file's reader, and turn whatever goes wrong in it into one clear message."""

import hashlib
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from imvc.core.errors import DataError, ImvcError, suggest
from imvc.core.registry import registry
from imvc.core.specs import ReaderSpec
from imvc.io.contents import Contents
from imvc.io.formats import COMPRESSIONS
from imvc.io.formats.compression import open_text
from imvc.io.options import ReadOptions

_SIGNATURE_CHARACTERS = 2**18
_REFUSED = {
    **dict.fromkeys((".pkl", ".pickle", ".joblib", ".pt"), "a pickle, which could run code"),
    **dict.fromkeys((".rds", ".rda", ".rdata"), "an R data file"),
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
        names = [each.name for each in files_in(path)]
        marked = (
            s for s in readers.values() if s.marker and any(map(re.compile(s.marker).search, names))
        )
        return next(marked, readers["parquet"]), name
    if what := _REFUSED.get(path.suffix.lower()):
        raise DataError(f"{path} is {what}. Save each view as CSV, Parquet or .npy instead.")
    return readers["text"], Path(path.stem if path.suffix in COMPRESSIONS else name).stem


def files_in(folder: Path) -> list[Path]:
    """Return the files in a folder and one level down, except hidden ones."""
    return sorted(
        p for level in ("[!.]*", "[!.]*/[!.]*") for p in folder.glob(level) if p.is_file()
    )


def _recognized(path: Path, plain: ReaderSpec, options: ReadOptions) -> ReaderSpec:
    """Return the reader whose signature a text file begins with, or else the plain one."""
    if not path.is_file():  # A pipe can be read only once.
        return plain
    with reading(path, plain.name), open_text(path, options.encoding, errors="replace") as file:
        return reader_of_text(file.read(_SIGNATURE_CHARACTERS)) or plain


def reader_of_text(text: str) -> ReaderSpec | None:
    """Return the reader whose signature a text begins with, if any."""
    start = text[:_SIGNATURE_CHARACTERS].replace('"', "")
    signed = (spec for spec in registry().readers.values() if spec.signature)
    return next((spec for spec in signed if re.match(str(spec.signature), start, re.M)), None)


def read_file(path: Path, options: ReadOptions) -> Contents:
    """Run a file's reader, and give each table a name and an origin."""
    spec, stem = find_reader(path)
    spec = _recognized(path, spec, options) if spec.name == "text" else spec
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
    except ImvcError, KeyboardInterrupt, SystemExit:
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

        parts = parquet_parts(path) if find_reader(path)[0].name == "parquet" else files_in(path)
        return hashlib.sha256("".join(str(checksum(part)) for part in parts).encode()).hexdigest()
    if not path.is_file():
        return None
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
