"""Open a file that may be compressed, within a limit on what it expands to."""

import bz2
import io
import lzma
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from json import detect_encoding
from pathlib import Path
from typing import Any

from imvc.core.errors import DataError, TooLargeError
from imvc.io.formats import COMPRESSIONS

# A file may expand to the larger of these. Even a table of 99.5% zeros stays under the ratio.
ALWAYS_ALLOWED_BYTES = 10**9
MAX_RATIO = 300
_BLOCK = 2**20
# The ratio is measured once this much has been consumed, or this much has come out.
_PROBE_IN, _PROBE_OUT = 2**19, 2**27


class _Limited(io.RawIOBase):
    """A decompressed stream that refuses to pass the limit."""

    def __init__(self, stream: Any, path: Path) -> None:
        self.stream, self.path, self.count = stream, path, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        size: int = self.stream.readinto(buffer)
        self.count += size
        _check(self.path, self.count)
        return size


def is_compressed(path: Path) -> bool:
    """Tell whether a file's ending names a compression."""
    return path.suffix.lower() in COMPRESSIONS


@contextmanager
def open_bytes(path: Path) -> Iterator[io.BufferedReader]:
    """Yield a file's bytes, decompressed."""
    with ExitStack() as stack:
        if is_compressed(path):
            yield io.BufferedReader(_Limited(_decompressed(path, stack)[0], path), 2**16)
        else:
            yield stack.enter_context(path.open("rb"))


@contextmanager
def open_text(path: Path, encoding: str | None, **keywords: Any) -> Iterator[io.TextIOWrapper]:
    """Yield a file's text: UTF-8, unless the user or a byte-order mark names another encoding."""
    with open_bytes(path) as file:
        named = "utf-8-sig" if encoding == "utf-8" else encoding
        yield io.TextIOWrapper(file, named or detect_encoding(file.peek(4)), **keywords)


def expanded_size(path: Path) -> float:
    """Estimate a file's size after decompression from its start, and refuse one past the limit."""
    size = path.stat().st_size
    if not is_compressed(path) or not path.is_file():
        return size
    with ExitStack() as stack:
        stream, source = _decompressed(path, stack)
        count = 0
        while block := stream.read(_BLOCK):
            count += len(block)
            estimate = count * size / max(source.tell(), 1)
            is_measured = source.tell() >= _PROBE_IN
            if is_measured or count >= _PROBE_OUT:
                _check(path, estimate)
            if is_measured:
                return estimate
    return count


def _decompressed(path: Path, stack: ExitStack) -> tuple[Any, Any]:
    """Return the decompressed stream, and the file beneath it."""
    suffix = path.suffix.lower()
    if suffix in (".gz", ".zst"):
        import pyarrow as pa

        source = stack.enter_context(pa.OSFile(str(path)))
        return pa.input_stream(source, "gzip" if suffix == ".gz" else "zstd"), source
    source = stack.enter_context(path.open("rb"))
    if suffix != ".zip":
        return bz2.open(source) if suffix == ".bz2" else lzma.open(source), source
    archive = zipfile.ZipFile(source)
    members = [n for n in archive.namelist() if n[-1] != "/" and not n.startswith("__MACOSX")]
    if len(members) != 1:
        raise DataError(f"{path} holds {len(members)} files. Unpack it, and name the tables.")
    return archive.open(members[0]), source


def _check(path: Path, expanded: float) -> None:
    if expanded > ALWAYS_ALLOWED_BYTES and expanded > MAX_RATIO * path.stat().st_size:
        raise TooLargeError(
            f"{path} expands to about {expanded / 1e9:,.1f} GB or more, which is past the limit "
            f"for a compressed file: {ALWAYS_ALLOWED_BYTES / 1e9:g} GB, or {MAX_RATIO} times its "
            "size. If it does hold that much data, unpack it first."
        )
