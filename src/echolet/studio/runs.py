"""A run as it stands now. A look at its files' times says whether it has to be read again."""

import functools
import hashlib
import shlex
import threading
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from echolet._support.run_files import (
    DRAFT_FOLDER,
    LATEST_FILE,
    MANY_FILE,
    MODEL_FILE,
    PROPOSAL_FILE,
    RUN_FILE,
    SERIES_FOLDER,
    SUMMARY_FILE,
)
from echolet.report import sections
from echolet.report.findings import Findings, findings
from echolet.runs.stages import following
from echolet.search import ManyResult, SearchResult, load_run
from echolet.search.many_folder import ManyFolder, holds_many
from echolet.search.replacement import is_locked
from echolet.studio import jobs
from echolet.studio.commands import STEERING, Tune
from echolet.studio.workspace import LOG_FILE, Workspace, is_run

_WATCHED = (RUN_FILE, f"{DRAFT_FOLDER}/{RUN_FILE}", MANY_FILE, SERIES_FOLDER)
_WATCHED_TOO = (MODEL_FILE, SUMMARY_FILE, LATEST_FILE, PROPOSAL_FILE, LOG_FILE)
_KEPT_RUNS, _KEPT_ROWS = 4, 2000  # in memory: whole, and as rows of the list
_GLANCING = threading.Lock()  # two looks at a lock would take each other for a search


def digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Pulse:
    """What is known of a run without reading it."""

    running: bool = False
    tag: str = ""  # of the studio's last search
    files: tuple[tuple[int, int], ...] = ()  # the time and the size of each that is watched
    fault: str | None = None

    @property
    def phase(self) -> str:
        """It changes when a search begins or ends."""
        return digest((self.running, self.tag, self.fault))

    @property
    def version(self) -> str:
        return digest(self)

    @property
    def changed(self) -> float:
        """When, in seconds."""
        return max((time for time, _ in self.files), default=0) / 1e9


def _time_and_size(file: Path) -> tuple[int, int]:
    with suppress(OSError):
        return (status := file.stat()).st_mtime_ns, status.st_size
    return 0, 0


def pulse(workspace: Workspace, name: str) -> Pulse:
    folder = workspace.inside(name)
    if not is_run(folder):
        raise ValueError(f"There is no run {name!r} in the studio's folder.")
    try:
        workspace.check_run(folder, throughout=False)
    except (ValueError, OSError) as error:
        return Pulse(fault=str(error))
    job = jobs.Job.of(folder)
    with _GLANCING:
        running = bool(job and job.process()) or is_locked(folder)
    files = tuple(_time_and_size(folder / file) for file in (*_WATCHED, *_WATCHED_TOO))
    return Pulse(running, job.tag if job else "", files)


class Run:
    """It has a ``result``, or is of ``many`` series, or has ``damage``, or has not begun."""

    def __init__(self, workspace: Workspace, name: str, pulse: Pulse) -> None:
        self.workspace, self.name, self.pulse, self.folder = workspace, name, pulse, workspace.inside(name)
        self.result: SearchResult | None = None
        self.many: ManyResult | None = None
        self.damage = pulse.fault
        self.job = None if self.damage else jobs.Job.of(self.folder)
        self.output = jobs.output(self.folder) if self.job else ""
        self.verdict = "The search is reading its data." if pulse.running else "The search has not begun."
        try:
            if not self.damage:
                self._read()
        except Exception as error:  # whatever a damaged file raises, the other runs are still listed
            self.result = self.many = None
            if not (pulse.running or str(error).endswith("has not begun.")):
                self.damage = str(error).replace(f"{workspace.root}/", "")

    def _read(self) -> None:
        self.workspace.check_run(self.folder)
        is_replaced = self.pulse.running and is_run(self.folder / DRAFT_FOLDER)
        place = self.folder / DRAFT_FOLDER if is_replaced else self.folder
        if holds_many(place):
            self.many = ManyFolder(place).result()
            self.verdict = self.many.verdict()
        elif (place / RUN_FILE).exists():
            self.result = load_run(place)
            self.verdict = self.result.verdict()

    @property
    def title(self) -> str:
        return self.folder.name if self.name == "." else self.name

    @functools.cached_property
    def error(self) -> str | None:
        """That of the studio's last search, unless another has written since."""
        written = max(_time_and_size(self.folder / name)[0] for name in _WATCHED)
        is_latest = _time_and_size(self.folder / LOG_FILE)[0] >= written
        return jobs.error_in(self.output) if is_latest and not self.pulse.running else None

    @functools.cached_property
    def next_stage(self) -> str | None:
        """The guided stage that is proposed and has not begun."""
        if self.result is None or self.result.proposal is None:
            return None
        name = following(self.result.stages[-1].name)
        return None if (self.result.trials.stage == name).any() else name

    @functools.cached_property
    def state(self) -> str:
        if self.pulse.running:
            return "running"
        if self.damage:
            return "damaged"
        if self._has_finished():
            return "finished"
        if self.next_stage:
            return "paused"
        if self.result and self.result.setup.aims:
            return "open"  # any process may ask for a trial, and holds no lock meanwhile
        return "failed" if self.error else "stopped"

    def _has_finished(self) -> bool:
        if self.many is not None:
            return bool(len(self.many)) and not (self.many.table.status == "waiting").any()
        if self.result is None or not self.result.best_params:
            return False
        if self.result.setup.aims and self.result.setup.method != "guided":
            return (self.folder / SUMMARY_FILE).exists() and not (self.result.trials.status == "waiting").any()
        return True

    @property
    def typed(self) -> str | None:
        """The command that last ran, as far as is known."""
        if self.job:
            return shlex.join(["echolet", *self.job.words])
        return self.result.setup.command if self.result and self.result.series is None else None

    def command(self) -> Tune:
        """The one that goes on with it, with no steering. Raises if the studio may not run it."""
        if not self.typed:
            raise ValueError("It was not begun by echolet tune.")
        return Tune.parse(shlex.split(self.typed)[1:]).without(STEERING).confined(self.workspace, self.folder)

    @functools.cached_property
    def obstacle(self) -> str | None:
        """Why the studio cannot run its search."""
        try:
            self.command()
        except (ValueError, OSError) as error:
            return str(error)
        return None

    @functools.cached_property
    def findings(self) -> Findings:
        return findings(self.result) if self.result else Findings()

    @functools.cached_property
    def predictions(self) -> dict[str, Any]:
        return sections.predictions(self.findings)


@dataclass(frozen=True)
class Row:
    """A run in the list."""

    name: str
    title: str
    state: str
    kind: str
    trials: int | None
    loss: float | None
    sentence: str
    changed: float


def kind_of(run: Run) -> str:
    """Such as "ESNForecaster, guided"."""
    if run.result is None:
        return "" if run.many is None else f"{len(run.many.table):,} series, each by itself"
    setup = run.result.setup
    return f"{setup.identity.get('model', '').partition('(')[0]}, {setup.method} search"


@functools.lru_cache(_KEPT_ROWS)
def row_of(workspace: Workspace, name: str, pulse: Pulse) -> Row:
    run, trials, loss = _read(workspace, name, pulse), None, None
    if run.result:
        trials = len(run.result.trials)
        loss = run.result.best_loss if run.result.best_params else float(run.result.contenders().loss.min())
    sentence = run.damage or run.error or run.verdict
    return Row(name, run.title, run.state, kind_of(run), trials, loss, sentence, pulse.changed)


_read = functools.lru_cache(_KEPT_RUNS)(Run)


def read_run(workspace: Workspace, name: str) -> Run:
    return _read(workspace, name, pulse(workspace, name))
