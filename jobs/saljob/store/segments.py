"""Segments: immutable flat arrays of maps, named by the hash of their own table of contents."""

import math
from collections import OrderedDict
from typing import NamedTuple, TypedDict

import numpy as np
from numpy.typing import NDArray

from saljob.errors import DamagedStore
from saljob.hashing import digest, digest_json
from saljob.storage.folder import Folder
from saljob.store import index
from saljob.store.arrays import StoredArray, write_array

FULL = 128 << 20  # bytes of maps at which a segment should be committed
_CHUNK = 1 << 20
# Maps are copied into one block, small enough for the allocator to reuse. Growing a buffer costs more than
# compressing it, and keeping the maps themselves pushes the methods' arrays out of the cache.
_BLOCK, _MAPS_PER_BLOCK = 30 * _CHUNK, 64
_MOST_MAPS = 2048  # keeps a table of contents quick to read
_READ_AHEAD, _LARGE_MAP = 16 * _CHUNK, 4 * _CHUNK
_OPEN_SEGMENTS = 4


class Origin(NamedTuple):
    """What a map was made from, and in what time."""

    stamp: int  # of the image's file, and of those of the method's other inputs
    content: int  # hash of the image's bytes
    coarse: int  # hash of those inputs, or 0
    microseconds: int


class Entry(TypedDict):
    name: str
    offset: int
    shape: list[int]
    checksum: int
    origin: list[int]


def segment_path(segment: int) -> str:
    return f"segments/{segment:016x}"


def segment_folder(method: Folder, segment: int) -> Folder:
    return type(method)(f"{method}/{segment_path(segment)}")


class SegmentWriter:
    """Collects maps, and commits them as one segment."""

    def __init__(self, method: Folder, recipe: int, run: int) -> None:
        self._method, self._header = method, {"recipe": recipe, "run": run}
        self._entries: list[Entry] = []
        self._block = np.empty(0, np.uint8)
        self.held_bytes = 0
        self.rows = index.empty()  # of all that is committed

    def add(self, name: str, saliency: NDArray[np.uint8], origin: Origin) -> None:
        if self.held_bytes + saliency.size > len(self._block) or len(self._entries) >= _MOST_MAPS:
            self.commit()
            size = max(_BLOCK, saliency.size, min(FULL, _MAPS_PER_BLOCK * saliency.size))
            self._block = np.empty(-(-size // _CHUNK) * _CHUNK, np.uint8)
        start, self.held_bytes = self.held_bytes, self.held_bytes + saliency.size
        self._block[start : self.held_bytes] = saliency.reshape(-1)
        shape, checksum = list(saliency.shape), digest(saliency)
        self._entries.append(Entry(name=name, offset=start, shape=shape, checksum=checksum, origin=[*origin]))

    def commit(self) -> None:
        if not self._entries:
            return
        attributes = {**self._header, "maps": self._entries}
        segment, chunk = digest_json(attributes), min(_CHUNK, self.held_bytes)
        pixels = self._block[: -(-self.held_bytes // chunk) * chunk]  # Zarr is slower on a ragged end
        pixels[self.held_bytes :] = 0
        write_array(segment_folder(self._method, segment), pixels, chunk, attributes, ["pixel"])
        self.rows = np.concatenate([self.rows, index.rows_of(segment, self._entries)])
        self._entries, self._block, self.held_bytes = [], np.empty(0, np.uint8), 0


class Segment:
    def __init__(self, method: Folder, segment: int) -> None:
        self._folder = segment_folder(method, segment)
        self._array = StoredArray(self._folder)
        self.attributes = self._array.attributes
        if digest_json(self.attributes) != segment:
            raise DamagedStore(f"the table of contents of {self._folder} is damaged")
        self.entries: list[Entry] = self.attributes["maps"]
        self._window_start, self._window = 0, np.empty(0, np.uint8)
        self._last_position = -2

    def read(self, position: int, last: int = -1) -> NDArray[np.uint8]:
        """Read a map and check it. Nothing is read ahead beyond the map at `last`."""
        entry = self.entries[position]
        start, size = entry["offset"], entry["shape"][0] * entry["shape"][1]
        if not self._window_start <= start <= self._window_start + len(self._window) - size:
            # Each call to Zarr costs as much as several maps, so reading in order reads ahead.
            in_order = self._last_position >= 0 and 0 < position - self._last_position <= 2
            ahead = _READ_AHEAD if in_order and size <= _LARGE_MAP else 0
            beyond = self.entries[last]["offset"] + math.prod(self.entries[last]["shape"])
            stop = max(start + size, min(start + ahead, beyond))
            # Whole chunks, since they are decompressed whole anyway.
            first, end = start - start % _CHUNK, -(-stop // _CHUNK) * _CHUNK
            self._window_start, self._window = first, self._array[first:end]
        self._last_position = position
        pixels = self._window[start - self._window_start :][:size]
        if size > _LARGE_MAP:  # a large map is alone in its window, and takes it along
            self._window = np.empty(0, np.uint8)
        else:
            pixels = pixels.copy()
        if digest(pixels) != entry["checksum"]:
            raise DamagedStore(f"the map of {entry['name']} in {self._folder} is damaged or missing")
        return pixels.reshape(entry["shape"])


class SegmentReader:
    """Keeps a method's last few segments open. For one thread."""

    def __init__(self, method: Folder) -> None:
        self._method = method
        self._open: OrderedDict[int, Segment] = OrderedDict()

    def segment(self, segment: int) -> Segment:
        if segment not in self._open:
            self._open[segment] = Segment(self._method, segment)
            if len(self._open) > _OPEN_SEGMENTS:
                self._open.popitem(last=False)
        self._open.move_to_end(segment)
        return self._open[segment]
