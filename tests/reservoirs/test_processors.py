"""The kernel compiled for other processors than this one, each in a new process with its own cache."""

import os
import subprocess
import sys

import numpy as np
import pytest
import twins
from llvmlite import binding
from numpy.testing import assert_allclose, assert_array_equal

from echolet import Reservoir
from echolet.reservoirs.kernel import WIDTHS

NOTICE = "Compiling Echolet's kernels"
PROCESSORS = {"generic": ("generic", []), "avx2": ("x86-64", ["avx", "avx2", "fma"])}
SCRIPT = """
import sys
import numpy as np
from scipy import sparse
from echolet.reservoirs.kernel import WIDTHS
from echolet.reservoirs.lanes import Gains
from echolet.reservoirs.lanes import Lanes
from echolet.reservoirs.lanes import Wiring
from echolet.reservoirs.weights import Weights

given = np.load(sys.argv[1])
wiring = Wiring(Weights(sparse.csr_array(given["weights"]), given["feed"], given["bias"]), activation="tanh")
gains = [Gains(1.0, leak, 1.0, 1.0) for leak in given["leaks"]]
np.savez(sys.argv[2], *[Lanes(wiring, gains[:width]).run(given["u"]) for width in WIDTHS])
"""


@pytest.mark.parametrize("processor", PROCESSORS)
def test_the_kernel_is_portable_and_announces_only_its_first_compilation(processor, tmp_path):
    name, features = PROCESSORS[processor]
    if not all(binding.get_host_cpu_features().get(feature) for feature in features):
        pytest.skip(f"This processor cannot run {processor} code.")
    environment = os.environ | {
        "NUMBA_CPU_NAME": name,
        "NUMBA_CPU_FEATURES": ",".join(f"+{feature}" for feature in features),
        "NUMBA_CACHE_DIR": str(tmp_path / "cache"),
    }
    u, leaks = np.random.default_rng(0).uniform(-2, 2, (100, 2)), np.linspace(0.2, 1, max(WIDTHS))
    reservoirs = [Reservoir(37, spectral_radius=0.7, leak_rate=leak).fit(u) for leak in leaks]
    given, made, first = tmp_path / "given.npz", tmp_path / "made.npz", reservoirs[0]
    np.savez(given, weights=first.weights_.toarray(), feed=first.input_weights_, bias=first.bias_, leaks=leaks, u=u)

    def run():
        done = subprocess.run(
            [sys.executable, "-c", SCRIPT, given, made], env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        with np.load(made) as arrays:
            return done.stderr.count(NOTICE), list(arrays.values())

    notices, batches = run()
    assert notices == 1
    assert_allclose(batches[0], [twins.states(reservoir, u) for reservoir in reservoirs], rtol=0, atol=1e-12)
    for width, states in zip(WIDTHS, batches, strict=True):
        assert_array_equal(states, batches[0][:width])

    notices, cached = run()
    assert notices == 0
    assert_array_equal(cached[0], batches[0])
