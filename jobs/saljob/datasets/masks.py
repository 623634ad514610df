"""Ground truth."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from saliency_lib.arrays import Bools
from saljob.datasets.dataset import Dataset, Objects
from saljob.datasets.decode import decode_mask
from saljob.datasets.files import FileReader
from saljob.datasets.pairing import Pairing, pair, split_photos_and_masks
from saljob.datasets.scan import scan, scan_images
from saljob.errors import BadImage, SaljobError, explain
from saljob.hashing import digest, digest_json
from saljob.storage.folder import Folder, Location
from saljob.storage.location import folder_at


@dataclass(frozen=True)
class MaskFiles(FileReader[Bools]):
    level: int

    def read(self, address: str) -> Bools:
        try:
            return decode_mask(self.bytes_of(address), self.level)
        except (BadImage, OSError, MemoryError) as error:
            raise BadImage(f"mask {address}: {explain(error)}") from None


class PairedMasks(NamedTuple):
    files: Dataset[Bools]
    pairing: Pairing  # for each image, its mask

    def addresses(self) -> Objects:
        return self.pairing.pick(self.files.addresses)

    def identity(self) -> dict[str, str]:
        """Where they are, and a stamp that differs for other files or another reading of them."""
        stamp = digest_json([digest(self.pairing.pick(self.files.stamps, 0)), repr(self.files.reader)])
        return {"masks": self.files.folder.location, "masks_stamp": f"{stamp:016x}"}


def images_and_masks(
    images: Location, masks: Location | None, level: int, apart_from: Sequence[Folder] = ()
) -> tuple[Dataset[bytes], PairedMasks | None]:
    if masks is None:
        return scan_images(images, apart_from), None
    photos = scan_images(images, [*apart_from, folder_at(masks)])
    if folder_at(masks) == folder_at(images):
        photos, files = split_photos_and_masks(photos)
    else:
        files = scan(masks, [*apart_from, photos.folder])
    return photos, PairedMasks(as_masks(files, level), pair(photos.names, files.names, "mask", masks))


def as_masks(files: Dataset[Any], level: int) -> Dataset[Bools]:
    if level not in range(255):
        raise SaljobError(f"the mask level must be a whole number from 0 to 254, not {level}")
    return replace(files, reader=MaskFiles(files.folder, level))
