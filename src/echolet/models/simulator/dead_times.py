"""Finding how many steps pass before each input has an effect."""

from collections.abc import Sequence

import numpy as np

from echolet._support.arrays import Array
from echolet.engine.closed_loop import tapped, taps
from echolet.models.simulator.linear import find_integrators
from echolet.models.simulator.orders import Orders
from echolet.models.simulator.stretches import Stretches, interpolated

_LONGEST = 200  # dead time that is sought
_RECORD_PER_DEAD_TIME = 5  # the scan gives up a record's first rows, so it reaches through a fifth of it at most
_MOST_ROWS = 4000  # more would only cost time
_FEWEST_ROWS = 20
_OUTPUT_LAGS = 6  # of the scan's models: enough to whiten most noise
_ROWS_PER_OUTPUT_LAG = 30
_WINDOW = 3  # lags of the input that slide along
_LOOK_BACK = 12  # from the lag of the strongest effect, for the first lag with any
_EVIDENT = 3.0  # times the BIC's price of the window, since the best of many windows is partly luck
_LEAST_INNOVATION = 0.01  # of an input's variance. With less, its lags can stand in for one another.
_SHORTENED = (0.0, 0.5, 0.75, 1.0)  # the shares of a proposed dead time that are tried
_CLEARLY_WORSE = 2.0  # a ratio of squared errors that chance seldom gives
_SMOOTH_LAGS = 5  # enough for a slow response, and too few to hide a long delay
_FAR_WORSE = 4.0  # twice the RMSE. Noise biases an ARX model towards a quick response, and a false delay offsets that.
_TINY = 1e-12  # keeps the logarithm of a perfect fit finite


def find_dead_times(records: Sequence[Array], inputs: int, lags: int) -> tuple[int, ...]:
    """For models of up to so many lags. A scan proposes each dead time, and simulations try it beside shorter ones.

    An input that its own past predicts, such as a smooth or a periodic one, hardly tells a delay from a slow response.
    It has no dead time unless that simulates far worse.
    """
    with_inputs = [record for record in records if not np.isnan(record[:, :inputs]).any()]
    scan = _Scan(with_inputs, inputs)
    if len(scan.times) < _FEWEST_ROWS:
        return (0,) * inputs
    found = scan.first_effects()
    for column in np.flatnonzero(found).tolist():
        if scan.innovation(column) < _LEAST_INNOVATION:
            costs = _costs(records, found, column, min(lags, _SMOOTH_LAGS))
            found[column] = _favouring(0, costs, _FAR_WORSE)
        else:
            costs = _costs(records, found, column, lags)
            found[column] = _favouring(found[column], costs, _CLEARLY_WORSE)
    return tuple(found)


def _costs(records: Sequence[Array], found: list[int], column: int, lags: int) -> dict[int, float]:
    """Of ARX models with dead times of one input from 0 to the one found."""
    stretches = Stretches.of(records, tuple(found), lags)
    costs = {}
    for dead_time in sorted({int(share * found[column]) for share in _SHORTENED}):
        trial = (*found[:column], dead_time, *found[column + 1 :])
        _, costs[dead_time] = find_integrators(stretches, Orders(lags, 1, trial, stretches.outputs))
    return costs


def _favouring(favourite: int, costs: dict[int, float], ratio: float) -> int:
    """The favourite, unless it costs so many times more than the best."""
    best = min(costs, key=costs.__getitem__)
    return favourite if costs[favourite] <= ratio * costs[best] else best


class _Scan:
    """ARX models in which a window slides along one input's lags, compared by the BIC."""

    def __init__(self, records: Sequence[Array], inputs: int) -> None:
        self.inputs = inputs
        self.longest = min(_LONGEST, max(map(len, records)) // _RECORD_PER_DEAD_TIME)
        self.signals = np.concatenate([interpolated(record) for record in records])
        age = np.concatenate([np.arange(len(record)) for record in records])
        self.times = np.flatnonzero(age >= self.longest + _WINDOW)[:_MOST_ROWS]
        self.strongest = [0] * inputs  # the first lag of each input's best window so far

    def first_effects(self) -> list[int]:
        """For each input, the first lag at which it has an evident effect on any output."""
        found = [self._first_effect(column) for column in range(self.inputs)]
        if self.inputs > 1:  # again, now that the other inputs' lags are known
            found = [self._first_effect(column) for column in range(self.inputs)]
        return found

    def innovation(self, column: int) -> float:
        """The variance of what the input's own past does not predict."""
        past = taps(range(1, min(self.longest, len(self.times) // 2) + 1), [column])
        return float(self._residual_variance(past, [column])[0])

    def _first_effect(self, column: int) -> int:
        windows = [range(lag, lag + _WINDOW) for lag in range(self.longest + 1)]
        scores = np.array([self._bic(column, window) for window in windows])  # (windows, outputs)
        gains = self._bic(column, range(0)) - scores.min(axis=0)
        affected = np.flatnonzero(gains > _EVIDENT * _WINDOW * np.log(len(self.times)))
        if not len(affected):
            return 0
        best = scores.argmin(axis=0)
        output = affected[best[affected].argmin()]  # the one that answers soonest
        self.strongest[column] = int(best[output])
        stop = windows[best[output]].stop
        firsts = range(max(0, stop - _LOOK_BACK), stop)
        return min(firsts, key=lambda first: self._bic(column, range(first, stop))[output])

    def _bic(self, column: int, lags: range) -> Array:
        """Of each output's model with these lags of one input."""
        count = len(self.times)
        outputs = range(self.inputs, self.signals.shape[1])
        output_lags = int(np.clip(count // _ROWS_PER_OUTPUT_LAG, 1, _OUTPUT_LAGS))
        regressors = [taps(range(1, output_lags + 1), outputs), taps(lags, [column])]
        for other, lag in enumerate(self.strongest):
            if other != column:
                regressors.append(taps(range(lag, lag + _WINDOW), [other]))
        variance = self._residual_variance(np.vstack(regressors), outputs)
        return count * np.log(variance + _TINY) + np.log(count) * len(lags)

    def _residual_variance(self, regressors: Array, columns: Sequence[int]) -> Array:
        rows = tapped(self.signals, self.times, regressors)
        rows -= rows.mean(axis=0)
        targets = self.signals[self.times][:, columns]
        targets -= targets.mean(axis=0)
        weights = np.linalg.lstsq(rows.T @ rows, rows.T @ targets)[0]
        return np.mean((targets - rows @ weights) ** 2, axis=0)
