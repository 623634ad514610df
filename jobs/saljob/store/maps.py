"""A store's maps as a data set."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from saliency_lib.arrays import Bytes
from saljob.datasets.archives import Archives
from saljob.datasets.dataset import Dataset
from saljob.datasets.maps import MapReader, Maps
from saljob.datasets.names import names_within
from saljob.datasets.pairing import Pairing, pair
from saljob.datasets.scan import scan
from saljob.errors import DamagedStore, SaljobError
from saljob.storage.folder import Folder, Location
from saljob.storage.location import folder_at
from saljob.store.arrays import METADATA
from saljob.store.index import Rows
from saljob.store.loader import MapLoader, Place, places_of
from saljob.store.method import StoredMethod
from saljob.store.root import Root
from saljob.store.segments import segment_path
from saljob.summary import in_sweep_order


class StoredMapReader(MapReader[Place]):
    """Reads a store's maps."""

    @cached_property
    def _loader(self) -> MapLoader:
        return MapLoader(self.folder)

    def read(self, address: Place) -> Bytes:
        return self._loader.load(address)[1]

    def foresee(self, addresses: Sequence[Place]) -> None:
        self._loader.foresee(addresses)

    def file_of(self, address: Place) -> tuple[Folder, str]:
        return self.folder, f"{segment_path(address.segment)}/{METADATA}"

    def made_from(self, address: Place) -> int:
        return address.content


@dataclass(frozen=True, kw_only=True)
class StoredMaps(Maps):
    """A store's maps, named as their images.

    Their sizes are in pixels, and their stamps are their checksums.
    """

    @classmethod
    def of(cls, label: str, method: StoredMethod, names: NDArray[np.object_], rows: Rows) -> Self:
        times = rows["microseconds"][rows["segment"] != 0]
        return cls(
            reader=StoredMapReader(method.folder),
            names=names,
            addresses=places_of(rows),
            sizes=np.zeros(len(rows), np.int64),
            stamps=np.zeros(len(rows), np.uint64),
            label=label,
            method=method.attributes["method"],
            parameters=method.attributes["parameters"],
            is_derived=bool(rows["coarse"].any()),
            is_probability=method.attributes.get("probability", False),
            is_sharp=method.attributes.get("sharp", False),
            milliseconds=float(times.mean()) / 1000 if len(times) else None,
        )

    def reading_order(self) -> NDArray[np.intp]:
        places = np.array([(place.position, place.segment) for place in self.addresses], np.uint64)
        return np.lexsort(places.T)

    def pair_with_images(self, images: Dataset[object], called: str) -> Pairing:
        names = (
            names_within(self.home.folder, images.folder, images.names)
            if self.home and not self.home.table and not images.columns
            else images.names
        )
        return pair(names, self.names, called, self.folder, same_names=True)

    def pair_with_masks(self, masks: Dataset[object]) -> Pairing:
        """Pair the maps with masks, just as a run pairs their images."""
        return pair(self.names, masks.names, "mask", masks.folder).reversed(len(masks))


def find_maps(
    location: Location, apart_from: Sequence[Folder], archives: Archives, logits: bool | None = None
) -> Sequence[Maps]:
    """Open all methods of a store, the one that STORE/METHOD names, or a folder of maps."""
    folder = folder_at(location)
    if (root := Root(folder)).exists:
        return stored_maps(root)
    # A parameter's value may hold slashes, as in STORE/mine:net[weights=models/2.pt].
    path, bracket, changes = os.fspath(location).rstrip("/").rpartition("[")
    method = folder_at(path) if bracket and changes.endswith("]") else folder
    with suppress(PermissionError):  # credentials may be for the folder alone
        if method.parent != method and (root := Root(method.parent)).exists:
            return stored_maps(root, [folder.name if method is folder else f"{method.name}[{changes}"])
    if (stem := re.match(r".*?\.zarr(?=/.)", os.fspath(location))) and (
        root := Root(folder_at(stem[0]))
    ).exists:
        return stored_maps(root, [os.fspath(location)[stem.end() + 1 :]])  # a name may hold a slash
    return [Maps.of_files(scan(location, apart_from, archives, arrays=True), logits)]


def _by_value(label: str, method: StoredMethod) -> tuple[Any, ...]:
    """Give a sort key that puts a sweep's variants in order."""
    values = sorted(method.attributes["parameters"].items())
    return label.partition("[")[0], [in_sweep_order(value) for _, value in values]


def stored_maps(root: Root, labels: Sequence[str] = ()) -> list[StoredMaps]:
    """Give the maps of the images now in the collection, by the given methods or else by all."""
    methods, found = root.methods(), []
    for label in labels or sorted(methods, key=lambda label: _by_value(label, methods[label])):
        if label not in methods:
            raise SaljobError(f"{root.folder} has no method {label!r}; it has: {', '.join(methods) or 'none'}")
        try:
            rows, contents = methods[label].current()
        except DamagedStore as error:
            raise DamagedStore(f"{error}; `saljob status --verify` and another run repair that") from None
        if len(rows):
            maps = StoredMaps.of(label, methods[label], contents["name"], rows)
            found.append(replace(maps, sizes=contents["pixels"], stamps=contents["checksum"], home=root.source))
    if not found:
        raise SaljobError(f"{root.folder} holds no maps yet")
    return found
