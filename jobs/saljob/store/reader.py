"""Reading a store: `saljob.open`."""

import threading
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from saljob.errors import DamagedStore
from saljob.files.folder import Folder, Location
from saljob.hashing import name_key
from saljob.store.index import Rows, by_segment
from saljob.store.root import Root
from saljob.store.segments import Segment, SegmentReader
from saljob.store.shelf import Shelf

_LOOKUPS_BEFORE_LOADING = 64  # after this many, the whole index is cheaper than a bucket each time

T = TypeVar("T")


def names_of(rows: Rows, method: Folder) -> NDArray[np.object_]:
    """Each row's image name, which only its segment has."""
    names = np.empty(len(rows), object)
    for segment, members in by_segment(rows).items():
        entries = Segment(method, segment).entries
        names[members] = [entries[position]["name"] for position in rows["position"][members].tolist()]
    return names


class Maps(Mapping[str, NDArray[np.uint8]]):
    """One method's (H, W) uint8 maps by image name, in the order of the names.

    It is safe to use while a run writes to the store; open the store again to be sure of seeing newer maps.
    A damaged map raises `DamagedStore`.
    """

    def __init__(self, method: Folder) -> None:
        self._method = method
        self._lock = threading.RLock()
        self._refresh()

    def __reduce__(self) -> tuple[Any, ...]:
        return Maps, (self._method,)

    def __repr__(self) -> str:
        return f"<maps in {self._method}>"

    @property
    def parameters(self) -> dict[str, Any]:
        return dict(self._shelf.attributes["parameters"])

    def __getitem__(self, name: str) -> NDArray[np.uint8]:
        return self._retried(lambda: self._read(name))

    def __contains__(self, name: object) -> bool:
        return self._retried(lambda: self._place(name)) is not None

    def __iter__(self) -> Iterator[str]:
        return iter(sorted(self._retried(lambda: names_of(self._all_rows(), self._method))))

    def __len__(self) -> int:
        return len(self._retried(self._all_rows))

    def _refresh(self) -> None:
        self._shelf, self._segments = Shelf(self._method), SegmentReader(self._method)
        self._rows: Rows | None = None
        self._lookups = 0

    def _retried(self, read: Callable[[], T]) -> T:
        """What looks like damage may be an index or a segment that a writer has just replaced."""
        with self._lock:
            try:
                return read()
            except DamagedStore:
                self._refresh()
                self._all_rows()
                return read()

    def _all_rows(self) -> Rows:
        if self._rows is None:
            self._rows = self._shelf.rows()
            self._keys = self._rows["key"].copy()
        return self._rows

    def _place(self, name: object) -> tuple[int, int] | None:
        if not isinstance(name, str):
            return None
        key = name_key(name)
        self._lookups += 1
        if self._rows is None and self._shelf.is_settled and self._lookups < _LOOKUPS_BEFORE_LOADING:
            rows = self._shelf.stored_index().bucket_of(key)
            keys = rows["key"]
        else:
            rows, keys = self._all_rows(), self._keys
        i = keys.searchsorted(np.uint64(key))
        return (int(rows["segment"][i]), int(rows["position"][i])) if i < len(keys) and keys[i] == key else None

    def _read(self, name: str) -> NDArray[np.uint8]:
        place = self._place(name)
        if place is None or self._segments.segment(place[0]).entries[place[1]]["name"] != name:
            raise KeyError(name)
        return self._segments.read(*place)


class Store(Mapping[str, Maps]):
    """A store's methods by name."""

    def __init__(self, root: Root) -> None:
        self._root = root
        self._maps = {label: Maps(shelf.folder) for label, shelf in root.shelves().items()}

    def __repr__(self) -> str:
        return f"<saljob store {self._root.folder}: {', '.join(self)}>"

    def __getitem__(self, method: str) -> Maps:
        return self._maps[method]

    def __iter__(self) -> Iterator[str]:
        return iter(self._maps)

    def __len__(self) -> int:
        return len(self._maps)


def open(store: Location) -> Store:
    """Open a store, at a path or URL, for reading: `open("saliency.zarr")["w2ms"]["cats/01.jpg"]`."""
    return Store(Root.existing(store))
