"""Parse YAML written by users (recipes, manifests, studies) within stated limits."""

import re
from pathlib import Path
from typing import Any

import yaml

from imvc.core.errors import ImvcError, RecipeError

MAX_BYTES = 256 * 1024
MAX_DEPTH = 16
MAX_VALUES = 50_000


class _Loader(yaml.SafeLoader):
    """The safe loader, which also bounds nesting and aliases and refuses a repeated key."""

    def __init__(self, stream: bytes | str) -> None:
        super().__init__(stream)
        self.depth = 0
        self.sizes: dict[int, int] = {}

    def compose_node(self, parent: Any, index: Any) -> Any:
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise yaml.YAMLError(f"it is nested more than {MAX_DEPTH} levels deep")
        is_alias = self.check_event(yaml.AliasEvent)
        node: Any = super().compose_node(parent, index)
        self.depth -= 1
        if not is_alias:
            children = [] if isinstance(node, yaml.ScalarNode) else node.value
            if isinstance(node, yaml.MappingNode):
                _refuse_repeated_keys(node)
                children = [child for pair in children for child in pair]
            # An alias to a node that is still open has no size yet: it would expand forever.
            self.sizes[id(node)] = 1 + sum(self.sizes.get(id(c), MAX_VALUES) for c in children)
            if self.sizes[id(node)] > MAX_VALUES:
                raise yaml.YAMLError(f"it expands to more than {MAX_VALUES:,} values")
        return node


# YAML 1.1 reads 1e-3 as text, which nobody who types it means.
_Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"^[-+]?(\d+\.?\d*|\.\d+)[eE][-+]?\d+$"), "-+.0123456789"
)


def _refuse_repeated_keys(node: yaml.MappingNode) -> None:
    seen = set()
    for key, _ in node.value:
        if isinstance(key, yaml.ScalarNode):
            if key.value in seen:
                raise yaml.YAMLError(f"line {key.start_mark.line + 1} repeats {key.value!r}")
            seen.add(key.value)


def parse_yaml(text: bytes | str, origin: str, error: type[ImvcError] = RecipeError) -> Any:
    """Parse YAML, raising `error` with a message that names `origin`."""
    if len(text) > MAX_BYTES:
        raise error(f"{origin} is larger than the limit of {MAX_BYTES // 1024} KB.")
    try:
        return yaml.load(text, _Loader)
    # A value that does not fit its explicit tag raises one of the built-in errors.
    except (yaml.YAMLError, ValueError, LookupError, AttributeError) as problem:
        raise error(f"{origin} cannot be read as YAML: {problem}") from problem


def read_yaml(path: str | Path, error: type[ImvcError] = RecipeError) -> Any:
    """Read a YAML file."""
    try:
        with open(path, "rb") as file:
            return parse_yaml(file.read(MAX_BYTES + 1), str(path), error)
    except OSError as problem:
        raise error(f"{path} cannot be opened: {problem.strerror}.") from problem
