"""The script that draws a page's charts."""

import functools
import subprocess
import sys
from concurrent.futures import Future, ThreadPoolExecutor

_BUNDLING = """
import sys
sys.path[:] = sys.argv[1:]
import vl_convert
sys.stdout.buffer.write(vl_convert.javascript_bundle().encode())
"""


@functools.cache
def vega_script() -> Future[bytes]:
    """Bundling holds the GIL for over a second, so another process does it while this one goes on."""
    call = [sys.executable, "-I", "-c", _BUNDLING, *sys.path]
    return ThreadPoolExecutor(1).submit(subprocess.check_output, call)
