"""Tables of text as Markdown and as LaTeX. Cells stay text in both."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from imvc.report.terminal import plain

_GUTTER = 3
_LATEX = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "*": "{*}",
    "±": r"$\pm$",
}


@dataclass(frozen=True)
class TextTable:
    """A titled table whose first `n_naming` columns name the rows.

    `bold` holds (row, column) pairs, and `label` is what LaTeX refers to it by.
    """

    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[str]]
    bold: set[tuple[int, int]] = field(default_factory=set)
    n_naming: int = 1
    label: str = ""

    def markdown(self) -> str:
        """Return a heading and a pipe table."""
        rule = ["---"] * self.n_naming + ["---:"] * (len(self.columns) - self.n_naming)
        header, *body = self._cells(_markdown, "**{}**")
        lines = [f"| {' | '.join(cells)} |" for cells in (header, rule, *body)]
        return "\n".join([f"### {_markdown(self.title)}", "", *lines, ""])

    def latex(self) -> str:
        """Return a table environment, which needs the package booktabs."""
        header, *body = (" & ".join(c) + r" \\" for c in self._cells(_latex, r"\textbf{{{}}}"))
        return "\n".join(
            [
                r"\begin{table}",
                r"\centering",
                rf"\caption{{{_latex(self.title)}}}",
                *[rf"\label{{{self.label}}}"] * bool(self.label),
                rf"\begin{{tabular}}{{{('l' * self.n_naming).ljust(len(self.columns), 'r')}}}",
                *(r"\toprule", header, r"\midrule", *body, r"\bottomrule"),
                r"\end{tabular}",
                r"\end{table}",
                "",
            ]
        )

    def within(self, width: int) -> list[TextTable]:
        """Split the table by columns into parts that fit in `width` characters."""
        lines = [self.columns, *self.rows]
        widths = [max(map(len, column)) + _GUTTER for column in zip(*lines, strict=True)]
        naming = range(self.n_naming)
        parts = [[*naming]]
        for column in range(len(naming), len(widths)):
            if (
                len(parts[-1]) > len(naming)
                and sum(widths[c] for c in [*parts[-1], column]) > width
            ):
                parts.append([*naming])
            parts[-1].append(column)
        cut = [[[line[c] for c in part] for line in lines] for part in parts]
        return [TextTable(self.title * (not n), p[0], p[1:]) for n, p in enumerate(cut)]

    def _cells(self, escape: Callable[[str], str], bold: str) -> list[list[str]]:
        return [
            [(bold if (r, c) in self.bold else "{}").format(escape(x)) for c, x in enumerate(row)]
            for r, row in enumerate([self.columns, *self.rows], start=-1)
        ]


def _one_line(text: str) -> str:
    return plain(text).replace("\n", " ")


def _markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~$!#]", r"\\\g<0>", _one_line(text))


def _latex(text: str) -> str:
    return _one_line(text).translate(str.maketrans(_LATEX))
