"""`net` learns from the masks, while its deep features learn to imitate DINOv2's (feature distillation)."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from saliency_lib.learned.feed import SIDE
from saljob.training.augmentation import channels_rotated, mirrored_view, recoloured, varied_view
from saljob.training.models import dinov2
from saljob.training.models.saliency import WIDTHS, Prediction, Small, patch_grid
from saljob.training.onnx_file import saliency_file
from saljob.training.recipes.objects import Examples, object_loss, object_scores
from saljob.training.recipes.recipe import Recipe, Schedule, Scores
from saljob.training.tensors import mixed_precision

_SIDES = (224, 256, 256, SIDE)  # each for an equal part of the training
_FEATURE_WEIGHT = 2


class Student(nn.Module):
    """Holds `net`, and the layer by which its features are compared with DINOv2's."""

    def __init__(self, network: Small) -> None:
        super().__init__()
        self.network = network
        self.distillation = nn.Conv2d(WIDTHS[16], dinov2.WIDTH, 1)
        nn.init.zeros_(self.distillation.weight)  # random weights would upset features that are good already

    def forward(self, rgb: Tensor) -> Prediction:
        found = self.network(rgb)
        return found._replace(features=self.distillation(found.features))


class Net(Recipe[Student]):
    schedule = Schedule(steps=2400, batch=16, rate=7e-4, backbone_rate=1.2e-4, weight_decay=0.01, kept=0.4)

    def __init__(self, network: Small, examples: Examples) -> None:
        self.model, self._examples = Student(network), examples
        network.backbone.freeze(4)

    def loss(self, done: float) -> Tensor:
        side = _SIDES[int(done * len(_SIDES))]
        (photos, tokens), (scenes, _) = self._examples.sample(self.schedule.batch)
        view = varied_view(photos[:, 3:])
        photos, scenes = view.of(photos, side), mirrored_view(len(scenes)).of(scenes, side)
        taught = view.of(patch_grid(tokens[..., -dinov2.WIDTH :]).float(), side // 16)
        with mixed_precision():
            found = self.model(torch.cat([recoloured(photos[:, :3]), channels_rotated(scenes[:, :3])]))
        imitation = F.mse_loss(found.features[: len(taught)].float(), taught)
        return object_loss(found, torch.cat([photos[:, 3:], scenes[:, 3:]])) + _FEATURE_WEIGHT * imitation

    def validate(self, model: Student) -> Scores:
        return object_scores(model, self._examples.held_out.examples)

    def export(self, model: Student) -> dict[str, bytes]:
        return {"net.onnx": saliency_file(model.network)}
