"""What a worker does in `saljob eval`: existing maps in, scores out."""

from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from saljob.datasets.addresses import Address
from saljob.datasets.dataset import Need, Reader, read_ahead
from saljob.datasets.maps import MapReader
from saljob.engine.task import Task, TimeBox
from saljob.errors import BadImage, DamagedStore, explain
from saljob.scoring.scorer import ImageScoring, Scorer
from saljob.scoring.scores import Scores
from saljob.store.loader import Place
from saljob.summary import failures_of


class MaskItem(NamedTuple):
    number: int
    name: str
    size: int
    mask: Address
    photo: Address
    groups: tuple[str, ...] | None
    maps: tuple[Address | Place, ...]  # each method's address


@dataclass(frozen=True)
class ScoreMaps(Task[MaskItem, Scores]):
    result = Scores
    readers: dict[str, MapReader]  # by label
    scorer: Scorer
    photos: Reader[bytes] | None

    def prepare(self, cleanup: ExitStack) -> None:
        self.scorer.preload(self.scorer.names)

    def process(self, items: TimeBox[MaskItem], prepared: None) -> Scores:
        scores = Scores()
        for item in read_ahead(items, self._needs):
            photo = partial(self.photos.read, item.photo) if self.photos and item.photo is not None else None
            scoring = ImageScoring(self.scorer, item, photo)
            for (label, reader), address in zip(self.readers.items(), item.maps):
                try:
                    scoring.add(label, reader.read(address), reader)
                except (BadImage, DamagedStore, OSError, MemoryError) as error:
                    scores.failures += failures_of(item.name, [label], explain(error))
            scores += scoring.result()
        return scores

    def give_up(self, item: MaskItem, reason: str) -> Scores:
        return Scores(failures_of(item.name, self.readers, reason))

    def _needs(self, item: MaskItem) -> list[Need]:
        photo = [(self.photos, item.photo)] if self.photos and item.photo is not None else []
        return [(self.scorer.masks, item.mask), *photo, *zip(self.readers.values(), item.maps)]
