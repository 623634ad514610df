"""A network as an ONNX file, which is both what runs and what fine-tuning starts from."""

import copy
import logging
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor, nn
from torch.nn import functional as F

from saliency_lib.learned.feed import SIDE
from saljob.commands.train import dinov2
from saljob.commands.train.mobilenet import fold_normalisation
from saljob.commands.train.networks import LargeHead


class _Probabilities(nn.Module):
    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, *inputs: Tensor) -> Tensor:
        # Logits enlarge with a sharp edge, where probabilities would blur.
        return F.interpolate(self.network(*inputs).logits, (SIDE, SIDE), mode="bilinear").sigmoid()


def to_onnx(network: nn.Module) -> bytes:
    """From `image`, RGB in [0, 1], to `saliency`, a probability."""
    network = copy.deepcopy(network).cpu().eval()
    fold_normalisation(network)
    inputs = {"image": torch.zeros(1, 3, SIDE, SIDE)}
    if isinstance(network, LargeHead):
        inputs["tokens"] = torch.zeros(1, *dinov2.TOKENS)
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # it warns that torchvision is missing
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            _Probabilities(network).eval(),
            tuple(inputs.values()),
            input_names=list(inputs),
            output_names=["saliency"],
            opset_version=18,
            optimize=False,  # that would rename the weights, and ONNX Runtime optimises as it loads
            verbose=False,
        )
    assert program
    model = program.model_proto
    onnx.helper.set_model_props(model, {"mean": "0", "deviation": "1"})
    _halve_weights(model.graph)
    _name_the_pooling(model.graph)
    for part in (model.graph, *model.graph.node, *model.graph.input, *model.graph.output):
        part.ClearField("metadata_props")  # stack traces, with this machine's paths
    model.graph.ClearField("value_info")
    return model.SerializeToString()


def load_weights(network: nn.Module, path: Path) -> None:
    """The file has every layer but the one that only the loss uses."""
    fold_normalisation(network)
    stored = {
        name: torch.tensor(numpy_helper.to_array(tensor)) for name, tensor in _weights_in(onnx.load(path))
    }
    network.load_state_dict(stored, strict=False)


def with_weights_of(network: nn.Module, path: Path) -> bytes:
    """The file that `network` was loaded from, with its weights as they are now."""
    model, weights = onnx.load(path), network.state_dict()
    for name, tensor in _weights_in(model):
        values = weights[name].cpu().numpy().astype(numpy_helper.to_array(tensor).dtype)
        tensor.CopyFrom(numpy_helper.from_array(values, tensor.name))
    model.producer_name = "saljob train"
    return model.SerializeToString()


def _weights_in(model: onnx.ModelProto) -> Iterator[tuple[str, TensorProto]]:
    for tensor in model.graph.initializer:
        if tensor.name.startswith("network."):
            yield tensor.name.removeprefix("network.").removesuffix(".half"), tensor


def _halve_weights(graph: onnx.GraphProto) -> None:
    """Store them in 16 bits. They are widened once, as the graph loads."""
    for tensor in graph.initializer:
        if tensor.data_type == TensorProto.FLOAT and len(tensor.dims) in (2, 4):
            name = tensor.name
            tensor.CopyFrom(
                numpy_helper.from_array(numpy_helper.to_array(tensor).astype(np.float16), f"{name}.half")
            )
            graph.node.insert(0, helper.make_node("Cast", [tensor.name], [name], to=TensorProto.FLOAT))


def _name_the_pooling(graph: onnx.GraphProto) -> None:
    """The exporter writes the gates' pooling as a mean, for which ONNX Runtime would reorder each tensor."""
    for node in graph.node:
        if node.op_type == "ReduceMean":
            node.CopyFrom(helper.make_node("GlobalAveragePool", node.input[:1], node.output))
