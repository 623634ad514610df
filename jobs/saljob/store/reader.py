"""Reading a store: `saljob.open`."""

import threading
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from saljob.engine.task import Items
from saljob.errors import DamagedStore
from saljob.hashing import name_key
from saljob.storage.folder import Folder, Location
from saljob.store import index
from saljob.store.index import Rows
from saljob.store.loader import MapLoader, Place, place_of
from saljob.store.method import StoredMethod
from saljob.store.root import Root, label_of

if TYPE_CHECKING:
    from dask.bag import Bag

type DaskBag = Bag  # evaluated only on demand, so that `to_bag` can be inspected without importing Dask

_LOOKUPS_BEFORE_LOADING = 64  # after this many, the whole index is cheaper than a bucket each time


class MethodMaps(Mapping[str, NDArray[np.uint8]]):
    """One method's (H, W) uint8 maps by image name.

    Its length and iteration cover the images now in the collection, in the order of their names. The map of a
    removed image stays readable by name until `reclaim`. A damaged map raises `DamagedStore`.

    It is safe to use while a run or `reclaim` writes to the store; open that again to be sure of newer maps.
    """

    def __init__(self, folder: Folder) -> None:
        self._method = StoredMethod(folder)
        self._loader = MapLoader(folder)
        self._lock = threading.Lock()
        self._rows: Rows | None = None
        self._lookups = 0

    def __reduce__(self) -> tuple[Any, ...]:
        return MethodMaps, (self._method.folder,)

    def __repr__(self) -> str:
        return f"<maps in {self._method.folder}>"

    @property
    def location(self) -> str:
        """Where the maps are, as `saljob.evaluate` takes it."""
        return f"{self._method.folder.parent}/{label_of(self._method)}"

    @property
    def parameters(self) -> dict[str, Any]:
        return dict(self._method.attributes["parameters"])

    def to_bag(self) -> DaskBag:
        """Make a lazy Dask bag of (name, map), in the order in which they are stored."""
        from saljob.engine.bags import bag_of

        with self._lock:
            rows = index.current(self._all_rows())
        rows = rows[index.stored_order(rows)]
        starts = np.unique(rows["segment"], return_index=True)[1].tolist() or [0]
        places = Items(Place, [rows[name].astype(object) for name in Place._fields])
        segments = map(range, starts, [*starts[1:], len(rows)])
        return bag_of(places, segments).map_partitions(_load_all, self._method.folder)

    def __getitem__(self, name: str) -> NDArray[np.uint8]:
        with self._lock:
            try:
                return self._read(name)
            except DamagedStore:  # or a run has replaced that map, and `reclaim` has deleted it
                self._method.refresh()
                self._rows = None
                return self._read(name)

    def __contains__(self, name: object) -> bool:
        with self._lock:
            return self._place(name) is not None

    def __iter__(self) -> Iterator[str]:
        with self._lock:
            self._rows = None
            return iter(self._method.current()[1]["name"].tolist())

    def __len__(self) -> int:
        with self._lock:
            return index.count_current(self._all_rows())

    def _all_rows(self) -> Rows:
        if self._rows is None:
            self._rows = self._method.rows()
            self._keys = self._rows["key"].copy()
        return self._rows

    def _place(self, name: object) -> Place | None:
        if not isinstance(name, str):
            return None
        key = name_key(name)
        self._lookups += 1
        if self._rows is None and self._method.is_settled and self._lookups < _LOOKUPS_BEFORE_LOADING:
            rows = self._method.rows_near(key)
            keys = rows["key"]
        else:
            rows, keys = self._all_rows(), self._keys
        i = keys.searchsorted(np.uint64(key))
        return place_of(rows[i]) if i < len(keys) and keys[i] == key else None

    def _read(self, name: str) -> NDArray[np.uint8]:
        place = self._place(name)
        if place is None or (found := self._loader.load(place))[0] != name:
            raise KeyError(name)
        return found[1]


def _load_all(places: Iterable[Place], method: Folder) -> list[tuple[str, NDArray[np.uint8]]]:
    return list(map(MapLoader(method).load, places))


def open(store: Location) -> Mapping[str, MethodMaps]:
    """Open a store, at a path or URL, for reading: `open("saliency.zarr")["w2ms"]["cats/01.jpg"]`."""
    return {label: MethodMaps(method.folder) for label, method in Root.existing(store).methods().items()}
