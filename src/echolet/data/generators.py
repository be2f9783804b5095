"""Synthetic benchmark series.

Each generator discards a transient, so the series starts on its attractor, and a longer series begins with the
shorter one. Chaos magnifies rounding, so loops run on plain floats in a fixed order, which is also the quickest way.
"""

import math
from array import array
from collections.abc import Callable

import numpy as np

from echolet._support.arrays import generator
from echolet._support.checks import check_integer, check_number

_Point = tuple[float, float, float]


def checked_finite(series: np.ndarray, name: str, **constants: float) -> np.ndarray:
    if not np.isfinite(series).all():
        given = ", ".join(f"{key}={value:g}" for key, value in constants.items())
        raise ValueError(f"{name} diverges with {given}. Choose constants nearer to the defaults.")
    return series


def _runge_kutta(field: Callable[..., _Point], point: _Point, duration: float, longest: float) -> _Point:
    """Follow ``field`` for ``duration`` in equal fourth-order steps of at most ``longest``."""
    count = math.ceil(duration / longest)
    whole = duration / count
    half, sixth = whole / 2, whole / 6
    x, y, z = point
    for _ in range(count):
        x1, y1, z1 = field(x, y, z)
        x2, y2, z2 = field(x + half * x1, y + half * y1, z + half * z1)
        x3, y3, z3 = field(x + half * x2, y + half * y2, z + half * z2)
        x4, y4, z4 = field(x + whole * x3, y + whole * y3, z + whole * z3)
        x += sixth * (x1 + 2 * (x2 + x3) + x4)
        y += sixth * (y1 + 2 * (y2 + y3) + y4)
        z += sixth * (z1 + 2 * (z2 + z3) + z4)
    return x, y, z


def _flow(
    field: Callable[..., _Point], steps: int, step: float, random_state: int | None, *, transient: float, longest: float
) -> np.ndarray:
    steps, step = check_integer("steps", steps, 1), check_number("step", step, 0, above=True)
    x, y, z = generator(random_state).uniform(0.5, 1.5, 3).tolist()
    point = _runge_kutta(field, (x, y, z), transient, longest)
    points = array("d")
    for _ in range(steps):
        points.extend(point)
        point = _runge_kutta(field, point, step, longest)
    return np.array(points).reshape(steps, 3)


def lorenz(
    steps: int,
    *,
    step: float = 0.02,
    sigma: float = 10.0,
    rho: float = 28.0,
    beta: float = 8 / 3,
    random_state: int | None = 0,
) -> np.ndarray:
    """The Lorenz system: x' = sigma (y - x), y' = x (rho - z) - y, z' = x y - beta z.

    Parameters
    ----------
    steps : int
        The number of rows.
    step : float
        The time between rows. The integrator takes smaller steps of its own.
    sigma, rho, beta : float
        The constants of the equations.
    random_state : int or None
        Picks the starting point.

    Returns
    -------
    ndarray of shape (steps, 3)
    """
    sigma, rho, beta = check_number("sigma", sigma), check_number("rho", rho), check_number("beta", beta)

    def field(x: float, y: float, z: float) -> _Point:
        return sigma * (y - x), x * (rho - z) - y, x * y - beta * z

    series = _flow(field, steps, step, random_state, transient=40.0, longest=0.005)
    return checked_finite(series, "lorenz", sigma=sigma, rho=rho, beta=beta)


def rossler(
    steps: int, *, step: float = 0.1, a: float = 0.2, b: float = 0.2, c: float = 5.7, random_state: int | None = 0
) -> np.ndarray:
    """The Rossler system: x' = -y - z, y' = x + a y, z' = b + z (x - c).

    Parameters
    ----------
    steps : int
        The number of rows.
    step : float
        The time between rows. The integrator takes smaller steps of its own.
    a, b, c : float
        The constants of the equations.
    random_state : int or None
        Picks the starting point.

    Returns
    -------
    ndarray of shape (steps, 3)
    """
    a, b, c = check_number("a", a), check_number("b", b), check_number("c", c)

    def field(x: float, y: float, z: float) -> _Point:
        return -y - z, x + a * y, b + z * (x - c)

    return checked_finite(
        _flow(field, steps, step, random_state, transient=200.0, longest=0.02), "rossler", a=a, b=b, c=c
    )


def mackey_glass(
    steps: int,
    *,
    step: float = 1.0,
    delay: float = 17.0,
    beta: float = 0.2,
    gamma: float = 0.1,
    exponent: float = 10.0,
    random_state: int | None = 0,
) -> np.ndarray:
    """The Mackey-Glass equation: x'(t) = beta x(t - delay) / (1 + x(t - delay)^exponent) - gamma x(t).

    Parameters
    ----------
    steps : int
        The number of values.
    step : float
        The time between values. Every step samples the same trajectory.
    delay, beta, gamma, exponent : float
        The constants of the equation.
    random_state : int or None
        Picks the starting value.

    Returns
    -------
    ndarray of shape (steps,)
    """
    steps, step = check_integer("steps", steps, 1), check_number("step", step, 0, above=True)
    delay, beta = check_number("delay", delay, 0.01), check_number("beta", beta, 0, 100)
    gamma, exponent = check_number("gamma", gamma, 0, 100, above=True), check_number("exponent", exponent, 0, 50)

    # The grid divides the delay, so Runge-Kutta needs the past only at grid points and half-way between them.
    lag = math.ceil(delay * max(4.0, 20 * beta, 20 * gamma))
    whole = delay / lag
    half = whole / 2
    transient = 60 * lag
    positions = transient + np.arange(steps) * step / whole

    x = generator(random_state).uniform(0.5, 1.3)
    values, slopes = array("d", [x]) * lag, array("d", [0.0]) * lag
    feed = beta * x / (1 + x**exponent)
    for past in range(int(positions[-1]) + 2):
        k1 = feed - gamma * x
        values.append(x)
        slopes.append(k1)
        end = values[past + 1]
        middle = (values[past] + end) / 2 + whole * (slopes[past] - slopes[past + 1]) / 8
        middle_feed = beta * middle / (1 + abs(middle) ** exponent)
        feed = beta * end / (1 + abs(end) ** exponent)
        k2 = middle_feed - gamma * (x + half * k1)
        k3 = middle_feed - gamma * (x + half * k2)
        k4 = feed - gamma * (x + whole * k3)
        x += whole * (k1 + 2 * (k2 + k3) + k4) / 6

    # Cubic Hermite interpolation between grid points keeps the fourth order.
    value, tangent = np.array(values[lag:]), whole * np.array(slopes[lag:])
    left = positions.astype(np.int64)
    s, rise = positions - left, value[left + 1] - value[left]
    return value[left] + s * rise + s * (1 - s) * ((1 - s) * (tangent[left] - rise) - s * (tangent[left + 1] - rise))


def henon(steps: int, *, a: float = 1.4, b: float = 0.3, random_state: int | None = 0) -> np.ndarray:
    """The Henon map: x[t+1] = 1 - a x[t]^2 + y[t], y[t+1] = b x[t].

    Parameters
    ----------
    steps : int
        The number of rows.
    a, b : float
        The constants of the map.
    random_state : int or None
        Picks the starting point.

    Returns
    -------
    ndarray of shape (steps, 2)
    """
    steps, a, b = check_integer("steps", steps, 1), check_number("a", a), check_number("b", b)
    x, y = generator(random_state).uniform(-0.1, 0.1, 2).tolist()
    transient = 200
    points = array("d")
    for _ in range(transient + steps):
        x, y = 1 - a * x * x + y, b * x
        points.extend((x, y))
    return checked_finite(np.array(points).reshape(-1, 2)[transient:], "henon", a=a, b=b)


def narma(
    steps: int,
    *,
    order: int = 10,
    alpha: float = 0.3,
    beta: float | None = None,
    gamma: float = 1.5,
    delta: float = 0.1,
    random_state: int | None = 0,
) -> tuple[np.ndarray, np.ndarray]:
    """The NARMA system and its input. With n = order,

    y[t+1] = alpha y[t] + beta y[t] (y[t] + ... + y[t-n+1]) + gamma u[t-n+1] u[t] + delta.

    The input is uniform on [0, 0.5]. A long run of large inputs makes this system blow up, so the rare input that
    would take y above 1 is drawn again from the part of the range that does not. The equation holds at every step.

    Parameters
    ----------
    steps : int
        The number of values.
    order : int
        How many past outputs the system sums.
    alpha, beta, gamma, delta : float
        The constants of the equation. ``beta`` defaults to 0.5 / order: the usual 0.05 at order 10, and stable at
        every other.
    random_state : int or None
        Seeds the input.

    Returns
    -------
    u, y : ndarray of shape (steps,)
    """
    steps, order = check_integer("steps", steps, 1), check_integer("order", order, 2)
    alpha = check_number("alpha", alpha, 0)
    gamma = check_number("gamma", gamma, 0)
    delta = check_number("delta", delta, 0)
    beta = 0.5 / order if beta is None else check_number("beta", beta, 0)
    transient = 20 * order
    # Second draws have a stream of their own, so that they do not depend on how many first draws were made.
    first_draws, second_draws = generator(random_state).spawn(2)
    u = first_draws.uniform(0, 0.5, transient + steps).tolist()
    y = [0.0] * order
    for t in range(order - 1, len(u)):
        unforced = alpha * y[t] + beta * y[t] * math.fsum(y[-order:]) + delta
        gain = gamma * u[t - order + 1]
        if unforced > 1:
            raise ValueError(
                f"narma leaves [0, 1] with alpha={alpha:g}, beta={beta:g}, delta={delta:g} and order={order}. "
                "Keep alpha + beta * order + delta below 1."
            )
        if unforced + gain * u[t] > 1:
            u[t] = second_draws.uniform(0, (1 - unforced) / gain)
        y.append(unforced + gain * u[t])
    return np.array(u[transient:]), np.array(y[transient:-1])
