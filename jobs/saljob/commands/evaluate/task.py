"""What a worker does in `saljob eval`: existing maps in, scores out."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any, NamedTuple

from saliency_lib.arrays import Bytes
from saljob.datasets.dataset import Reader, read_ahead
from saljob.datasets.maps import MapReader
from saljob.engine.task import Task, TimeBox
from saljob.errors import BadImage, DamagedStore, explain
from saljob.scoring.scorer import Scorer
from saljob.scoring.scores import Scores
from saljob.summary import failures_of


class MaskItem(NamedTuple):
    number: int
    name: str
    size: int
    mask: Any
    maps: tuple[Any, ...]  # each method's address


@dataclass(frozen=True)
class ScoreMaps(Task[MaskItem, Scores]):
    result = Scores
    readers: dict[str, MapReader]  # by label
    scorer: Scorer

    def prepare(self, cleanup: ExitStack) -> None:
        self.scorer.preload()

    def process(self, items: TimeBox[MaskItem], prepared: None) -> Scores:
        def maps_of(item: MaskItem) -> Iterator[tuple[str, Bytes, MapReader]]:
            for (label, reader), address in zip(self.readers.items(), item.maps):
                try:
                    yield label, reader.read(address), reader
                except (BadImage, DamagedStore, OSError, MemoryError) as error:
                    scores.failures += failures_of(item.name, [label], explain(error))

        scores = Scores()
        for item in read_ahead(items, self._needs):
            scores += self.scorer.score(item.number, item.name, item.mask, maps_of(item))
        return scores

    def give_up(self, item: MaskItem, reason: str) -> Scores:
        return Scores(failures_of(item.name, self.readers, reason))

    def _needs(self, item: MaskItem) -> list[tuple[Reader[Any], Any]]:
        return [(self.scorer.masks, item.mask), *zip(self.readers.values(), item.maps)]
