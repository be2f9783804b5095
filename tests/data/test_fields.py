"""The generators of fields, against SciPy's integrators."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.fftpack import diff
from scipy.integrate import solve_ivp

from echolet.data import kuramoto_sivashinsky, lorenz96


def test_lorenz96_solves_its_equation():
    def slope(_, x):
        return (np.roll(x, -1) - np.roll(x, 2)) * np.roll(x, 1) - x + 10

    field = lorenz96(6, sites=9, forcing=10, step=0.1)
    solved = solve_ivp(slope, (0, 0.5), field[0], t_eval=np.linspace(0, 0.5, 6), rtol=1e-10, atol=1e-10)
    assert_allclose(field, solved.y.T, atol=2e-3)


def test_kuramoto_sivashinsky_solves_its_equation():
    def slope(_, u):
        return -u * diff(u, 1, 30) - diff(u, 2, 30) - diff(u, 4, 30)

    field = kuramoto_sivashinsky(5, length=30, step=0.5)
    solved = solve_ivp(slope, (0, 2), field[0], "BDF", t_eval=np.linspace(0, 2, 5), rtol=1e-8, atol=1e-8)
    assert_allclose(field, solved.y.T, atol=2e-3)
    assert field.std() > 0.5


@pytest.mark.parametrize("generator", [lorenz96, kuramoto_sivashinsky])
def test_a_seed_sets_the_field(generator):
    assert_array_equal(generator(5), generator(8)[:5])
    assert not np.allclose(generator(5), generator(5, random_state=1))
    with pytest.raises(ValueError, match="sites"):
        generator(5, sites=3)
