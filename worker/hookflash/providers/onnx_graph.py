"""Builds ONNX models node by node."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper

RUNTIME_OPS = "com.microsoft"
"""The domain of the operators that only onnxruntime has."""


class GraphBuilder:
    """Each `add_` method adds nodes and returns the name of their result."""

    def __init__(self) -> None:
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []

    def add_node(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        """Each of `inputs` is the name of a value, or a constant."""
        names = [value if isinstance(value, str) else self._add_constant(value) for value in inputs]
        result = f"node{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, names, [result], **attributes))
        return result

    def serialize_model(self, name: str, inputs: Sequence[ValueInfoProto], outputs: Sequence[str]) -> bytes:
        output_types = [helper.make_tensor_value_info(output, TensorProto.FLOAT, None) for output in outputs]
        model = helper.make_model(
            helper.make_graph(self._nodes, name, inputs, output_types, self._constants),
            opset_imports=[helper.make_opsetid("", 20), helper.make_opsetid(RUNTIME_OPS, 1)],
            ir_version=9,
        )
        return bytes(model.SerializeToString())

    def _add_constant(self, value: Any) -> str:
        name = f"constant{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name
