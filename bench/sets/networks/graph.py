"""Networks as ONNX nodes over their publishers' weights, so that no PyTorch is needed."""

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from onnx import helper, numpy_helper
from safetensors.numpy import load_file

MICROSOFT = "com.microsoft"


class Graph:
    """A value is the name of an input or of a node's output, or an array."""

    def __init__(self, repository: str) -> None:
        self.weights = load_file(hf_hub_download(repository, "model.safetensors"))
        self.nodes, self.constants = [], []

    def name(self, value) -> str:
        if isinstance(value, str):
            return value
        self.constants.append(numpy_helper.from_array(value, f"c{len(self.constants)}"))
        return self.constants[-1].name

    def op(self, kind: str, *inputs, **attributes) -> str:
        output = f"v{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, map(self.name, inputs), [output], **attributes))
        return output

    def pair(self, layer: str) -> tuple:
        return self.weights[f"{layer}.weight"], self.weights[f"{layer}.bias"]

    def linear(self, x: str, layer: str) -> str:
        """With 8-bit weights, and a scale for each output and each token."""
        weight, bias = self.pair(layer)
        scale = np.abs(weight).max(axis=1) / np.float32(127)
        codes = np.rint(weight.T / scale).astype(np.int8)
        # The runtime rounds a whole batch on one scale, which a few tokens' outliers would set.
        peak = self.op("ReduceMax", self.op("Abs", x), axes=[-1])
        levelled = self.op("Div", x, peak)
        product = self.op("DynamicQuantizeMatMul", levelled, codes, scale, domain=MICROSOFT)
        return self.op("Add", self.op("Mul", product, peak), bias)

    def layer_norm(self, x: str, layer: str, epsilon: float) -> str:
        return self.op("LayerNormalization", x, *self.pair(layer), epsilon=epsilon)

    def attention(self, x: str, layers: list[str], bias: str = "") -> str:
        """`layers` are those of the query, the key, the value and the output."""
        projected = [self.linear(x, layer) for layer in layers[:3]]
        mixed = self.op(
            "MultiHeadAttention", *projected, "", "", bias, num_heads=12, domain=MICROSOFT
        )
        return self.linear(mixed, layers[3])

    def feed_forward(self, x: str, layer: str) -> str:
        wide = self.op("Gelu", self.linear(x, f"{layer}.intermediate.dense"), domain=MICROSOFT)
        return self.linear(wide, f"{layer}.output.dense")

    def compile(self, inputs: list[str], output: str):
        """A function from the inputs to the output, which are all float32."""
        declare = lambda name: helper.make_tensor_value_info(name, 1, None)
        graph = helper.make_graph(
            self.nodes, "network", list(map(declare, inputs)), [declare(output)], self.constants
        )
        opsets = [helper.make_opsetid("", 17), helper.make_opsetid(MICROSOFT, 1)]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=8)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        session = onnxruntime.InferenceSession(model.SerializeToString(), options)
        self.nodes, self.constants = [], []
        return lambda *values: session.run(None, dict(zip(inputs, values)))[0]
