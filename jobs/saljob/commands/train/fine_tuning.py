"""From `net` to a user's own model."""

import time
from pathlib import Path

import torch

from saliency_lib import METHODS
from saliency_lib.arrays import Bytes
from saljob.commands.train.networks import Small
from saljob.commands.train.onnx_file import load_weights, with_weights_of
from saljob.commands.train.trainer import Recipe, Trainer
from saljob.engine.task import ProgressHook

_RECIPE = Recipe(epochs=100, rate=5e-4, backbone_rate=1e-4, sides=(256, 256, 256, 320), batch=8, weight_decay=0)
_SPARE_SECONDS = 2  # for the last step, and for writing

type Scores = dict[str, float]


def shipped_network() -> Small:
    network = Small()
    network.backbone.prune(torch.rand(2, 3, 64, 64))  # for the shapes alone
    load_weights(network, METHODS["net"].weights)
    network.backbone.freeze(4)
    return network


def fine_tune(
    examples: Bytes, held_out: int, checkpoint: Path, deadline: float, progress: ProgressHook | None
) -> tuple[Scores, Scores, bytes]:
    """The held-out scores before and after, and the ONNX file. Time that a checkpoint has used counts."""

    def report(done: float) -> None:
        if progress:
            progress(seen := trainer.steps * _RECIPE.batch, round(seen / done))

    with torch.random.fork_rng():
        trainer = Trainer(shipped_network(), _RECIPE, examples, held_out, checkpoint)
        started, before = time.monotonic(), trainer.validate()
        now = time.monotonic()
        trainer.train(max(deadline - now - (now - started) - _SPARE_SECONDS, 1e-3), report)
        return before, trainer.validate(), with_weights_of(trainer.averaged, METHODS["net"].weights)
