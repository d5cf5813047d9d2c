"""Plain values and stages as a zip of ``model.json`` and ``.npy`` arrays.

A stage is stored under its registered name, never an import path, so a file cannot choose code.
"""

import hashlib
import io
import json
import zipfile
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from imvc.core.errors import ModelFileError, PluginError
from imvc.core.memory import require_memory
from imvc.core.recipes import stage
from imvc.core.registry import registry
from imvc.core.stages import Stage

# imvc does not compress a model, so only a file that was packed again can expand at all.
MAX_EXPANSION = 4
ALWAYS_ALLOWED = 8_000_000
MAX_EMPTY_LENGTH = 50_000_000
_MANIFEST = "model.json"


def write_archive(path: Path, header: dict[str, Any], state: dict[str, Any]) -> str:
    """Write plain `header` entries and an encoded `state`; return the archive's digest."""
    with zipfile.ZipFile(path, "w") as archive:
        encoded = _Encoder(archive).encode(state, "the model")
        archive.writestr(zipfile.ZipInfo(_MANIFEST), json.dumps(header | {"state": encoded}))
        return digest(archive)


def digest(archive: zipfile.ZipFile) -> str:
    """Return a name for the archive's contents, without reading them."""
    members = sorted((each.filename, each.file_size, each.CRC) for each in archive.infolist())
    return hashlib.sha256(repr(members).encode()).hexdigest()


def read_manifest(archive: zipfile.ZipFile, path: Path) -> dict[str, Any]:
    """Return the header entries and the still encoded state, unless the archive is too large."""
    members = archive.infolist()
    size = sum(member.file_size for member in members)
    if size > max(ALWAYS_ALLOWED, MAX_EXPANSION * path.stat().st_size):
        raise ModelFileError(
            f"{path} would expand to {size / 1e6:,.0f} MB. The limit for a model file is "
            f"{MAX_EXPANSION} times its size, or {ALWAYS_ALLOWED / 1e6:.0f} MB. "
            "Use the file as imvc wrote it, which is not compressed."
        )
    # With other compressions, zipfile unpacks past a member's stated size.
    if any(m.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for m in members):
        raise ValueError("it was compressed by a method other than deflate")
    require_memory(size, f"Loading {path}", "Load it on a larger machine.")
    return dict(json.loads(_read_bytes(archive, _MANIFEST)))


def read_state(
    archive: zipfile.ZipFile, manifest: dict[str, Any], skip: str = ""
) -> dict[str, Any]:
    """Decode the state that `write_archive` was given, but for the entry `skip`."""
    read = cache(partial(_read_array, archive))
    return {key: _decode(node, read) for key, node in manifest["state"]["dict"] if key != skip}


class _Encoder:
    """Turns values into JSON, each container tagged with its type, and arrays into members."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self.archive = archive
        # Holding each array keeps its id from being reused by a later temporary.
        self.written: dict[int, tuple[str, Any]] = {}

    def encode(self, value: Any, where: str) -> Any:
        if isinstance(value, np.generic):
            return {"scalar": self._array(np.asarray(value))}
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if isinstance(value, np.ndarray):
            if value.dtype.kind not in "OT":
                return {"array": self._array(value)}
            # Sample IDs are text, and there may be millions.
            if set(map(type, items := value.tolist())) == {str}:
                return {"objects": items}
            plain = (str, int, float, tuple, np.generic)
            items = [v if isinstance(v, plain) else str(v) for v in items]
            return {"objects": [self.encode(item, where) for item in items]}
        if sparse.issparse(value):
            rows = sparse.csr_array(value)
            parts = [self._array(part) for part in (rows.data, rows.indices, rows.indptr)]
            return {"sparse": [parts, list(map(int, rows.shape))]}
        if type(value) in (list, tuple):
            return {type(value).__name__: [self.encode(item, where) for item in value]}
        if isinstance(value, dict):
            return {"dict": [[self.encode(v, where) for v in pair] for pair in value.items()]}
        if isinstance(value, Stage):
            return {"stage": self._stage(value)}
        raise ModelFileError(
            f"The model cannot be saved: {where} holds a {type(value).__name__}. Learned state "
            "may hold only arrays, numbers, text, and lists, tuples and dicts of these."
        )

    def _array(self, array: Any) -> str:
        if id(array) not in self.written:
            member = f"{len(self.written)}.npy"
            with self.archive.open(member, "w", force_zip64=True) as file:
                np.lib.format.write_array(file, array, allow_pickle=False)
            self.written[id(array)] = (member, array)
        return self.written[id(array)][0]

    def _stage(self, value: Stage) -> dict[str, Any]:
        if registry().stage_name(type(value)) is None:
            raise ModelFileError(
                f"The model cannot be saved: the stage {value.name} is not registered. "
                "Put it in a plugin; `imvc plugins new` starts one."
            )
        learned = {key: item for key, item in vars(value).items() if _is_learned(key)}
        where = f"the stage {value.name!r}"
        return {
            "name": value.name,
            "package": registry().owner("stage", value.name).package,
            "version": value.version,
            "params": self.encode(value.get_params(), where),
            "learned": self.encode(learned, where),
        }


def _is_learned(key: str) -> bool:
    return key.endswith("_") and not key.startswith("_")


def _read_bytes(archive: zipfile.ZipFile, member: str) -> bytes:
    with archive.open(member) as file:
        # A larger count, or none, would unpack past the member's stated size.
        return file.read(archive.getinfo(member).file_size)


def _read_array(archive: zipfile.ZipFile, member: str) -> Any:
    is_stored = archive.getinfo(member).compress_type == zipfile.ZIP_STORED
    with archive.open(member) if is_stored else io.BytesIO(_read_bytes(archive, member)) as file:
        return _bounded(np.lib.format.read_array(file, allow_pickle=False))


def _bounded(array: Any) -> Any:
    """Refuse a shape that takes no room in the file, and much in any calculation."""
    stored = array.data.nbytes if sparse.issparse(array) else array.nbytes
    if max(array.shape, default=0) > max(stored, MAX_EMPTY_LENGTH):
        raise ValueError(f"an array of {stored:,} bytes has the shape {array.shape}")
    return array


def _decode(node: Any, read: Callable[[str], Any]) -> Any:
    if not isinstance(node, dict):
        return node
    ((tag, body),) = node.items()
    match tag:
        case "array" | "scalar":
            return read(body) if tag == "array" else read(body)[()]
        case "objects":
            return np.fromiter((_decode(item, read) for item in body), dtype=object)
        case "sparse":
            parts = tuple(map(read, body[0]))
            matrix = sparse.csr_array(parts, shape=tuple(body[1]))
            matrix.check_format(full_check=True)
            return _bounded(matrix)
        case "list":
            return [_decode(item, read) for item in body]
        case "tuple":
            return tuple(_decode(item, read) for item in body)
        case "dict":
            return {_decode(key, read): _decode(item, read) for key, item in body}
        case "stage":
            return _decode_stage(body, read)
    raise ValueError(f"unknown entry {tag!r}")


def _decode_stage(body: dict[str, Any], read: Callable[[str], Any]) -> Stage:
    if body["name"] not in registry().stages:
        raise PluginError(
            f"The model uses the stage {body['name']!r}, which is not installed. "
            f"Install or upgrade the package {body['package']!r}."
        )
    installed, saved_version = registry().stage_class(body["name"]), body.get("version", 1)
    if saved_version > installed.version:
        raise ModelFileError(
            f"The model has version {saved_version} of the stage {body['name']!r}, and version "
            f"{installed.version} is installed. Upgrade the package {body['package']!r}."
        )
    if saved_version < 1:
        raise ValueError(f"a stage has the version {saved_version}")
    params, learned = _decode(body["params"], read), _decode(body["learned"], read)
    for version in range(saved_version, installed.version):
        installed.upgrade(version, params, learned)
    built = stage(body["name"], **params)
    vars(built).update({key: item for key, item in learned.items() if _is_learned(key)})
    return built
