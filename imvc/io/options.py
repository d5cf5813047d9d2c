"""The settings that decide what a file leaves open."""

import codecs
import re
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any, Self

from imvc.core.errors import ParameterError, suggest
from imvc.core.kinds import PER_VIEW

_SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_KINDS = {"kernel": "kernels", "distance": "distances", "graph": "graphs"}
_CHOICES = {
    "decimal": (".", ","),
    "absent": ("zero", "missing"),
    "kind": tuple(map(str, PER_VIEW)),
}


@dataclass(frozen=True)
class ReadOptions:
    """How to read one file. Where a setting is None, the file's contents decide.

    Attributes
    ----------
    transpose : bool
        Whether the samples are in columns.
    header : bool
        Whether the first row names the columns.
    ids : bool
        Whether the first column holds sample IDs.
    id_column : str
        The name of the column that holds them.
    drop, categorical : tuple of str
        Columns to leave out, and columns that are categories whatever they hold.
    columns : str
        A regular expression. Where it is found in some columns' names, only those and the IDs are
        read. Its first group, if it has one, is the column's new name.
    drop_unusable : bool
        Leave out every column that is neither numbers nor a category.
    na_values : tuple of str
        Further spellings of a missing value.
    keep_values : tuple of str
        Numbers such as -999 that look like codes for a missing value, and are measurements.
    separator, decimal, encoding : str
        For text files. A space stands for any run of white space.
    select : tuple of str
        The sheets, variables, modalities or layers to read, from a file that holds several.
    kind : {"features", "kernels", "distances", "graphs"}
    absent : {"zero", "missing"}
        What a cell is that a long table or a list of mutations does not list.
    zero_rows_missing : bool
        Whether a row of zeros is a missing view.
    preparation : str
        The preparation that a fit gives the file's views, in place of the method's own choice.
    """

    transpose: bool | None = None
    header: bool | None = None
    ids: bool | None = None
    id_column: str | None = None
    drop: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    na_values: tuple[str, ...] = ()
    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    select: tuple[str, ...] = ()
    kind: str | None = None
    absent: str | None = None
    zero_rows_missing: bool = False
    columns: str | None = None
    drop_unusable: bool = False
    keep_values: tuple[str, ...] = ()
    preparation: str | None = None

    def updated(self, settings: Mapping[str, Any]) -> Self:
        """Return these options with a user's settings, checked. None changes nothing."""
        types = {each.name: each.type for each in fields(self)}
        for key in settings:
            if key not in types:
                raise ParameterError(
                    f"There is no reading option {key!r}.{suggest(key, types)} "
                    f"The options are: {', '.join(types)}."
                )
        given = {key: value for key, value in settings.items() if value is not None}
        return replace(self, **{key: _checked(key, types[key], v) for key, v in given.items()})


def _checked(key: str, kind: Any, value: Any) -> Any:
    if kind == tuple[str, ...]:
        return tuple(map(str, value if isinstance(value, list | tuple | set) else [value]))
    if kind in (bool, bool | None):
        if not isinstance(value, bool):
            raise ParameterError(f"The option {key!r} is true or false; got {value!r:.80}.")
        return value
    value = str(value)
    value = {"separator": _SEPARATORS, "kind": _KINDS}.get(key, {}).get(value, value)
    if key in _CHOICES and value not in _CHOICES[key]:
        allowed = ", ".join(map(repr, _CHOICES[key]))
        raise ParameterError(f"The option {key!r} is one of {allowed}; got {value!r:.80}.")
    if key == "separator" and (len(value) != 1 or value in '"\r\n'):
        raise ParameterError(f"The separator is one character, or 'tab'; got {value!r:.80}.")
    if key == "columns":
        try:
            re.compile(value)
        except re.error as error:
            raise ParameterError(
                "`columns=...` takes a regular expression, such as 'LFQ intensity (.*)' or "
                f"'-01$'; {value!r:.80} is none: {error}."
            ) from None
    if key == "encoding":
        try:
            value = codecs.lookup(value).name
        except LookupError:
            raise ParameterError(
                f"There is no encoding named {value!r}. Common ones are cp1252 and utf-16."
            ) from None
    return value
