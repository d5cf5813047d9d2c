"""Read a YAML manifest, which gives each view's file and its own reading options."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from imvc.core.errors import DataError, ParameterError
from imvc.io.options import ReadOptions

SUFFIXES = (".yaml", ".yml")
_JOINING = {"mask": str, "fold": int, "normalize_ids": bool, "trim_ids": int, "exact_ids": bool}
_ALIASES = {"sheet": "select", "variable": "select", "modality": "select", "path": "file"}
_ORIENTATIONS = {
    **dict.fromkeys(("samples-in-rows", "rows"), False),
    **dict.fromkeys(("samples-in-columns", "features-in-rows", "columns"), True),
}


@dataclass(frozen=True)
class Source:
    """A file, how to read it, and perhaps a name for its view."""

    path: Path
    options: ReadOptions
    name: str = ""


def read_manifest(path: Path, defaults: ReadOptions) -> tuple[list[Source], dict[str, Any]]:
    """Return a manifest's files, and its settings for joining them. Paths start at its folder."""
    from imvc.model.yaml_text import read_yaml

    manifest = read_yaml(path, DataError)
    views = manifest.get("views") if isinstance(manifest, dict) else None
    if not views or not isinstance(views, list | dict):
        raise DataError(
            f"{path} is not a manifest: it needs `views:`, with a `file:` for each view. "
            "A recipe goes after `method=...`."
        )
    shared = _settings(manifest)
    del shared["views"]
    joining = {key: shared.pop(key) for key in _JOINING if key in shared}
    for key, value in joining.items():
        if type(value) is not _JOINING[key]:
            raise DataError(f"{path}: `{key}` takes {_JOINING[key].__name__}; got {value!r:.80}.")
    if "mask" in joining:
        joining["mask"] = path.parent / joining["mask"]
    named = views.items() if isinstance(views, dict) else (("", entry) for entry in views)
    try:
        return [_source(path, str(name), entry, shared, defaults) for name, entry in named], joining
    except ParameterError as error:
        raise DataError(f"{path}: {error}") from error


def _settings(entry: dict[Any, Any]) -> dict[str, Any]:
    keys = (str(key).lower().replace("-", "_") for key in entry)
    return {_ALIASES.get(key, key): value for key, value in zip(keys, entry.values(), strict=True)}


def _source(
    path: Path, name: str, entry: Any, shared: dict[str, Any], defaults: ReadOptions
) -> Source:
    settings = shared | _settings(entry if isinstance(entry, dict) else {"file": entry})
    file, name = settings.pop("file", None), str(settings.pop("name", None) or name)
    if not isinstance(file, str) or file.lower().endswith(SUFFIXES):
        raise ParameterError(f"Each view needs a `file:` that holds data; got {entry!r:.80}.")
    if orientation := settings.pop("orientation", None):
        settings["transpose"] = _ORIENTATIONS.get(str(orientation).replace("_", "-"))
        if settings["transpose"] is None:
            raise ParameterError(
                f"`orientation` is samples-in-rows or samples-in-columns; got {orientation!r:.80}."
            )
    return Source(path.parent / Path(file).expanduser(), defaults.updated(settings), name)
