"""Helpers for a plugin's own tests."""

from pathlib import Path

from imvc.model.pipeline import Pipeline
from imvc.testing.contract import run_contract

__all__ = ["check_method"]


def check_method(method: str | Path | Pipeline) -> None:
    """Fail, with an explanation of each breach, unless a method meets the contract.

    `method` is a registered name, a recipe's path or a model. These are the checks of
    ``imvc plugins check``, which every built-in method passes.

    Examples
    --------
    >>> check_method("concat")
    """
    __tracebackhide__ = True
    if breaches := [problem for problem in run_contract(method).values() if problem]:
        name = method.name if isinstance(method, Pipeline) else str(method)
        raise AssertionError("\n- ".join([f"{name!r} breaks the contract:", *breaches]))
