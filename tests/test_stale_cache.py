"""An edit to anything that a kernel is compiled from starts a new cache."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import echolet

KERNEL = """
from echolet._support.compiling import compiled
from echolet.callee import change

@compiled
def kernel(out):
    change(out)
"""
CALLEE = """
from echolet._support.compiling import compiled
from echolet.constant import STEP

@compiled
def change(out):
    out[0] += {factor} * STEP
"""
RUN = """
import numpy
from echolet.caller import kernel

kernel(out := numpy.zeros(1))
print(int(out[0]), len(kernel.stats.cache_hits))
"""


def test_an_edit_in_another_file_is_compiled_and_no_edit_is_not(tmp_path):
    package = tmp_path / "echolet"
    shutil.copytree(Path(echolet.__file__).with_name("_support"), package / "_support")
    (package / "__init__.py").touch()
    (package / "caller.py").write_text(KERNEL)

    def value_and_hits(factor, step):
        (package / "constant.py").write_text(f"STEP = {step}")
        if not (callee := package / "callee.py").exists() or callee.read_text() != CALLEE.format(factor=factor):
            callee.write_text(CALLEE.format(factor=factor))
        settings = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache"), "PYTHONPATH": str(tmp_path)}
        done = subprocess.run([sys.executable, "-B", "-c", RUN], env=settings, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.split()

    assert value_and_hits(1, 1) == ["1", "0"]
    assert value_and_hits(1, 1) == ["1", "1"]
    assert value_and_hits(2, 1) == ["2", "0"]
    assert value_and_hits(2, 3) == ["6", "0"]
