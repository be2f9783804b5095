"""Running a little code in another process."""

import sys


def python_command(code: str) -> list[str]:
    """It finds the packages that this process does, and none that only lie in its working folder."""
    return [sys.executable, "-I", "-B", "-c", f"import sys\nsys.path[:] = sys.argv[1:]\n{code}", *sys.path]
