"""``echolet design``"""

from typing import Annotated

import typer

from echolet.cli.arguments import Json
from echolet.cli.terminal import show


def design(
    lags: Annotated[int, typer.Option(metavar="T", help="How many inputs before the present one to keep apart.")],
    tolerance: Annotated[float, typer.Option(help="The share by which the dominance may exceed 1/(T+1).")] = 0.1,
    seed: Annotated[int, typer.Option(help="Seeds the sampled figures and the reservoir.")] = 0,
    as_json: Json = False,
) -> None:
    """Which weights, at what scale, and how many units keep the last inputs apart."""
    from echolet import diagnostics

    advice = diagnostics.design(lags, tolerance=tolerance, random_state=seed)
    show(advice.to_json() if as_json else str(advice))
