"""The ``imvc`` command. Each module in `imvc.commands` keeps its heavy imports inside functions."""

import signal
import sys
import warnings
from typing import Annotated, Any, NoReturn

import typer
from typer.core import TyperGroup

from imvc import __version__
from imvc.commands import (
    bench,
    catalog,
    cluster,
    demo,
    evaluate,
    evidence,
    impute,
    inspect,
    mask,
    plugins,
    predict,
    report,
)
from imvc.commands.flags import with_flags
from imvc.core.errors import ImvcError
from imvc.report import terminal


class _PlainFailures(TyperGroup):
    """Shows what a user can mend as one message, and a warning as one line."""

    def invoke(self, ctx: Any) -> Any:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: terminal.warn(with_flags(message))
            # The process pool renews a worker whose memory has grown, which loses nothing.
            warnings.filterwarnings("ignore", "A worker stopped while some jobs")
            try:
                return super().invoke(ctx)
            except BrokenPipeError:
                raise
            except ImvcError as error:
                _fail(with_flags(error))
            except OSError as error:
                where = f"{error.filename}: " if error.filename else ""
                _fail(f"{where}{error.strerror or error}.")
            except MemoryError:
                _fail("The machine ran out of memory. Use fewer samples, or the method 'auto'.")
            except KeyboardInterrupt:
                _fail("Interrupted.", 128 + signal.SIGINT)


def _fail(message: str, status: int = 1) -> NoReturn:
    terminal.error(message)
    raise typer.Exit(status)


def _print_version(asked: bool) -> None:
    if asked:
        terminal.say(f"imvc {__version__}")
        raise typer.Exit


app = typer.Typer(
    cls=_PlainFailures,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


@app.callback()
def _overview(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    """Cluster samples that several tables describe, when some samples lack some tables.

    Start with `imvc demo`, or `imvc cluster a.csv b.csv -k 3 -o out`.
    """


# Commands, in the order in which the help lists them.
app.command()(demo.demo)
app.command()(inspect.inspect)
app.command()(cluster.cluster)
app.command()(report.report)
app.command()(predict.predict)
app.command()(evidence.stability)
app.command()(evidence.compare)
app.command()(evaluate.evaluate)
app.command()(impute.impute)
app.command()(mask.mask)
app.command()(bench.bench)
app.command()(bench.tables)
app.command()(catalog.methods)
app.command()(catalog.stages)
app.add_typer(plugins.app, name="plugins")


def main() -> None:
    """Run the command line."""
    # A scheduler's request to stop then cleans up as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    app(prog_name="imvc")
