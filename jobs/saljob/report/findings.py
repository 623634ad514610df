"""All that a report is made from."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from saljob.datasets.dataset import Objects, Reader
from saljob.datasets.maps import Maps
from saljob.scoring.scores import Scores
from saljob.summary import Summary

type Column = tuple[Reader[Any], Objects]  # and each image's address, or None


@dataclass
class Findings:
    """What a report shows of one data set. Every column is in the order of `names`."""

    summary: Summary
    scores: Scores
    names: Objects
    photos: Column | None
    masks: Column | None
    maps: Sequence[Maps]
    confidences: NDArray[np.float32] | None = None  # (images, methods) where there are no masks; NaN for no map

    @cached_property
    def per_image(self) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
        return self.scores.per_image(len(self.maps))

    @cached_property
    def scalars(self) -> tuple[str, ...]:
        """The names of the scores that each image has."""
        return self.scores.total(self.maps[0].label).chosen.scalars

    @property
    def is_scored(self) -> bool:
        return bool(self.scores.numbers)

    def milliseconds(self) -> dict[str, float]:
        """Give each method's mean time per image, where a store recorded it."""
        return {maps.label: maps.milliseconds for maps in self.maps if maps.milliseconds is not None}
