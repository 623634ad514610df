"""What a worker does with each image of a run: decode, method, store and score."""

import sys
import time
import traceback
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from saliency_lib.arrays import Bytes, resize
from saljob.commands.run.moves import Sightings
from saljob.datasets.dataset import Reader, read_ahead
from saljob.datasets.image import Image
from saljob.datasets.maps import MapReader
from saljob.engine.task import Sum, Task, TimeBox, show_life
from saljob.errors import BadImage, DamagedStore, SaljobError, explain
from saljob.hashing import digest
from saljob.methods.method import FileNoter, MapMaker, Method
from saljob.scoring.scorer import Scorer
from saljob.scoring.scores import Scores
from saljob.store import index
from saljob.store.index import Rows
from saljob.store.loader import place_of
from saljob.store.lock import Lock
from saljob.store.maps import StoredMapReader
from saljob.store.method import StoredMethod
from saljob.store.segments import FULL, Origin
from saljob.summary import Failure, failures_of

_COMMIT_SECONDS = 4  # the most work that a kill may lose, where partitions are long
_LEAST_PATIENCE = 10  # seconds, for reading and decoding


class ImageItem(NamedTuple):
    number: int  # in the run's listing
    name: str
    address: Any
    size: int
    mask: Any  # an address, or None
    inputs: tuple[Any, ...]  # for each of the run's, an address, or a BadImage that says why there is none
    stamps: NDArray[np.uint64]  # for each method, of the files that its map is made from
    known: Rows  # for each method, what the store has


@dataclass
class Outcome(Sum):
    """Of one partition, or of many after `+=`."""

    failures: list[Failure] = field(default_factory=list)
    computed: Counter[str] = field(default_factory=Counter)
    rows: list[tuple[str, Rows]] = field(default_factory=list)  # by label, to replace the index's
    sightings: Sightings = field(default_factory=list)
    errors: list[tuple[str, str, str]] = field(default_factory=list)  # a method's own: label, reason, traceback
    scores: Scores = field(default_factory=Scores)


@dataclass(frozen=True)
class MakeMaps(Task[ImageItem, Outcome]):
    result = Outcome
    methods: list[Method]
    stored: list[StoredMethod]
    lock: Lock
    photos: Reader[bytes]
    inputs: dict[str, MapReader]
    scorer: Scorer | None
    seconds: float  # for a method on one image

    @property
    def patience(self) -> float:
        return max(self.seconds, _LEAST_PATIENCE)

    def prepare(self, cleanup: ExitStack) -> list[MapMaker]:
        self.lock.await_sight()
        return self.loaded(cleanup, [stored.note_files for stored in self.stored])

    def loaded(self, cleanup: ExitStack, noters: list[FileNoter]) -> list[MapMaker]:
        if self.scorer:
            self.scorer.preload()
        return [method.load(cleanup, noter) for method, noter in zip(self.methods, noters)]

    def process(self, items: TimeBox[ImageItem], prepared: list[MapMaker]) -> Outcome:
        outcome, seen, commit_by = Outcome(), [], time.monotonic() + _COMMIT_SECONDS
        lanes = [_Lane(*parts, self.inputs) for parts in zip(self.methods, self.stored, prepared)]

        def maps_of(item: ImageItem, image: Image) -> Iterator[tuple[str, Bytes, MapReader]]:
            nonlocal commit_by
            for lane, known, stamp in zip(lanes, item.known, item.stamps):
                try:
                    if (saliency := lane.reuse_or_make(item, image, known, int(stamp))) is not None:
                        yield lane.label, saliency, lane.reader
                except Exception as error:
                    if type(error) is SaljobError:
                        raise
                    outcome.failures += failures_of(item.name, [lane.label], explain(error))
                show_life()
                if time.monotonic() > commit_by or sum(lane.writer.held_bytes for lane in lanes) > FULL:
                    for each in lanes:
                        each.writer.commit()
                    commit_by = time.monotonic() + _COMMIT_SECONDS

        for item in read_ahead(items, self._needs):
            image = Image(partial(self.photos.read, item.address))
            if self.scorer and item.mask:
                outcome.scores += self.scorer.score(item.number, item.name, item.mask, maps_of(item, image))
            else:
                for _ in maps_of(item, image):
                    pass
            if content := image.forget():
                seen.append((item.number, content))
        for lane in lanes:
            lane.finish(outcome)
        outcome.sightings.append(np.array(seen, np.uint64).reshape(-1, 2))
        return outcome

    def give_up(self, item: ImageItem, reason: str) -> Outcome:
        labels, rows = [method.label for method in self.methods], item.known.copy()
        rows["segment"][index.is_stale(rows, item.stamps)] = 0
        return Outcome(failures_of(item.name, labels, reason), rows=[*zip(labels, rows[:, None])])

    def _needs(self, item: ImageItem) -> Iterator[tuple[Reader[Any], Any]]:
        if index.is_stale(item.known, item.stamps).any():
            yield self.photos, item.address
            yield from (
                each for each in zip(self.inputs.values(), item.inputs) if not isinstance(each[1], BadImage)
            )
        if self.scorer and item.mask:
            yield self.scorer.masks, item.mask


class _Lane:
    """One method's way through a partition."""

    def __init__(
        self, method: Method, stored: StoredMethod, make: MapMaker, inputs: dict[str, MapReader]
    ) -> None:
        self.label = method.label
        self.writer = stored.writer()
        self.reader = StoredMapReader(stored.folder)
        self._method, self._make, self._inputs = method, make, inputs
        self._revised: list[np.void] = []
        self._errors: list[tuple[str, str, str]] = []

    def reuse_or_make(self, item: ImageItem, image: Image, known: np.void, stamp: int) -> Bytes | None:
        """The map, unless it is reused and not needed for scoring."""
        row, inputs = known.copy(), None
        if row["stamp"] != stamp or not stamp:
            content = image.content
            self._revised.append(row)
            segment, row["segment"] = row["segment"], 0  # now that the file is read, any failure drops the map
            inputs = self._read_inputs(item, image)
            if (content, _digest_of(inputs)) == (row["content"], row["coarse"]):
                row["segment"], row["stamp"] = segment, stamp
        if row["segment"]:
            with suppress(DamagedStore):
                return self.reader.read(place_of(row)) if item.mask else None
            row["segment"] = 0
            self._revised.append(row)
        inputs = inputs or self._read_inputs(item, image)
        saliency, seconds = self._computed(image, inputs)
        origin = Origin(stamp, image.content, _digest_of(inputs), min(round(seconds * 1e6), 2**32 - 1))
        self.writer.add(item.name, saliency, origin)
        return saliency

    def finish(self, outcome: Outcome) -> None:
        self.writer.commit()
        outcome.computed[self.label] = len(self.writer.rows)
        outcome.errors += self._errors
        revised = np.array([row for row in self._revised if row["key"]], index.ROW)
        outcome.rows.append((self.label, np.concatenate([revised, self.writer.rows])))

    def _read_inputs(self, item: ImageItem, image: Image) -> dict[str, Bytes]:
        found = {}
        for (name, reader), address in zip(self._inputs.items(), item.inputs):
            if name in self._method.inputs:
                if isinstance(address, BadImage):
                    raise address
                if reader.made_from(address) not in (0, image.content):
                    raise BadImage(
                        f"its {name} map was made from another picture, or an older version of this one"
                    )
                found[name] = image.once(f"{name} map", partial(reader.read, address))
        return found

    def _computed(self, image: Image, inputs: dict[str, Bytes]) -> tuple[Bytes, float]:
        """The map, and the seconds that it took once the picture was decoded."""
        _, alpha, shape, _ = image.picture(whole=self._method.needs_whole_picture)
        for name, given in inputs.items():
            self._inputs[name].check_proportions(given, shape, "image")
        started = time.perf_counter()
        try:
            saliency = resize(self._make(image, *map(inputs.__getitem__, self._method.inputs)), shape)
        except Exception as error:
            trace = error.traceback if isinstance(error, BadImage) else traceback.format_exc()
            self._errors.append((self.label, explain(error), sys.intern(trace)))
            raise
        if alpha is not None:  # transparent pixels are never salient
            saliency = np.asarray(cv2.multiply(saliency, alpha, scale=1 / 255))
        return saliency, time.perf_counter() - started


def _digest_of(inputs: dict[str, Bytes]) -> int:
    return sum(map(digest, inputs.values())) % 2**64
