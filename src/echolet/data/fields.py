"""Synthetic chaotic fields on a ring. Each starts on its attractor, and a longer series begins with the shorter one."""

import math
from collections.abc import Callable

import numpy as np

from echolet._support.arrays import Array, generator
from echolet._support.checks import check_integer, check_number
from echolet._support.limits import check_memory
from echolet.data.generators import checked_finite

_CONTOUR = 32  # points of the circle over which the exponential integrator's weights are averaged


def _sampled(advance: Callable[[Array], Array], state: Array, steps: int, parts: int, transient: int) -> Array:
    """The state after every ``parts`` calls, once ``transient`` have passed."""
    check_memory(state.nbytes * check_integer("steps", steps, 1), "Holding this field", "Ask for fewer steps or sites.")
    rows = np.empty((steps, len(state)), state.dtype)
    with np.errstate(over="ignore", invalid="ignore"):
        for number in range(steps):
            for _ in range(parts if number else transient):
                state = advance(state)
            rows[number] = state
    return rows


def lorenz96(
    steps: int, *, sites: int = 40, step: float = 0.05, forcing: float = 8.0, random_state: int | None = 0
) -> np.ndarray:
    """Lorenz's 1996 model: x[i]' = (x[i+1] - x[i-2]) x[i-1] - x[i] + forcing.

    Parameters
    ----------
    steps : int
        The number of rows.
    sites : int
        The number of columns.
    step : float
        The time between rows. The integrator takes smaller steps of its own.
    forcing : float
        The constant of the equations.
    random_state : int or None
        Picks the starting point.

    Returns
    -------
    ndarray of shape (steps, sites)
    """
    sites, forcing = check_integer("sites", sites, 4), check_number("forcing", forcing)
    parts = math.ceil(check_number("step", step, 0, above=True) / 0.0125)
    whole = step / parts
    ahead, behind, second = ((np.arange(sites) + shift) % sites for shift in (1, -1, -2))

    def slope(x: Array) -> Array:
        return (x[ahead] - x[second]) * x[behind] - x + forcing

    def advance(x: Array) -> Array:
        a = slope(x)
        b = slope(x + whole / 2 * a)
        c = slope(x + whole / 2 * b)
        return x + whole / 6 * (a + 2 * (b + c) + slope(x + whole * c))

    start = forcing + generator(random_state).uniform(-1, 1, sites)
    return checked_finite(_sampled(advance, start, steps, parts, math.ceil(20 / whole)), "lorenz96", forcing=forcing)


def kuramoto_sivashinsky(
    steps: int, *, sites: int = 64, length: float = 22.0, step: float = 0.25, random_state: int | None = 0
) -> np.ndarray:
    """The Kuramoto-Sivashinsky equation u_t = -u u_x - u_xx - u_xxxx, with a mean of 0.

    It is solved in Fourier space by the exponential Runge-Kutta method of Kassam and Trefethen (2005).

    Parameters
    ----------
    steps : int
        The number of rows.
    sites : int
        The number of columns. There must be at least 1.2 for each unit of length.
    length : float
        Of the ring. Longer ones are more chaotic.
    step : float
        The time between rows. The integrator's own is at most 0.25.
    random_state : int or None
        Picks the starting point.

    Returns
    -------
    ndarray of shape (steps, sites)
    """
    length = check_number("length", length, 0, above=True)
    sites = check_integer("sites", sites, max(8, math.ceil(1.2 * length)))
    parts = math.ceil(check_number("step", step, 0, above=True) / 0.25)
    whole, waves = step / parts, 2 * np.pi / length * np.arange(sites // 2 + 1)
    growth = whole * (waves**2 - waves**4)
    full, half = np.exp(growth), np.exp(growth / 2)
    # The weights lose their digits near a growth of 0, but their means over a circle round it do not.
    z = growth[:, None] + np.exp(1j * np.pi * (np.arange(_CONTOUR) + 0.5) / _CONTOUR)
    e = np.exp(z)
    terms = (
        z**2 * (np.exp(z / 2) - 1),
        e * (4 - 3 * z + z**2) - 4 - z,
        2 + z + e * (z - 2),
        e * (4 - z) - 4 - 3 * z - z**2,
    )
    midway, first, middle, last = (whole * np.mean(term / z**3, axis=1).real for term in terms)
    derivative = -0.5j * waves * (np.arange(len(waves)) < sites / 2)

    def nonlinear(v: Array) -> Array:
        return derivative * np.fft.rfft(np.fft.irfft(v, sites) ** 2)

    def advance(v: Array) -> Array:
        a = half * v + midway * (of_v := nonlinear(v))
        b = half * v + midway * (of_a := nonlinear(a))
        c = half * a + midway * (2 * (of_b := nonlinear(b)) - of_v)
        return full * v + first * of_v + 2 * middle * (of_a + of_b) + last * nonlinear(c)

    start = np.fft.rfft(generator(random_state).uniform(-0.5, 0.5, sites)) * (waves > 0)
    modes = _sampled(advance, start, steps, parts, math.ceil(250 / whole))
    return checked_finite(np.fft.irfft(modes, sites), "kuramoto_sivashinsky", length=length)
