"""Maps that already exist, in a store or in a folder made by any tool."""

import os
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from saljob.errors import DamagedStore, SaljobError
from saljob.files.folder import Folder, Location, folder_at
from saljob.files.scan import scan
from saljob.probes import Probe
from saljob.store.arrays import METADATA
from saljob.store.index import Rows, by_segment, current
from saljob.store.reader import names_of
from saljob.store.root import Root
from saljob.store.segments import addresses_of, segment_folder

Address = str | tuple[int, int]  # a file's name, or a segment and a position in it


@dataclass
class Source:
    """One method's maps, in columns sorted by name."""

    label: str
    folder: Folder
    names: NDArray[np.object_]
    addresses: NDArray[np.object_]
    stamps: NDArray[np.uint64]
    rows: Rows | None = None  # only for a store
    images: str | None = None  # where a store's photos were

    @property
    def made_from(self) -> NDArray[np.uint64]:
        """The content hash of each map's image, or 0 where that is unknown."""
        return np.zeros(len(self.names), np.uint64) if self.rows is None else self.rows["content"]

    def by_segment(self) -> list[list[int]]:
        """A store's maps by their numbers here, grouped so that each segment is decompressed once."""
        assert self.rows is not None
        return [numbers.tolist() for numbers in by_segment(self.rows).values()]

    def probe(self) -> Probe:
        if self.rows is None:
            return Probe.of("maps", self.folder, self.names)
        return Probe.of("maps", segment_folder(self.folder, self.addresses[0][0]), np.array([METADATA], object))


def find_sources(location: Location, apart_from: Sequence[Folder] = ()) -> list[Source]:
    """All methods of a store, the one that STORE/METHOD names, or a folder of maps."""
    folder = folder_at(location)
    if (root := Root(folder)).exists:
        return stored_sources(root)
    # A parameter's value may hold slashes, as in STORE/mine:net[weights=models/2.pt].
    path, bracket, changes = os.fspath(location).rstrip("/").rpartition("[")
    method = folder_at(path) if bracket and changes.endswith("]") else folder
    if (root := Root(method.parent)).exists:
        return stored_sources(root, [folder.name if method is folder else f"{method.name}[{changes}"])
    listing = scan(location, apart_from)
    return [Source(folder.name, folder, listing.names, listing.names, listing.stamps)]


def stored_sources(root: Root, labels: Sequence[str] = ()) -> list[Source]:
    """The maps of the images now in the collection, by the given methods or else by all."""
    shelves = root.shelves()
    sources = []
    for label in labels or shelves:
        if label not in shelves:
            raise SaljobError(f"{root.folder} has no method {label!r}; it has: {', '.join(shelves) or 'none'}")
        rows = current(shelves[label].rows())
        try:
            names = names_of(rows, shelves[label].folder)
        except DamagedStore as error:
            raise DamagedStore(f"{error}; `saljob status --verify` and another run repair that") from None
        order = np.argsort(names)
        names, rows = names[order], rows[order]
        if len(rows):
            stamps = rows["segment"] + rows["position"]
            sources.append(
                Source(label, shelves[label].folder, names, addresses_of(rows), stamps, rows, root.images)
            )
    if not sources:
        raise SaljobError(f"{root.folder} holds no maps yet")
    return sources
