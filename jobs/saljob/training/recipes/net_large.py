"""The head of `net_large` learns from the masks, on stored tokens."""

import torch
from torch import Tensor

from saliency_lib.learned.backbone import backbone_weights
from saliency_lib.learned.feed import SIDE
from saljob.training.models.dinov2 import backbone_graph
from saljob.training.models.saliency import LargeHead
from saljob.training.onnx_file import saliency_file
from saljob.training.recipes.objects import Examples, object_loss, object_scores
from saljob.training.recipes.recipe import Recipe, Schedule, Scores
from saljob.training.tensors import mixed_precision, resized


class NetLarge(Recipe[LargeHead]):
    schedule = Schedule(steps=1000, batch=12, rate=4e-4, weight_decay=0.01)

    def __init__(self, head: LargeHead, examples: Examples) -> None:
        self.model, self._examples = head, examples
        head.backbone.freeze(8)

    def loss(self, done: float) -> Tensor:
        planes, tokens = (torch.cat(part) for part in zip(*self._examples.sample(self.schedule.batch)))
        rgb, masks = resized(planes, SIDE).split(3, 1)
        with mixed_precision():
            found = self.model(rgb, tokens.float())
        return object_loss(found, masks)

    def validate(self, model: LargeHead) -> Scores:
        return object_scores(model, *self._examples.held_out)

    def export(self, model: LargeHead) -> dict[str, bytes]:
        weights = backbone_weights()
        return {
            "net_large.onnx": saliency_file(model, tokens=True),
            "dinov2-8-bit.onnx": backbone_graph(weights, eight_bit=True).SerializeToString(),
            "dinov2-float.onnx": backbone_graph(weights, eight_bit=False).SerializeToString(),
        }
