"""Which files an export has to write, given what its folder holds."""

from collections.abc import Iterator, Sequence
from itertools import count
from typing import Any, NamedTuple

from saljob.commands.export.destination import Destination
from saljob.commands.export.look import Look
from saljob.commands.export.names import file_names, shard_keys
from saljob.datasets.dataset import Dataset
from saljob.datasets.manifest import Drawn
from saljob.datasets.maps import Maps

_SHARD_MAPS, _SHARD_PIXELS_IN, _SHARD_PIXELS_OUT = 1000, 500_000_000, 100_000_000


class Wanted(NamedTuple):
    drawn: Drawn
    address: Any
    photo: Any  # its address
    name: str  # of its file, or its key in a shard
    pixels: int


class FileItem(NamedTuple):
    file: str
    maps: list[Wanted]
    size: int


def wanted_of(
    sources: Sequence[Maps], photos: Dataset[bytes] | None, look: Look, shards: bool
) -> dict[tuple[str, str], Wanted]:
    """By label and image, in the order that is cheap to read."""
    wanted = {}
    photo_of = dict(zip(photos.names, photos.addresses)) if photos else {}
    for maps in sources:
        subfolder = f"{maps.folder.name}/" if len(sources) > 1 else ""
        names = shard_keys(maps.names) if shards else file_names(maps.names, look.format)
        options = look.fingerprint + shards
        checksums = maps.stamps.tolist()
        pixels = maps.sizes.tolist()
        for i in maps.reading_order().tolist():
            photo = maps.reader.made_from(maps.addresses[i]) * look.needs_photos
            drawn = Drawn(maps.label, maps.names[i], (options + checksums[i] + photo) % 2**63)
            wanted[drawn[:2]] = Wanted(
                drawn, maps.addresses[i], photo_of.get(drawn.image), subfolder + names[i], pixels[i]
            )
    return wanted


def kept_files(
    destination: Destination, wanted: dict[tuple[str, str], Wanted], *, shards: bool, boxes: bool, prune: bool
) -> set[str]:
    """Those that are there, and up to date for the wanted maps in them."""

    def is_right(drawn: Drawn, file: str) -> bool:
        if (each := wanted.get(drawn[:2])) is None:
            return not prune
        is_named_so = shards or each.name == file
        return (
            is_named_so and each.drawn.fingerprint == drawn.fingerprint and not (boxes and drawn.boxes is None)
        )

    entries = filter(destination.has, destination.files.values())
    return {
        entry.file for entry in entries if entry.maps and all(is_right(each, entry.file) for each in entry.maps)
    }


def loose_files(missing: list[Wanted]) -> list[FileItem]:
    return [FileItem(each.name, [each], each.pixels) for each in missing]


def shard_files(missing: list[Wanted], taken: set[str], longer_side: int | None) -> Iterator[FileItem]:
    """Under the first numbers that are not `taken`."""
    names = (name for number in count() if (name := f"{number:06}.tar") not in taken)
    maps, read, drawn = [], 0, 0
    for each in missing:
        maps.append(each)
        read = read + each.pixels
        drawn = drawn + (longer_side**2 if longer_side else each.pixels)
        if (
            len(maps) == _SHARD_MAPS
            or read > _SHARD_PIXELS_IN
            or drawn > _SHARD_PIXELS_OUT
            or each is missing[-1]
        ):
            yield FileItem(next(names), maps, read)
            maps, read, drawn = [], 0, 0
