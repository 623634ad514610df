"""Follows the fine-tuning recipe until a deadline."""

import time
from pathlib import Path

import torch

from saliency_lib.arrays import Bytes
from saljob.engine.task import ProgressHook
from saljob.training.recipes.fine_tuning import FineTuning
from saljob.training.recipes.recipe import Scores
from saljob.training.trainer import Trainer

_SPARE_SECONDS = 2  # for the last step, and for writing


def fine_tune(
    examples: Bytes, name: str, checkpoint: Path, deadline: float, progress: ProgressHook | None
) -> tuple[Scores, Scores, bytes]:
    """Give the held-out scores before and after, and the ONNX file. Time that a checkpoint has used counts."""

    def report(done: float) -> None:
        if progress:
            progress(seen := trainer.steps * recipe.schedule.batch, round(seen / done))

    with torch.random.fork_rng():
        trainer = Trainer(recipe := FineTuning(examples, name), checkpoint)
        started, before = time.monotonic(), trainer.validate()
        now = time.monotonic()
        trainer.train(max(deadline - now - (now - started) - _SPARE_SECONDS, 1e-3), report)
        return before, trainer.validate(), trainer.export()[name]
