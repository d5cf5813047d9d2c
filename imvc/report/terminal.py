"""Terminal output. Text is shown as it is: never as markup, and with control codes spelled out.

Results go to standard output; warnings, errors and progress go to standard error.
"""

import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from numbers import Integral, Real

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from imvc.core import progress

# Control codes other than the line feed, marks that reorder text, and undecodable bytes.
_UNSAFE = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_PIPE_WIDTH = 10_000


def plain(text: object) -> str:
    """Return `text` with each character that a terminal would act on written as an escape."""
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], str(text))


def console(*, stderr: bool = False) -> Console:
    """Return a console that reads no markup, and that neither wraps nor colours in a pipe."""
    is_terminal = (sys.stderr if stderr else sys.stdout).isatty()
    return Console(
        stderr=stderr,
        force_terminal=is_terminal,
        width=None if is_terminal else _PIPE_WIDTH,
        markup=False,
        emoji=False,
        highlight=False,
    )


def say(text: object = "", style: str = "") -> None:
    """Print a line of the result."""
    console().print(Text(plain(text), style), soft_wrap=True)


def note(text: object) -> None:
    """Print something that the user should know, apart from the result."""
    _aside("Note: ", "cyan", text)


def warn(text: object) -> None:
    """Print a warning."""
    _aside("Warning: ", "yellow", text)


def error(text: object) -> None:
    """Print why the command failed."""
    _aside("Error: ", "bold red", text)


def _aside(prefix: str, style: str, text: object) -> None:
    console(stderr=True).print(Text.assemble((prefix, style), plain(text)), soft_wrap=True)


def print_table(
    columns: Sequence[str], rows: Iterable[Sequence[object]], title: str | None = None
) -> None:
    """Print a table. Columns of numbers align right, floats have three decimals, None is blank."""
    listed, out = list(rows), console()
    table = Table(box=box.SIMPLE_HEAD if out.is_terminal else None, show_edge=False, pad_edge=False)
    for position, name in enumerate(columns):
        is_numeric = all(isinstance(row[position], Real | None) for row in listed)
        table.add_column(_cell(name), justify="right" if is_numeric else "left", overflow="fold")
    for row in listed:
        table.add_row(*map(_cell, row))
    if title:
        say(title, "bold")
    with out.capture() as drawn:
        out.print(table)
    print("\n".join(line.rstrip() for line in drawn.get().splitlines()), flush=True)


def _cell(value: object) -> Text:
    if isinstance(value, Real) and not isinstance(value, bool):
        return Text(f"{value:,}" if isinstance(value, Integral) else f"{value:.3f}")
    return Text("" if value is None else plain(value).replace("\n", r"\n"))


@contextmanager
def show_progress(title: str = "Working") -> Iterator[None]:
    """Show the latest `imvc.core.progress` event of the block, if standard error is a terminal."""
    if not sys.stderr.isatty():
        yield
        return
    from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    display = Progress(
        SpinnerColumn(),
        TextColumn(plain(title).replace("{", "{{").replace("}", "}}"), markup=False),
        TimeElapsedColumn(),
        BarColumn(20),
        TextColumn("{task.description}", markup=False),
        console=console(stderr=True),
        transient=True,
        redirect_stdout=sys.stdout.isatty(),
    )
    line = display.add_task("", total=None)

    def update(event: progress.Progress) -> None:
        steps = [f"{event.done:,}/{event.total:,}"] if event.total else []
        values = [f"{name} {value:.5g}" for name, value in event.values.items()]
        # A total of None makes the bar pulse; a bar that filled up would stop the clock.
        display.tasks[line].total = event.total and event.total + 1e-9
        text = plain("  ".join([event.task, *steps, *values]))
        display.update(line, completed=event.done, description=text)

    with display, progress.listen(update):
        yield
