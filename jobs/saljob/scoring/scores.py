"""Statistics that add, in whatever order they arrive."""

from array import array
from collections import Counter
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import NDArray

from saljob.summary import Failure, MethodSummary

if TYPE_CHECKING:
    from saliency_lib.metrics import Tally

JACKKNIFE_GROUPS = 40


@dataclass
class Scores:
    """Of one image, or of many after `+=`. Methods are known by their labels."""

    failures: list[Failure] = field(default_factory=list)
    empty_masks: list[str] = field(default_factory=list)
    resized: Counter[str] = field(default_factory=Counter)
    # By method and group of images. There is one group, unless a report needs them for its intervals.
    tallies: dict[tuple[str, int], Tally] = field(default_factory=dict)
    # Only for a report: the scored images' numbers, and their scores end to end.
    numbers: array[int] = field(default_factory=lambda: array("q"))
    scalars: array[float] = field(default_factory=lambda: array("d"))

    def __iadd__(self, other: Scores) -> Self:
        self.failures += other.failures
        self.empty_masks += other.empty_masks
        self.resized.update(other.resized)
        self.numbers += other.numbers
        self.scalars += other.scalars
        for key, tally in other.tallies.items():
            self.tallies[key] = self.tallies[key] + tally if key in self.tallies else tally
        return self

    def per_image(self, methods: int) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
        """The numbers of the scored images, in order, and their (images, methods, scalars) scores."""
        order = np.argsort(self.numbers)
        return np.asarray(self.numbers)[order], np.reshape(self.scalars, (len(order), methods, -1))[order]

    def groups(self, label: str) -> list[Tally]:
        return [self.tallies[key] for key in sorted(self.tallies) if key[0] == label]

    def total(self, label: str) -> Tally:
        from saliency_lib.metrics import Tally  # here, so that a run without masks need not load Numba

        return sum(self.groups(label), Tally())

    def curves(self, label: str) -> dict[str, list[float]]:
        return {name: curve.round(6).tolist() for name, curve in self.total(label).curves().items()}

    def summary(self, label: str) -> MethodSummary:
        total = self.total(label)
        return MethodSummary(scored=total.images, scores=total.scores(), resized=self.resized[label])
