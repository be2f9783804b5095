"""``echolet studio``"""

import os
from pathlib import Path
from typing import Annotated

import typer

from echolet.cli.startup import importing
from echolet.cli.terminal import show, tell

_TOKEN = "ECHOLET_STUDIO_TOKEN"  # a variable and no option, since other users can list a command's arguments


def studio(
    folder: Annotated[Path, typer.Argument(help="Holds the runs and their data. Nothing outside it is used.")] = Path(),
    port: Annotated[int | None, typer.Option(min=0, max=65535, help="8642 or the next free one, unless given.")] = None,
    browser: Annotated[bool, typer.Option(help="Open the page.")] = True,
) -> None:
    """Start, watch, steer and compare the runs of a folder in your browser."""
    try:
        with importing():
            from echolet.studio.server import Studio
    except ModuleNotFoundError as error:
        raise ValueError(f"The studio needs {error.name}. Install the extra: pip install 'echolet[studio]'") from None

    server = Studio(folder, port, os.environ.get(_TOKEN))
    tell(f"Echolet Studio shows {folder.resolve()}. Ctrl-C ends it, and its searches go on. Open:")
    show(server.address)
    server.run(browser)
