"""What a worker does with each image of a run: decide, read, make, store and score."""

import sys
import time
import traceback
from array import array
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from saliency_lib.arrays import Bytes, resize
from saliency_lib.objects import confidence
from saljob.commands.run.hash_files import Contents
from saljob.datasets.addresses import Address
from saljob.datasets.dataset import Need, Reader, read_ahead
from saljob.datasets.image import Image
from saljob.datasets.maps import MapReader
from saljob.engine.task import Sum, Task, TimeBox, show_life
from saljob.errors import BadImage, DamagedStore, SaljobError, explain
from saljob.hashing import digest
from saljob.methods.method import MapMaker, Method
from saljob.scoring.scorer import ImageScoring, Scorer
from saljob.scoring.scores import Scores
from saljob.storage.folder import Folder
from saljob.store import index
from saljob.store.index import Rows
from saljob.store.loader import Place, place_of
from saljob.store.lock import Lock
from saljob.store.maps import StoredMapReader
from saljob.store.method import StoredMethod
from saljob.store.segments import FULL, Origin, SegmentWriter
from saljob.summary import Failure, failures_of

if TYPE_CHECKING:
    import pyarrow as pa

_COMMIT_SECONDS = 4  # the most work that a kill may lose, where partitions are long
_DOWNLOAD_LATENCY = 0.1  # seconds, as of a usual web server or bucket
_LEAST_TIMEOUT = 10  # seconds, for reading and decoding


class ImageItem(NamedTuple):
    number: int  # in the run's listing
    name: str
    address: Address
    size: int
    mask: Address
    groups: tuple[str, ...] | None
    inputs: tuple[
        Address | Place | BadImage, ...
    ]  # for each of the run's, an address, or a BadImage that says why there is none
    stamps: NDArray[np.uint64]  # for each method, of the files that its map is made from
    known: Rows  # for each method, what the store has


@dataclass
class Outcome(Sum):
    """What was done in one partition, or in many after `+=`. Methods are known by their labels."""

    failures: list[Failure] = field(default_factory=list)
    computed: Counter[str] = field(default_factory=Counter)
    outdated: list[tuple[str, int]] = field(default_factory=list)  # the keys of maps that no longer hold
    rows: list[tuple[str, Rows]] = field(default_factory=list)  # of new maps, and of those with a new stamp
    contents: Contents = field(default_factory=list)
    validators: list[pa.Table] = field(default_factory=list)  # tables of what servers said of their pictures
    errors: list[tuple[str, str, str]] = field(default_factory=list)  # a method's own: label, reason, traceback
    confidences: array[float] = field(default_factory=lambda: array("d"))  # a number and a value for each map
    scores: Scores = field(default_factory=Scores)

    def applied_to(self, rows: Rows, label: str) -> Rows:
        if outdated := [key for whose, key in self.outdated if whose == label]:
            rows = rows[~np.isin(rows["key"], np.array(outdated, np.uint64))]
        return index.merge(rows, *(found for whose, found in self.rows if whose == label))


@dataclass(frozen=True)
class MakeMaps(Task[ImageItem, Outcome]):
    result = Outcome
    methods: list[Method]
    folders: list[Folder]  # where each one's stored maps are read
    photos: Reader[bytes]
    inputs: dict[str, MapReader]
    scorer: Scorer | None
    seconds: float  # for a method on one image
    measures_confidence: bool = False
    downloads: bool = False
    writers: Sequence[StoredMethod] = ()  # where each one's new maps go
    lock: Lock | None = None

    @property
    def timeout(self) -> float:
        return max(self.seconds, _LEAST_TIMEOUT)

    @property
    def latency(self) -> float:
        return _DOWNLOAD_LATENCY * self.downloads

    def prepare(self, cleanup: ExitStack) -> list[MapMaker]:
        if self.lock:
            self.lock.await_sight()
        if self.scorer:
            self.scorer.preload(self.scorer.names)
        noters = [writer.note_files for writer in self.writers] or [lambda hashes: None] * len(self.methods)
        return [method.load(cleanup, noter) for method, noter in zip(self.methods, noters)]

    def process(self, items: TimeBox[ImageItem], prepared: list[MapMaker]) -> Outcome:
        outcome, contents, commit_by = Outcome(), [], time.monotonic() + _COMMIT_SECONDS
        steps = [
            _MethodSteps(method, make, StoredMapReader(folder), stored.writer(), self.inputs, outcome)
            for method, make, folder, stored in zip(self.methods, prepared, self.folders, self.writers)
        ]
        for item in read_ahead(items, self._needs):
            image = Image(self.photos, item.address)
            scoring = (
                ImageScoring(self.scorer, item, partial(getattr, image, "data"))
                if self.scorer and item.mask
                else None
            )
            for step, known, stamp in zip(steps, item.known, item.stamps.tolist()):
                saliency = step.map_or_failure(
                    item, image, known, stamp, bool(scoring) or self.measures_confidence
                )
                if self.measures_confidence:
                    outcome.confidences.extend(
                        [item.number, np.nan if saliency is None else confidence(saliency)]
                    )
                if scoring and saliency is not None:
                    scoring.add(step.method.label, saliency, step.reader)
                show_life()
                if time.monotonic() > commit_by or sum(each.writer.held_bytes for each in steps) > FULL:
                    for each in steps:
                        each.writer.commit()
                    commit_by = time.monotonic() + _COMMIT_SECONDS
            if scoring:
                outcome.scores += scoring.result()
            if content := image.forget():
                contents.append((item.number, content))
        for step in steps:
            step.finish()
        if validators := getattr(self.photos, "validators", None):
            from saljob.store.tables import packed

            outcome.validators.append(packed(validators))
        outcome.contents.append(np.array(contents, np.uint64).reshape(-1, 2))
        return outcome

    def give_up(self, item: ImageItem, reason: str) -> Outcome:
        """Drop only the maps that have other inputs: the driver can tell by itself if a photo has changed."""
        labels = [method.label for method in self.methods]
        in_doubt = index.is_stale(item.known, item.stamps) & (item.known["coarse"] != 0)
        outdated = [(label, int(row["key"])) for label, row, bad in zip(labels, item.known, in_doubt) if bad]
        return Outcome(failures_of(item.name, labels, reason), outdated=outdated)

    def _needs(self, item: ImageItem) -> Iterator[Need]:
        if index.is_stale(item.known, item.stamps).any():
            yield self.photos, item.address
            yield from (
                each for each in zip(self.inputs.values(), item.inputs) if not isinstance(each[1], BadImage)
            )
        if self.scorer and item.mask:
            yield self.scorer.masks, item.mask


@dataclass
class _MethodSteps:
    """Takes one method through a partition."""

    method: Method
    make: MapMaker
    reader: StoredMapReader
    writer: SegmentWriter
    inputs: dict[str, MapReader]
    outcome: Outcome
    renewed: dict[int, np.void] = field(default_factory=dict)  # by key, the rows that have a new stamp

    def map_or_failure(
        self, item: ImageItem, image: Image, known: np.void, stamp: int, is_needed: bool
    ) -> Bytes | None:
        """Give the map, unless it fails, or is reused and not needed."""
        try:
            if known["segment"] and self._still_holds(item, image, known, stamp):
                with suppress(DamagedStore):
                    return self.reader.read(place_of(known)) if is_needed else None
                self._drop(known)
            inputs = self._read_inputs(item, image)
            saliency, seconds = self._made(image, inputs)
            origin = Origin(stamp, image.content, _digest_of(inputs), min(round(seconds * 1e6), 2**32 - 1))
            self.writer.add(item.name, saliency, origin)
            return saliency
        except Exception as error:
            if type(error) is SaljobError:
                raise
            self.outcome.failures += failures_of(item.name, [self.method.label], explain(error))
            return None

    def finish(self) -> None:
        self.writer.commit()
        self.outcome.computed[self.method.label] = len(self.writer.rows)
        rows = np.concatenate([np.array([*self.renewed.values()], index.ROW), self.writer.rows])
        self.outcome.rows.append((self.method.label, rows))

    def _still_holds(self, item: ImageItem, image: Image, known: np.void, stamp: int) -> bool:
        """Tell whether the stored map is of these very inputs. A photo that cannot be read keeps its map."""
        if stamp and known["stamp"] == stamp:
            return True
        holds = image.content == known["content"]
        try:
            holds = holds and _digest_of(self._read_inputs(item, image)) == known["coarse"]
        except BadImage:
            holds = False
        if holds:
            self.renewed[int(known["key"])] = renewed = known.copy()
            renewed["stamp"] = stamp
        else:
            self._drop(known)
        return holds

    def _drop(self, known: np.void) -> None:
        self.renewed.pop(int(known["key"]), None)
        self.outcome.outdated.append((self.method.label, int(known["key"])))

    def _read_inputs(self, item: ImageItem, image: Image) -> dict[str, Bytes]:
        found = {}
        for (name, reader), address in zip(self.inputs.items(), item.inputs):
            if name in self.method.inputs:
                if isinstance(address, BadImage):
                    raise address
                if reader.made_from(address) not in (0, image.content):
                    raise BadImage(
                        f"its {name} map was made from another picture, or an older version of this one"
                    )
                found[name] = image.once(f"{name} map", partial(reader.read, address))
        return found

    def _made(self, image: Image, inputs: dict[str, Bytes]) -> tuple[Bytes, float]:
        """Give the map, and the seconds that it took once the picture was decoded."""
        picture = image.picture(self.method.detail)
        for name, given in inputs.items():
            self.inputs[name].check_proportions(given, picture.shape, "image")
        started = time.perf_counter()
        try:
            saliency = resize(self.make(image, *map(inputs.__getitem__, self.method.inputs)), picture.shape)
        except Exception as error:
            trace = error.traceback if isinstance(error, BadImage) else traceback.format_exc()
            self.outcome.errors.append((self.method.label, explain(error), sys.intern(trace)))
            raise
        if picture.alpha is not None:  # transparent pixels are never salient
            saliency = np.asarray(cv2.multiply(saliency, picture.alpha, scale=1 / 255))
        return saliency, time.perf_counter() - started


def _digest_of(inputs: dict[str, Bytes]) -> int:
    return sum(map(digest, inputs.values())) % 2**64
