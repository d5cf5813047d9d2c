"""The commands and the code on these pages run as they are written."""

import re
import shlex
from pathlib import Path

import pytest

from imvc.core.registry import registry

ROOT = Path(__file__).parents[2]


def blocks(page):
    """Yield each fenced block's language, the file that its first line names, and its text."""
    text = (ROOT / "docs" / page).read_text("utf-8")
    yield from re.findall(r"^```(\w+)\n(?:# (\S+\.(?:py|yaml))\n)?(.*?)^```", text, re.M | re.S)


def commands(text):
    return [
        shlex.split(line, comments=True)[1:] for line in text.splitlines() if line[:5] == "imvc "
    ]


@pytest.mark.parametrize("page", ["cli.md", "python.md", "hybrids.md", "tree.md"])
def test_page_runs(run, page):
    names, found = {}, list(blocks(page))
    assert found
    for language, file, text in found:
        if file:
            Path(file).write_text(text)
        elif language == "python":
            exec(text, names)
        else:
            for command in commands(text):
                run(command)


def test_the_plugin_tutorial_builds_the_package_in_contrib(run, monkeypatch):
    if "votes" not in registry().methods:
        pytest.skip("contrib/imvc-votes is not installed")
    first, *rest = blocks("plugins.md")
    with monkeypatch.context() as before_installing:
        before_installing.delitem(registry().methods, "votes")
        before_installing.delitem(registry().stages, "votes")
        run(*commands(first[2]))
    for _, file, text in rest:
        if file:
            assert Path("votes", file).exists()
            assert text == (ROOT / "contrib/imvc-votes" / file).read_text()
        for command in commands(text):
            run(command)
    assert Path("out/labels.csv").exists()
