"""Tuned echo state networks in seconds, with an honest test against simple baselines."""

__version__ = "0.1.0"
