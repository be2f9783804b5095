"""The compiled state update, written once and generated at several lane widths.

A lane is one candidate, or one free run. Lanes share the weights and differ in their multipliers::

    z = [recurrent_gain * x ; input_gain * u ; bias_gain]
    x <- (1 - leak) x + leak f(M z)            M = [W | W_in | b], sparse

Arrays are flat with the lane as the fastest axis, so one link of M is one vector multiply-add. Every lane does the
same operations in the same order at every width, which makes its states independent of its neighbours, bit for bit.

A machine's last item is None for a plain sparse reservoir, and numba compiles the other code away. Otherwise it
is a ``Parts``: layers then advance in turn, each unit has its own leak, slope and offset, and features are derived.
"""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

from llvmlite import ir
from numba.core import cgutils

from echolet._support.arrays import Array
from echolet._support.compiling import compiled, inlined
from echolet._support.processor import REGISTERS
from echolet._support.vectors import DOUBLE, INT64, Code, emitted
from echolet.reservoirs.activations import NAMES

WIDTHS = (16, 8, 4, 2, 1)
ROWS = 4  # rows summed side by side, to hide the latency of a multiply-add
LONE_ROWS = 16  # and with a single lane, where the vector runs down the rows
CHUNK = 32  # values that arrays are padded to: a multiple of every width and of the rows in a group
PIECE = 4 * REGISTERS.width  # values of a chunk that are activated at a time
STRIP = REGISTERS.width  # units transposed at a time

_TANH = NAMES.index("tanh")
_FLAT = 20.0  # from here on, tanh rounds to 1
_ROUNDER = 1.5 * 2.0**52 + 1023  # adding it leaves the nearest integer in the low bits, with an exponent's bias
# Lambert's continued fraction to six terms is y O(y^2) / E(y^2). For |y| < 0.174 it is within 1e-18 of tanh y.
_ODD, _EVEN = (21.0, 1260.0, 10395.0), (1.0, 210.0, 4725.0, 10395.0)


class Parts(NamedTuple):
    """x holds the layers, each padded alike, and then the past inputs. z ends with ``upward * x``."""

    layers: int
    chunks: int  # in one layer
    leak: Array  # like x, and so are the slope and the offset in f(slope M z + offset)
    slope: Array
    offset: Array
    upward: Array  # (CHUNK,)
    rule: Array  # plasticity's rate, which is 0 unless it is learning, and the variance that it aims at
    shifts: Array  # rows (to, from) of x that age the past inputs
    arrivals: Array  # rows (to, from) that bring the newest from z
    copies: Array  # rows (feature, row of x)
    products: Array  # rows (feature, feature, feature)
    tiles: Array  # (chunks, columns, CHUNK): a dense W, which the links then leave out, or else empty
    size: int  # the units in one layer


def group_rows(lanes: int) -> int:
    return LONE_ROWS if lanes == 1 else ROWS


def _at_width(code: Code, lanes: Any, emit: Callable[[int], None]) -> None:
    """Emit the same code at each width, and branch to the one that ``lanes`` names."""
    for width in WIDTHS:
        with code.ir.if_then(code.ir.icmp_signed("==", lanes, INT64(width))):
            emit(width)


def _tanh(code: Code, x: Any) -> Any:
    """With x = k ln 2 / 2 + y and p = 2^k, tanh x = (p - 1 + (p + 1) tanh y) / (p + 1 + (p - 1) tanh y)."""
    build, width = code.ir, x.type.count

    def number(value: float) -> Any:
        return code.constant(value, width)

    def polynomial(coefficients: tuple[float, ...], at: Any) -> Any:
        return functools.reduce(lambda total, each: code.fma(total, at, each), map(number, coefficients))

    for beyond, edge in (">", number(_FLAT)), ("<", number(-_FLAT)):
        x = build.select(build.fcmp_ordered(beyond, x, edge), edge, x)  # lets NaN through
    rounded = code.fma(x, number(2 / math.log(2)), number(_ROUNDER))
    y = code.fma(build.fsub(rounded, number(_ROUNDER)), number(-math.log(2) / 2), x)
    square = build.fmul(y, y)
    odd, even = build.fmul(y, polynomial(_ODD, square)), polynomial(_EVEN, square)
    exponent = build.shl(build.bitcast(rounded, ir.VectorType(INT64, width)), code.constant(52, width, INT64))
    power = build.bitcast(exponent, x.type)
    less, more = build.fsub(power, number(1.0)), build.fadd(power, number(1.0))
    return build.fdiv(code.fma(less, even, build.fmul(more, odd)), code.fma(more, even, build.fmul(less, odd)))


@emitted
def _multiply(
    code: Code, lanes: Any, first: Any, last: Any, rows: Any, bounds: Any, columns: Any, values: Any, z: Any, total: Any
) -> None:
    """total += M z, with M in the layout of ``Wiring``, for the groups of rows from ``first`` up to ``last``."""
    build = code.ir

    def links(group: Any) -> Any:
        return code.loop(code.item(bounds, group.index), code.item(bounds, code.index(group.index, 1, 1)))

    def across_lanes(group: Any, members: range, width: int) -> None:
        sums = {r: cgutils.alloca_once(build, ir.VectorType(DOUBLE, width)) for r in members}
        places = {r: code.item(rows, code.index(group.index, ROWS, r)) for r in members}
        for r, running in sums.items():
            build.store(code.load(total, places[r], width), running)
        with links(group) as link:
            for r, running in sums.items():
                entry = code.index(link.index, ROWS, r)
                source = code.load(z, code.item(columns, entry), width)
                weight = code.spread(code.item(values, entry), width)
                build.store(code.fma(weight, source, build.load(running)), running)
        for r, running in sums.items():
            code.store(build.load(running), total, places[r])

    def down_rows(group: Any) -> None:
        def entries(table: Any, number: Any) -> list[Any]:
            return [code.item(table, code.index(number, LONE_ROWS, r)) for r in range(LONE_ROWS)]

        running = cgutils.alloca_once_value(build, code.gather(total, entries(rows, group.index)))
        with links(group) as link:
            weights = code.load(values, code.index(link.index, LONE_ROWS), LONE_ROWS)
            build.store(code.fma(weights, code.gather(z, entries(columns, link.index)), build.load(running)), running)
        for r, place in enumerate(entries(rows, group.index)):
            code.store(code.pick(build.load(running), [r]), total, place)

    def emit(width: int) -> None:
        together = REGISTERS.side_by_side(width, ROWS)
        with code.loop(first, last) as group:
            if width == 1:
                down_rows(group)
            for member in range(0, ROWS if width > 1 else 0, together):
                across_lanes(group, range(member, member + together), width)

    _at_width(code, lanes, emit)


@emitted
def _multiply_tiles(code: Code, first: Any, last: Any, size: Any, tiles: Any, z: Any, total: Any) -> None:
    """total += W z for a single lane and the dense W of one layer, whose chunks of rows go from ``first`` to ``last``.

    The vector runs down the rows here. Each row still adds its terms in column order, so no sum changes.
    """
    build = code.ir
    running = cgutils.alloca_once(build, ir.VectorType(DOUBLE, CHUNK))
    with code.loop(first, last) as tile:
        place, start = code.index(tile.index, CHUNK), build.mul(tile.index, size)
        build.store(code.load(total, place, CHUNK), running)
        with code.loop(INT64(0), size) as column:
            weights = code.load(tiles, code.index(build.add(start, column.index), CHUNK), CHUNK)
            source = code.spread(code.item(z, build.add(code.index(first, CHUNK), column.index)), CHUNK)
            build.store(code.fma(weights, source, build.load(running)), running)
        code.store(build.load(running), total, place)


@emitted
def _apply(code: Code, number: Any, start: Any, stop: Any, total: Any) -> None:
    """Any activation but tanh, in place, after which the units count as linear. The spare rows have to stay zero."""
    build, zero, one = code.ir, code.constant(0.0, 1), code.constant(1.0, 1)
    functions: dict[str, Callable[[Any], Any]] = {
        "relu": lambda net: build.select(build.fcmp_ordered("<", net, zero), zero, net),
        "sigmoid": lambda net: build.fdiv(one, build.fadd(one, code.call("exp", build.fneg(net)))),
        "sine": lambda net: code.call("sin", net),
        "softsign": lambda net: build.fdiv(net, build.fadd(one, code.call("fabs", net))),
    }
    for name, function in functions.items():
        with build.if_then(build.icmp_signed("==", number, INT64(NAMES.index(name)))), code.loop(start, stop) as at:
            code.store(function(code.load(total, at.index, 1)), total, at.index)
    with build.if_then(build.icmp_signed(">=", number, INT64(len(NAMES)))):
        address = build.load(build.inttoptr(number, INT64.as_pointer()))
        callback = build.inttoptr(address, ir.FunctionType(ir.VoidType(), [INT64] * 3).as_pointer())
        build.call(callback, [number, start, stop])


@emitted
def tanh_of_strips(code: Code, strips: Any, values: Any, out: Any) -> None:
    with code.loop(INT64(0), strips) as strip:
        place = code.index(strip.index, STRIP)
        code.store(_tanh(code, code.load(values, place, STRIP)), out, place)


def _with_activation(code: Code, is_tanh: Any, emit: Callable[[Callable[[Any], Any]], None]) -> None:
    """Emit the same code with tanh and with the identity, and branch on ``is_tanh``."""
    with code.ir.if_else(is_tanh) as (then, otherwise):
        with then:
            emit(lambda value: _tanh(code, value))
        with otherwise:
            emit(lambda value: value)


def _each_piece(code: Code, first: Any, last: Any, emit: Callable[[Any, Any], None]) -> None:
    """Emit code for each piece of these chunks, given its place in the array and within its chunk."""
    with code.loop(code.index(first, CHUNK // PIECE), code.index(last, CHUNK // PIECE)) as piece:
        place = code.index(piece.index, PIECE)
        emit(place, code.ir.and_(place, INT64(CHUNK - 1)))


def _renew(code: Code, place: Any, rate: Any, active: Any, gain: Any, total: Any, x: Any, z: Any) -> Any:
    """x <- (1 - rate) x + rate active, z <- gain x, total <- 0, for one piece. Returns the new x."""
    build = code.ir
    kept = build.fmul(build.fsub(code.constant(1.0, PIECE), rate), code.load(x, place, PIECE))
    state = code.fma(rate, active, kept)
    code.store(state, x, place)
    code.store(build.fmul(state, gain), z, place)
    code.store(code.constant(0.0, PIECE), total, place)
    return state


@emitted
def _activate(code: Code, is_tanh: Any, chunks: Any, leak: Any, gain: Any, total: Any, x: Any, z: Any) -> None:
    """Renew x with f(total). Units and lanes are alike here."""

    def emit(activation: Callable[[Any], Any]) -> None:
        def renew(place: Any, within: Any) -> None:
            active = activation(code.load(total, place, PIECE))
            _renew(code, place, code.load(leak, within, PIECE), active, code.load(gain, within, PIECE), total, x, z)

        _each_piece(code, INT64(0), chunks, renew)

    _with_activation(code, is_tanh, emit)


def _learn(code: Code, rule: Any, net: Any, y: Any, slope: Any, offset: Any) -> tuple[Any, Any]:
    """The slope and the offset after a step down the divergence of y = tanh(slope net + offset) from a Gaussian.

    A step may at most halve or double the slope, which would otherwise cross zero under a strong input.
    """
    build = code.ir
    rate, variance = (code.spread(code.item(rule, INT64(i)), PIECE) for i in range(2))
    one, two, half = (code.constant(value, PIECE) for value in (1.0, 2.0, 0.5))
    pull = build.fadd(two, build.fdiv(build.fsub(one, build.fmul(y, y)), variance))
    fall = build.fmul(rate, build.fmul(y, pull))
    moved = build.fadd(slope, build.fsub(build.fdiv(rate, slope), build.fmul(fall, net)))
    moved = code.call("minnum", code.call("maxnum", moved, build.fmul(slope, half)), build.fmul(slope, two))
    return moved, build.fsub(offset, fall)


@emitted
def _activate_layer(code: Code, is_tanh: Any, first: Any, last: Any, above: Any, *arrays: Any) -> None:
    """Renew the chunks from ``first`` up to ``last``, and leave ``upward * x`` in z, ``above`` values further on."""
    build = code.ir
    leak, slopes, offsets, upward, rule, gain, total, x, z = arrays

    def emit(activation: Callable[[Any], Any]) -> None:
        learning = build.fcmp_ordered(">", code.item(rule, INT64(0)), DOUBLE(0.0))

        def renew(place: Any, within: Any) -> None:
            net, rate, slope, offset = (code.load(array, place, PIECE) for array in (total, leak, slopes, offsets))
            active = activation(code.fma(slope, net, offset))
            state = _renew(code, place, rate, active, code.load(gain, within, PIECE), total, x, z)
            code.store(build.fmul(state, code.load(upward, within, PIECE)), z, build.add(place, above))
            with build.if_then(learning):
                slope, offset = _learn(code, rule, net, active, slope, offset)
                code.store(slope, slopes, place)
                code.store(offset, offsets, place)

        _each_piece(code, first, last, renew)

    _with_activation(code, is_tanh, emit)


def _row_by_row(factors: int) -> Any:
    def fill(code: Code, lanes: Any, count: Any, table: Any, source: Any, out: Any) -> None:
        """For each row (i, j, ...) of the table in turn, out[i] = source[j] * ..., in every lane."""

        def emit(width: int) -> None:
            with code.loop(INT64(0), count) as row:
                rows = (code.item(table, code.index(row.index, 1 + factors, i)) for i in range(1 + factors))
                target, *places = (code.index(each, width) for each in rows)
                terms = [code.load(source, place, width) for place in places]
                code.store(functools.reduce(code.ir.fmul, terms), out, target)

        _at_width(code, lanes, emit)

    return emitted(fill)


_copy, _products = _row_by_row(1), _row_by_row(2)


@emitted
def _record(code: Code, lanes: Any, strips: Any, x: Any, shift: Any, out: Any, start: Any, stride: Any) -> None:
    """out[start + lane * stride + unit] = x[unit, lane] - shift[unit, lane], for whole strips of units."""
    build = code.ir

    def emit(width: int) -> None:
        side = min(width, STRIP)
        with code.loop(INT64(0), INT64(width // side)) as square, code.loop(INT64(0), strips) as strip:
            lane, unit = code.index(square.index, side), code.index(strip.index, STRIP)
            if width > side:
                places = [build.add(code.index(unit, width, u * width), lane) for u in range(STRIP)]
            else:
                places = [code.index(unit, width, v * STRIP) for v in range(width)]
            tile = [build.fsub(code.load(x, place, STRIP), code.load(shift, place, STRIP)) for place in places]
            for number, row in enumerate(code.transposed(tile)):
                code.store(row, out, build.add(build.add(start, unit), build.mul(stride, code.index(lane, 1, number))))

    _at_width(code, lanes, emit)


@emitted
def _rest(code: Code, first: Any, step: Any, stop: Any, x: Any, z: Any) -> None:
    with cgutils.for_range_slice(code.ir, first, stop, step) as (place, _):
        for array in x, z:
            code.store(code.constant(0.0, 1), array, place)


@emitted
def weigh(code: Code, lanes: Any, groups: Any, coef: Any, first: Any, x: Any, out: Any) -> None:
    """out[r, lane] = the sum of coef[first + unit, lane] x[unit, lane] over the units that are r modulo ROWS."""

    def emit(width: int) -> None:
        size = ROWS * width
        running = cgutils.alloca_once_value(code.ir, code.constant(0.0, size))
        with code.loop(INT64(0), groups) as group:
            place = code.index(group.index, size)
            terms = code.load(coef, code.ir.add(code.index(first, width), place), size), code.load(x, place, size)
            code.ir.store(code.fma(*terms, code.ir.load(running)), running)
        code.store(code.ir.load(running), out, INT64(0))

    _at_width(code, lanes, emit)


def _each_tap(code: Code, lanes: Any, taps: tuple[Any, ...], emit: Callable[[Any, Any, int], None]) -> None:
    """Emit code for each tap's number and its place in ``signals`` (steps, columns, lanes)."""
    count, table, t, columns = taps

    def loop(width: int) -> None:
        with code.loop(INT64(0), count) as tap:
            lag, column = (code.item(table, code.index(tap.index, 2, i)) for i in range(2))
            emit(tap.index, code.ir.add(code.ir.mul(code.ir.sub(t, lag), columns), column), width)

    _at_width(code, lanes, loop)


@emitted
def hear(code: Code, lanes: Any, signals: Any, differenced: Any, gain: Any, z: Any, first: Any, *taps: Any) -> None:
    """z[first + tap] = gain[tap] times the tap's value, or times its change from the step before."""
    build = code.ir

    def emit(tap: Any, place: Any, width: int) -> None:
        earlier = build.select(differenced, build.sub(place, taps[-1]), place)
        value, before = (code.load(signals, code.index(each, width), width) for each in (place, earlier))
        value = build.select(differenced, build.fsub(value, before), value)
        heard = build.fmul(code.load(gain, code.index(tap, width), width), value)
        code.store(heard, z, code.index(build.add(first, tap), width))

    _each_tap(code, lanes, taps, emit)


@emitted
def add_taps(code: Code, lanes: Any, signals: Any, coef: Any, first: Any, out: Any, row: Any, *taps: Any) -> None:
    """out[row] += coef[first + tap] times the tap's value, for each tap in turn."""
    build = code.ir

    def emit(tap: Any, place: Any, width: int) -> None:
        weight = code.load(coef, code.index(build.add(first, tap), width), width)
        term = build.fmul(weight, code.load(signals, code.index(place, width), width))
        code.store(build.fadd(code.load(out, code.index(row, width), width), term), out, code.index(row, width))

    _each_tap(code, lanes, taps, emit)


@inlined
def step(machine: Any, parts: Any) -> None:
    """Renew x. The inputs, times their gains, stand in z already. numba prunes only on an argument, hence ``parts``."""
    links, width, _, activation, leak, gain, _, total, x, z, _, _ = machine
    rows, bounds, columns, values = links
    lanes, is_tanh = x.shape[1], activation == _TANH
    if parts is None:
        _multiply(lanes, 0, len(rows), rows, bounds, columns, values, z, total)
        _apply(activation, 0, width * lanes, total)
        _activate(is_tanh, -(-width * lanes // CHUNK), leak, gain, total, x, z)
    else:
        layers, chunks, rates, slope, offset, upward, rule, shifts, arrivals = parts[:9]
        groups = len(rows) // layers
        for layer in range(layers):
            first, last, above = layer * chunks, (layer + 1) * chunks, z.size - x.size
            if len(parts.tiles):
                _multiply_tiles(first, last, parts.tiles.shape[1], parts.tiles, z, total)
            _multiply(lanes, layer * groups, (layer + 1) * groups, rows, bounds, columns, values, z, total)
            _apply(activation, first * CHUNK, first * CHUNK + parts.size * lanes, total)
            _activate_layer(is_tanh, first, last, above, rates, slope, offset, upward, rule, gain, total, x, z)
        _copy(lanes, len(shifts), shifts, x, x)
        _copy(lanes, len(arrivals), arrivals, z, x)


@inlined
def derive(x: Array, seen: Array, parts: Any) -> None:
    """Bring the features ``seen`` up to date. Those of a plain reservoir are x itself."""
    if parts is not None:
        _copy(x.shape[1], len(parts.copies), parts.copies, x, seen)
        _products(x.shape[1], len(parts.products), parts.products, seen, seen)


@inlined
def write_features(x: Array, seen: Array, width: int, parts: Any, shift: Array, out: Array, row: int, at: int) -> None:
    """The features less ``shift`` go to ``out[lane, row, at:]``."""
    lanes = x.shape[1]
    derive(x, seen, parts)
    _record(lanes, width // STRIP, seen, shift, out, row * out.shape[2] + at, out.shape[1] * out.shape[2])
    for unit in range(width - width % STRIP, width):
        for lane in range(lanes):
            out[lane, row, at + unit] = seen[unit, lane] - shift[unit, lane]


@compiled
def drive(
    machine: Any, inputs: Array, restart: Array, noise: Array, slots: Array, shift: Array, out: Array, column: int
) -> None:
    """Feed ``inputs`` (steps, channels, lanes), starting from rest wherever ``restart`` (steps, lanes) is set.

    A last axis of 1 stands for every lane. Unless ``noise`` is empty, its row t is added to the state after step t.
    Unless ``slots[t]`` is negative, the features less ``shift`` then go to ``out[lane, slots[t], column:]``.
    With no steps, it only derives the features.
    """
    _, width, places, _, _, gain, input_gain, _, x, z, seen, parts = machine
    padded, lanes = x.shape
    derive(x, seen, parts)
    own = inputs.shape[2] > 1
    for t in range(len(inputs)):
        for lane in range(restart.shape[1]):
            if restart[t, lane]:
                _rest(lane, lanes if own else 1, padded * lanes, x, z)
        for channel in range(inputs.shape[1]):
            for lane in range(lanes):
                z[padded + channel, lane] = input_gain[channel, lane] * inputs[t, channel, lane * own]
        step(machine, parts)
        if len(noise):
            for unit in range(len(places)):
                row = places[unit]
                for lane in range(lanes):
                    x[row, lane] += noise[t, unit]
                    z[row, lane] = gain[lane] * x[row, lane]
        if slots[t] >= 0:
            write_features(x, seen, width, parts, shift, out, slots[t], column)
