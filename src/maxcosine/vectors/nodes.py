"""Writes the nodes of an ONNX graph by hand."""

from typing import Any

import numpy as np
import onnx

OPSET = 18
RUNTIME = "com.microsoft"
"""The domain of ONNX Runtime's own operators."""


class Nodes:
    """Each call adds a node, and gives its output's name. An input that is no name becomes a constant."""

    def __init__(self, prefix: str) -> None:
        self.written: list[onnx.NodeProto] = []
        self._prefix = prefix

    def __call__(self, operator: str, *inputs: Any, output: str = "", **attributes: Any) -> str:
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        output = output or f"{self._prefix}{len(self.written)}"
        self.written.append(onnx.helper.make_node(operator, names, [output], **attributes))
        return output

    def _constant(self, value: Any) -> str:
        array = np.asarray(value, np.float32 if isinstance(value, float) else None)
        return self("Constant", value=onnx.numpy_helper.from_array(array))
