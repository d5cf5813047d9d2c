"""Registrations: a name, an import path and light metadata, so that listing imports no solver."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

INTERFACE_VERSION = 1

StageEntry = str | Mapping[str, Mapping[str, Any] | None]


class Patterns(StrEnum):
    """The missing patterns that a method handles."""

    ANY = "any"
    ONE_COMPLETE_VIEW = "one complete view"


@dataclass(frozen=True)
class StageSpec:
    """A stage: `target` is ``"module:Class"``, and `extra` the imvc extra that it needs."""

    name: str
    target: str
    summary: str = ""
    extra: str | None = None


@dataclass(frozen=True)
class MethodSpec:
    """A method: a list of stages, written as in a recipe.

    Attributes
    ----------
    patterns : Patterns or str
        The missing patterns that it handles. Other text describes a method that handles any.
    cost : str
        How its time grows with the number of samples n. It begins with "n", "n²" or "n³" (or "n^2",
        "n^3"), by which methods are filtered, and may go on in words.
    landmarks : int or None
        Above this many samples, it learns on that many and scores the rest.
    presets : mapping
        Other lists of stages for the method, by name. ``"paper"`` has its paper's scaling,
        completion, start and schedule. A preset learns on all samples.
    """

    name: str
    stages: Sequence[StageEntry]
    family: str = "other"
    summary: str = ""
    paper: str = ""
    patterns: Patterns | str = Patterns.ANY
    cost: str = ""
    extra: str | None = None
    landmarks: int | None = None
    presets: Mapping[str, Sequence[StageEntry]] = field(default_factory=dict, hash=False)


@dataclass(frozen=True)
class ReaderSpec:
    """A file reader: `target` is ``"module:function"``, chosen by the file's ending.

    Attributes
    ----------
    signature : str or None
        A regular expression. A text file whose start matches it, once its quotes are removed,
        goes to this reader in place of the plain one.
    marker : str or None
        A regular expression. A folder goes to this reader if it is found in the name of a file
        there or one level down.
    """

    name: str
    target: str
    suffixes: Sequence[str]
    summary: str = ""
    extra: str | None = None
    signature: str | None = None
    marker: str | None = None
