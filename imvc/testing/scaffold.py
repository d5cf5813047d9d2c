"""Write a new plugin package from the files in ``plugin_template``."""

import re
from importlib.resources import files
from pathlib import Path
from string import Template

from imvc import __version__
from imvc.core.errors import ParameterError
from imvc.core.registry import registry
from imvc.core.specs import INTERFACE_VERSION
from imvc.io.results.folder import OutputError, ResultFolder

_NAME = re.compile(r"[a-z][a-z0-9]*([-_][a-z0-9]+)*", re.IGNORECASE | re.ASCII)
_LAYOUT = {
    "pyproject.toml": "pyproject.toml",
    "README.md": "README.md",
    "registration.py": "$module/__init__.py",
    "fusion.py": "$module/fusion.py",
    "test.py": "tests/test_$module.py",
}


def write_plugin(name: str, folder: Path) -> str:
    """Write the package into a new or empty folder, and return its method's name."""
    method = re.sub(r"^imvc[-_]", "", name)
    if not _NAME.fullmatch(method):
        raise ParameterError(
            f"{name!r} cannot name a plugin. Start with a letter, and use letters, digits and "
            "single hyphens, as in my-method."
        )
    for what, taken in (("method", registry().methods), ("stage", registry().stages)):
        if method in taken:
            owner = registry().owner(what, method).package
            raise ParameterError(f"{owner} already has a {what} named {method!r}. Choose another.")
    if folder.is_dir() and any(folder.iterdir()):
        raise OutputError(f"{folder} is not empty. Choose another name, or a folder with -o.")
    words = ["imvc", *re.split("[-_]", method.lower())]
    values = {
        "method": method,
        "package": "-".join(words),
        "module": "_".join(words),
        "stage": "".join(map(str.capitalize, words[1:])) + "Fusion",
        "version": __version__,
        "interface": INTERFACE_VERSION,
    }
    with ResultFolder(folder, []).writing() as staging:
        for source, target in _LAYOUT.items():
            template = files("imvc.testing") / "plugin_template" / f"{source}.in"
            path = staging / Template(target).substitute(values)
            path.parent.mkdir(exist_ok=True)
            path.write_text(Template(template.read_text("utf-8")).substitute(values), "utf-8")
    return method
