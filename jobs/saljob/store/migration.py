"""Finds the maps that older rules of decoding got wrong.

Before `DECODING` 2, colour profiles were ignored and JPEG data was lost; before 3, colours that HEIC and AVIF
state by code numbers were ignored.

Most such maps are right, and may have taken days. So each image is looked at once, and only the others go.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from saliency_lib.arrays import Bools
from saliency_lib.pictures.cicp import Cicp
from saliency_lib.pictures.colour import to_srgb
from saljob.datasets.addresses import Address
from saljob.datasets.dataset import Dataset, Objects, Reader, read_ahead
from saljob.datasets.detail import Detail
from saljob.datasets.names import extension
from saljob.datasets.raster import read_raster
from saljob.engine.cluster import Engine
from saljob.engine.task import Items, ProgressHook, Task, TimeBox, if_many
from saljob.errors import BadImage
from saljob.hashing import digest
from saljob.store.index import Rows

_NO_FILES_CONTENT = 1
_CODED = ("avif", "heic", "heif", "hif")


class OldImage(NamedTuple):
    address: Address
    size: int


@dataclass(frozen=True)
class Review(Task[OldImage, list[tuple[int, int]]]):
    """Gives each file's content hash, and the first rules that read it rightly."""

    result = list
    photos: Reader[bytes]

    def process(self, items: TimeBox[OldImage], prepared: None) -> list[tuple[int, int]]:
        found = []
        for image in read_ahead(items, lambda image: [(self.photos, image.address)]):
            try:
                data = self.photos.read(image.address)
            except OSError, BadImage:
                continue
            found.append((digest(data), _read_rightly_since(data)))
        return found


def suspects_among(names: Objects, decoding: int | None) -> Bools:
    """Mark the images whose maps those rules may have got wrong."""
    return np.array([not decoding or extension(name) in _CODED for name in names], bool)


def reviewed(
    indexes: dict[str, tuple[Rows, Bools, int | None]],
    photos: Dataset[bytes],
    cluster: Engine,
    progress: ProgressHook | None,
) -> dict[str, Rows]:
    """Drop the wrong maps from each index, which comes with its suspects and the rules that it was made by.

    A suspect whose image was not found stays, but no file will be taken for its own.
    """
    images = Items(OldImage, [photos.addresses, photos.sizes])
    found = np.array(cluster.run(Review(photos.reader), images, if_many(progress, images)), np.uint64)
    contents, right_since = found.reshape(-1, 2).T
    result = {}
    for label, (rows, suspects, decoding) in indexes.items():
        is_wrong = np.isin(rows["content"], contents[right_since > (decoding or 1)])
        rows, unseen = rows[~is_wrong], (suspects & ~np.isin(rows["content"], contents))[~is_wrong]
        rows["content"][unseen], rows["stamp"][unseen] = _NO_FILES_CONTENT, 0
        result[label] = rows
    return result


def _read_rightly_since(data: bytes) -> int:
    try:
        raster = read_raster(data, reduce=Detail.FINE)
    except BadImage:
        return 2
    channels = 3 if raster.palette is not None else np.atleast_3d(raster.pixels).shape[2]
    if to_srgb(raster.profile, channels):
        return 3 if isinstance(raster.profile, Cicp) else 2
    is_plain = raster.pixels.dtype == np.uint8 and (
        raster.orientation is not None or b"tiff:Orientation" not in data
    )
    return 1 if is_plain else 2
