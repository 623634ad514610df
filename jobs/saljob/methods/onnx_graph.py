"""What an ONNX file tells of itself: its input's layout, and the family that it belongs to, if any."""

import os
from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import onnx
from onnx.external_data_helper import ExternalDataInfo, uses_external_data

from saliency_lib.learned.feed import IMAGENET_DEVIATION, IMAGENET_MEAN, Feed

if TYPE_CHECKING:
    from saliency_lib.learned.runtime import Session

# The convolutions of U²-Net's eleven blocks, by dilation; those of 1 are too many ways to count.
_NESTED_U = {2: 14, 4: 6, 8: 3}


class Family(NamedTuple):
    known_by: str
    side: int
    mean: tuple[float, ...]
    deviation: tuple[float, ...]
    output: int = 0


def load_model(path: str) -> onnx.ModelProto:
    """Load it with its external data, which ONNX itself refuses if it is a link, as in Hugging Face's cache."""
    model = onnx.load(path, load_external_data=False)
    for tensor in filter(uses_external_data, _tensors_in(model)):
        info = ExternalDataInfo(tensor)
        if os.path.isabs(info.location) or ".." in info.location.split("/"):
            raise ValueError("its weights lie outside its folder")
        with open(os.path.join(os.path.dirname(path), info.location), "rb") as file:
            file.seek(info.offset or 0)
            tensor.raw_data = file.read(info.length or -1)
        tensor.data_location = onnx.TensorProto.DEFAULT
        del tensor.external_data[:]
    return model


def family_of(model: onnx.ModelProto, file: str) -> Family | None:
    """Recognise a graph by its layers. Its side and its outputs alone tell nothing of how it was trained."""
    convolutions = [
        {each.name: each.ints for each in node.attribute} for node in model.graph.node if node.op_type == "Conv"
    ]
    dilations = Counter(max(each.get("dilations", [1])) for each in convolutions)
    names = " ".join(each.name for each in (*model.graph.node, *model.graph.initializer))
    if all(dilations[dilation] == count for dilation, count in _NESTED_U.items()):
        if all(max(each.get("strides", [1])) == 1 for each in convolutions):
            return Family("U²-Net's layers", 320, IMAGENET_MEAN, IMAGENET_DEVIATION)
        # IS-Net starts with a stride. Its models for photos and for anime have one graph, but not one feed.
        return (
            Family("IS-Net's layers and its name", 1024, (0.5,), (1,))
            if "isnet-general-use" in file.lower()
            else None
        )
    if "squeeze_module" in names and "decoder_block" in names:
        return Family("BiRefNet's layers", 1024, IMAGENET_MEAN, IMAGENET_DEVIATION, len(model.graph.output) - 1)
    if "lr_branch" in names and "hr_branch" in names:
        return Family("MODNet's layers", 512, (0.5,), (0.5,), len(model.graph.output) - 1)
    return None


def layout_of(session: Session) -> Feed:
    """Give the feed as far as the graph fixes it. A side of 0 is free."""
    inputs = session.get_inputs()
    shape = [length if isinstance(length, int) else 0 for length in inputs[0].shape] if len(inputs) == 1 else []
    dtype = {"tensor(float)": "float32", "tensor(float16)": "float16"}.get(inputs[0].type) if shape else None
    if len(shape) != 4 or 3 not in (shape[1], shape[3]) or not dtype:
        takes = " and ".join(f"{each.type} {each.shape}" for each in inputs) or "nothing"
        raise ValueError(f"it takes {takes}, not one RGB picture in floats")
    height, width = shape[2:] if shape[1] == 3 else shape[1:3]
    return Feed((height, width), channels_last=shape[1] != 3, dtype=dtype)


def _tensors_in(message: Any) -> Iterator[onnx.TensorProto]:
    if isinstance(message, onnx.TensorProto):
        yield message
        return
    for field, value in message.ListFields():
        for part in (value if field.is_repeated else [value]) if field.message_type else ():
            yield from _tensors_in(part)
