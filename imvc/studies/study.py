"""Read a study: which methods to run on which data, under which masks."""

import glob
import itertools
import math
import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from imvc.core.errors import ParameterError, suggest
from imvc.core.parameters import Count, Fraction, NonNegativeInt, Positive, check_value
from imvc.core.registry import registry
from imvc.model.catalog import list_methods
from imvc.model.yaml_text import read_yaml

MAX_RUNS = 1_000_000

_STUDY_KEYS = {
    "data": list[str | dict],
    "methods": list[str | dict],
    "protocols": list[str],
    "rates": list[Fraction],
    "repeats": Count | None,
    "seed": NonNegativeInt,
    "timeout": Positive | None,
    "threads": Count,
}
_DATA_KEYS = {
    "name": str,
    "files": list[str],
    "labels": str,
    "label_column": str,
    "clusters": Count,
    "masks": bool | str | dict,
    "read": dict,
    "protocols": list[str],
    "rates": list[Fraction],
}
_METHOD_KEYS = {"method": str, "name": str, "preset": str, "set": dict, "grid": dict}
_LISTS = ("data", "methods", "protocols", "rates", "files")


@dataclass(frozen=True)
class Source:
    """A data set of a study.

    `masks` pairs a rate, if one is stated, with a file of folds; None for the data's own file.
    """

    name: str
    files: Sequence[Path]
    labels: Path | None = None
    label_column: str | None = None
    clusters: int | None = None
    masks: Sequence[tuple[float | None, Path | None]] = ()
    read: Mapping[str, Any] = field(default_factory=dict)
    protocols: Sequence[str] = ()
    rates: Sequence[float] = ()


@dataclass(frozen=True)
class Contender:
    """A method or recipe of a study, with fixed settings and perhaps a grid of others."""

    name: str
    method: str
    family: str = ""
    settings: Mapping[str, Any] = field(default_factory=dict)
    grid: Mapping[str, Sequence[Any]] = field(default_factory=dict)

    @property
    def n_points(self) -> int:
        """The size of the grid; 1 without one."""
        return math.prod(map(len, self.grid.values()))

    def points(self) -> Iterator[dict[str, Any]]:
        """Yield each combination of the grid's values."""
        for values in itertools.product(*self.grid.values()):
            yield dict(zip(self.grid, values, strict=True))


@dataclass(frozen=True)
class Study:
    """A checked study."""

    sources: Sequence[Source]
    contenders: Sequence[Contender]
    repeats: int | None = None
    seed: int = 0
    timeout: float | None = None
    threads: int = 1


def read_study(study: str | Path | Mapping[str, Any], **overrides: Any) -> Study:
    """Read a study file, or the same as a dict. Paths in a file are relative to its folder."""
    if isinstance(study, Mapping):
        given, folder, origin = study, Path(), "the study"
    else:
        given, folder, origin = read_yaml(study, ParameterError), Path(study).parent, str(study)
    top = _checked(given, _STUDY_KEYS, origin, required=("data", "methods"))
    top |= _checked({k: v for k, v in overrides.items() if v is not None}, _STUDY_KEYS, origin)
    masking: dict[str, Any] = {key: top.pop(key) for key in ("protocols", "rates") if key in top}
    sources = [s for entry in top.pop("data") for s in _sources(entry, masking, folder, origin)]
    if masking and all(source.masks for source in sources):
        raise ParameterError(
            f"In {origin} every data set has `masks`, so `protocols` and `rates` would have no "
            "effect. Remove them, or list a data set again under another `name` without `masks`."
        )
    contenders = [c for entry in top.pop("methods") for c in _contenders(entry, folder, origin)]
    _refuse_repeats([(source.name,) for source in sources], "data sets", origin)
    _refuse_repeats([(each.name, bool(each.grid)) for each in contenders], "methods", origin)
    return Study(sources, contenders, **top)


def select(entries: Sequence[Any], names: Sequence[str] | None, what: str) -> list[Any]:
    """Keep the sources or contenders that `names` gives by name or by family; None keeps all."""
    if names is None:
        return list(entries)
    names = [names] if isinstance(names, str) else names
    aliases = [{entry.name, getattr(entry, "family", "")} - {""} for entry in entries]
    known = set().union(*aliases)
    for name in names:
        if name not in known:
            raise ParameterError(f"The study has no {what} named {name!r}.{suggest(name, known)}")
    return [entry for entry, own in zip(entries, aliases, strict=True) if own & set(names)]


def _checked(
    given: Any, hints: Mapping[str, Any], where: str, required: Sequence[str] = ()
) -> dict[str, Any]:
    if not isinstance(given, Mapping):
        raise ParameterError(f"{where} is not a study: it needs `data:` and `methods:` lists.")
    checked = {}
    for key, value in given.items():
        if key not in hints:
            raise ParameterError(
                f"There is an unknown key {key!r} in {where}.{suggest(key, hints)} "
                f"The keys there: {', '.join(hints)}."
            )
        if key in _LISTS:
            value = list(map(_plain, value if isinstance(value, list | tuple) else [value]))
        checked[key] = _plain(value)
        check_value(f"`{key}` in {where}", hints[key], checked[key])
    for key in required:
        if not checked.get(key):
            raise ParameterError(f"`{key}` is missing from {where}, or empty. Add it.")
    return checked


def _plain(value: Any) -> Any:
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def _refuse_repeats(keys: Sequence[tuple[Any, ...]], what: str, origin: str) -> None:
    for key, count in Counter(keys).items():
        if count > 1:
            raise ParameterError(
                f"In {origin}, {count} {what} are called {key[0]!r}. Give each its own `name`."
            )


def _paths(text: str, folder: Path) -> list[Path]:
    expanded = os.path.expanduser(os.path.expandvars(text))
    if (folder / expanded).exists():
        return [(folder / expanded).absolute()]
    if not (found := sorted(glob.glob(expanded, root_dir=folder))):
        unset = " Set the environment variable that it names." * ("$" in expanded)
        raise ParameterError(f"The study names {text}, and there is no {folder / expanded}.{unset}")
    return [(folder / name).absolute() for name in found]


def _path(text: Any, folder: Path) -> Path:
    first, *others = _paths(str(text), folder)
    if others:
        raise ParameterError(f"{text} matches {len(others) + 1} files, and the study needs one.")
    return first


def _sources(entry: Any, masking: Mapping[str, Any], folder: Path, origin: str) -> list[Source]:
    where = f"a data set of {origin}"
    entry = {"each": entry} if isinstance(entry, str) else dict(entry)
    if pattern := entry.pop("each", None):
        if "files" in entry:
            raise ParameterError(f"Give {where} either `each` or `files`, not both.")
        entries = [entry | {"files": path} for path in _paths(str(pattern), folder)]
        return [source for e in entries for source in _sources(e, masking, folder, origin)]
    given = _checked(entry, _DATA_KEYS, where, required=["files"])
    files = [path for text in given.pop("files") for path in _paths(text, folder)]
    name = given.pop("name", files[0].stem if len(files) == 1 else files[0].resolve().parent.name)
    if "labels" in given:
        given["labels"] = _path(given["labels"], folder)
        # A pattern such as *.csv must not hand the true labels to the methods as a view.
        files = [path for path in files if not path.samefile(given["labels"])] or files
    elif "label_column" in given:
        raise ParameterError(f"{name!r} has a `label_column`, and needs the file in `labels`.")
    if masks := given.pop("masks", None):
        if given.keys() & {"protocols", "rates"}:
            raise ParameterError(f"Give {name!r} either `masks`, or `protocols` and `rates`.")
        by_rate = masks if isinstance(masks, dict) else {None: masks}
        check_value(f"The rates of the masks of {name!r}", list[Fraction | None], list(by_rate))
        stored = [(r, None if m is True else _path(m, folder)) for r, m in by_rate.items()]
        return [Source(name, files, masks=stored, **given)]
    given = {**masking, **given}
    if given.get("protocols") and "rates" not in given:
        raise ParameterError(f"{name!r} has `protocols` but no `rates` in {origin}. Add them.")
    given["protocols"] = list(dict.fromkeys(given.get("protocols") or ["per-view"]))
    given["rates"] = list(dict.fromkeys(given.get("rates", ())))
    return [Source(name, files, **given)]


def _contenders(entry: Any, folder: Path, origin: str) -> list[Contender]:
    known = registry().methods
    entry = {"method": entry} if isinstance(entry, str) else entry
    given = _checked(entry, _METHOD_KEYS, f"a method of {origin}", required=["method"])
    method = name = given["method"]
    preset = given.get("preset")
    group = [m for m in list_methods() if method not in known and method in ("all", m.family)]
    if group:
        names = [spec.name for spec in group if preset is None or preset in spec.presets]
        entries = [given | {"method": each} for each in names or [group[0].name]]
        return [contender for each in entries for contender in _contenders(each, folder, origin)]
    if method.endswith((".yaml", ".yml")):
        method, name, family = str(_path(method, folder)), Path(method).stem, "recipe"
    else:
        family = registry().method(method).family
    settings, grid = ({str(k): v for k, v in given.get(p, {}).items()} for p in ("set", "grid"))
    for key, values in grid.items():
        if not isinstance(values, list | tuple) or not values or key in settings:
            raise ParameterError(
                f"In the grid of {name!r}, {key!r} needs a list of values, and no entry in `set`."
            )
    if taken := {"n_clusters", "random_state", "method"} & {*settings, *grid}:
        raise ParameterError(
            f"{name!r} may not set {taken.pop()!r}: the study gives every method the same "
            "`clusters` and `seed`."
        )
    if preset is not None:
        name, settings = f"{name} ({preset})", settings | {"preset": preset}
    return [Contender(given.get("name", name), method, family, settings, grid)]
