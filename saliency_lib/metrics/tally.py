"""Scores of many images, in constant space."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from saliency_lib.arrays import Floats, Ints
from saliency_lib.metrics.image import Chosen, ImageScores, chosen_of
from saliency_lib.metrics.registry import SCORES

# Sums are whole multiples of 1/unit, so they come out the same in any order and grouping.
_UNIT, _UNIT_OF_COUNTS = 2**32, 2**22
_NONE = chosen_of(())


@dataclass(frozen=True)
class Tally:
    """Sums of per-image scores. Tallies of the same scores merge with `+`, and the empty one with any."""

    images: int = 0
    chosen: Chosen = _NONE
    sums: Ints | int = 0  # of the scalars, then the images that have each, then the curves

    @classmethod
    def of(cls, image: ImageScores) -> Tally:
        has = ~np.isnan(image.scalars)
        parts = np.where(has, image.scalars, 0) * _units(image.chosen), has, image.curves.ravel() * _UNIT
        return cls(1, image.chosen, np.rint(np.concatenate(parts)).astype(np.int64))

    def __add__(self, other: Tally) -> Tally:
        if self.chosen.names and other.chosen.names and self.chosen != other.chosen:
            raise ValueError(f"cannot add the scores {other.chosen.names} to {self.chosen.names}")
        return Tally(self.images + other.images, max(self.chosen, other.chosen), self.sums + other.sums)

    def __sub__(self, part: Tally) -> Tally:
        return self + Tally(-part.images, part.chosen, -part.sums)

    def curves(self) -> dict[str, Floats]:
        """Give each mean curve, by threshold from 0 to 255."""
        sums = np.atleast_1d(self.sums)[2 * len(self.chosen.scalars) :] if self.images else np.empty(0)
        return dict(zip(self.chosen.curves, sums.reshape(-1, 256) / (_UNIT * max(self.images, 1))))

    def scores(self) -> dict[str, float]:
        """Give every score of the collection, or none if it is empty."""
        if not self.images:
            return {}
        curves, count = self.curves(), len(self.chosen.scalars)
        sums, images = np.atleast_1d(self.sums)[: 2 * count].reshape(2, count)
        means = dict(zip(self.chosen.scalars, zip(sums / _units(self.chosen), images)))
        scores = {}
        for score in map(SCORES.__getitem__, self.chosen.names):
            if score.of is None:
                scores[score.name] = float(score.combined(*map(curves.__getitem__, score.curves)).max())
            else:
                total, images = means[score.name]
                scores[score.name] = float(total / images) if images else score.without_images
        return scores


@cache
def _units(chosen: Chosen) -> Floats:
    return np.array([_UNIT_OF_COUNTS if SCORES[name].is_count else _UNIT for name in chosen.scalars], float)
