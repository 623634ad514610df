"""One method's part of a store: its segments, its index and its summary."""

import time
from collections import defaultdict
from contextlib import suppress
from typing import Any

import numpy as np

from saljob.errors import DamagedStore
from saljob.files.folder import Folder
from saljob.hashing import digest
from saljob.store import index
from saljob.store.arrays import METADATA, Attributes, read_attributes, shard_name, write, write_group
from saljob.store.index import Rows, StoredIndex
from saljob.store.segments import Segment, SegmentWriter, segment_folder

_DAMAGE_MARKER = "damaged"
_REQUIRED = {"method", "parameters", "version", "recipe", "run", "indexed"}


class Shelf:
    """The group's attributes say which run began last (`run`) and which wrote the index (`indexed`).

    While the two differ, a run is under way or was killed, and its segments count beside the index.
    Only the holder of the store's lock may call `begin`, `commit` and `sweep`.
    """

    def __init__(self, folder: Folder) -> None:
        self.folder = folder
        self.attributes = self._stored_attributes()
        self.lost_its_index = False  # known once `rows` has been called
        self._has_begun = False

    @property
    def is_settled(self) -> bool:
        return not self.lost_its_index and 0 < self.attributes.get("indexed", 0) == self.attributes["run"]

    @property
    def has_moved_on(self) -> bool:
        """Whether a writer has been here since this object was made."""
        return self._stored_attributes() != self.attributes

    def stored_index(self) -> StoredIndex:
        return StoredIndex(self.folder / "index" / str(self.attributes["indexed"]))

    def rows(self) -> Rows:
        """Every map. An index that is lost is made again from the segments."""
        rows, indexed = index.empty(), self.attributes.get("indexed", 0)
        try:
            rows = self.stored_index().all() if indexed else rows
        except DamagedStore:
            if self.has_moved_on:
                self.attributes = self._stored_attributes()
                return self.rows()
            self.lost_its_index, indexed = True, 0
        if self.is_settled:
            return rows
        later = []
        for segment in sorted(self._segment_files().keys() - set(np.unique(rows["segment"]).tolist())):
            with suppress(DamagedStore):  # not committed
                header = Segment(self.folder, segment).attributes
                if header["recipe"] == self.attributes.get("recipe") and header["run"] > indexed:
                    later.append((header["run"], index.rows_of(segment, header["maps"])))
        return index.merge(rows, *(found for _, found in sorted(later, key=lambda pair: pair[0])))

    def sound_rows(self) -> Rows:
        """`rows`, with the origin erased wherever the segment is gone or was found damaged."""
        rows = self.rows()
        whole = {METADATA, shard_name(1)}
        sound = [
            i for i, files in self._segment_files().items() if whole <= files and _DAMAGE_MARKER not in files
        ]
        lost = ~np.isin(rows["segment"], np.array(sound, np.uint64))
        rows["stamp"][lost] = rows["content"][lost] = 0
        return rows

    def mark_damaged(self, segment: int) -> None:
        write(segment_folder(self.folder, segment), _DAMAGE_MARKER, b"")

    def describe(self, description: Attributes) -> None:
        """Say how maps are made from now on. Those of another `recipe` no longer count."""
        if any(self.attributes.get(key) != value for key, value in description.items()):
            self.attributes = {**description, "run": self.attributes.get("run", 0), "indexed": 0}

    def begin(self) -> None:
        """Take a new run number, before writing any segment."""
        # From the clock, so that the order of runs survives the loss of these attributes.
        self.attributes["run"] = max(self.attributes["run"] + 1, time.time_ns() // 10**6)
        write_group(self.folder, self.attributes)
        write_group(self.folder / "segments", {})
        write_group(self.folder / "index", {})
        self._has_begun = True

    def writer(self) -> SegmentWriter:
        return SegmentWriter(self.folder, self.attributes["recipe"], self.attributes["run"])

    def commit(self, rows: Rows) -> None:
        """Make `rows` the index. It gets a new name, so the one that readers are using never changes."""
        if not self._has_begun:
            self.begin()
        run = self.attributes["indexed"] = self.attributes["run"]
        index.write(self.folder / "index" / str(run), rows)
        write_group(self.folder, self.attributes)
        self._delete_all_but(self.folder / "index", {str(run)})
        self._has_begun = self.lost_its_index = False

    def sweep(self, rows: Rows) -> None:
        """Delete the segments that hold none of `rows`, and what killed writes left."""
        in_use = {f"{segment:016x}" for segment in np.unique(rows["segment"]).tolist()}
        self._delete_all_but(self.folder / "segments", in_use)
        for file in list(self.folder.walk()):
            if file.name.endswith(".partial"):
                self.folder.delete(file.name)

    def read_summary(self, rows: Rows) -> dict[str, Any]:
        """The last run's summary, if it is of the maps that `rows` now make current; else nothing."""
        summary = read_attributes(self.folder / "summary")
        return summary if summary.pop("of", None) == self._fingerprint(rows) else {}

    def write_summary(self, rows: Rows, summary: dict[str, Any]) -> None:
        write_group(self.folder / "summary", {**summary, "of": self._fingerprint(rows)})

    def _fingerprint(self, rows: Rows) -> list[int]:
        current = rows["state"] == index.CURRENT
        return [
            self.attributes["recipe"],
            *(digest(rows[name][current]) for name in ("key", "content", "coarse")),
        ]

    def _stored_attributes(self) -> Attributes:
        attributes = read_attributes(self.folder)
        return attributes if attributes.keys() >= _REQUIRED else {}

    def _segment_files(self) -> dict[int, set[str]]:
        files = defaultdict(set)
        for file in (self.folder / "segments").walk():
            segment, _, name = file.name.partition("/")
            with suppress(ValueError):  # not a segment
                files[int(segment, 16)].add(name)
        return files

    @staticmethod
    def _delete_all_but(folder: Folder, keep: set[str]) -> None:
        names = [file.name for file in folder.walk() if file.name.partition("/")[0] not in keep]
        # Metadata first: without it, a half-deleted array is no array.
        for name in sorted(set(names) - {METADATA}, key=lambda name: not name.endswith(METADATA)):
            folder.delete(name)
