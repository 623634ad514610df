"""Scores of many images, in constant space."""

from dataclasses import dataclass, field

import numpy as np

from saliency_lib.arrays import Floats, Ints
from saliency_lib.metrics.confusion import f_measure
from saliency_lib.metrics.image import CURVES, SCALARS, ImageScores

# Sums are whole multiples of 1/_UNIT, so they come out the same in any order and grouping.
_UNIT = 2**32


@dataclass(frozen=True)
class Tally:
    """Sums of per-image scores. Tallies merge with `+`."""

    images: int = 0
    images_with_auc: int = 0
    scalar_sums: Ints = field(default_factory=lambda: np.zeros(len(SCALARS), np.int64))
    curve_sums: Ints = field(default_factory=lambda: np.zeros((len(CURVES), 256), np.int64))

    @classmethod
    def of(cls, image: ImageScores) -> Tally:
        scalars, curves = (np.rint(values * _UNIT).astype(np.int64) for values in (image.scalars, image.curves))
        return cls(1, int(image.has_auc), scalars, curves)

    def __add__(self, other: Tally) -> Tally:
        return Tally(
            self.images + other.images,
            self.images_with_auc + other.images_with_auc,
            self.scalar_sums + other.scalar_sums,
            self.curve_sums + other.curve_sums,
        )

    def __sub__(self, part: Tally) -> Tally:
        return self + Tally(-part.images, -part.images_with_auc, -part.scalar_sums, -part.curve_sums)

    def curves(self) -> dict[str, Floats]:
        """Each mean curve, by threshold from 0 to 255."""
        return dict(zip(CURVES, self.curve_sums / (_UNIT * max(self.images, 1))))

    def scores(self) -> dict[str, float]:
        """Every score of the collection; none if it is empty. `auc` is 0.5 if no mask has both classes."""
        if not self.images:
            return {}
        curves = self.curves()
        sums = dict(zip(SCALARS, self.scalar_sums / _UNIT))
        scores = {
            "max_f_pr": f_measure(curves["precision"], curves["recall"]).max(),
            "max_f": curves["f"].max(),
            "max_e": curves["e"].max(),
            **{name: total / self.images for name, total in sums.items()},
            "auc": sums["auc"] / self.images_with_auc if self.images_with_auc else 0.5,
        }
        return {name: float(value) for name, value in scores.items()}
