"""How a run's images relate to the store's collection: the same one, a part, a wider one, or another."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from saliency_lib.arrays import evenly_spread
from saljob.datasets.dataset import Dataset, Objects
from saljob.datasets.names import names_within
from saljob.datasets.source import Source
from saljob.errors import BadImage
from saljob.hashing import digest
from saljob.storage.folder import Folder
from saljob.store import index
from saljob.store.index import Rows

_COMPARED_IMAGES = 200
_LEAST_SHARED = 0.25  # of the smaller collection's names: two data sets may well have a picture in common


class Relation(StrEnum):
    SAME = "the whole collection"
    MOVED = "the collection in a new place"
    WIDER = "a wider collection"
    SUBFOLDER = "a subfolder of the collection"
    PART = "a part of the collection"


@dataclass(frozen=True)
class Coverage:
    relation: Relation
    given: Folder | None  # where the run's own names start, if that may differ from the store's
    source: Source  # what the store records from now on
    widened_by: str = ""  # what the store's earlier names lack in front

    @property
    def is_whole(self) -> bool:
        return self.relation not in (Relation.SUBFOLDER, Relation.PART)

    def names(self, given: Iterable[str]) -> Objects:
        """Give the run's names as the store has them."""
        names = given if isinstance(given, np.ndarray) else np.array([*given], object)
        return names if self.given is None else names_within(self.source.folder, self.given, names)

    def includes(self, name: str) -> bool:
        """Tell whether the run would have listed an image of this name."""
        if self.relation is Relation.SUBFOLDER and self.given:
            return name.startswith(self.source.folder.prefix_of(self.given))
        return self.is_whole


def coverage_of(
    stored: Source | None, rows: Rows, images: Dataset[bytes], is_left_behind: Callable[[Rows], bool]
) -> Coverage | None:
    """Give None if `rows` are the maps of another collection.

    `is_left_behind` tells whether the images of some rows are still where the store says.
    """
    given = Source.of(images)
    if stored is None or not len(rows) or stored == given:
        return Coverage(Relation.SAME, None, given)
    are_paths = not stored.table and not given.table
    names = names_within(stored.folder, images.folder, images.names) if are_paths else images.names
    known = index.look_up(rows, index.keys_of(names))
    overlaps = np.count_nonzero(known["segment"]) >= _LEAST_SHARED * min(index.count_current(rows), len(names))
    if are_paths and (stored.folder.holds(images.folder) or images.folder.holds(stored.folder)):
        return _nested(stored, given, names, known, bool(overlaps))
    if len(names) and (not overlaps or not _has_same_content(images, known)):
        return None
    lacking = index.current(rows)
    lacking = lacking[~np.isin(lacking["key"], known["key"])]
    if not len(lacking) or (2 * len(lacking) < index.count_current(rows) and not is_left_behind(lacking)):
        return Coverage(Relation.MOVED, None, given)
    return Coverage(Relation.PART, None, stored)  # a copy of some says nothing of the others


def _nested(stored: Source, given: Source, names: Objects, known: Rows, overlaps: bool) -> Coverage | None:
    """Relate two sources of which one's folder holds the other's. `names` are "" outside the store's."""
    # A list's names may start above its images, at the list's own folder.
    reaches_outside = not stored.folder.holds(given.folder) and (given.list is None or not all(names))
    home, widened_by = (given, given.folder.prefix_of(stored.folder)) if reaches_outside else (stored, "")
    whole = Relation.WIDER if reaches_outside else Relation.SAME
    if given.list is not None and given.list == stored.list:
        return Coverage(whole, given.folder, Source(home.images, given.list), widened_by)
    if not overlaps and (stored.list is not None or (given.list is not None and reaches_outside)):
        return None
    if given.list is None and given.folder == home.folder:
        return Coverage(whole, given.folder, given, widened_by)
    # Once a list's store has gained other images, that list no longer speaks for all of them.
    source = Source(home.images, stored.list if known["segment"].all() else None)
    return Coverage(Relation.PART if given.list else Relation.SUBFOLDER, given.folder, source, widened_by)


def _has_same_content(images: Dataset[bytes], known: Rows) -> bool:
    """Tell whether most of the shared names have it, judging by an even sample."""
    shared = np.flatnonzero(known["segment"])
    sample = shared[evenly_spread(_COMPARED_IMAGES, len(shared))]

    def is_same(i: int) -> bool:
        reader, address = deepcopy(images.reader), images.addresses[i]
        with suppress(OSError, BadImage):
            return bool(
                (reader.unchanged_content(address) or digest(reader.read(address))) == known["content"][i]
            )
        return False

    with ThreadPoolExecutor(8) as threads:
        return 2 * sum(threads.map(is_same, sample)) > len(sample)
