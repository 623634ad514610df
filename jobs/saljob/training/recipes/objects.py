"""What the recipes of the networks that find objects share: their batches, their loss and their scores."""

from collections.abc import Callable
from typing import NamedTuple

from torch import Tensor
from torch.nn import functional as F

from saliency_lib.arrays import to_bytes
from saliency_lib.learned.feed import SIDE
from saliency_lib.metrics import Tally, Truth, score
from saljob.training.models.saliency import Prediction
from saljob.training.recipes.recipe import Scores
from saljob.training.tensors import DEVICE, planes_of, random_indices, resized

_COMPOSED_SHARE = 0.2
_COARSE_WEIGHT, _BOUNDARY_WEIGHT = 0.4, 3
_SMOOTHING = 0.0005  # of the picture's area; it keeps the IoU smooth where there is no object


class Tokenised(NamedTuple):
    examples: Tensor  # (N, side, side, 4) bytes
    tokens: Tensor  # DINOv2's

    def part(self, span: slice) -> Tokenised:
        return Tokenised(self.examples[span], self.tokens[span])

    def sample(self, count: int) -> tuple[Tensor, Tensor]:
        """Pick that many examples at random. Gives their planes and their tokens."""
        chosen = random_indices(self.examples, count)
        return planes_of(self.examples[chosen]), self.tokens[chosen].to(DEVICE)


class Examples(NamedTuple):
    real: Tokenised
    held_out: Tokenised
    scenes: Tokenised

    def sample(self, count: int) -> list[tuple[Tensor, Tensor]]:
        """Pick real photos, and then composed scenes."""
        composed = max(1, round(count * _COMPOSED_SHARE))
        return [self.real.sample(count - composed), self.scenes.sample(composed)]


def object_loss(found: Prediction, masks: Tensor) -> Tensor:
    coarse = found.coarse_logits.float()
    near = resized(F.avg_pool2d(masks, 16), masks.shape[2])
    fine_loss = _mask_loss(found.logits_at(masks.shape[2]), masks, 1 + _BOUNDARY_WEIGHT * (masks - near).abs())
    return fine_loss + _COARSE_WEIGHT * _mask_loss(coarse, F.adaptive_avg_pool2d(masks, coarse.shape[2]))


def object_scores(model: Callable[..., Prediction], examples: Tensor, *tokens: Tensor) -> Scores:
    tally = Tally()
    for some, *others in zip(*(part.split(20) for part in (examples, *tokens))):
        rgb = resized(planes_of(some[..., :3]), SIDE)
        logits = model(rgb, *(other.to(DEVICE).float() for other in others)).logits_at(examples.shape[1])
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
