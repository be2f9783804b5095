"""What the benchmarks share. Import it first: it holds BLAS to one thread."""

import itertools
import os
import platform
import re
import time
from pathlib import Path

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")


def best_seconds(works, repeats=3):
    """The least time of each work. They take turns, so that a slow spell of the machine falls on all."""
    from echolet.forecasting.base import seasons
    from echolet.reservoirs import weights

    best = dict.fromkeys(works, float("inf"))
    for _ in range(repeats):
        for name, work in works.items():
            weights._kept.cache_clear()  # or a repeat would find its weights drawn already
            seasons._kept_patterns.cache_clear()
            start = time.perf_counter()
            work()
            best[name] = min(best[name], time.perf_counter() - start)
    return best


def print_table(rows, digits=3):
    """Print dicts with the same keys as a Markdown table."""
    rows = iter(rows)
    first = next(rows)
    print(f"\n| {' | '.join(first)} |\n|{'---|' * len(first)}")
    for row in itertools.chain([first], rows):
        cells = (f"{cell:.{digits}g}" if isinstance(cell, float) else str(cell) for cell in row.values())
        print(f"| {' | '.join(cells)} |", flush=True)


def print_machine():
    from echolet._support.processor import REGISTERS

    info = Path("/proc/cpuinfo")
    names = re.findall(r"model name\s*: (.*)", info.read_text()) if info.exists() else []
    vectors = f"{REGISTERS.number} registers of {REGISTERS.width} doubles"
    name = names[0] if names else platform.machine()
    print(f"{name}, {os.cpu_count()} cores, {vectors}, Python {platform.python_version()}")
