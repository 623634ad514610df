"""Ground truth."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, replace
from itertools import batched
from typing import Any, NamedTuple

import numpy as np

from saliency_lib.arrays import Bools, Bytes, evenly_spread
from saljob.datasets.addresses import Address
from saljob.datasets.archives import Archives
from saljob.datasets.dataset import Dataset, Objects
from saljob.datasets.files import FileReader
from saljob.datasets.given import Given
from saljob.datasets.labels import HALF, Meaning, labels_missing, meaning_of
from saljob.datasets.mask_values import WHITE, Mask, decode_mask
from saljob.datasets.pairing import Pairing, pair, split_photos_and_masks, without_packed_masks
from saljob.datasets.raster import read_array
from saljob.datasets.scan import scan
from saljob.errors import BadImage, SaljobError, check_whole, explain
from saljob.hashing import digest, digest_json
from saljob.storage.folder import Folder, Location
from saljob.storage.location import folder_at

_SAMPLE_MASKS, _AT_ONCE, _SAMPLE_PIXELS = 64, 8, 100_000_000


@dataclass(frozen=True)
class MaskFiles(FileReader[Bools]):
    meaning: Meaning

    def read(self, address: Address) -> Bools:
        return self.alpha(address) > HALF

    def alpha(self, address: Address) -> Bytes:
        try:
            return self.meaning.alpha_of(self.decoded(address))
        except (BadImage, OSError, MemoryError) as error:
            raise BadImage(f"mask {address}: {explain(error)}") from None

    def decoded(self, address: Address) -> Mask:
        return decode_mask(self.bytes_of(address), by_index=bool(self.meaning.labels))


class CorrectedMasks(FileReader[Bytes]):
    """Reads a map, a mask or a cut-out that someone has retouched, as alpha."""

    def read(self, address: Address) -> Bytes:
        try:
            if (alpha := read_array(data := self.bytes_of(address)).alpha) is not None:
                return alpha
            mask = decode_mask(data)
            if mask.lacks_black:
                raise BadImage("it is in colour, with no black for the background")
            return mask.values if mask.is_grey and mask.top > HALF else mask.not_black()
        except (BadImage, OSError) as error:
            raise BadImage(f"corrected mask {address}: {explain(error)}") from None


class PairedMasks(NamedTuple):
    files: Dataset[Bools]
    pairing: Pairing  # for each image, its mask

    @property
    def reader(self) -> MaskFiles:
        assert isinstance(self.files.reader, MaskFiles)
        return self.files.reader

    def addresses(self) -> Objects:
        return self.pairing.pick(self.files.addresses)

    def identity(self) -> dict[str, str]:
        """Say where they are, with a stamp that differs for other files or another reading of them."""
        stamp = digest_json([digest(self.pairing.pick(self.files.stamps, 0)), repr(self.files.reader)])
        return {"masks": self.files.folder.location, "masks_stamp": f"{stamp:016x}"}


def given_meaning(
    level: int | None, labels: int | str | Sequence[int] | None, drawn_on: str | None = None
) -> Meaning:
    """Check `--mask-level`, `--object-labels` and `--masks-on`."""
    if level is not None and labels is not None:
        raise SaljobError("give --mask-level or --object-labels, not both")
    check_whole("mask level", level, range(WHITE))
    if drawn_on not in (None, "upright", "stored"):
        raise SaljobError(f"--masks-on takes upright or stored, not {drawn_on!r}")
    if labels is None:
        return Meaning(level, drawn_on=drawn_on)
    words = labels.split(",") if isinstance(labels, str) else list(map(str, np.ravel(labels)))
    if not words or not all(word.strip().isdecimal() for word in words):
        raise SaljobError(f"the object's labels must be whole numbers, as in 1,2, not {labels!r}")
    return Meaning(labels=tuple(sorted(set(map(int, words)))), drawn_on=drawn_on)


def images_and_masks(
    given: Given, meaning: Meaning, apart_from: Sequence[Folder] = (), archives: Archives | None = None
) -> tuple[Dataset[bytes], PairedMasks | None]:
    archives, masks = archives or Archives(), given.masks
    if masks is None:
        return without_packed_masks(given.photos(apart_from, archives)), None
    if not given.is_in_memory and folder_at(masks) == folder_at(given.images):
        photos, files = split_photos_and_masks(scan(masks, apart_from, archives, arrays=True), is_expected=True)
    else:
        photos = without_packed_masks(given.photos([*apart_from, folder_at(masks)], archives))
        if given.listing and (column := given.mask_column):
            files, has_mask = given.listing.masks(column)
            pairing = Pairing(np.where(has_mask, has_mask.cumsum() - 1, -1), photos.names[~has_mask].tolist())
            return photos, PairedMasks(as_masks(files, meaning), pairing)
        _, files = split_photos_and_masks(scan(masks, [*apart_from, photos.folder], archives, arrays=True))
    return photos, PairedMasks(as_masks(files, meaning), pair(photos.names, files.names, "mask", masks))


def corrected_masks(location: Location, archives: Archives) -> Dataset[Bytes]:
    files: Dataset[Any] = scan(location, [], archives, arrays=True)
    return replace(files, reader=CorrectedMasks(files.folder))


def as_masks(files: Dataset[Any], given: Meaning) -> Dataset[Bools]:
    """Take files as masks. Unless the user has said what their values mean, an even sample chooses the rule."""
    reader = MaskFiles(files.folder, given)
    if not given.is_given:
        sample: list[Mask] = []
        chosen = evenly_spread(_SAMPLE_MASKS, len(files)).reshape(-1)
        for mask in _decoded(
            reader, files.addresses[np.concatenate([chosen[i::_AT_ONCE] for i in range(_AT_ONCE)])]
        ):
            sample.append(mask)
            if sum(each.values.size for each in sample) > _SAMPLE_PIXELS:
                break
        meaning = replace(meaning_of(sample, files.folder), drawn_on=given.drawn_on)
        return replace(files, reader=MaskFiles(files.folder, meaning))
    if given.labels:
        _check_labels(reader, files)
    return replace(files, reader=reader)


def _check_labels(reader: MaskFiles, files: Dataset[Any]) -> None:
    """Raise if no mask in the set holds any of the labels. That reads masks only until one does."""
    values: set[int] = set()
    for mask in _decoded(reader, files.addresses):
        values.update(np.unique(mask.hardened).tolist())
        if values.intersection(reader.meaning.labels):
            return
    if values:
        raise labels_missing(values, files.folder)


def _decoded(reader: MaskFiles, addresses: Objects) -> Iterator[Mask]:
    def decoded(address: Address) -> Mask | None:
        with suppress(BadImage, OSError, MemoryError):  # scoring will give the reason
            return deepcopy(reader).decoded(address)
        return None

    with ThreadPoolExecutor(_AT_ONCE) as threads:
        for some in batched(addresses, _AT_ONCE, strict=False):
            yield from filter(None, threads.map(decoded, some))
