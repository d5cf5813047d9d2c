"""The hooks that a plugin implements. Each runs once, when imvc first looks a name up.

A plugin is a module named by an entry point in the group ``imvc``. It may set
``IMVC_INTERFACE`` to the version of this interface that it was written for.
"""

from collections.abc import Iterable

import pluggy

from imvc.core.specs import MethodSpec, ReaderSpec, StageSpec

hookspec = pluggy.HookspecMarker("imvc")
hookimpl = pluggy.HookimplMarker("imvc")


@hookspec
def imvc_stages() -> Iterable[StageSpec]:  # type: ignore[empty-body]
    """Return the stages that this plugin adds."""


@hookspec
def imvc_methods() -> Iterable[MethodSpec]:  # type: ignore[empty-body]
    """Return the methods that this plugin adds."""


@hookspec
def imvc_readers() -> Iterable[ReaderSpec]:  # type: ignore[empty-body]
    """Return the file readers that this plugin adds."""
