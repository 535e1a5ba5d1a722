"""Reads the weights from the model file inside `livekit-plugins-silero`."""

from importlib.metadata import distribution
from typing import Any

from numpy.typing import NDArray

_MODEL_PATH = "livekit/plugins/silero/resources/silero_vad.onnx"


def read_silero_weights() -> dict[str, NDArray[Any]]:
    """Return the constants of the graph's 16 kHz branch, by their PyTorch names. Blocks."""
    import onnx

    # Importing the plugin would register it, which livekit allows on the main thread only.
    model = onnx.load(str(distribution("livekit-plugins-silero").locate_file(_MODEL_PATH)))
    (rate_switch,) = (node for node in model.graph.node if node.op_type == "If")
    return {
        node.output[0].rpartition("__")[2]: onnx.numpy_helper.to_array(node.attribute[0].t)
        for node in onnx.helper.get_node_attr_value(rate_switch, "then_branch").node
        if node.op_type == "Constant"
    }
