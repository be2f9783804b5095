"""The ``echolet`` command. Commands import the library when they run, so that ``--help`` answers at once."""

import io
import sys
import warnings
from collections.abc import Sequence
from typing import Annotated, Any

import typer

import echolet
from echolet.cli import (
    backtest,
    daily,
    design,
    diagnose,
    export,
    forecast,
    predict,
    report,
    reproduce,
    separation,
    studio,
    study,
    tune,
)
from echolet.cli.repeats import OnceOnly
from echolet.cli.startup import own_the_process
from echolet.cli.terminal import tell

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for _module in (tune, forecast, backtest, predict, export, report, diagnose, separation, design, studio):
    _name = _module.__name__.rpartition(".")[2]
    app.command(_name, cls=OnceOnly)(getattr(_module, _name))
for _command in daily.update, daily.status, daily.refit:
    app.command(_command.__name__, cls=OnceOnly)(_command)
app.add_typer(study.app, name="study")
app.add_typer(reproduce.app, name="reproduce")


def _show_version(asked: bool) -> None:
    if asked:
        print(f"echolet {echolet.__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Tuned echo state networks in seconds, with an honest test against simple baselines.

    Try: echolet tune co2 --horizon 52
    """


def _show_warning(message: Any, *where: Any, **more: Any) -> None:
    tell(f"Note: {message}")


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command and exit: with 1 for bad input, 2 for a malformed command and 130 if interrupted."""
    if arguments is None:
        own_the_process()
    words = list(sys.argv[1:] if arguments is None else arguments)
    for stream in sys.stdout, sys.stderr:  # Windows gives a redirected stream a code page that lacks most scripts
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace")
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            app(words, prog_name="echolet", obj=words)
    except (ValueError, OSError, MemoryError) as error:
        tell(f"Error: {error or 'out of memory.'}")
        sys.exit(1)
