"""Statistics that add, in whatever order they arrive."""

from array import array
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from saljob.scoring.groups import in_order
from saljob.summary import Failure, MethodSummary

if TYPE_CHECKING:
    from saliency_lib.metrics import Tally

JACKKNIFE_GROUPS = 40


@dataclass
class Scores:
    """The scores of one image, or of many after `+=`. Methods are known by their labels."""

    failures: list[Failure] = field(default_factory=list)
    empty_masks: list[str] = field(default_factory=list)
    resized: Counter[str] = field(default_factory=Counter)
    # By method and part of the images. There is one part, unless a report needs them for its intervals.
    tallies: dict[tuple[str, int], Tally] = field(default_factory=dict)
    grouped: dict[tuple[str, str], Tally] = field(default_factory=dict)  # by method, and the user's groups
    # Only for a report: the scored images' numbers, their objects' and their own pixels, and their scores.
    areas: array[int] = field(default_factory=lambda: array("q"))
    numbers: array[int] = field(default_factory=lambda: array("q"))
    scalars: array[float] = field(default_factory=lambda: array("d"))

    def __iadd__(self, other: Scores) -> Self:
        self.failures += other.failures
        self.empty_masks += other.empty_masks
        self.resized.update(other.resized)
        self.numbers += other.numbers
        self.scalars += other.scalars
        self.areas += other.areas
        parts: Any = (self.tallies, other.tallies), (self.grouped, other.grouped)
        for ours, theirs in parts:
            for key, tally in theirs.items():
                ours[key] = ours[key] + tally if key in ours else tally
        return self

    def per_image(self, methods: int) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
        """Give the numbers of the scored images, in order, and their (images, methods, scalars) scores."""
        order = np.argsort(self.numbers)
        return np.asarray(self.numbers)[order], np.reshape(self.scalars, (len(order), methods, -1))[order]

    def object_areas(self) -> NDArray[np.int64]:
        """Give (images, 2) pixels of the object and of the picture, in the same order."""
        return np.reshape(self.areas, (-1, 2))[np.argsort(self.numbers)]

    def parts(self, label: str) -> list[Tally]:
        return [self.tallies[key] for key in sorted(self.tallies) if key[0] == label]

    def total(self, label: str) -> Tally:
        from saliency_lib.metrics import Tally  # here, so that a run without masks need not load Numba

        return sum(self.parts(label), Tally())

    def curves(self, label: str) -> dict[str, list[float]]:
        return {name: curve.round(6).tolist() for name, curve in self.total(label).curves().items()}

    def summary(self, label: str) -> MethodSummary:
        return pooled([self], label) | MethodSummary(resized=self.resized[label])


def pooled(sets: Sequence[Scores], label: str) -> MethodSummary:
    """Sum up one method's scores, with every image of every set counting once."""

    def summed(tallies: list[Tally]) -> MethodSummary:
        total = sum(tallies[1:], tallies[0])
        return MethodSummary(scored=total.images, scores=total.scores())

    summary = summed([each.total(label) for each in sets])
    if groups := in_order({group for each in sets for whose, group in each.grouped if whose == label}):
        summary["groups"] = {
            group: summed([each.grouped[label, group] for each in sets if (label, group) in each.grouped])
            for group in groups
        }
    return summary
