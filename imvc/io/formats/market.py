"""Read Matrix Market files as a stream, so that their text is never held whole."""

import io
from pathlib import Path
from typing import Any

from scipy.io import mminfo, mmread

from imvc.core.memory import require_memory
from imvc.inputs.table import Table
from imvc.io.contents import Contents
from imvc.io.formats.compression import expanded_size, open_bytes
from imvc.io.options import ReadOptions

_BLOCK = 2**20


class _Checked(io.RawIOBase):
    """Keeps from SciPy's parser what crashes it: zero bytes, and a last line without an end."""

    def __init__(self, file: io.BufferedReader) -> None:
        self.file, self.end = file, b"\n"

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if not (block := self.file.read(len(buffer))):
            block, self.end = self.end, b""
        if b"\0" in block:
            raise ValueError("it holds zero bytes")
        buffer[: len(block)] = block
        return len(block)


def read_matrix_market(path: Path, options: ReadOptions) -> Contents | list[Table]:
    """Read one view, which stays sparse; or a 10x matrix, if its lists of names lie beside it."""
    from imvc.io.formats.omics import tenx

    if tenx.has_names(path):
        return tenx.read_matrix(path, options)
    return [Table("", load_matrix_market(path))]


def load_matrix_market(path: Path) -> Any:
    """Return the matrix in a file."""
    expanded_size(path)
    with open_bytes(path) as file:
        n_rows, n_columns, n_entries, *_ = mminfo(io.BufferedReader(_Checked(file)))
    size = 24 * n_entries + 8 * max(n_rows, n_columns)
    require_memory(size, str(path), "If it should be smaller than that, it is damaged.")
    with open_bytes(path) as file:
        return mmread(io.BufferedReader(_Checked(file), _BLOCK), spmatrix=False)
