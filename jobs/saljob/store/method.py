"""One method's part of a store: its segments, its index and its summary."""

import math
import time
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from saljob.errors import DamagedStore
from saljob.hashing import digest, digest_json
from saljob.storage.folder import Folder
from saljob.storage.local import is_partial
from saljob.store import index
from saljob.store.arrays import METADATA, Attributes, read_attributes, shard_name, write, write_group
from saljob.store.index import Rows, StoredIndex
from saljob.store.segments import Origin, Segment, SegmentReader, SegmentWriter, segment_folder

type Contents = NDArray[np.void]
_CONTENT = np.dtype([("name", object), ("pixels", "i8"), ("checksum", "u8")])
DECODING = 3  # the rules by which files became pictures; a change needs its part in migration.py
_DAMAGE_MARKER, _MISREAD_MARKER = "damaged", "misread"
_REQUIRED = {"method", "parameters", "version", "recipe", "run", "indexed"}


class StoredMethod:
    """One method's group.

    Its attributes say which run began last (`run`) and which wrote the index (`indexed`).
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

    def refresh(self) -> bool:
        """Tell whether a writer has been here since the attributes were read; that can look like damage."""
        before, self.attributes = self.attributes, self._stored_attributes()
        return before != self.attributes

    def rows(self) -> Rows:
        """Give the row of every map. An index that is lost is made again from the segments."""
        rows, indexed = index.empty(), self.attributes.get("indexed", 0)
        try:
            rows = self._stored_index().all() if indexed else rows
        except DamagedStore:
            if self.refresh():
                return self.rows()
            self.lost_its_index, indexed = True, 0
        if self.is_settled:
            return rows
        later, files = [], self._segment_files()
        for segment in sorted(files.keys() - set(np.unique(rows["segment"]).tolist())):
            with suppress(DamagedStore):  # not committed
                header = Segment(self.folder, segment).attributes
                is_right = header["recipe"] == self.attributes.get("recipe")
                if is_right and header["run"] > indexed and _MISREAD_MARKER not in files[segment]:
                    later.append((header["run"], found := index.rows_of(segment, header["maps"])))
                    # Another recipe has been in use since, and no run has followed these maps' images.
                    if header["run"] < self.attributes.get("since", 0):
                        found["state"] = index.UNCONFIRMED
        return index.merge(rows, *(found for _, found in sorted(later, key=lambda pair: pair[0])))

    def rows_near(self, key: int) -> Rows:
        """Read a few rows of the last index, among them this key's if it has one."""
        with suppress(DamagedStore):
            if self.attributes.get("indexed"):
                return self._stored_index().bucket_of(key)
        return self.rows()

    def current(self) -> tuple[Rows, Contents]:
        """Give the rows and contents of the images now in the collection, sorted by name."""
        rows = index.current(self.rows())
        try:
            contents = self.contents_of(rows)
        except DamagedStore:
            if self.refresh():
                return self.current()
            raise
        order = np.argsort(contents["name"])
        return rows[order], contents[order]

    def contents_of(self, rows: Rows, *, or_blank: bool = False) -> Contents:
        """Read what only each row's segment knows. If that is damaged, `or_blank` gives an empty name."""
        contents = np.zeros(len(rows), _CONTENT)
        contents["name"] = ""
        for segment, members in index.by_segment(rows).items():
            with suppress(*[DamagedStore] * or_blank):
                entries = map(
                    Segment(self.folder, segment).entries.__getitem__, rows["position"][members].tolist()
                )
                contents[members] = [
                    (each["name"], math.prod(each["shape"]), each["checksum"]) for each in entries
                ]
        return contents

    def names_of(self, rows: Rows) -> NDArray[np.object_]:
        return self.contents_of(rows, or_blank=True)["name"]

    def without_damaged(self, rows: Rows) -> Rows:
        """Drop the rows whose segment is gone, or was found damaged."""
        whole = {METADATA, shard_name(1)}
        sound = [
            i for i, files in self._segment_files().items() if whole <= files and _DAMAGE_MARKER not in files
        ]
        return rows[np.isin(rows["segment"], np.array(sound, np.uint64))]

    def mark_damaged(self, segment: int) -> None:
        write(segment_folder(self.folder, segment), _DAMAGE_MARKER, b"")

    def mark_misread(self, segments: NDArray[np.uint64]) -> None:
        """Keep segments in which a migration found wrong maps out of any index that is rebuilt."""
        for segment in segments.tolist():
            write(segment_folder(self.folder, segment), _MISREAD_MARKER, b"")

    def describe(self, description: Attributes) -> bool:
        """Say how maps are made from now on, and tell if that is new. Other maps then no longer count."""
        if is_new := self.attributes.get("recipe") != description["recipe"]:
            was, self.lost_its_index = self.attributes, not self.attributes
            self.attributes = {**description, "run": was.get("run", 0), "indexed": 0}
            if was:
                self.attributes |= {"since": was["run"] + 1, "decoding": was.get("decoding")}
        return is_new

    def note_files(self, hashes: dict[str, int]) -> None:
        """Record data files that maps of this recipe depend on. Any worker may."""
        write_group(self.folder / "files", {})
        write_group(
            self.folder / "files" / f"{self.attributes['recipe']:016x}-{digest_json(hashes):016x}", hashes
        )

    def note_files_of(self, twin: StoredMethod) -> None:
        """Depend on the data files of the method whose maps are copied here."""
        if files := twin.noted_files(twin.attributes["recipe"]):
            self.note_files(dict(files))

    def noted_files(self, recipe: int) -> set[tuple[str, int]]:
        notes = {file.name.partition("/")[0] for file in (self.folder / "files").walk()}
        ours = (note for note in notes if note.startswith(f"{recipe:016x}-"))
        return {entry for note in ours for entry in read_attributes(self.folder / "files" / note).items()}

    def begin(self) -> None:
        """Take a new run number, before writing any segment."""
        if self._has_begun:
            return
        # From the clock, so that the order of runs survives the loss of these attributes.
        self.attributes["run"] = max(self.attributes["run"] + 1, time.time_ns() // 10**6)
        write_group(self.folder, self.attributes)
        write_group(self.folder / "segments", {})
        write_group(self.folder / "index", {})
        self._has_begun = True

    def writer(self) -> SegmentWriter:
        return SegmentWriter(self.folder, self.attributes.get("recipe", 0), self.attributes.get("run", 0))

    def copy(self, maps: Iterable[tuple[str, np.void]], holder: Folder | None = None) -> Rows:
        """Write each row's map again under the given name. Damaged ones are left for a run to repair."""
        writer, segments, states = self.writer(), SegmentReader(holder or self.folder), []
        for name, row in maps:
            with suppress(DamagedStore):
                saliency = segments.segment(int(row["segment"])).read(int(row["position"]))
                writer.add(name, saliency, Origin(*(int(row[column]) for column in Origin._fields)))
                states.append(row["state"])
        writer.commit()
        writer.rows["state"] = states
        return writer.rows

    def commit(self, rows: Rows) -> None:
        """Make `rows` the index. It gets a new name, so the one that readers are using never changes."""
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
            if is_partial(file.name):
                self.folder.delete(file.name)

    def read_summary(self, rows: Rows) -> tuple[dict[str, Any], bool]:
        """Read the last run's summary, and whether it is of the maps that `rows` now make current."""
        summary = read_attributes(self.folder / "summary")
        return summary, summary.pop("of", None) == self._fingerprint(rows)

    def write_summary(self, rows: Rows, summary: dict[str, Any]) -> None:
        write_group(self.folder / "summary", {**summary, "of": self._fingerprint(rows)})

    def _fingerprint(self, rows: Rows) -> list[int]:
        current = rows["state"] == index.CURRENT
        return [
            self.attributes["recipe"],
            *(digest(rows[name][current]) for name in ("key", "content", "coarse")),
        ]

    def _stored_index(self) -> StoredIndex:
        return StoredIndex(self.folder / "index" / str(self.attributes["indexed"]))

    def _stored_attributes(self) -> Attributes:
        attributes = read_attributes(self.folder)
        return attributes if attributes.keys() >= _REQUIRED else {}

    def _segment_files(self) -> dict[int, set[str]]:
        files = defaultdict(set)
        for file in (self.folder / "segments").walk():
            if file.name.endswith("/"):  # it would pass for lost
                raise OSError(0, "it cannot be listed", f"{self.folder}/segments/{file.name}")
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
