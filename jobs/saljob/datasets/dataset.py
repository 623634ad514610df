"""A data set: named photos, masks or maps, and the means to read one. It is never written to."""

from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from saljob.engine.task import TimeBox
from saljob.storage.folder import Folder
from saljob.storage.probe import Probe

type Objects = NDArray[np.object_]
type Need = tuple[Reader[object], object]  # a reader, and an address that it will read

_PROBE_CANDIDATES = 100
_READ_AHEAD_ITEMS, _READ_AHEAD_BYTES = 16, 64 << 20


@dataclass(frozen=True)
class Reader[T, At = Any](ABC):
    """The small part of a data set that goes to workers. It reads a `T` at an address, for one thread."""

    folder: Folder

    @abstractmethod
    def read(self, address: At) -> T: ...

    @abstractmethod
    def file_of(self, address: At) -> tuple[Folder, str] | None:
        """Name a file that reading this needs, if any."""

    def unchanged_content(self, address: At) -> int | None:
        """Give the hash of what is there, if that can be told without reading it."""
        return None

    def foresee(self, addresses: Sequence[At]) -> None:
        """Learn all that will be read, in order."""

    def expect(self, address: At, threads: Executor) -> None:
        """Start to fetch what will be read soon, if that saves waiting."""


@dataclass(frozen=True, kw_only=True)
class Dataset[T]:
    """Named items with their stamps and addresses, sorted by name, and held in columns so that millions fit."""

    reader: Reader[T]
    names: Objects
    addresses: Objects  # what the reader takes
    sizes: NDArray[np.int64]
    stamps: NDArray[np.uint64]  # each changes whenever its content may have; 0 if unknown
    refused: dict[str, str] = field(default_factory=dict)  # name: reason
    passed_over: Counter[str] = field(default_factory=Counter)  # what is hidden or no picture, by kind
    out_of_reach: tuple[str, ...] = ()  # folders that cannot be listed, and links to nothing, ending in "/"
    unopened: tuple[str, ...] = ()  # archives that were passed over, likewise
    listed_in: str | None = None  # the text file or table that named the pictures
    columns: dict[str, str | None] | None = None  # that table's `column` and `id`
    rows: NDArray[np.int64] | None = None  # and each picture's row in it

    @property
    def folder(self) -> Folder:
        return self.reader.folder

    def __len__(self) -> int:
        return len(self.names)

    def only(self, keep: NDArray[np.bool_] | NDArray[np.intp]) -> Self:
        columns = {name: getattr(self, name)[keep] for name in ("names", "addresses", "sizes", "stamps")}
        return replace(self, **columns, rows=None if self.rows is None else self.rows[keep])

    def reading_order(self) -> NDArray[np.intp]:
        """Order the items' positions so that neighbours are cheap to read together."""
        if self.rows is not None:
            return np.argsort(self.rows)
        if self.addresses is self.names:
            return np.arange(len(self))
        # Members of an archive have neighbouring names, and are best read in the archive's order.
        archives = [getattr(address, "archive", None) for address in self.addresses]
        runs = np.cumsum([one != other for one, other in zip([None, *archives], archives)])
        return np.lexsort((np.array([getattr(address, "offset", 0) for address in self.addresses]), runs))

    def probe(self, role: str) -> Probe:
        small_first = self.addresses[np.argsort(self.sizes[:_PROBE_CANDIDATES])]
        return Probe.of(role, self.folder, filter(None, map(self.reader.file_of, small_first)))


def read_ahead[Item](items: TimeBox[Item], needs: Callable[[Item], Iterable[Need]]) -> Iterator[Item]:
    """Yield the items while the next few are fetched. `needs` gives an item's readers and addresses."""
    waiting: list[Any] = items.items
    before, ahead = np.cumsum([0, *(item.size for item in waiting)]).tolist(), 0
    needed, addresses = [list(needs(item)) for item in waiting], defaultdict(list)
    for reader, address in chain(*needed):
        addresses[id(reader)].append(address)
    for reader in {id(reader): reader for reader, _ in chain(*needed)}.values():
        reader.foresee(addresses[id(reader)])
    threads = ThreadPoolExecutor(_READ_AHEAD_ITEMS)  # it starts threads only when given work
    try:
        for i, item in enumerate(items):
            last = min(i + _READ_AHEAD_ITEMS, len(waiting))
            while ahead < last and (ahead <= i or before[ahead + 1] - before[i] < _READ_AHEAD_BYTES):
                for reader, address in needed[ahead]:
                    reader.expect(address, threads)
                ahead += 1
            yield item
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
