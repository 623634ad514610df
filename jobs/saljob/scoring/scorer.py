"""Scores each method's map of an image against its mask."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from saliency_lib import metrics
from saliency_lib.arrays import Bytes, bilinear
from saliency_lib.metrics.registry import USUAL
from saljob.datasets.dataset import Objects
from saljob.datasets.maps import MapReader
from saljob.datasets.masks import MaskFiles
from saljob.datasets.turned import UnclearTurn, lined_up
from saljob.errors import BadImage, explain
from saljob.scoring.groups import Grouping, size_group
from saljob.scoring.scores import JACKKNIFE_GROUPS, Scores
from saljob.summary import failures_of

if TYPE_CHECKING:
    from saliency_lib.metrics import ImageScores, Truth


class Scoring(NamedTuple):
    """What the user wants scored."""

    named: tuple[str, ...] = ()
    grouping: Grouping | None = None
    for_report: bool = False

    def scorer(self, masks: MaskFiles, methods: int) -> Scorer:
        names = (*USUAL, *(name for name in self.named if name not in USUAL))
        return Scorer(
            masks, methods, names, self.for_report, bool(self.grouping and self.grouping.by == "size")
        )

    def groups_of(self, names: Objects, data_set: str | None) -> Objects:
        return (
            self.grouping.groups_of(names, data_set)
            if self.grouping
            else np.broadcast_to(np.array(None), len(names))
        )


@dataclass(frozen=True)
class Scorer:
    """Scores maps against masks. It imports Numba only on workers."""

    masks: MaskFiles
    methods: int  # an image counts only if all of them scored on it
    names: tuple[str, ...]
    for_report: bool
    by_size: bool

    @staticmethod
    def preload(names: tuple[str, ...] = ()) -> None:
        from saliency_lib.jit import compiling

        with compiling():
            metrics.score(np.eye(4, dtype=np.uint8), metrics.Truth(np.tri(4, dtype=bool)), (*USUAL, *names))


class ImageScoring:
    """Scores one image's maps as they come, so that only one is held at a time."""

    def __init__(self, scorer: Scorer, item: Any, photo: Callable[[], bytes] | None) -> None:
        """Start on one image.

        `item` has a `number`, `name`, `mask` and `groups`. `photo` reads its file, for its EXIF.
        """
        self._scorer, self._item, self._result = scorer, item, Scores()
        self._scored: dict[str, ImageScores] = {}
        self._resized: list[str] = []
        self._truth: Truth | Exception
        try:
            alpha = _lined_up(scorer.masks.alpha(item.mask), photo, scorer.masks.meaning.drawn_on)
            self._truth = metrics.Truth.of_alpha(alpha)
        except (BadImage, MemoryError) as error:
            self._truth = error

    def add(self, label: str, saliency: Bytes, source: MapReader) -> None:
        try:
            if isinstance(truth := self._truth, Exception):
                raise truth
            source.check_proportions(saliency, truth.mask.shape, "mask")
            self._scored[label] = metrics.score(bilinear(saliency, truth.mask.shape), truth, self._scorer.names)
            if saliency.shape != truth.mask.shape:
                self._resized.append(label)
        except (BadImage, MemoryError) as error:
            self._result.failures += failures_of(self._item.name, [label], explain(error))

    def result(self) -> Scores:
        result, item, scorer, truth = self._result, self._item, self._scorer, self._truth
        if len(self._scored) < scorer.methods or isinstance(truth, Exception):
            return result
        tallies = {label: metrics.Tally.of(scores) for label, scores in self._scored.items()}
        part = int(item.number) % JACKKNIFE_GROUPS if scorer.for_report else 0
        groups = [size_group(truth.area / truth.mask.size)] if scorer.by_size else item.groups or ()
        result.tallies = {(label, part): tally for label, tally in tallies.items()}
        result.grouped = {(label, group): tally for label, tally in tallies.items() for group in groups}
        result.resized.update(self._resized)
        result.empty_masks += [] if truth.area else [str(item.mask)]
        if scorer.for_report:
            result.numbers.append(item.number)
            result.areas.extend([truth.area, truth.mask.size])
            result.scalars.frombytes(np.array([scores.scalars for scores in self._scored.values()]).tobytes())
        return result


def _lined_up(mask: Bytes, photo: Callable[[], bytes] | None, drawn_on: str | None) -> Bytes:
    try:
        return lined_up(mask, photo(), drawn_on) if photo and drawn_on != "upright" else mask
    except UnclearTurn:
        raise
    except BadImage, OSError:  # maps can be scored where their photos are not at hand
        return mask
