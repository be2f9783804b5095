"""Series to work on: files, bundled measurements and generators."""

from echolet.data.generators import henon, lorenz, mackey_glass, narma, rossler

__all__ = ["henon", "lorenz", "mackey_glass", "narma", "rossler"]
