"""The two small jobs by which a map follows its image to another name."""

from contextlib import ExitStack, suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from saljob.datasets.dataset import Reader, read_ahead
from saljob.engine.task import Task, TimeBox
from saljob.errors import BadImage
from saljob.hashing import digest
from saljob.store.index import Rows
from saljob.store.lock import Lock
from saljob.store.method import StoredMethod

type Sightings = list[NDArray[np.uint64]]  # of (N, 2): images' numbers, and the hashes of their content


class UnknownFile(NamedTuple):
    number: int
    address: Any
    size: int


@dataclass(frozen=True)
class HashFiles(Task[UnknownFile, Sightings]):
    result = list
    photos: Reader[bytes]

    def process(self, items: TimeBox[UnknownFile], prepared: None) -> Sightings:
        seen = []
        for file in read_ahead(items, lambda file: [(self.photos, file.address)]):
            with suppress(OSError, BadImage):  # making its map will give the reason
                seen.append((file.number, digest(self.photos.read(file.address))))
        return [np.array(seen, np.uint64).reshape(-1, 2)]


class Move(NamedTuple):
    name: str
    row: np.void
    size: int


@dataclass(frozen=True)
class CopyMaps(Task[Move, list[Rows]]):
    """A segment names its maps and never changes, so a new name takes a copy."""

    result = list
    method: StoredMethod
    lock: Lock

    def prepare(self, cleanup: ExitStack) -> None:
        self.lock.await_sight()

    def process(self, items: TimeBox[Move], prepared: None) -> list[Rows]:
        return [self.method.copy((move.name, move.row) for move in items)]
