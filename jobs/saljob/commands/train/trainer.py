"""The training loop, for a shipped network and for a user's alike."""

import copy
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from saliency_lib.arrays import Bytes, Floats, to_bytes
from saliency_lib.learned.feed import SIDE
from saliency_lib.metrics import Tally, Truth, score
from saljob.commands.train import dinov2
from saljob.commands.train.batches import Batch
from saljob.commands.train.muon import Muon
from saljob.commands.train.networks import LargeHead, Prediction

_LAYOUT = torch.channels_last
_WARM_UP = 0.03  # of the training
_COARSE_WEIGHT = 0.4
_AVERAGED_SHARE = 0.1  # the weights that are kept are a running mean over about this much of the steps so far
_CHECKPOINT_SECONDS = 10


@dataclass(frozen=True)
class Recipe:
    epochs: float
    rate: float
    backbone_rate: float
    sides: tuple[int, ...] = (SIDE,)  # of the pictures, each for an equal part of the training
    batch: int = 16
    weight_decay: float = 0.05
    imitation: float = 0  # the weight of matching DINOv2's last tokens


@contextmanager
def _denormals_flushed() -> Iterator[None]:
    """They would slow a processor's steps several times over."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)


class Trainer:
    """The first `held_out` examples are for `validate` alone. `train` resumes from `checkpoint`."""

    def __init__(
        self,
        network: nn.Module,
        recipe: Recipe,
        examples: Bytes,
        held_out: int,
        checkpoint: Path,
        tokens: Floats | None = None,
    ) -> None:
        self._device = "cuda" if torch.cuda.is_available() else "cpu"
        self._network = network.to(self._device, memory_format=_LAYOUT)  # type: ignore[call-overload]
        self.averaged = copy.deepcopy(self._network).eval()
        self._imitator = nn.LazyConv2d(dinov2.WIDTH, 1, device=self._device)
        self._recipe, self._examples, self._tokens = recipe, examples, tokens
        self._held_out, self._checkpoint = held_out, checkpoint
        self._imitator(self._predict(self.averaged, self._batch(np.arange(1))).features)
        self._optimisers = self._make_optimisers()
        self.steps, self.done, self.seconds = 0, 0.0, 0.0

    @_denormals_flushed()
    def train(self, seconds: float, progress: Callable[[float], None]) -> None:
        """To the recipe's last epoch, or for `seconds` in all if that is sooner. The rates fall to 0."""
        if self._checkpoint.exists():
            (self.steps, self.done, self.seconds), *states = torch.load(self._checkpoint, self._device)
            for part, state in zip(self._parts(), states):
                part.load_state_dict(state)
        recipe, count = self._recipe, len(self._examples) - self._held_out
        batches = max(1, count // recipe.batch)
        started, saved = time.monotonic() - self.seconds, self.seconds
        while self.done < 1:
            epoch, at = divmod(self.steps, batches)
            order = self._held_out + np.random.default_rng(epoch).permutation(count)
            self._step(self._batch(order[at * recipe.batch :][: recipe.batch]))
            self.steps, self.seconds = self.steps + 1, time.monotonic() - started
            self.done = min(1, max(self.steps / (recipe.epochs * batches), self.seconds / seconds))
            if self.done == 1 or self.seconds > saved + _CHECKPOINT_SECONDS:
                self._save()
                saved = self.seconds
            progress(self.done)

    @torch.no_grad()
    def validate(self) -> dict[str, float]:
        """The averaged network's scores on the held-out examples, at the network's own size."""
        tally = Tally()
        for i in range(self._held_out):
            logits = self._predict(self.averaged, self._batch(np.array([i]))).logits
            saliency = F.interpolate(logits, (SIDE, SIDE), mode="bilinear").sigmoid()[0, 0].cpu().numpy()
            tally += Tally.of(score(to_bytes(saliency), Truth(self._examples[i, ..., 3] > 127)))
        return tally.scores()

    def _batch(self, chosen: Any) -> Batch:
        return Batch.of(self._examples, self._tokens, chosen, self._device)

    def _predict(self, network: Callable[..., Prediction], batch: Batch) -> Prediction:
        return network(batch.rgb, batch.tokens) if isinstance(self._network, LargeHead) else network(batch.rgb)

    def _step(self, batch: Batch) -> None:
        torch.manual_seed(self.steps)
        if isinstance(self._network, LargeHead):  # its tokens are of the whole, unchanged picture
            batch = batch.mirrored() if torch.rand(()) < 0.5 else batch
        else:
            batch = batch.varied(self._recipe.sides[int(self.done * len(self._recipe.sides))])
        found = self._predict(self._network, batch)
        loss = _mask_loss(found.logits, batch.mask) + _COARSE_WEIGHT * _mask_loss(
            found.coarse_logits, batch.mask
        )
        if self._recipe.imitation and batch.tokens is not None:
            loss += self._recipe.imitation * F.mse_loss(self._imitator(found.features), batch.tokens)
        loss.backward()
        nn.utils.clip_grad_norm_(self._network.parameters(), 2)
        for optimiser in self._optimisers:
            for group in optimiser.param_groups:
                group["lr"] = group["peak"] * min(self.done / _WARM_UP, 1 - self.done)
            optimiser.step()
            optimiser.zero_grad()
        share = 1 / (1 + _AVERAGED_SHARE * self.steps)
        for mean, value in zip(self.averaged.state_dict().values(), self._network.state_dict().values()):
            if mean.is_floating_point():
                mean.lerp_(value, share)

    def _make_optimisers(self) -> list[torch.optim.Optimizer]:
        """Muon for layers that mix channels, and AdamW for the rest."""
        recipe, mixing, others = self._recipe, [], []
        for name, weight in (*self._network.named_parameters(), *self._imitator.named_parameters()):
            if weight.requires_grad:
                peak = recipe.backbone_rate if name.startswith("backbone") else recipe.rate
                group = {"params": [weight], "peak": peak, "lr": 0.0}
                mixes = weight.ndim > 1 and min(weight.shape[:2]) > 4
                if mixes and "gate" not in name and "." in name:
                    mixing.append(group)
                else:
                    others.append({**group, "weight_decay": recipe.weight_decay * mixes})
        return [torch.optim.AdamW(others, fused=True), Muon(mixing, recipe.weight_decay)]

    def _parts(self) -> list[Any]:
        return [self._network, self.averaged, self._imitator, *self._optimisers]

    def _save(self) -> None:
        partial = self._checkpoint.with_suffix(".partial")
        torch.save(
            [(self.steps, self.done, self.seconds), *(part.state_dict() for part in self._parts())], partial
        )
        partial.replace(self._checkpoint)


def _mask_loss(logits: Tensor, mask: Tensor) -> Tensor:
    """Cross-entropy, and one less the soft intersection over union."""
    mask = F.avg_pool2d(mask, mask.shape[2] // logits.shape[2])
    found = logits.sigmoid()
    both = (found * mask).mean((1, 2, 3))
    either = (found + mask - found * mask).mean((1, 2, 3))
    empty = 0.005  # keeps the ratio smooth where there is no object
    return F.binary_cross_entropy_with_logits(logits, mask) + (1 - (both + empty) / (either + empty)).mean()
