"""DINOv2-small (Oquab et al. 2023) as an ONNX graph that leaves its weights in the publisher's file."""

from collections.abc import Mapping
from itertools import count
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

from saliency_lib.learned.feed import IMAGENET_DEVIATION, IMAGENET_MEAN, SIDE

GRID, WIDTH = 20, 384  # patches a side; numbers a token
PATCH, HEADS, TRAINED_GRID = 14, 6, 37
TAPPED_BLOCKS = (6, 9, 12)
TOKENS = (1 + GRID**2, len(TAPPED_BLOCKS) * WIDTH)


def backbone_graph(weights: Mapping[str, NDArray[Any]], *, eight_bit: bool) -> onnx.ModelProto:
    """Build the graph from `image` (1, 3, SIDE, SIDE) in [0, 1] to `tokens` (1, 1 + GRID², 3 × WIDTH).

    Whatever depends on the weights alone, such as their rounding to 8 bits, is folded when the graph loads.
    """
    graph = _Graph(weights, eight_bit)
    tokens, tapped = graph.embed("image"), []
    for block in range(1, TAPPED_BLOCKS[-1] + 1):
        tokens = graph.block(tokens, f"encoder.layer.{block - 1}")
        if block in TAPPED_BLOCKS:
            tapped.append(graph.op("LayerNormalization", tokens, np.ones(WIDTH, np.float32), epsilon=1e-6))
    graph.nodes.append(helper.make_node("Concat", tapped, ["tokens"], axis=2))
    image = helper.make_tensor_value_info("image", TensorProto.FLOAT, [1, 3, SIDE, SIDE])
    result = helper.make_tensor_value_info("tokens", TensorProto.FLOAT, [1, *TOKENS])
    return helper.make_model(
        helper.make_graph(graph.nodes, "dinov2-small", [image], [result], graph.constants),
        opset_imports=[helper.make_opsetid("", 20), helper.make_opsetid("com.microsoft", 1)],
        ir_version=10,
    )


class _Graph:
    def __init__(self, weights: Mapping[str, NDArray[Any]], eight_bit: bool) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []
        self._weights = weights
        self._eight_bit = eight_bit
        self._names = map(str, count())

    def op(self, kind: str, *inputs: Any, **attributes: Any) -> str:
        """Add a node, whose inputs are earlier results or plain values, and name its result."""
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        self.nodes.append(helper.make_node(kind, names, [result := next(self._names)], **attributes))
        return result

    def embed(self, image: str) -> str:
        side = GRID * PATCH
        channels = np.array([IMAGENET_MEAN, IMAGENET_DEVIATION], np.float32)
        mean, deviation = channels.reshape(2, 3, 1, 1)
        image = self.op("Resize", image, "", "", [1, 3, side, side], mode="linear")
        image = self.op("Div", self.op("Sub", image, mean), deviation)
        patches = self.op(
            "Conv", image, *self._layer("embeddings.patch_embeddings.projection"), strides=[PATCH] * 2
        )
        places = self._weight("embeddings.position_embeddings")
        grid = self.op("Transpose", self.op("Slice", places, [1], [TRAINED_GRID**2 + 1], [1]), perm=[0, 2, 1])
        grid = self.op("Reshape", grid, [1, WIDTH, TRAINED_GRID, TRAINED_GRID])
        grid = self.op("Resize", grid, "", "", [1, WIDTH, GRID, GRID], mode="cubic")
        patches = self.op("Reshape", self.op("Add", patches, grid), [1, WIDTH, GRID**2])
        first = self.op("Add", self._weight("embeddings.cls_token"), self.op("Slice", places, [0], [1], [1]))
        return self.op("Concat", first, self.op("Transpose", patches, perm=[0, 2, 1]), axis=1)

    def block(self, tokens: str, at: str) -> str:
        seen = self.op("LayerNormalization", tokens, *self._layer(f"{at}.norm1"), epsilon=1e-6)
        parts = [self._linear(seen, f"{at}.attention.attention.{part}") for part in ("query", "key", "value")]
        seen = self.op("MultiHeadAttention", *parts, num_heads=HEADS, domain="com.microsoft")
        seen = self._linear(seen, f"{at}.attention.output.dense")
        tokens = self.op("Add", tokens, self.op("Mul", seen, self._weight(f"{at}.layer_scale1.lambda1")))
        seen = self.op("LayerNormalization", tokens, *self._layer(f"{at}.norm2"), epsilon=1e-6)
        seen = self._linear(self.op("Gelu", self._linear(seen, f"{at}.mlp.fc1")), f"{at}.mlp.fc2")
        return self.op("Add", tokens, self.op("Mul", seen, self._weight(f"{at}.layer_scale2.lambda1")))

    def _linear(self, tokens: str, at: str) -> str:
        weight, bias = self._layer(at)
        weight = self.op("Transpose", weight)
        if not self._eight_bit:
            return self.op("Add", self.op("MatMul", tokens, weight), bias)
        # Up to 63, not 127: without VNNI, pairs of products are added in 16 bits, and would saturate.
        step = self.op("Div", self.op("ReduceMax", self.op("Abs", weight), [0], keepdims=0), np.float32(63))
        levels = self.op("Cast", self.op("Round", self.op("Div", weight, step)), to=TensorProto.INT8)
        return self.op("DynamicQuantizeMatMul", tokens, levels, step, "", bias, domain="com.microsoft")

    def _layer(self, at: str) -> tuple[str, str]:
        return self._weight(f"{at}.weight"), self._weight(f"{at}.bias")

    def _weight(self, name: str) -> str:
        tensor = TensorProto(name=name, dims=self._weights[name].shape, data_type=TensorProto.FLOAT)
        tensor.data_location = TensorProto.EXTERNAL
        tensor.external_data.add(key="location", value="model.safetensors")
        self.constants.append(tensor)
        return name

    def _constant(self, value: Any) -> str:
        self.constants.append(numpy_helper.from_array(np.asarray(value), name := next(self._names)))
        return name
