"""Tiny ONNX models with the layers that tell the real families. Each gives its normalised red channel."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper


def model(
    path, side=320, family="U²-Net", *, sigmoid=True, outputs=(1,), gains=(1,), last=False, half=False, **saving
):
    """`outputs` has the stride of each, and `gains` that of each channel."""
    kind, dtype = (TensorProto.FLOAT16, np.float16) if half else (TensorProto.FLOAT, np.float32)
    steps = [("Transpose", [], {"perm": [0, 3, 1, 2]})] * last + [("Conv", ["red"], {})]
    steps += [("Sigmoid", [], {})] * sigmoid
    nodes = [
        helper.make_node(op, [f"{i}", *more], [f"{i + 1}"], **options)
        for i, (op, more, options) in enumerate(steps)
    ]
    found = f"{len(steps)}"
    nodes += [
        helper.make_node("MaxPool", [found], [f"map{i}"], kernel_shape=[1, 1], strides=[stride] * 2)
        for i, stride in enumerate(outputs)
    ]
    dilations = [2] * 14 + [4] * 6 + [8] * 3 if family in ("U²-Net", "IS-Net") else []
    nodes += [
        helper.make_node(
            "Conv",
            [f"{int(last)}", "red"],
            [f"unused{i}"],
            dilations=[each] * 2,
            strides=[1 + (family == "IS-Net")] * 2,
        )
        for i, each in enumerate(dilations)
    ]
    nodes[0].name = {"BiRefNet": "/squeeze_module/decoder_block4", "MODNet": "/lr_branch/hr_branch"}.get(
        family, ""
    )
    graph = helper.make_graph(
        nodes,
        "red",
        [helper.make_tensor_value_info("0", kind, [1, side, side, 3] if last else ["batch", 3, side, side])],
        [helper.make_tensor_value_info(f"map{i}", kind, None) for i in range(len(outputs))],
        [
            numpy_helper.from_array(
                np.array([[gain, 0, 0] for gain in gains], dtype).reshape(-1, 3, 1, 1), "red"
            )
        ],
    )
    path.parent.mkdir(exist_ok=True)
    onnx.save(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9), path, **saving
    )
    return path
