"""The library's messages name keywords, and the command line shows them as its flags."""

import ast
from pathlib import Path

import pytest
from typer.main import get_command

import imvc
from imvc.cli import app
from imvc.commands.flags import KEYWORD, with_flags

PACKAGE = Path(imvc.__file__).parent


def library_texts():
    """Yield the library's string literals, with 1 for what is filled in, but no docstring."""
    for path in PACKAGE.rglob("*.py"):
        if path.relative_to(PACKAGE).parts[0] in ("commands", "cli.py"):
            continue
        nodes = list(ast.walk(ast.parse(path.read_text("utf-8"))))
        docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
        for node in set(nodes) - docstrings:
            if isinstance(node, ast.JoinedStr):
                yield "".join(p.value if isinstance(p, ast.Constant) else "1" for p in node.values)
            elif isinstance(node, ast.Constant) and isinstance(node.value, str):
                yield node.value


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("use `transpose=True`.", "use --transpose."),
        ("`header=False` or `id_column=...`", "--no-header or --id-column"),
        ("`absent='zero'`, `decimal=','`", "--absent zero, --decimal ,"),
        ("`drop=[...]`, `transpose=[NAME]`", "--drop-column, --transpose-view NAME"),
        ("`na_values=['-9', '99']`", "--na-value -9 --na-value 99"),
        ("`columns='iBAQ (.*)'`", "--columns 'iBAQ (.*)'"),
        ("`landmarks=10000`", "--set landmarks=10000"),
        ("the ID 'a=b' and `x = y`", "the ID 'a=b' and `x = y`"),
    ],
)
def test_keywords_become_flags(written, shown):
    assert with_flags(written) == shown


def test_every_keyword_in_a_message_has_a_flag():
    options = [param for each in get_command(app).commands.values() for param in each.params]
    flags = {flag for param in options for flag in (*param.opts, *param.secondary_opts)}
    named = {match[0] for text in library_texts() for match in KEYWORD.finditer(text)}
    assert named
    assert {with_flags(keyword).split()[0] for keyword in named} <= flags
