"""Scoring each method's map of an image against its mask."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from saliency_lib.arrays import Bytes, bilinear
from saljob.datasets.labels import HALF
from saljob.datasets.maps import MapReader
from saljob.datasets.masks import MaskFiles
from saljob.datasets.turned import UnclearTurn, lined_up
from saljob.errors import BadImage, explain
from saljob.scoring.scores import JACKKNIFE_GROUPS, Scores
from saljob.summary import failures_of


@dataclass(frozen=True)
class Scorer:
    """It imports Numba only on workers."""

    masks: MaskFiles
    methods: int  # an image counts only if all of them scored on it
    for_report: bool

    @staticmethod
    def preload() -> None:
        from saliency_lib.jit import compiling
        from saliency_lib.metrics import Truth, score

        with compiling():
            score(np.eye(4, dtype=np.uint8), Truth(np.tri(4, dtype=bool)))

    def begin(self, number: int, image: str, mask: Any, photo: Callable[[], bytes] | None) -> ImageScoring:
        """`photo` reads the image's file, if that is known, to see whether EXIF turns it."""
        return ImageScoring(self, number, image, mask, photo)


class ImageScoring:
    """Scores one image's maps as they come, so that only one is held at a time."""

    def __init__(
        self, scorer: Scorer, number: int, image: str, mask: Any, photo: Callable[[], bytes] | None
    ) -> None:
        from saliency_lib.metrics import Truth

        self._scorer, self._number, self._image, self._mask = scorer, number, image, mask
        self._result = Scores()
        self._scored: dict[str, Any] = {}
        self._resized: list[str] = []
        self._truth: Truth | Exception
        try:
            self._truth = Truth(
                _lined_up(scorer.masks.alpha(mask), photo, scorer.masks.meaning.drawn_on) > HALF
            )
        except (BadImage, MemoryError) as error:
            self._truth = error

    def add(self, label: str, saliency: Bytes, source: MapReader) -> None:
        from saliency_lib.metrics import score

        try:
            if isinstance(truth := self._truth, Exception):
                raise truth
            source.check_proportions(saliency, truth.mask.shape, "mask")
            self._scored[label] = score(bilinear(saliency, truth.mask.shape), truth)
            if saliency.shape != truth.mask.shape:
                self._resized.append(label)
        except (BadImage, MemoryError) as error:
            self._result.failures += failures_of(self._image, [label], explain(error))

    def result(self) -> Scores:
        from saliency_lib.metrics import Tally

        result, scored, for_report = self._result, self._scored, self._scorer.for_report
        if len(scored) == self._scorer.methods and not isinstance(self._truth, Exception):
            group = int(self._number) % JACKKNIFE_GROUPS if for_report else 0
            result.tallies = {(label, group): Tally.of(scores) for label, scores in scored.items()}
            result.resized.update(self._resized)
            result.empty_masks += (
                [] if self._truth.area else [self._image if isinstance(self._mask, bytes) else str(self._mask)]
            )
            if for_report:
                result.numbers.append(self._number)
                result.scalars.frombytes(np.array([scores.row() for scores in scored.values()]).tobytes())
        return result


def _lined_up(mask: Bytes, photo: Callable[[], bytes] | None, drawn_on: str | None) -> Bytes:
    try:
        return lined_up(mask, photo(), drawn_on) if photo and drawn_on != "upright" else mask
    except UnclearTurn:
        raise
    except BadImage, OSError:  # maps can be scored where their photos are not at hand
        return mask
