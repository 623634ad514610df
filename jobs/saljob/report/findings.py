"""All that a report is made from."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from saljob.files.folder import Folder
from saljob.ledger import Ledger
from saljob.store.index import Rows
from saljob.summary import Summary

Column = tuple[Folder, NDArray[np.object_]]  # a folder, and each image's address in it or None


@dataclass
class Findings:
    summary: Summary
    ledger: Ledger
    names: NDArray[np.object_]
    photos: Column | None
    masks: Column | None
    mask_level: int
    maps: dict[str, Column]
    rows: dict[str, Rows]  # for the methods that come from a store

    @cached_property
    def per_image(self) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
        """The numbers of the scored images, in order, and their (images, methods, scalars) scores."""
        numbers, scores = (np.concatenate(parts) for parts in zip(*self.ledger.per_image))
        order = np.argsort(numbers)
        return numbers[order], scores[order]

    @property
    def is_scored(self) -> bool:
        return bool(self.ledger.per_image)

    def milliseconds(self) -> dict[str, float]:
        """Each method's mean time per image, where a store recorded it."""
        times = {label: rows["microseconds"][rows["segment"] != 0] for label, rows in self.rows.items()}
        return {label: float(each.mean()) / 1000 for label, each in times.items() if len(each)}
