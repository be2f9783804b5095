"""A program as one file of C99 that needs only the standard library, and allocates nothing."""

import re
import string
from collections.abc import Iterable

import numpy as np

import echolet
from echolet._support.arrays import Array
from echolet.export.graph import Node, Program

_TEMPLATE = """\
/* An echo state network, exported by Echolet $version. Compile it as C99 with -lm, and without -ffast-math.
 *
 *     ${name}_state state;
 *     ${name}_reset(&state);                             before each record
 *     ${name}_step(&state, inputs, measured, outputs);   for each of its rows
 *
 * inputs: $inputs
 * outputs: $outputs
 * measured: this row's true outputs, which correct the later ones, with NAN for any that is unknown; or NULL.
 *
 * Include this file with ${NAME}_DECLARATIONS_ONLY defined to use it as a header.$note
 */
#ifndef ${NAME}_DECLARED
#define ${NAME}_DECLARED
#define ${NAME}_INPUTS $input_count
#define ${NAME}_OUTPUTS $output_count
typedef $real ${name}_real;
typedef struct {
    $real memory[$memory];
    $real work[$work];
    int started;
} ${name}_state;
void ${name}_reset(${name}_state *state);
void ${name}_step(${name}_state *state, const $real *inputs, const $real *measured, $real *outputs);
#endif

#ifndef ${NAME}_DECLARATIONS_ONLY
#include <math.h>
#include <stdint.h>
#include <string.h>

$constants

static void ${name}_advance(${name}_state *state, const $real *inputs, const $real *measured, $real *outputs) {
    $real *m = state->memory, *w = state->work;
    int32_t i, j, k;
    (void)inputs, (void)measured, (void)j, (void)k;
$body
}

void ${name}_reset(${name}_state *state) { memset(state, 0, sizeof *state); }

void ${name}_step(${name}_state *state, const $real *inputs, const $real *measured, $real *outputs) {
    static const $real unknown[] = {$unknown};
    int32_t repeats = state->started ? 1 : 1 + $settle; /* the first row is held until the network has settled */
    state->started = 1;
    while (repeats--) ${name}_advance(state, inputs, measured ? measured : unknown, outputs);
}
#endif
"""
_ELEMENTWISE = {
    "add": "{0} + {1}",
    "subtract": "{0} - {1}",
    "multiply": "{0} * {1}",
    "divide": "{0} / {1}",
    "abs": "fabs{suffix}({0})",
    "sin": "sin{suffix}({0})",
    "tanh": "tanh{suffix}({0})",
    "select": "{0} <= {1} ? {2} : {3}",
}
_PER_LINE = 5


def _comment(names: list[str]) -> str:
    """Users' names, with no character that could end a comment or form a trigraph."""
    return ", ".join(re.sub(r"[^\w .()\[\]%+-]", "_", name, flags=re.ASCII) for name in names) or "none"


class _Writer:
    def __init__(self, name: str, dtype: str) -> None:
        self._name, self._dtype = name, dtype
        self.real, self._suffix = ("float", "f") if dtype == "float32" else ("double", "")
        self.tables: dict[str, str] = {}  # the name of each distinct declaration
        self.places: dict[Node, tuple[str, int]] = {}  # each node's array and offset
        self.lines: list[str] = []

    def table(self, values: Array) -> str:
        if values.dtype.kind == "i":
            kind, texts = "int32_t", list(map(str, values))
        else:
            kind = self.real
            texts = [f"{v}{self._suffix}".replace(f"inf{self._suffix}", "INFINITY") for v in values.astype(self._dtype)]
        rows = ",\n".join(f"    {', '.join(texts[at : at + _PER_LINE])}" for at in range(0, len(texts), _PER_LINE))
        return self.tables.setdefault(f"static const {kind} @[] = {{\n{rows}}};", f"{self._name}_c{len(self.tables)}")

    def item(self, node: Node, index: str = "i") -> str:
        array, offset = self.places[node]
        return f"{array}[{offset} + {index}]" if offset else f"{array}[{index}]"

    def each(self, count: int, statement: str) -> None:
        self.lines.append(f"    for (i = 0; i < {count}; i++) {statement}")

    def compute(self, node: Node) -> None:
        out, first = self.item(node), node.arguments[0]
        if node.operation in _ELEMENTWISE:
            value = _ELEMENTWISE[node.operation].format(*map(self.item, node.arguments), suffix=self._suffix)
            self.each(node.size, f"{out} = {value};")
        elif node.operation == "gather":
            self.each(node.size, f"{out} = {self.item(first, f'{self.table(node.data)}[i]')};")
        elif node.operation == "product":
            values, columns, starts = map(self.table, (node.data.data, node.data.indices, node.data.indptr))
            term = f"{values}[j] * {self.item(first, f'{columns}[j]')}"
            terms = f"for (j = {starts}[i]; j < {starts}[i + 1]; j++) sum += {term};"
            self.each(node.size, f"{{\n        {self.real} sum = 0;\n        {terms}\n        {out} = sum;\n    }}")
        elif node.operation == "concatenate":
            for part, offset in zip(
                node.arguments, np.cumsum([0, *(each.size for each in node.arguments)]), strict=False
            ):
                self.each(part.size, f"{self.item(node, f'{offset} + i')} = {self.item(part)};")
        else:
            self._median(node)

    def _median(self, node: Node) -> None:
        count = len(node.arguments)
        steps = [
            f"{self.real} v[] = {{{', '.join(map(self.item, node.arguments))}}}, moved;",
            f"for (j = 1; j < {count}; j++) {{",
            "    for (moved = v[k = j]; k > 0 && v[k - 1] > moved; k--) v[k] = v[k - 1];",
            "    v[k] = moved;",
            "}",
            f"{self.item(node)} = (v[{(count - 1) // 2}] + v[{count // 2}]) / 2;",
        ]
        self.each(node.size, "{\n" + "".join(f"        {step}\n" for step in steps) + "    }")


def _first_gap(taken: Iterable[tuple[int, int]], size: int) -> int:
    """The lowest offset at which ``size`` values lie clear of these spans."""
    offset = 0
    for start, stop in sorted(taken):
        if start - offset >= size:
            break
        offset = stop
    return offset


def c_source(program: Program, name: str, dtype: str, note: str) -> str:
    """``name`` begins every identifier."""
    writer, nodes = _Writer(name, dtype), program.nodes()
    offsets = np.cumsum([0, *(state.size for state in program.updates)])
    writer.places = {state: ("m", int(offset)) for state, offset in zip(program.updates, offsets, strict=False)}
    writer.places |= {program.inputs: ("inputs", 0), program.measured: ("measured", 0)}
    last_use = {argument: number for number, node in enumerate(nodes) for argument in node.arguments}
    last_use |= dict.fromkeys([program.output, *program.updates.values()], len(nodes))
    live: dict[Node, tuple[int, int]] = {}
    work = 0
    for number, node in enumerate(nodes):
        if node.operation == "constant":
            writer.places[node] = writer.table(node.data), 0
        elif node.arguments:
            live = {each: span for each, span in live.items() if last_use[each] >= number}
            offset = _first_gap(live.values(), node.size)
            live[node], writer.places[node] = (offset, offset + node.size), ("w", offset)
            work = max(work, offset + node.size)
            writer.compute(node)
    writer.each(program.output.size, f"outputs[i] = {writer.item(program.output)};")
    for state, update in program.updates.items():
        writer.each(state.size, f"{writer.item(state)} = {writer.item(update)};")
    return string.Template(_TEMPLATE).substitute(
        name=name,
        NAME=name.upper(),
        real=writer.real,
        version=echolet.__version__,
        note=note and f"\n * {note}",
        inputs=_comment(program.input_names),
        outputs=_comment(program.output_names),
        input_count=program.inputs.size,
        output_count=program.output.size,
        memory=offsets[-1],
        work=work,
        settle=program.settle,
        unknown=", ".join(["NAN"] * program.output.size),
        constants="\n".join(text.replace("@", table) for text, table in writer.tables.items()),
        body="\n".join(writer.lines),
    )
