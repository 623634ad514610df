"""What a run is given: images, and the mask and other inputs of each."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from saliency_lib.arrays import Bools
from saljob.datasets.archives import Archives
from saljob.datasets.chosen import Chosen, chosen_among
from saljob.datasets.dataset import Objects
from saljob.datasets.given import Given
from saljob.datasets.labels import Meaning
from saljob.datasets.maps import Maps
from saljob.datasets.masks import PairedMasks, images_and_masks
from saljob.datasets.pairing import Pairing
from saljob.engine.task import Check
from saljob.errors import BadImage, SaljobError
from saljob.storage.folder import Folder, Location
from saljob.storage.location import folder_at
from saljob.store.maps import find_maps
from saljob.store.root import check_place


class Input(NamedTuple):
    """Maps that a method needs beside the photos."""

    maps: Maps
    pairing: Pairing


class Collection:
    def __init__(
        self,
        name: str | None,
        given: Given,
        meaning: Meaning,
        inputs: Mapping[str, Location],
        store: Folder,
        archives: Archives,
        logits: bool | None = None,
    ) -> None:
        check_place(store)
        self.name, self.store, self.archives = name, store, archives
        others = [store, *map(folder_at, inputs.values())]
        self.masks: PairedMasks | None
        self.images, self.masks = images_and_masks(given, meaning, others, archives)
        # What is given in Python is never taken for all there is: it may be one batch of many.
        self.is_part = given.is_in_memory
        self.frame = given.listing.as_kept_in_a_store() if given.listing and given.is_in_memory else None
        if self.images.columns:
            from saljob.store.tables import with_validators

            self.images = with_validators(self.images, store)
        others += [self.images.folder, *([self.masks.files.folder] if self.masks else [])]
        self.inputs: dict[str, Input] = {}
        for option, location in inputs.items():
            maps = _one_methods_maps(location, others, archives, logits)
            self.inputs[option] = Input(maps, maps.pair_with_images(self.images, f"{option} map"))

    def choose(self, only: Chosen) -> None:
        """Keep only these images. A name that is none of them is a failure."""
        refused = self.images.refused
        chosen, unknown = chosen_among([*self.images.names, *refused], only)
        refused = {name: reason for name, reason in refused.items() if name in chosen}
        refused |= dict.fromkeys(unknown, "--only names it, but it is not among the images")
        self._keep(np.array([name in chosen for name in self.images.names], bool), refused)

    def limit(self, count: int) -> None:
        """Keep only the first images."""
        if count < len(self.images):
            last = self.images.names[count - 1]
            refused = {name: reason for name, reason in self.images.refused.items() if name < last}
            self._keep(np.arange(len(self.images)) < count, refused)

    def mask_addresses(self) -> Objects:
        return self.masks.addresses() if self.masks else np.full(len(self.images), None)

    def input_addresses(self, name: str) -> Objects:
        """Give each image its map's address, or a BadImage that says why it has none."""
        maps, pairing = self.inputs[name]
        addresses = pairing.pick(maps.addresses, BadImage(f"there is no {name} map for it in {maps.folder}"))
        for i in np.flatnonzero(pairing.partner < 0):
            if why := pairing.ambiguous.get(self.images.names[i]):
                addresses[i] = BadImage(why)
        return addresses

    def stamps(self, inputs: Sequence[str]) -> NDArray[np.uint64]:
        """Stamp the files that a map with these inputs is made from; with 0 where one is unknown."""
        stamps = self.images.stamps
        for maps, pairing in map(self.inputs.__getitem__, inputs):
            theirs = pairing.pick(maps.stamps, 0)
            stamps = np.where((theirs == 0) | (stamps == 0), np.uint64(0), 3 * stamps + theirs)
        return stamps

    def probes(self) -> list[Check]:
        masks = [self.masks.files.probe("masks")] if self.masks else []
        return [self.images.probe("images"), *masks, *(maps.probe("maps") for maps, _ in self.inputs.values())]

    def _keep(self, kept: Bools, refused: dict[str, str]) -> None:
        self.images, self.is_part = replace(self.images.only(kept), refused=refused), True
        names = set(self.images.names)
        self.inputs = {name: Input(maps, each.only(kept, names)) for name, (maps, each) in self.inputs.items()}
        self.masks = self.masks and self.masks._replace(pairing=self.masks.pairing.only(kept, names))


def _one_methods_maps(
    location: Location, apart_from: list[Folder], archives: Archives, logits: bool | None
) -> Maps:
    found = find_maps(location, apart_from, archives, logits)
    originals = [maps for maps in found if not maps.is_derived] or found
    if len(originals) > 1:
        labels, place = ", ".join(maps.label for maps in originals), os.fspath(location)
        raise SaljobError(
            f"{place} holds several methods ({labels}); choose one, as in {place}/{originals[0].label}"
        )
    return originals[0]
