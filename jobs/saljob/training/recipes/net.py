"""`net` learns from the masks, and by distillation from the maps and features of `net_large`."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from saliency_lib.learned.feed import SIDE
from saljob.training.augmentation import recoloured, varied_view
from saljob.training.models import dinov2
from saljob.training.models.saliency import WIDTHS, Large, Prediction, Small
from saljob.training.onnx_file import saliency_file
from saljob.training.recipes.objects import Examples, mixed_batch, object_loss, object_scores
from saljob.training.recipes.recipe import Recipe, Schedule, Scores
from saljob.training.tensors import DEVICE, chance, mixed_precision, planes_of, resized, sample, uniform

_SIDES = (224, 224, 256, SIDE, SIDE)  # each for an equal part of the training
_UNLABELLED_SHARE = 0.25
_FEATURE_WEIGHT, _MAP_WEIGHT = 2, 1
_PRUNING_SAMPLE = 64


class Student(nn.Module):
    """Holds `net`, and the layer by which its features are compared with the teacher's."""

    def __init__(self) -> None:
        super().__init__()
        self.network = Small()
        self.distillation = nn.Conv2d(WIDTHS[16], dinov2.WIDTH, 1)

    def forward(self, rgb: Tensor) -> Prediction:
        found = self.network(rgb)
        return found._replace(features=self.distillation(found.features))


class Net(Recipe[Student]):
    schedule = Schedule(steps=7000, batch=128, rate=2e-3, backbone_rate=4e-4)

    def __init__(self, examples: Examples, teacher: Large, mobilenet: Mapping[str, Tensor]) -> None:
        self.model, self._examples, self._teacher = Student(), examples, teacher.to(DEVICE).eval()
        backbone = self.model.network.backbone
        backbone.load_timm(mobilenet)
        backbone.prune(planes_of(examples.real[:_PRUNING_SAMPLE, ..., :3]).cpu())
        backbone.freeze(4)

    def loss(self, done: float) -> Tensor:
        unlabelled, side = round(self.schedule.batch * _UNLABELLED_SHARE), _SIDES[int(done * len(_SIDES))]
        rgb, masks = mixed_batch(self._examples, self.schedule.batch - unlabelled)
        rgb = torch.cat([rgb, self._unlabelled_pictures(unlabelled)])
        with mixed_precision():
            with torch.no_grad():
                taught = self._teacher(rgb)
            found = self.model(resized(rgb, side))
        maps = taught.logits_at(side).sigmoid()
        features = resized(taught.features.float(), side // 16)
        return (
            object_loss(found, torch.cat([resized(masks, side), maps[len(masks) :]]))
            + _MAP_WEIGHT * F.binary_cross_entropy_with_logits(found.logits_at(side), maps)
            + _FEATURE_WEIGHT * F.mse_loss(found.features.float(), features)
        )

    def validate(self, model: Student) -> Scores:
        return object_scores(model, self._examples.held_out)

    def export(self, model: Student) -> dict[str, bytes]:
        return {"net.onnx": saliency_file(model.network)}

    def _unlabelled_pictures(self, count: int) -> Tensor:
        """Make pictures that only the teacher can label: close crops, blends, and two photos side by side."""
        rgb = recoloured(varied_view(sample(self._examples.real, count), SIDE, sizes=(0.3, 1.3))[:, :3])
        blend = uniform(0, 0.5, count, 1, 1, 1) * chance(0.5, count, 1, 1, 1)
        seam = torch.linspace(0, 1, SIDE, device=DEVICE) - uniform(0.3, 0.7, count, 1, 1, 1)
        return rgb.lerp(rgb.roll(1, 0), torch.where(chance(0.3, count, 1, 1, 1), (20 * seam).sigmoid(), blend))
