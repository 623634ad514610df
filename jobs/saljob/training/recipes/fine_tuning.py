"""A user's own model starts as `net`, and learns from the user's masks."""

import torch
from torch import Tensor

from saliency_lib import METHODS
from saliency_lib.arrays import Bytes
from saliency_lib.learned.feed import SIDE
from saljob.training.augmentation import recoloured, varied_view
from saljob.training.examples import held_out
from saljob.training.models.saliency import Small
from saljob.training.onnx_file import load_small, updated_file
from saljob.training.recipes.objects import object_loss, object_scores
from saljob.training.recipes.recipe import Recipe, Schedule, Scores
from saljob.training.tensors import mixed_precision, planes_of, random_indices

_EPOCHS, _BATCH = 100, 8
_SIDES = (256, 256, 256, SIDE)  # each for an equal part of the training


class FineTuning(Recipe[Small]):
    def __init__(self, examples: Bytes, name: str) -> None:
        """Start from the shipped `net`. The first examples are held out. `name` is that of the file to make."""
        self._held_out, self._examples = torch.from_numpy(examples).tensor_split([held_out(len(examples))])
        self._name = name
        self.model = load_small(METHODS["net"].weights)
        self.model.backbone.freeze(4)
        steps = _EPOCHS * max(1, len(self._examples) // _BATCH)
        self.schedule = Schedule(steps, _BATCH, rate=5e-4, backbone_rate=1e-4, weight_decay=0)

    def loss(self, done: float) -> Tensor:
        planes = planes_of(self._examples[random_indices(self._examples, _BATCH)])
        rgb, masks = varied_view(planes[:, 3:]).of(planes, _SIDES[int(done * len(_SIDES))]).split(3, 1)
        with mixed_precision():
            found = self.model(recoloured(rgb))
        return object_loss(found, masks)

    def validate(self, model: Small) -> Scores:
        return object_scores(model, self._held_out)

    def export(self, model: Small) -> dict[str, bytes]:
        return {self._name: updated_file(model, METHODS["net"].weights)}
