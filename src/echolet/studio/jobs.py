"""A search in a process of its own. All that is known of it lies in its run's folder, so it outlives the server."""

import dataclasses
import json
import os
import re
import signal
import subprocess
import threading
import uuid
from contextlib import suppress
from pathlib import Path

import psutil

from echolet._support.files import write_text
from echolet._support.processes import python_command
from echolet.studio.commands import Tune
from echolet.studio.workspace import JOB_FILE, LOG_FILE, Workspace

# The first line tells the process from a later one with the same id. A shell's background job starts deaf to Ctrl-C.
_PROGRAM = """# {mark}
import signal
signal.signal(signal.SIGINT, signal.default_int_handler)
sys.argv[1:] = {words!r}
from echolet.cli import main
main()
"""
_SHOWN_BYTES = 20_000  # from the end of the output


@dataclasses.dataclass(frozen=True)
class Job:
    words: list[str]  # after "echolet"
    pid: int
    tag: str
    form: str = ""  # the query of the page that first started it

    @classmethod
    def of(cls, folder: Path) -> "Job | None":
        """The last that the studio started there, if its record can be read."""
        with suppress(OSError, ValueError, TypeError, KeyError):
            record = json.loads((folder / JOB_FILE).read_bytes())
            return cls(list(map(str, record["words"])), int(record["pid"]), str(record["tag"]), str(record["form"]))
        return None

    def process(self) -> psutil.Process | None:
        """None once it has ended."""
        with suppress(psutil.Error, ValueError, OverflowError):
            process = psutil.Process(self.pid)
            if any(f"# {_mark(self.tag)}\n" in word for word in process.cmdline()):
                return process
        return None

    def stop(self) -> None:
        """As by Ctrl-C, after which the same command resumes. Windows has only the harder way, which a run survives."""
        if process := self.process():
            with suppress(psutil.NoSuchProcess):
                process.send_signal(signal.SIGTERM if psutil.WINDOWS else signal.SIGINT)


def _mark(tag: str) -> str:
    return f"Echolet Studio's search {tag}"


def start(workspace: Workspace, folder: Path, command: Tune, form: str = "") -> None:
    workspace.check_run(folder)
    words, tag = Tune.parse(command.confined(workspace, folder).words).words, uuid.uuid4().hex
    with (folder / LOG_FILE).open("wb") as log:
        process = subprocess.Popen(
            python_command(_PROGRAM.format(mark=_mark(tag), words=words)),
            cwd=workspace.root,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    threading.Thread(target=process.wait, daemon=True).start()  # or it would stay a zombie
    write_text(folder / JOB_FILE, json.dumps(dataclasses.asdict(Job(words, process.pid, tag, form)), indent=2) + "\n")


def output(folder: Path) -> str:
    """The end of what the last search printed."""
    with suppress(OSError), (folder / LOG_FILE).open("rb") as log:
        log.seek(max(log.seek(0, os.SEEK_END) - _SHOWN_BYTES, 0))
        return log.read().decode(errors="replace").strip()
    return ""


def error_in(printed: str) -> str | None:
    """Why the search ended, unless it finished or was stopped."""
    if found := re.search(r"^Error: (.*)", printed, re.MULTILINE | re.DOTALL):
        return found[1]
    if "Traceback (most recent call last)" in printed and "KeyboardInterrupt" not in printed:
        return printed.splitlines()[-1]
    return None
