"""A method's index: one row per image, as a hash table whose buckets are Zarr chunks."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.lib import recfunctions
from numpy.typing import NDArray

from saljob.errors import DamagedStore
from saljob.hashing import name_key
from saljob.storage.folder import Folder
from saljob.store.arrays import StoredArray, write_array

type Rows = NDArray[np.void]  # of ROW, sorted by key unless said otherwise

ROW = np.dtype(
    [
        ("key", "u8"),
        ("segment", "u8"),  # 0 in a row that stands for no map
        ("position", "u4"),
        ("stamp", "u8"),  # these four are the map's Origin
        ("content", "u8"),
        ("coarse", "u8"),
        ("microseconds", "u4"),
        ("state", "u1"),
    ]
)
REMOVED, CURRENT, UNCONFIRMED = 0, 1, 2  # unconfirmed: the image is still there, but could not be read
_COLUMNS = ROW.names or ()
_BUCKET_ROWS = 1024


def empty(rows: int = 0) -> Rows:
    return np.zeros(rows, ROW)


def keys_of(names: Iterable[str]) -> NDArray[np.uint64]:
    return np.fromiter(map(name_key, names), np.uint64)


def rows_of(segment: int, entries: Sequence[Any]) -> Rows:
    """Make a segment's index rows, in its own order."""
    rows = [(name_key(entry["name"]), segment, i, *entry["origin"], CURRENT) for i, entry in enumerate(entries)]
    return np.array(rows, ROW)


def current(rows: Rows) -> Rows:
    return rows[rows["state"] == CURRENT]


def count_current(rows: Rows) -> int:
    return int((rows["state"] == CURRENT).sum())


def count_removed(rows: Rows) -> int:
    return int((rows["state"] == REMOVED).sum())


def merge(*oldest_first: Rows) -> Rows:
    """Keep the newest row of each key."""
    rows = np.concatenate(oldest_first)[::-1]
    return rows[np.unique(rows["key"], return_index=True)[1]]


def look_up(rows: Rows, keys: NDArray[np.uint64]) -> Rows:
    """Find the row of each key, or an empty one."""
    if not len(rows):
        return empty(len(keys))
    found = rows[np.searchsorted(rows["key"], keys).clip(max=len(rows) - 1)]
    found[found["key"] != keys] = empty(1)
    return found


def is_stale(rows: Rows, stamps: NDArray[np.uint64]) -> NDArray[np.bool_]:
    """Mark the rows whose file must be read to tell whether the map is still its own."""
    return (rows["stamp"] != stamps) | (stamps == 0)


def stored_order(rows: Rows) -> NDArray[np.intp]:
    return np.lexsort((rows["position"], rows["segment"]))


def by_segment(rows: Rows) -> dict[int, NDArray[np.intp]]:
    """Group the rows' positions by segment, each in that segment's own order."""
    order = stored_order(rows)
    segments, starts = np.unique(rows["segment"][order], return_index=True)
    return dict(zip(segments.tolist(), np.split(order, starts[1:])))


def write(folder: Folder, rows: Rows) -> None:
    table = _in_buckets(rows)
    write_array(folder, table, 1, {"columns": _COLUMNS, "buckets": len(table)}, ["bucket", "row", "column"])


def _in_buckets(rows: Rows) -> NDArray[np.uint64]:
    buckets = len(rows) // _BUCKET_ROWS + 1
    bucket = (rows["key"] % np.uint64(buckets)).astype(np.int64)
    order = np.argsort(bucket, kind="stable")
    sizes = np.bincount(bucket, minlength=buckets)
    slot = np.empty_like(order)
    slot[order] = np.arange(len(rows)) - np.repeat(sizes.cumsum() - sizes, sizes)
    table = np.zeros((buckets, sizes.max() + 1, len(_COLUMNS)), np.uint64)
    for column, name in enumerate(_COLUMNS):
        table[bucket, slot, column] = rows[name]
    table[:, -1, 0] = 1  # a last row that is not zero tells an empty bucket from a lost one
    return table


class StoredIndex:
    def __init__(self, folder: Folder) -> None:
        self._folder, self._table = folder, StoredArray(folder)

    def all(self) -> Rows:
        return self._rows(self._table[...])

    def bucket_of(self, key: int) -> Rows:
        return self._rows(self._table[key % self._table.attributes["buckets"]][None])

    def _rows(self, buckets: NDArray[np.uint64]) -> Rows:
        if not buckets[:, -1, 0].all():
            raise DamagedStore(f"the index {self._folder} is missing")
        rows = recfunctions.unstructured_to_structured(buckets[buckets[:, :, 1] != 0], ROW)
        return rows[np.argsort(rows["key"])]
