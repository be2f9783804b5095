"""Echolet Studio: pages over a folder of runs. It needs the ``studio`` extra, and ``server`` is its entry."""
