"""The measured series that come with the package. series/CREDITS.md says who made them."""

from importlib.resources import files

BUNDLED = ("co2", "sunspots", "sunspots-yearly")


def bundled_bytes(name: str) -> bytes:
    return (files("echolet.data") / "series" / f"{name}.csv").read_bytes()
