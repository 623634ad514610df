"""Scoring each method's map of an image against its mask."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from saliency_lib.arrays import Bytes, resize
from saljob.errors import BadImage, explain
from saljob.files.decode import decode_mask
from saljob.files.folder import Folder
from saljob.ledger import JACKKNIFE_GROUPS, Ledger
from saljob.plans import Plan
from saljob.tasks.maps import check_proportions

if TYPE_CHECKING:
    from saliency_lib.metrics import ImageScores, Truth


class Scorer:
    """Call `open`, `add` for each method, then `close`. An image counts only if every method scored on it."""

    def __init__(self, plan: Plan, ledger: Ledger, read: Callable[[Folder, str], bytes]) -> None:
        self._plan, self._ledger, self._read = plan, ledger, read
        self._numbers: list[int] = []
        self._scalars: list[np.ndarray] = []

    def open(self, image: str, mask: str | None) -> None:
        self._image, self._mask, self._problem = image, mask, ""
        self._truth: Truth | None = None
        self._scores: dict[str, ImageScores] = {}
        self._resized: list[str] = []
        if mask and (scoring := self._plan.scoring):
            from saliency_lib.metrics import Truth  # here, so that a run without masks need not load Numba

            try:
                self._truth = Truth(decode_mask(self._read(scoring.masks, mask), scoring.level))
            except (BadImage, OSError, MemoryError) as error:
                self._problem = f"mask {mask}: {explain(error)}"

    def add(self, label: str, saliency: Bytes, *, from_file: bool = False) -> None:
        if self._problem:
            self._ledger.fail(self._image, [label], self._problem)
        if self._truth is None:
            return
        from saliency_lib.metrics import score

        shape = self._truth.mask.shape
        try:
            check_proportions(saliency, shape, "mask", any_square=from_file)
            self._scores[label] = score(resize(saliency, shape), self._truth)
        except (BadImage, MemoryError) as error:
            self._ledger.fail(self._image, [label], explain(error))
        if saliency.shape != shape:
            self._resized.append(label)

    def close(self, number: int) -> None:
        if self._truth is None or len(self._scores) < len(self._plan.labels):
            return
        from saliency_lib.metrics import Tally

        for_report = self._plan.scoring is not None and self._plan.scoring.for_report
        for label, scores in self._scores.items():
            self._ledger.count(label, int(number) % JACKKNIFE_GROUPS if for_report else 0, Tally.of(scores))
        self._ledger.resized.update(self._resized)
        if not self._truth.area:
            self._ledger.empty_masks.append(str(self._mask))
        if for_report:
            self._numbers.append(number)
            self._scalars.append(np.array([self._scores[label].row() for label in self._plan.labels]))

    def finish(self) -> None:
        if self._numbers:
            self._ledger.per_image.append((np.array(self._numbers), np.array(self._scalars)))
