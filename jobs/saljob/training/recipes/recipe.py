"""What the trainer needs to know of a network."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from torch import Tensor, nn

type Scores = dict[str, float]


@dataclass(frozen=True)
class Schedule:
    steps: int
    batch: int
    rate: float
    backbone_rate: float = 0  # for layers that were trained before
    weight_decay: float = 0.05
    kept: float = 0  # the starting weights' share in the result (Wortsman et al. 2022)


class Recipe[Model: nn.Module](ABC):
    model: Model
    schedule: Schedule

    @abstractmethod
    def loss(self, done: float) -> Tensor:
        """Draw a batch, and give the model's loss on it. `done` is the share of the training that is over."""

    @abstractmethod
    def validate(self, model: Model) -> Scores:
        """Score the trained model on examples that it has not seen."""

    @abstractmethod
    def export(self, model: Model) -> dict[str, bytes]:
        """Give the trained model's files, by name."""
