"""`net_large`: DINOv2's adapters and the head learn together from the masks."""

from collections.abc import Mapping
from typing import Any

from numpy.typing import NDArray
from safetensors.torch import save
from torch import Tensor

from saljob.training.models.dinov2_graph import backbone_graph
from saljob.training.models.saliency import Large
from saljob.training.onnx_file import saliency_file
from saljob.training.recipes.objects import Examples, mixed_batch, object_loss, object_scores
from saljob.training.recipes.recipe import Recipe, Schedule, Scores
from saljob.training.tensors import mixed_precision


class NetLarge(Recipe[Large]):
    schedule = Schedule(steps=3000, batch=96, rate=1.5e-3, backbone_rate=4e-4)

    def __init__(
        self, examples: Examples, dinov2: Mapping[str, NDArray[Any]], mobilenet: Mapping[str, Tensor]
    ) -> None:
        self.model, self._examples, self._dinov2 = Large(dinov2), examples, dinov2
        self.model.head.backbone.load_timm(mobilenet)

    def loss(self, done: float) -> Tensor:
        rgb, masks = mixed_batch(self._examples, self.schedule.batch)
        with mixed_precision():
            found = self.model(rgb)
        return object_loss(found, masks)

    def validate(self, model: Large) -> Scores:
        return object_scores(model, self._examples.held_out)

    def export(self, model: Large) -> dict[str, bytes]:
        adapters = {name: values.half().cpu() for name, values in model.dinov2.adapters().items()}
        return {
            "net_large.onnx": saliency_file(model.head, tokens=True),
            "net_large.safetensors": save(adapters),
            "dinov2-8-bit.onnx": backbone_graph(self._dinov2, eight_bit=True).SerializeToString(),
            "dinov2-float.onnx": backbone_graph(self._dinov2, eight_bit=False).SerializeToString(),
        }
