"""A program as an ONNX model that takes a whole record: a Scan over its rows."""

import json
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

import echolet
from echolet._support.checks import import_extra
from echolet.export.graph import Node, Program

_OPSET = 17
_IR_VERSION = 8  # the one of that opset, so that older runtimes load the file
_DIRECT = {"add": "Add", "subtract": "Sub", "multiply": "Mul", "divide": "Div", "abs": "Abs", "sin": "Sin",
           "tanh": "Tanh"}  # fmt: skip

_MOST_DENSE = 4096  # entries of a matrix that is too small for its zeros to matter
_BYTES_OF_A_PLACE = 8  # a link's row and column


class _Graph:
    def __init__(self, onnx: Any, dtype: str, prefix: str) -> None:
        self._onnx, self._dtype, self._prefix = onnx, dtype, prefix
        self._nodes: list[Any] = []
        self._constants: dict[Any, Any] = {}

    def constant(self, values: Any, integers: type = np.int64) -> str:
        values = np.asarray(values)
        values = values.astype(integers if values.dtype.kind == "i" else self._dtype)
        tensor = self._onnx.numpy_helper.from_array(values, f"{self._prefix}_constant{len(self._constants)}")
        return self._constants.setdefault((values.dtype, values.shape, values.tobytes()), tensor).name

    def add(self, kind: str, *inputs: str, outputs: Sequence[str] = (), **attributes: Any) -> str:
        """Returns the name of its first output."""
        outputs = outputs or [f"{self._prefix}{len(self._nodes)}"]
        self._nodes.append(self._onnx.helper.make_node(kind, inputs, outputs, **attributes))
        return outputs[0]

    def finished(self, inputs: dict[str, list[Any]], outputs: dict[str, list[Any]]) -> Any:
        """Both map names to shapes."""
        helper = self._onnx.helper
        kind = helper.np_dtype_to_tensor_dtype(np.dtype(self._dtype))
        ends = (
            [helper.make_tensor_value_info(name, kind, shape) for name, shape in each.items()]
            for each in (inputs, outputs)
        )
        return helper.make_graph(self._nodes, self._prefix, *ends, list(self._constants.values()))

    def compute(self, node: Node, arguments: list[str]) -> str:
        if node.operation in _DIRECT:
            return self.add(_DIRECT[node.operation], *arguments)
        if node.operation == "constant":
            return self.constant(node.data)
        if node.operation == "select":
            left, right, then, otherwise = arguments
            return self.add("Where", self.add("LessOrEqual", left, right), then, otherwise)
        if node.operation == "gather":
            return self.add("Gather", *arguments, self.constant(node.data))
        if node.operation == "product":
            return self._product(node.data, *arguments)
        joined = self.add("Concat", *arguments, axis=0)
        if node.operation == "concatenate":
            return joined
        count = len(arguments)
        stacked = self.add("Reshape", joined, self.constant([count, node.size]))
        ranked = self.add(
            "TopK", stacked, self.constant([count]), outputs=[f"{joined}_sorted", f"{joined}_order"], axis=0
        )
        middle = (self.add("Gather", ranked, self.constant(place)) for place in ((count - 1) // 2, count // 2))
        return self.add("Mul", self.add("Add", *middle), self.constant(0.5))

    def _product(self, matrix: Any, vector: str) -> str:
        """A large sparse matrix is stored as its links, each of which adds its term to its row."""
        entries = matrix.shape[0] * matrix.shape[1]
        width = np.dtype(self._dtype).itemsize
        sparse_bytes = matrix.nnz * (width + _BYTES_OF_A_PLACE) + matrix.shape[0] * width
        if entries <= _MOST_DENSE or entries * width <= sparse_bytes:
            return self.add("MatMul", self.constant(matrix.toarray()), vector)
        links = matrix.tocoo()
        heard = self.add("Gather", vector, self.constant(links.col, np.int32))
        terms = self.add("Mul", heard, self.constant(links.data.astype(float)))
        zeros = self.constant(np.zeros(matrix.shape[0]))
        return self.add("ScatterElements", zeros, self.constant(links.row, np.int32), terms, reduction="add")


def onnx_model(program: Program, dtype: str, note: str) -> bytes:
    onnx = import_extra("onnx", "onnx", "Exporting to ONNX")
    nodes, step, whole = program.nodes(), _Graph(onnx, dtype, "step"), _Graph(onnx, dtype, "record")
    given = [node for node in (program.inputs, program.measured) if node in nodes]
    names = {node: f"given{number}" for number, node in enumerate([*program.updates, *given])}
    shapes = {name: [node.size] for node, name in names.items()}
    for node in nodes:
        if node not in names:
            names[node] = step.compute(node, [names[each] for each in node.arguments])
    results = {step.add("Identity", names[node]): [node.size] for node in (*program.updates.values(), program.output)}

    def settling(name: str) -> str:
        first = whole.add("Gather", name, whole.constant(np.zeros(program.settle, int)))
        return whole.add("Concat", first, name, axis=0)

    rest = [whole.constant(np.zeros(state.size)) for state in program.updates]
    rows = [settling(node.operation) if program.settle else node.operation for node in given]
    ends = [f"end{number}" for number in range(len(results))]
    whole.add("Scan", *rest, *rows, outputs=ends, body=step.finished(shapes, results), num_scan_inputs=len(rows))
    whole.add("Slice", ends[-1], whole.constant([program.settle]), whole.constant([sys.maxsize]), outputs=["outputs"])
    graph = whole.finished(
        {node.operation: ["steps", node.size] for node in given}, {"outputs": ["steps", program.output.size]}
    )
    opsets = [onnx.helper.make_opsetid("", _OPSET)]
    made_by = {"producer_name": "echolet", "producer_version": echolet.__version__, "doc_string": note}
    model = onnx.helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION, **made_by)
    onnx.helper.set_model_props(
        model, {"inputs": json.dumps(program.input_names), "outputs": json.dumps(program.output_names)}
    )
    return model.SerializeToString()
