"""The cost of exact moment matrices with their spectra, each in a fresh process so that nothing is cached."""

import resource
import time
from concurrent.futures import ProcessPoolExecutor

from common import print_machine, print_table

# isort: split
from echolet.theory import IID, Scalar, Symmetric, moment_matrix


def measure(ensemble, lags):
    start = time.perf_counter()
    matrix = moment_matrix(ensemble, lags)
    assert matrix.min_eigenvalue > 0
    seconds, peak = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    name = type(ensemble).__name__
    return {"Ensemble": name, "Units": f"{ensemble.units:,}", "Lags": lags, "Seconds": seconds, "Peak MiB": peak >> 10}


if __name__ == "__main__":
    print_machine()
    cases = [(Scalar(), 100), (Scalar(), Scalar.exact_limit)]
    cases += [(family(10**6), lags) for family in (IID, Symmetric) for lags in (20, family.exact_limit)]
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        print_table(pool.map(measure, *zip(*cases, strict=True)))
