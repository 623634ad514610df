"""What a run is given: images, and the mask and other inputs of each."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from saljob.datasets.archives import Archives
from saljob.datasets.dataset import Objects
from saljob.datasets.labels import Meaning
from saljob.datasets.maps import Maps
from saljob.datasets.masks import PairedMasks, images_and_masks
from saljob.datasets.pairing import Pairing
from saljob.engine.cluster import Engine
from saljob.engine.task import Check
from saljob.errors import BadImage, SaljobError
from saljob.storage.folder import Folder, Location
from saljob.storage.location import folder_at
from saljob.store.maps import find_maps
from saljob.store.root import Root, check_place


class Input(NamedTuple):
    """Maps that a method needs beside the photos."""

    maps: Maps
    pairing: Pairing


class Collection:
    def __init__(
        self,
        images: Location,
        masks: Location | None,
        meaning: Meaning,
        inputs: Mapping[str, Location],
        store: Folder,
        engine: Engine,
        with_archives: bool,
    ) -> None:
        check_place(store)
        self.store = store
        self.archives = archives = Archives(engine, Root(store).archive_table, with_archives)
        others = [store, *map(folder_at, inputs.values())]
        self.masks: PairedMasks | None
        self.images, self.masks = images_and_masks(images, masks, meaning, others, archives)
        others += [self.images.folder, *([self.masks.files.folder] if self.masks else [])]
        self.inputs: dict[str, Input] = {}
        self.is_limited = False
        for name, location in inputs.items():
            maps = _one_methods_maps(location, others, archives)
            self.inputs[name] = Input(maps, maps.pair_with_images(self.images, f"{name} map"))

    def limit(self, count: int) -> None:
        """Keep only the first images."""
        if count < len(self.images):
            last, self.is_limited = self.images.names[count - 1], True
            refused = {name: reason for name, reason in self.images.refused.items() if name < last}
            self.images = replace(self.images.only(np.arange(count)), refused=refused)
            self.inputs = {
                name: Input(maps, pairing.first(count, last)) for name, (maps, pairing) in self.inputs.items()
            }
            self.masks = self.masks and self.masks._replace(pairing=self.masks.pairing.first(count, last))

    def mask_addresses(self) -> Objects:
        return self.masks.addresses() if self.masks else np.full(len(self.images), None)

    def input_addresses(self, name: str) -> Objects:
        """For each image its map's address, or a BadImage that says why it has none."""
        maps, pairing = self.inputs[name]
        addresses = pairing.pick(maps.addresses, BadImage(f"there is no {name} map for it in {maps.folder}"))
        for i in np.flatnonzero(pairing.partner < 0):
            if why := pairing.ambiguous.get(self.images.names[i]):
                addresses[i] = BadImage(why)
        return addresses

    def stamps(self, inputs: Sequence[str]) -> NDArray[np.uint64]:
        """Of the files that a map with these inputs is made from; 0 where one is unknown."""
        stamps = self.images.stamps
        for maps, pairing in map(self.inputs.__getitem__, inputs):
            theirs = pairing.pick(maps.stamps, 0)
            stamps = np.where((theirs == 0) | (stamps == 0), np.uint64(0), 3 * stamps + theirs)
        return stamps

    def probes(self) -> list[Check]:
        masks = [self.masks.files.probe("masks")] if self.masks else []
        return [self.images.probe("images"), *masks, *(maps.probe("maps") for maps, _ in self.inputs.values())]


def _one_methods_maps(location: Location, apart_from: list[Folder], archives: Archives) -> Maps:
    found = find_maps(location, apart_from, archives)
    originals = [maps for maps in found if not maps.is_derived] or found
    if len(originals) > 1:
        labels = ", ".join(maps.label for maps in originals)
        raise SaljobError(
            f"{location} holds several methods ({labels}); choose one, as in {location}/{originals[0].label}"
        )
    return originals[0]
