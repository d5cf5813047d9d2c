"""Allowed values of a parameter, declared in its annotation and checked at `fit`.

A stage's parameters are dataclass fields. ``Literal[...]`` lists choices, ``X | None`` allows
None, and ``Annotated[float, Range(0, 1)]`` bounds a number.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from numbers import Integral, Real
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints

import numpy as np

from imvc.core.errors import ParameterError


@dataclass(frozen=True)
class Range:
    """Bounds on a number; `strict` excludes the lower one."""

    low: float
    high: float = math.inf
    strict: bool = False

    def __contains__(self, value: float) -> bool:
        return (value > self.low if self.strict else value >= self.low) and value <= self.high

    def __str__(self) -> str:
        low = f"{'above' if self.strict else 'of at least'} {self.low:g}"
        return low if self.high == math.inf else f"{low} and at most {self.high:g}"


Count = Annotated[int, Range(1)]
NonNegativeInt = Annotated[int, Range(0)]
Positive = Annotated[float, Range(0, strict=True)]
NonNegative = Annotated[float, Range(0)]
Fraction = Annotated[float, Range(0, 1)]

_NAMES = {int: "a whole number", float: "a number", bool: "true or false", str: "text"}


def allows(hint: Any, value: Any) -> bool:
    """Tell whether `value` meets the annotation `hint`."""
    origin, args = get_origin(hint), get_args(hint)
    if origin is Annotated:
        return allows(args[0], value) and all(value in a for a in args if isinstance(a, Range))
    if origin is Union:
        return any(allows(arg, value) for arg in args)
    if origin is Literal:
        return isinstance(value, str | Integral) and value in args
    if origin in (Sequence, list, tuple):
        return isinstance(value, list | tuple) and all(allows(args[0], item) for item in value)
    if origin is dict:
        pairs = value.items() if isinstance(value, dict) else None
        return pairs is not None and all(
            all(map(allows, args, pair, strict=True)) for pair in pairs
        )
    if isinstance(value, bool | np.bool_):
        return hint in (bool, Any)
    if hint is float:
        return isinstance(value, Real) and math.isfinite(value)
    return hint is Any or isinstance(value, Integral if hint is int else origin or hint)


def describe(hint: Any) -> str:
    """Put an annotation into words."""
    origin, args = get_origin(hint), get_args(hint)
    if origin is Annotated:
        return " ".join([describe(args[0]), *(str(a) for a in args if isinstance(a, Range))])
    if origin is Union:
        return " or ".join(map(describe, args))
    if origin is Literal:
        return " or ".join(map(repr, args))
    if origin in (Sequence, list, tuple):
        return f"a list, each {describe(args[0])}"
    if origin is dict:
        return "a dict of those"
    return "None" if hint is type(None) else _NAMES.get(hint, getattr(hint, "__name__", str(hint)))


def check_value(name: str, hint: Any, value: Any) -> None:
    """Raise `ParameterError` unless `value` meets the annotation `hint`."""
    if not allows(hint, value):
        raise ParameterError(f"{name} must be {describe(hint)}; got {value!r}.")


@cache
def hints_of(owner: type) -> dict[str, Any]:
    """Return the annotations of a class's fields."""
    return get_type_hints(owner, include_extras=True)
