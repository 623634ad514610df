"""The inputs of a run: images, and the mask and coarse map of each."""

from contextlib import suppress

import numpy as np

from saljob.errors import BadImage, DamagedStore, SaljobError
from saljob.files.folder import Folder, Location, folder_at
from saljob.files.pairing import Pairing, pair, split_photos_and_masks
from saljob.files.scan import Listing, scan, scan_images
from saljob.hashing import digest
from saljob.probes import Probe
from saljob.sources import Source, find_sources
from saljob.store import index
from saljob.store.reader import names_of
from saljob.store.root import Root

_COMPARED_IMAGES = 200
_LEAST_SHARED = 0.25  # of the smaller collection's names: two data sets may well have a picture in common


class Collection:
    def __init__(
        self, images: Location, masks: Location | None, mask_level: int, coarse: Location | None, store: Folder
    ) -> None:
        others = [store, *(folder_at(other) for other in (masks, coarse) if other is not None)]
        self.images = scan_images(images, apart_from=others)
        self.masks: Listing | None = None
        if masks is not None and folder_at(masks) == folder_at(images):
            self.images, self.masks = split_photos_and_masks(self.images)
        elif masks is not None:
            self.masks = scan(masks, apart_from=[*others, self.images.folder])
        self.mask_level, self.names = mask_level, self.images.names
        self.keys = index.keys_of(self.names)

        self.mask_pairing = self.coarse_pairing = Pairing(np.full(len(self.names), -1))
        if self.masks:
            self.mask_pairing = pair(self.names, self.masks.names, "mask", masks)
        self.coarse = None if coarse is None else _one_source(coarse, [*others, self.images.folder])
        if self.coarse:
            same_names = self.coarse.rows is not None
            self.coarse_pairing = pair(
                self.names, self.coarse.names, "coarse map", coarse, same_names=same_names
            )

    def mask_names(self) -> np.ndarray:
        return self.mask_pairing.pick(self.masks.names if self.masks else np.empty(0, object))

    def coarse_addresses(self) -> np.ndarray:
        addresses = self.coarse_pairing.pick(self.coarse.addresses if self.coarse else np.empty(0, object))
        for i, why in self.coarse_pairing.ambiguous.items():
            addresses[i] = BadImage(why)
        return addresses

    def stamps(self, with_coarse: bool) -> np.ndarray:
        """Of all that a map is made from; 0 where that is unknown."""
        if not with_coarse or not self.coarse:
            return self.images.stamps
        coarse = self.coarse_pairing.pick(self.coarse.stamps, 0)
        return np.where(
            (coarse == 0) | (self.images.stamps == 0), np.uint64(0), 3 * self.images.stamps + coarse
        )

    def coarse_origins(self) -> np.ndarray:
        return self.coarse_pairing.pick(self.coarse.made_from if self.coarse else np.empty(0, np.uint64), 0)

    def probes(self) -> list[Probe]:
        listings = {"images": self.images, "masks": self.masks}
        probes = [
            Probe.of(role, found.folder, found.names, found.sizes) for role, found in listings.items() if found
        ]
        return [*probes, self.coarse.probe()] if self.coarse else probes

    def has_left(self, rows: index.Rows, method: Folder) -> np.ndarray:
        """Whether each row's image is gone from the collection, and not just out of reach."""
        gone = ~np.isin(rows["key"], self.keys)
        if self.images.out_of_reach:
            unsure = np.flatnonzero(gone & (rows["state"] != index.REMOVED))
            with suppress(DamagedStore):
                gone[unsure] = [
                    not name.startswith(self.images.out_of_reach) for name in names_of(rows[unsure], method)
                ]
        return gone

    def claim(self, root: Root) -> None:
        """Make the store this collection's, unless it holds the maps of another."""
        if root.exists and not root.is_of(self.images.folder, self.images.listed_in):
            rows = index.merge(index.empty(), *(shelf.rows() for shelf in root.shelves().values()))
            if len(rows) and not self._matches(rows):
                other = f"another collection, in {root.images}"
                raise SaljobError(f"{root.folder} holds the maps of {other}; choose another --out")
        root.record(self.images.folder, self.images.listed_in)

    def _matches(self, rows: index.Rows) -> bool:
        """Whether most shared names have the same content, judged on an even sample."""
        known = index.look_up(rows, self.keys)
        shared = np.flatnonzero(known["segment"])
        if len(shared) < _LEAST_SHARED * min(len(index.current(rows)), len(self.keys)):
            return False
        sample = shared[:: len(shared) // _COMPARED_IMAGES + 1]
        same = 0
        for i in sample:
            with suppress(OSError):
                same += digest(self.images.folder.read(self.names[i])) == known["content"][i]
        return 2 * same > len(sample)


def _one_source(location: Location, apart_from: list[Folder]) -> Source:
    sources = find_sources(location, apart_from)
    originals = [source for source in sources if source.label.partition("[")[0] != "refine"] or sources
    if len(originals) > 1:
        labels = ", ".join(source.label for source in originals)
        raise SaljobError(
            f"{location} holds several methods ({labels}); choose one, as in {location}/{originals[0].label}"
        )
    return originals[0]
