"""Rewrites an encoder's graph to take the products with its weights in eight bits.

Each piece has a scale of its own, so its vector does not depend on the rest of its batch. The graph reads
the weights of the model's own file and rounds them, which ONNX Runtime does once, as it opens the graph.
"""

import numpy as np
import onnx

from maxcosine.vectors.nodes import RUNTIME, Nodes

STATE_STEPS = 127.0
WEIGHT_STEPS = 63.0
"""With more, a sum of two products could overflow the 16 bits in which a processor without VNNI holds it."""
TINY = 1e-20


def in_eight_bits(graph: bytes) -> bytes:
    model, op = onnx.load_from_string(graph), Nodes("eight_bits.")
    matrices = {tensor.name for tensor in model.graph.initializer if len(tensor.dims) == 2}
    varying = {each.name for each in model.graph.input}
    rounded: dict[str, tuple[str, str]] = {}
    zero = np.uint8(128)

    def scaled(x: str, axis: int, steps: float) -> tuple[str, str]:
        """x in units of its scale, and that scale, which makes the largest along `axis` this many."""
        largest = op("Max", op("ReduceMax", op("Abs", x), [axis]), TINY)
        return op("Mul", x, op("Div", steps, largest)), op("Div", largest, steps)

    for node in model.graph.node:
        if node.op_type == "Transpose" and node.input[0] in matrices:
            matrices.update(node.output)
        if not varying.isdisjoint(node.input):
            varying.update(node.output)
        if node.op_type != "MatMul" or node.input[0] not in varying or node.input[1] not in matrices:
            op.written.append(node)
            continue
        x, matrix = node.input
        if x not in rounded:
            units, scale = scaled(x, -1, STATE_STEPS)
            rounded[x] = op("QuantizeLinear", units, 1.0, zero), scale
        units, scales = scaled(matrix, 0, WEIGHT_STEPS)
        whole, scales = op("Cast", op("Round", units), to=onnx.TensorProto.INT8), op("Squeeze", scales, [0])
        product = op("MatMulIntegerToFloat", rounded[x][0], whole, 1.0, scales, zero, domain=RUNTIME)
        op("Mul", product, rounded[x][1], output=node.output[0])
    written = onnx.GraphProto(node=op.written)
    model.graph.ClearField("node")
    model.graph.MergeFrom(written)
    if all(opset.domain != RUNTIME for opset in model.opset_import):
        model.opset_import.append(onnx.helper.make_opsetid(RUNTIME, 1))
    return model.SerializeToString()
