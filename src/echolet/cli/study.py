"""``echolet study``: ask and tell from the shell."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from echolet.cli import terminal
from echolet.cli.repeats import OnceOnly
from echolet.cli.startup import importing

NOTHING_MORE = 3  # the exit status of ``ask``

app = typer.Typer(no_args_is_help=True, help="Search any objective that runs elsewhere, by ask and tell.")

Folder = Annotated[Path, typer.Argument(metavar="DIR", help="The study's folder.")]


def _study(folder: Path, **settings: Any) -> Any:
    with importing():
        from echolet.search import Study

    return Study(path=folder, **settings)


def _space(file: Path | None) -> Any:
    with importing():
        from echolet.search import read_space

    return file and read_space(file)


def _number(text: str, what: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise ValueError(f"{what} must be a number, not {text!r}.") from None


def _pairs(option: str, words: list[str] | None, default: str | None = None) -> dict[str, str]:
    """From words such as ``name=value``."""
    pairs = {}
    for word in words or []:
        name, sign, value = word.partition("=")
        if name in pairs or not (sign or default is not None):
            raise ValueError(f"{option} {word} is not allowed: give each name once, as NAME=VALUE.")
        pairs[name] = value if sign else str(default)
    return pairs


def _limit(name: str, text: str) -> list[float | None]:
    ends = text.split(",") if "," in text else ["", text]
    return [_number(end, f"The limit of {name}") if end else None for end in ends]


@app.command(cls=OnceOnly)
def create(
    folder: Folder,
    space: Annotated[Path, typer.Option(metavar="FILE", help="What to search, in TOML.")],
    method: Annotated[str, typer.Option(help="auto, guided or random.")] = "auto",
    trials: Annotated[int | None, typer.Option(help="How many to hand out. Create it again to raise that.")] = None,
    trials_per_stage: Annotated[int | None, typer.Option(help="Candidates in each guided stage.")] = None,
    instances: Annotated[int, typer.Option(help="The seeds that each trial is run on.")] = 1,
    size: Annotated[str | None, typer.Option(metavar="NAME", help="Kept smallest until stage D.")] = None,
    regulariser: Annotated[str | None, typer.Option(metavar="NAME", help="Never frozen.")] = None,
    hold: Annotated[str | None, typer.Option(metavar="NAME[=NUMBER]", help="Held until stage C.")] = None,
    limit: Annotated[list[str] | None, typer.Option(metavar="NAME=[LEAST,]MOST", help="Bound a measure.")] = None,
    front: Annotated[list[str] | None, typer.Option(metavar="NAME[=max]", help="Trade the loss against it.")] = None,
    seed: Annotated[int, typer.Option(help="Seeds the search and the trials.")] = 0,
) -> None:
    """Set a study up. If the folder holds the same one, its trials stay."""
    held, _, value = (hold or "").partition("=")
    _study(
        folder,
        space=_space(space),
        method=method,
        trials=trials,
        trials_per_stage=trials_per_stage,
        instances=instances,
        size=size,
        regulariser=regulariser,
        hold={held: _number(value, "The held value")} if value else hold,
        limits={name: _limit(name, text) for name, text in _pairs("--limit", limit).items()},
        front=_pairs("--front", front, "min"),
        random_state=seed,
    )
    terminal.tell(f"The study is in {folder}")


def _cell(value: Any) -> str:
    is_plain = isinstance(value, str) and value and value.isprintable()
    return value if is_plain else json.dumps(value, separators=(",", ":"), default=repr)


@app.command(cls=OnceOnly)
def ask(
    folder: Folder,
    row: Annotated[bool, typer.Option("--row", help="Print the number, the seed and the values, with tabs.")] = False,
    spare: Annotated[bool, typer.Option(help="Stand in for a guided stage's results that have not come.")] = True,
    stop_after: Annotated[str | None, typer.Option(metavar="STAGE", help="Hand out no later stage's trial.")] = None,
) -> None:
    """Print the next trial as JSON. If there is none, exit with status 3."""
    trial = _study(folder, stop_after=stop_after).ask(spare=spare)
    if trial is None:
        terminal.tell("There is no trial to hand out.")
        raise typer.Exit(NOTHING_MORE)
    if row:
        print(trial.number, ",".join(map(str, trial.seeds)), *map(_cell, trial.params.values()), sep="\t")
    else:
        print(json.dumps({**vars(trial), "seed": trial.seed}, default=repr))


@app.command(cls=OnceOnly, context_settings={"ignore_unknown_options": True})  # as which -1.5 would be taken
def tell(
    folder: Folder,
    number: Annotated[int, typer.Argument(help="The trial's number.")],
    losses: Annotated[list[str] | None, typer.Argument(metavar="[LOSS]...", help="One for each seed.")] = None,
    measure: Annotated[list[str] | None, typer.Option(metavar="NAME=NUMBER", help="A further measure.")] = None,
    error: Annotated[str | None, typer.Option(metavar="TEXT", help="Why it failed, in place of a loss.")] = None,
    seconds: Annotated[float | None, typer.Option(help="Its time. Since it was asked for, unless given.")] = None,
) -> None:
    """Store a trial's result. Telling the same result again changes nothing."""
    measures = {name: _number(text, f"The measure {name}") for name, text in _pairs("--measure", measure).items()}
    results = [measures | {"loss": _number(text, "The loss")} for text in losses or []]
    _study(folder).tell(number, results or None, error=error, seconds=seconds)


@app.command(cls=OnceOnly)
def add(
    folder: Folder,
    source: Annotated[Path, typer.Argument(help="A CSV file, a ReservoirPy results folder or an Echolet run.")],
    loss: Annotated[str, typer.Option(metavar="COLUMN", help="The column of the losses.")] = "loss",
    maximize: Annotated[bool, typer.Option("--maximize", help="More is better there, so negate it.")] = False,
) -> None:
    """Bring in trials that ran elsewhere. Those that the study has already are left out."""
    terminal.show(f"New trials: {_study(folder).add(source, loss=loss, maximize=maximize):,}")


@app.command(cls=OnceOnly)
def decide(folder: Folder) -> None:
    """Have the guided rules judge the present stage on the results so far."""
    study = _study(folder)
    study.decide()
    terminal.show(study.result().summary())


@app.command(cls=OnceOnly)
def steer(
    folder: Folder,
    proposal: Annotated[Path | None, typer.Option(metavar="FILE", help="Changes to the next stage's space.")] = None,
    back_to: Annotated[str | None, typer.Option(metavar="STAGE", help="Run this stage again.")] = None,
    more_trials: Annotated[int | None, typer.Option(help="Add so many to the last stage, or to --back-to.")] = None,
) -> None:
    """Change a guided study's course."""
    _study(folder).steer(_space(proposal), back_to=back_to, more_trials=more_trials)


@app.command(cls=OnceOnly)
def status(
    folder: Folder,
    front: Annotated[bool, typer.Option("--front", help="Print the best trade-offs as CSV.")] = False,
    against: Annotated[list[str] | None, typer.Option(metavar="NAME[=max]", help="Those against this.")] = None,
    trials: Annotated[bool, typer.Option("--trials", help="Print all trials as CSV.")] = False,
) -> None:
    """Print the summary."""
    result = _study(folder).result()
    if front or against:
        terminal.deliver(result.front(_pairs("--against", against, "min")), None)
    elif trials:
        terminal.deliver(result.trials, None)
    else:
        terminal.show(result.summary())
