"""Scoring each method's map of an image against its mask."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from saliency_lib.arrays import Bools, Bytes, resize
from saljob.datasets.dataset import Reader
from saljob.datasets.maps import MapReader
from saljob.errors import BadImage, explain
from saljob.scoring.scores import JACKKNIFE_GROUPS, Scores
from saljob.summary import failures_of


@dataclass(frozen=True)
class Scorer:
    """It imports Numba only on workers."""

    masks: Reader[Bools]
    methods: int  # an image counts only if all of them scored on it
    for_report: bool

    @staticmethod
    def preload() -> None:
        from saliency_lib.jit import compiling
        from saliency_lib.metrics import Truth, score

        with compiling():
            score(np.eye(4, dtype=np.uint8), Truth(np.tri(4, dtype=bool)))

    def score(self, number: int, image: str, mask: str, maps: Iterable[tuple[str, Bytes, MapReader]]) -> Scores:
        """`maps` gives each label, its map, and where that is from."""
        from saliency_lib.metrics import Tally, Truth, score

        result, scored, resized = Scores(), {}, []
        try:
            truth = Truth(self.masks.read(mask))
        except (BadImage, MemoryError) as error:
            return Scores(failures_of(image, [label for label, _, _ in maps], explain(error)))
        for label, saliency, source in maps:
            try:
                source.check_proportions(saliency, truth.mask.shape, "mask")
                scored[label] = score(resize(saliency, truth.mask.shape), truth)
            except (BadImage, MemoryError) as error:
                result.failures += failures_of(image, [label], explain(error))
            if saliency.shape != truth.mask.shape:
                resized.append(label)
        if len(scored) == self.methods:
            group = int(number) % JACKKNIFE_GROUPS if self.for_report else 0
            result.tallies = {(label, group): Tally.of(scores) for label, scores in scored.items()}
            result.resized.update(resized)
            result.empty_masks += [] if truth.area else [mask]
            if self.for_report:
                result.numbers.append(number)
                result.scalars.frombytes(np.array([scores.row() for scores in scored.values()]).tobytes())
        return result
