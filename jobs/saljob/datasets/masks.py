"""Ground truth."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from saliency_lib.arrays import Bools
from saljob.datasets.archives import Archives
from saljob.datasets.dataset import Dataset, Objects
from saljob.datasets.files import FileReader
from saljob.datasets.labels import Mask, Meaning, check_labels, decode_mask, meaning_of
from saljob.datasets.pairing import Pairing, pair, split_photos_and_masks
from saljob.datasets.scan import scan, scan_images
from saljob.errors import BadImage, SaljobError, explain
from saljob.hashing import digest, digest_json
from saljob.storage.folder import Folder, Location
from saljob.storage.location import folder_at

_SAMPLE_ROUNDS, _MASKS_PER_ROUND, _SAMPLE_PIXELS = 8, 8, 50_000_000


@dataclass(frozen=True)
class MaskFiles(FileReader[Bools]):
    meaning: Meaning

    def read(self, address: Any) -> Bools:
        try:
            return self.meaning.object_of(self.decoded(address))
        except (BadImage, OSError, MemoryError) as error:
            raise BadImage(f"mask {address}: {explain(error)}") from None

    def decoded(self, address: Any) -> Mask:
        return decode_mask(self.bytes_of(address), by_index=bool(self.meaning.labels))


class PairedMasks(NamedTuple):
    files: Dataset[Bools]
    pairing: Pairing  # for each image, its mask

    def addresses(self) -> Objects:
        return self.pairing.pick(self.files.addresses)

    def identity(self) -> dict[str, str]:
        """Where they are, and a stamp that differs for other files or another reading of them."""
        stamp = digest_json([digest(self.pairing.pick(self.files.stamps, 0)), repr(self.files.reader)])
        return {"masks": self.files.folder.location, "masks_stamp": f"{stamp:016x}"}


def given_meaning(level: int | None, labels: int | str | Sequence[int] | None) -> Meaning:
    """Of `--mask-level` and `--object-labels`."""
    if level is not None and labels is not None:
        raise SaljobError("give --mask-level or --object-labels, not both")
    if level not in (None, *range(255)):
        raise SaljobError(f"the mask level must be a whole number from 0 to 254, not {level}")
    if labels is None:
        return Meaning(level, is_given=level is not None)
    words = labels.split(",") if isinstance(labels, str) else list(map(str, np.ravel(labels)))
    if not words or not all(word.strip().isdecimal() for word in words):
        raise SaljobError(f"the object's labels must be whole numbers, as in 1,2, not {labels!r}")
    return Meaning(labels=tuple(sorted(set(map(int, words)))), is_given=True)


def images_and_masks(
    images: Location,
    masks: Location | None,
    given: Meaning,
    apart_from: Sequence[Folder] = (),
    archives: Archives | None = None,
) -> tuple[Dataset[bytes], PairedMasks | None]:
    if masks is None:
        return scan_images(images, apart_from, archives), None
    if folder_at(masks) == folder_at(images):
        photos, files = split_photos_and_masks(scan(masks, apart_from, archives, arrays=True), is_expected=True)
    else:
        photos = scan_images(images, [*apart_from, folder_at(masks)], archives)
        _, files = split_photos_and_masks(scan(masks, [*apart_from, photos.folder], archives, arrays=True))
    pairing = pair(photos.names, files.names, "mask", masks)
    return photos, PairedMasks(as_masks(files, given), pairing)


def as_masks(files: Dataset[Any], given: Meaning) -> Dataset[Bools]:
    """Unless the user has said what their values mean, that is decided here, from an even sample."""
    reader = MaskFiles(files.folder, given)
    if not given.is_given:
        reader = replace(reader, meaning=meaning_of(_sample(reader, files.addresses), files.folder))
    elif given.labels and len(sample := _sample(reader, files.addresses)) == len(files):
        check_labels(given.labels, sample, files.folder)
    return replace(files, reader=reader)


def _sample(reader: MaskFiles, addresses: Objects) -> list[Mask]:
    def decoded(address: Any) -> Mask | None:
        with suppress(BadImage, OSError, MemoryError):  # scoring will give the reason
            return reader.decoded(address)
        return None

    count = min(len(addresses), _SAMPLE_ROUNDS * _MASKS_PER_ROUND)
    sample: list[Mask] = []
    chosen = addresses[np.arange(count) * len(addresses) // count]
    with ThreadPoolExecutor(_MASKS_PER_ROUND) as threads:
        for start in range(_SAMPLE_ROUNDS):
            sample += filter(None, threads.map(decoded, chosen[start::_SAMPLE_ROUNDS]))
            if sum(mask.values.size for mask in sample) > _SAMPLE_PIXELS:
                break
    return sample
