"""What the recipes of the networks that find objects share: their batches, their loss and their scores."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from saliency_lib.arrays import to_bytes
from saliency_lib.learned.feed import SIDE
from saliency_lib.metrics import Tally, Truth, score
from saljob.training.augmentation import channels_rotated, mirrored, recoloured, varied_view
from saljob.training.models.saliency import Prediction
from saljob.training.recipes.recipe import Scores
from saljob.training.tensors import planes_of, resized, sample

_COMPOSED_SHARE = 0.25
_COARSE_WEIGHT, _BOUNDARY_WEIGHT = 0.4, 3
_SMOOTHING = 0.0005  # of the picture's area; it keeps the IoU smooth where there is no object


class Examples(NamedTuple):
    """Training examples, each part as (N, side, side, 4) bytes."""

    real: Tensor
    held_out: Tensor
    scenes: Tensor


def real_batch(examples: Tensor, count: int, side: int) -> tuple[Tensor, Tensor]:
    """Draw varied photos and their masks."""
    planes = varied_view(sample(examples, count), side)
    return recoloured(planes[:, :3]), planes[:, 3:]


def mixed_batch(examples: Examples, count: int) -> tuple[Tensor, Tensor]:
    """Draw real photos, and then composed scenes, which are framed and coloured at random already."""
    composed = round(count * _COMPOSED_SHARE)
    rgb, masks = real_batch(examples.real, count - composed, SIDE)
    scenes = resized(mirrored(sample(examples.scenes, composed)), SIDE)
    return torch.cat([rgb, channels_rotated(scenes[:, :3])]), torch.cat([masks, scenes[:, 3:]])


def object_loss(found: Prediction, masks: Tensor) -> Tensor:
    coarse = found.coarse_logits.float()
    near = resized(F.avg_pool2d(masks, 16), masks.shape[2])
    fine_loss = _mask_loss(found.logits_at(masks.shape[2]), masks, 1 + _BOUNDARY_WEIGHT * (masks - near).abs())
    return fine_loss + _COARSE_WEIGHT * _mask_loss(coarse, F.adaptive_avg_pool2d(masks, coarse.shape[2]))


def object_scores(model: Callable[[Tensor], Prediction], examples: Tensor) -> Scores:
    tally = Tally()
    for some in examples.split(20):
        logits = model(resized(planes_of(some[..., :3]), SIDE)).logits_at(examples.shape[1])
        for saliency, mask in zip(logits.sigmoid()[:, 0].cpu().numpy(), some[..., 3].cpu().numpy()):
            tally += Tally.of(score(to_bytes(saliency), Truth(mask > 127)))
    return tally.scores()


def _mask_loss(logits: Tensor, masks: Tensor, weights: Tensor | float = 1) -> Tensor:
    """Add cross-entropy to one less the intersection over union, in a form that is least at a soft mask too."""
    entropy = (weights * F.binary_cross_entropy_with_logits(logits, masks, reduction="none")).mean()
    found = logits.sigmoid()
    wrong, either = (
        (weights * (found - masks).abs()).mean((1, 2, 3)),
        (weights * found.maximum(masks)).mean((1, 2, 3)),
    )
    return entropy + (wrong / (either + _SMOOTHING)).mean()
