"""The training loop, which follows any recipe, and resumes from its checkpoint."""

import copy
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim.swa_utils import get_ema_multi_avg_fn

from saljob.storage.local import atomic_file
from saljob.training.muon import Muon
from saljob.training.recipes.recipe import Recipe, Scores
from saljob.training.tensors import DEVICE

_WARM_UP = 0.03  # of the training
_AVERAGED_SHARE = 0.1  # the weights that are kept are a running mean over about this much of the steps so far
_LARGEST_GRADIENT = 2
_CHECKPOINT_SECONDS = 10


@contextmanager
def _denormals_flushed() -> Iterator[None]:
    """Treat denormal floats as zero, since they would slow a processor's steps several times over."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)


class Trainer[Model: nn.Module]:
    def __init__(self, recipe: Recipe[Model], checkpoint: Path) -> None:
        self._recipe, self._checkpoint = recipe, checkpoint
        self._model = recipe.model.to(DEVICE, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.averaged: Model = copy.deepcopy(self._model).eval()
        self._optimisers = self._make_optimisers()
        self.steps, self.done, self.seconds = 0, 0.0, 0.0

    @_denormals_flushed()
    def train(self, seconds: float, progress: Callable[[float], None]) -> None:
        """Train to the schedule's last step, or for `seconds` in all if that is sooner. The rates fall to 0."""
        first = [values.clone() for values in _floats_of(self.averaged)]
        if self._checkpoint.exists():
            (self.steps, self.done, self.seconds), *states = torch.load(self._checkpoint, DEVICE)
            for part, state in zip(self._parts(), states):
                part.load_state_dict(state)
        means, values = _floats_of(self.averaged), _floats_of(self._model)
        started, saved = time.monotonic() - self.seconds, self.seconds
        while self.done < 1:
            self._step()
            get_ema_multi_avg_fn(1 - 1 / (1 + _AVERAGED_SHARE * self.steps))(means, values, None)
            self.steps, self.seconds = self.steps + 1, time.monotonic() - started
            self.done = min(1, max(self.steps / self._recipe.schedule.steps, self.seconds / seconds))
            if self.done == 1 or self.seconds > saved + _CHECKPOINT_SECONDS:
                self._save()
                saved = self.seconds
            progress(self.done)
        get_ema_multi_avg_fn(1 - self._recipe.schedule.kept)(means, first, None)

    @torch.no_grad()
    def validate(self) -> Scores:
        return self._recipe.validate(self.averaged)

    def export(self) -> dict[str, bytes]:
        return self._recipe.export(self.averaged)

    def _step(self) -> None:
        torch.manual_seed(self.steps)
        self._recipe.loss(self.done).backward()
        nn.utils.clip_grad_norm_(self._model.parameters(), _LARGEST_GRADIENT)
        for optimiser in self._optimisers:
            for group in optimiser.param_groups:
                group["lr"] = group["peak"] * min(self.done / _WARM_UP, 1 - self.done)
            optimiser.step()
            optimiser.zero_grad()

    def _make_optimisers(self) -> list[torch.optim.Optimizer]:
        """Give Muon the hidden layers that mix channels, and AdamW the rest."""
        schedule = self._recipe.schedule
        groups: dict[tuple[bool, float, float], list[Tensor]] = {}
        for name, weight in self._model.named_parameters():
            if weight.requires_grad:
                path = set(name.split("."))
                mixes = weight.ndim > 1 and min(weight.shape[:2]) > 4
                for_muon = mixes and not path & {"gate", "dinov2", "distillation", "output"}
                peak = schedule.backbone_rate if path & {"backbone", "dinov2"} else schedule.rate
                groups.setdefault((for_muon, peak, schedule.weight_decay * mixes), []).append(weight)
        muon, adamw = (
            [
                {"params": weights, "lr": 0.0, "peak": peak, "weight_decay": decay}
                for (for_muon, peak, decay), weights in groups.items()
                if for_muon == wanted
            ]
            for wanted in (True, False)
        )
        return [Muon(muon), torch.optim.AdamW(adamw, fused=True)]

    def _parts(self) -> list[Any]:
        return [self._model, self.averaged, *self._optimisers]

    def _save(self) -> None:
        with atomic_file(self._checkpoint) as file:
            torch.save(
                [(self.steps, self.done, self.seconds), *(part.state_dict() for part in self._parts())], file
            )


def _floats_of(model: nn.Module) -> list[Tensor]:
    return [values for values in model.state_dict().values() if values.is_floating_point()]
