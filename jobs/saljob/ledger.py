"""The reduce step: what workers found, merged in whatever order it arrives."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from saljob.summary import Failure, MethodSummary

if TYPE_CHECKING:
    from saliency_lib.metrics import Tally
    from saljob.store.index import Rows

JACKKNIFE_GROUPS = 40


@dataclass
class Ledger:
    """Of one partition, or of many after `+=`. Methods are known by their labels."""

    failures: list[Failure] = field(default_factory=list)
    empty_masks: list[str] = field(default_factory=list)
    computed: Counter[str] = field(default_factory=Counter)
    resized: Counter[str] = field(default_factory=Counter)
    rows: list[tuple[str, Rows]] = field(default_factory=list)  # for the index
    # By method and group of images. There is one group, unless a report needs them for its intervals.
    tallies: dict[tuple[str, int], Tally] = field(default_factory=dict)
    # Only for a report: image numbers, and their (images, methods, scalars) scores.
    per_image: list[tuple[NDArray[np.int64], NDArray[np.float64]]] = field(default_factory=list)

    def __iadd__(self, other: Ledger) -> Ledger:
        self.failures += other.failures
        self.empty_masks += other.empty_masks
        self.computed.update(other.computed)
        self.resized.update(other.resized)
        self.rows += other.rows
        self.per_image += other.per_image
        for (label, group), tally in other.tallies.items():
            self.count(label, group, tally)
        return self

    def fail(self, image: str, labels: list[str], reason: str) -> None:
        self.failures += [Failure(image=image, method=label, reason=reason) for label in labels]

    def count(self, label: str, group: int, tally: Tally) -> None:
        self.tallies[label, group] = (
            self.tallies[label, group] + tally if (label, group) in self.tallies else tally
        )

    def groups(self, label: str) -> list[Tally]:
        return [self.tallies[key] for key in sorted(self.tallies) if key[0] == label]

    def total(self, label: str) -> Tally:
        from saliency_lib.metrics import Tally  # here, so that a run without masks need not load Numba

        return sum(self.groups(label), Tally())

    def curves(self, label: str) -> dict[str, list[float]]:
        return {name: curve.round(6).tolist() for name, curve in self.total(label).curves().items()}

    def scored(self, label: str) -> MethodSummary:
        total = self.total(label)
        return MethodSummary(scored=total.images, scores=total.scores(), resized=self.resized[label])
