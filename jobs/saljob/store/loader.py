"""Reading maps by their place, even while `reclaim` moves them."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from saljob.errors import DamagedStore
from saljob.storage.folder import Folder
from saljob.store import index
from saljob.store.index import Rows
from saljob.store.method import StoredMethod
from saljob.store.segments import SegmentReader


class Place(NamedTuple):
    """The columns of an index row that find its map."""

    key: int
    segment: int
    position: int
    content: int


def place_of(row: np.void) -> Place:
    return Place(*(int(row[name]) for name in Place._fields))


def places_of(rows: Rows) -> NDArray[np.object_]:
    """Give each row's place, or None where it has no map."""
    places = np.fromiter(map(Place._make, rows[list(Place._fields)].tolist()), object, len(rows))
    places[rows["segment"] == 0] = None
    return places


class MapLoader:
    """Loads one method's maps, for one thread."""

    def __init__(self, method: Folder) -> None:
        self._method, self._segments = method, SegmentReader(method)
        self._last: dict[int, int] = {}  # the last position that will be read, by segment

    def foresee(self, places: Iterable[Place]) -> None:
        self._last = dict(sorted((place.segment, place.position) for place in places))

    def load(self, place: Place) -> tuple[str, NDArray[np.uint8]]:
        """Give the image's name, and its map."""
        while True:
            try:
                segment = self._segments.segment(place.segment)
                saliency = segment.read(place.position, self._last.get(place.segment, -1))
                return segment.entries[place.position]["name"], saliency
            except DamagedStore:
                rows = StoredMethod(self._method).rows_near(place.key)
                (now,) = places_of(index.look_up(rows, np.array([place.key], np.uint64)))
                if now in (None, place) or now.content != place.content:
                    raise
                place = now
