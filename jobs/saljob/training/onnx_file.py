"""A network as an ONNX file, which is both what runs and what fine-tuning starts from."""

import copy
import logging
import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor, nn

from saliency_lib.learned.feed import SIDE
from saljob.training.models import dinov2
from saljob.training.models.edge import MattingNetwork, OutlineNetwork
from saljob.training.models.mobilenet import fold_normalisation
from saljob.training.models.saliency import LargeHead, Prediction, Small


class _Probabilities(nn.Module):
    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, *inputs: Tensor) -> Tensor:
        found = self.network(*inputs)
        return (found.logits_at(SIDE) if isinstance(found, Prediction) else found).sigmoid()


def saliency_file(network: Small | LargeHead, *, tokens: bool = False) -> bytes:
    """Export a graph from `image`, RGB in [0, 1], and DINOv2's `tokens` if it takes them, to probabilities."""
    return _exported(network, {"image": (3, SIDE, SIDE)} | ({"tokens": dinov2.TOKENS} if tokens else {}))


def edge_file(network: OutlineNetwork | MattingNetwork, side: int) -> bytes:
    return _exported(network, {"tile": (4, side, side)})


def load_small(path: Path) -> Small:
    network = Small()
    network.backbone.prune(torch.rand(2, 3, 64, 64))  # for the shapes alone
    return with_weights_from(path, network)


def with_weights_from[Network: nn.Module](path: Path, network: Network) -> Network:
    """Load every layer but the one that only the loss uses, which the file lacks."""
    fold_normalisation(network)
    stored = {
        name: torch.tensor(numpy_helper.to_array(tensor)) for name, tensor in _weights_in(onnx.load(path))
    }
    network.load_state_dict(stored, strict=False)
    return network


def _exported(network: nn.Module, inputs: Mapping[str, tuple[int, ...]]) -> bytes:
    network = copy.deepcopy(network).cpu().eval()
    fold_normalisation(network)
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # it warns that torchvision is missing
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            _Probabilities(network).eval(),
            tuple(torch.zeros(1, *shape) for shape in inputs.values()),
            input_names=list(inputs),
            output_names=["saliency"],
            opset_version=18,
            optimize=False,  # that would rename the weights, and ONNX Runtime optimises as it loads
            verbose=False,
        )
    assert program
    model = program.model_proto
    onnx.helper.set_model_props(model, {"mean": "0", "deviation": "1", "second_look": "true"})
    _halve_weights(model.graph)
    _name_the_pooling(model.graph)
    for part in (model.graph, *model.graph.node, *model.graph.input, *model.graph.output):
        part.ClearField("metadata_props")  # stack traces, with the exporting machine's paths
    model.graph.ClearField("value_info")
    return model.SerializeToString()


def updated_file(network: nn.Module, path: Path) -> bytes:
    """Copy the file that `network` was loaded from, with its weights as they are now."""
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
    """Store the weights in 16 bits. They are widened once, as the graph loads."""
    for tensor in graph.initializer:
        if tensor.data_type == TensorProto.FLOAT and len(tensor.dims) in (2, 4):
            name = tensor.name
            tensor.CopyFrom(
                numpy_helper.from_array(numpy_helper.to_array(tensor).astype(np.float16), f"{name}.half")
            )
            graph.node.insert(0, helper.make_node("Cast", [tensor.name], [name], to=TensorProto.FLOAT))


def _name_the_pooling(graph: onnx.GraphProto) -> None:
    """Turn the exporter's means back into pooling: for a mean, ONNX Runtime would reorder each tensor."""
    for node in graph.node:
        if node.op_type == "ReduceMean":
            node.CopyFrom(helper.make_node("GlobalAveragePool", node.input[:1], node.output))
