"""Find plugins through entry points, and look up what they register."""

import sys
import tomllib
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import pluggy

from imvc.core import hooks
from imvc.core.errors import ParameterError, PluginError, missing_extra, suggest
from imvc.core.specs import INTERFACE_VERSION, MethodSpec, ReaderSpec, StageSpec

_SPEC_TYPES = {"stage": StageSpec, "method": MethodSpec, "reader": ReaderSpec}


@dataclass
class Plugin:
    """Where a plugin came from, the names that it added by type, and what went wrong."""

    name: str
    package: str
    version: str
    provides: dict[str, list[str]] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)


class Registry:
    """Every stage, method and reader, by name."""

    def __init__(self) -> None:
        self.plugins: list[Plugin] = []
        self.stages: dict[str, StageSpec] = {}
        self.methods: dict[str, MethodSpec] = {}
        self.readers: dict[str, ReaderSpec] = {}

    def add(self, source: Any, name: str, package: str = "", version: str = "") -> Plugin:
        """Register a module, or an entry point to one. Its failures are recorded, not raised."""
        plugin = Plugin(name, package or name, version)
        self.plugins.append(plugin)
        # Not isinstance: once Dask loads the importlib_metadata backport, the class is that one's.
        is_entry_point = hasattr(source, "group") and hasattr(source, "load")
        try:
            offered = _collect(source.load() if is_entry_point else source)
        except (Exception, SystemExit) as error:
            plugin.problems.append(f"{type(error).__name__}: {error}")
            return plugin
        for what, spec in offered:
            table = getattr(self, f"{what}s")
            if spec.name in table:
                holder = self.owner(what, spec.name).package
                plugin.problems.append(f"the {what} name {spec.name!r} is taken by {holder}")
            else:
                table[spec.name] = spec
                plugin.provides.setdefault(what, []).append(spec.name)
        return plugin

    def owner(self, what: str, name: str) -> Plugin:
        """Return the plugin that registered a ``"stage"``, ``"method"`` or ``"reader"``."""
        return next(plugin for plugin in self.plugins if name in plugin.provides.get(what, ()))

    def method(self, name: str) -> MethodSpec:
        """Return a method's registration."""
        if name not in self.methods:
            raise self._unknown("method", name)
        return self.methods[name]

    def stage_class(self, name: str) -> Any:
        """Import a stage's class."""
        if name not in self.stages:
            raise self._unknown("stage", name)
        return self.load(self.stages[name])

    def stage_name(self, stage_class: type) -> str | None:
        """Return the name under which a class is registered, if it is."""
        target = f"{stage_class.__module__}:{stage_class.__qualname__}"
        specs = self.stages.values()
        # A target may also name a module that only re-exports the class.
        return next((s.name for s in specs if s.target == target), None) or next(
            (s.name for s in specs if _if_imported(s.target) is stage_class), None
        )

    def load(self, spec: StageSpec | ReaderSpec) -> Any:
        """Import the object that a registration points to."""
        what = "stage" if isinstance(spec, StageSpec) else "reader"
        try:
            return resolve_name(spec.target)
        except Exception as error:
            if spec.extra and isinstance(error, ImportError):
                raise missing_extra(f"The {what} {spec.name!r}", spec.extra) from error
            package = self.owner(what, spec.name).package
            raise PluginError(
                f"The {what} {spec.name!r} of {package} failed to load: {error}"
            ) from error

    def _unknown(self, what: str, name: str) -> ParameterError:
        broken = ", ".join(plugin.package for plugin in self.plugins if plugin.problems)
        problems = f" `imvc plugins list` shows problems with: {broken}." if broken else ""
        for package, offered in contrib_packages().items():
            if name in offered[what]:
                return ParameterError(
                    f"The {what} {name!r} comes with the package {package}.{problems} Install or "
                    f"upgrade it, in a clone of imvc, with: pip install ./contrib/{package}"
                )
        return ParameterError(
            f"There is no {what} named {name!r}.{suggest(name, getattr(self, f'{what}s'))} "
            f"The command `imvc {what}s` lists them.{problems}"
        )


def contrib_packages() -> dict[str, dict[str, list[str]]]:
    """Return the names of the methods and stages in each package of the folder contrib."""
    return tomllib.loads((Path(__file__).parents[1] / "contrib.toml").read_text("utf-8"))


def _if_imported(target: str) -> object:
    module, _, name = target.partition(":")
    return getattr(sys.modules.get(module), name, None)


def _collect(module: object) -> list[tuple[str, Any]]:
    interface = getattr(module, "IMVC_INTERFACE", INTERFACE_VERSION)
    if interface != INTERFACE_VERSION:
        raise PluginError(
            f"it targets plugin interface {interface}, and this imvc has {INTERFACE_VERSION}"
        )
    # A manager per plugin, so that one plugin's failure cannot hide another's results.
    manager = pluggy.PluginManager("imvc")
    manager.add_hookspecs(hooks)
    manager.register(module)
    manager.check_pending()
    offered = []
    for what, spec_type in _SPEC_TYPES.items():
        for specs in getattr(manager.hook, f"imvc_{what}s")():
            for spec in specs:
                if not isinstance(spec, spec_type):
                    raise PluginError(f"imvc_{what}s must return {spec_type.__name__} objects")
                offered.append((what, spec))
    return offered


@cache
def registry() -> Registry:
    """Return the registry of installed plugins, discovering them on the first call."""
    found = Registry()
    points = [
        (point.dist.name if point.dist else "", point) for point in entry_points(group="imvc")
    ]
    # Built-ins come first, so that no plugin can take over one of their names.
    for package, point in sorted(points, key=lambda p: (p[0] != "imvc", p[0], p[1].name)):
        found.add(point, point.name, package, point.dist.version if point.dist else "")
    return found
