"""Tiny ONNX models with the traits of the real families. Each gives its normalised red channel."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper


def model(
    path, side=320, *, sigmoid=True, attention=False, outputs=1, last=False, half=False, gain=1, **saving
):
    kind, dtype = (TensorProto.FLOAT16, np.float16) if half else (TensorProto.FLOAT, np.float32)
    steps = [("Transpose", [], {"perm": [0, 3, 1, 2]})] * last + [("Conv", ["red"], {})]
    steps += [("Sigmoid", [], {})] * sigmoid
    nodes = [
        helper.make_node(op, [f"{i}", *more], [f"{i + 1}"], **options)
        for i, (op, more, options) in enumerate(steps)
    ]
    nodes += [helper.make_node("Softmax", ["1"], ["unused"])] * attention
    nodes += [helper.make_node("Identity", [f"{len(steps)}"], [f"map{i}"]) for i in range(outputs)]
    graph = helper.make_graph(
        nodes,
        "red",
        [helper.make_tensor_value_info("0", kind, [1, side, side, 3] if last else ["batch", 3, side, side])],
        [helper.make_tensor_value_info(f"map{i}", kind, None) for i in range(outputs)],
        [numpy_helper.from_array(np.array([gain, 0, 0], dtype).reshape(1, 3, 1, 1), "red")],
    )
    path.parent.mkdir(exist_ok=True)
    onnx.save(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9), path, **saving
    )
    return path
