"""Refusing at once what is too large."""

import functools

import psutil

MAX_FILE_BYTES = 2**30  # after any unpacking
MAX_COLUMNS = 20_000
OVERFLOW = "The reservoir's states overflowed. Lower spectral_radius, or use activation='tanh'."


def size_text(size: float) -> str:
    return f"{size / 2**30:,.1f} GiB" if size >= 2**30 else f"{size / 2**20:,.0f} MiB"


def check_file_size(size: int, what: str = "It holds") -> None:
    if size > MAX_FILE_BYTES:
        raise ValueError(f"{what} more than the limit of {size_text(MAX_FILE_BYTES)}. Split it, or leave out columns.")


@functools.cache
def machine_memory() -> int:
    return psutil.virtual_memory().total


def check_memory(size: float, job: str, advice: str) -> None:
    """``size`` is an estimate in bytes."""
    if size > (total := machine_memory()):
        raise ValueError(
            f"{job} needs about {size_text(size)} of memory, and this machine has {size_text(total)}. {advice}"
        )
