"""Maps that already exist, in a store or in a folder made by any tool."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from saljob.errors import SaljobError
from saljob.files.folder import Folder, Location, folder_at
from saljob.files.scan import scan
from saljob.plans import Probe
from saljob.store.arrays import METADATA
from saljob.store.index import Rows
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

    def probes(self) -> list[Probe]:
        if self.rows is None:
            return Probe.of("maps", self.folder, self.names)
        return Probe.of("maps", segment_folder(self.folder, self.addresses[0][0]), np.array([METADATA], object))


def find_sources(location: Location, apart_from: Sequence[Folder] = ()) -> list[Source]:
    """All methods of a store, the one that STORE/METHOD names, or a folder of maps."""
    folder = folder_at(location)
    if (root := Root(folder)).exists:
        return stored_sources(root)
    if (root := Root(folder.parent)).exists:
        return stored_sources(root, [folder.name])
    listing = scan(location, apart_from)
    return [Source(folder.name, folder, listing.names, listing.names, listing.stamps)]


def stored_sources(root: Root, labels: Sequence[str] = ()) -> list[Source]:
    """The maps of the images now in the collection, by the given methods or else by all."""
    shelves = root.shelves()
    sources = []
    for label in labels or shelves:
        if label not in shelves:
            raise SaljobError(f"{root.folder} has no method {label!r}; it has: {', '.join(shelves) or 'none'}")
        rows = shelves[label].rows()
        rows = rows[rows["present"]]
        names = names_of(rows, shelves[label].folder)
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
