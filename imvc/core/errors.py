"""The errors and warnings that imvc raises on purpose."""

from collections.abc import Iterable
from difflib import get_close_matches


class ImvcError(Exception):
    """A failure whose message tells the user the cause and the fix."""


class DataError(ImvcError, ValueError):
    """The input cannot be read or clustered as it is."""


class ParameterError(ImvcError, ValueError):
    """A name or a parameter is unknown, or its value is not allowed."""


class RecipeError(ImvcError, ValueError):
    """A recipe is malformed, or its stages do not fit together."""


class FitError(ImvcError, RuntimeError):
    """A solver could not produce a result."""


class TooLargeError(ImvcError, MemoryError):
    """A stage would need more memory than the machine has free."""


class ModelFileError(ImvcError, ValueError):
    """A model cannot be saved, or a file is not a model that this version can open."""


class PluginError(ImvcError, ImportError):
    """A plugin, or a library that it needs, is absent or broken."""


class ImvcWarning(UserWarning):
    """The result stands, but something about it deserves a look."""


def suggest(name: object, known: Iterable[str]) -> str:
    """Return `` Did you mean 'x'?`` for the known name nearest to `name`, if one is near."""
    spelt = {each.lower(): each for each in known}
    nearest = get_close_matches(str(name).lower(), spelt, n=1, cutoff=0.5)
    return f" Did you mean {spelt[nearest[0]]!r}?" if nearest else ""


def examples(items: Iterable[object], limit: int = 3) -> str:
    """Quote the first few items for a message."""
    listed = list(items)
    shown = ", ".join(repr(str(item)) for item in listed[:limit])
    return shown + (f" and {len(listed) - limit:,} more" if len(listed) > limit else "")


def missing_extra(what: str, extra: str) -> PluginError:
    """Build the error for a feature whose optional libraries are not installed."""
    return PluginError(
        f"{what} needs the optional extra {extra!r}. Install it with: pip install 'imvc[{extra}]' "
        f"(in a clone of imvc: pip install '.[{extra}]')"
    )
