"""From one image's stored map, and its photo, to the bytes that an export holds of it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, NamedTuple

from saliency_lib import objects
from saliency_lib.arrays import Bytes, resize
from saliency_lib.pictures.picture import Picture
from saljob.commands.export import annotations, render
from saljob.commands.export.encode import encode, encode_png
from saljob.commands.export.look import Look
from saljob.commands.export.packing import Sample
from saljob.commands.export.plan import Wanted
from saljob.commands.export.render import Subject
from saljob.datasets.addresses import Address
from saljob.datasets.dataset import Reader
from saljob.datasets.decode import decode
from saljob.datasets.jpeg import without_metadata
from saljob.datasets.maps import check_proportions
from saljob.datasets.raster import header_of
from saljob.errors import BadImage
from saljob.hashing import digest


class MapSource(NamedTuple):
    reader: Reader[Bytes]
    is_probability: bool
    is_sharp: bool
    is_stored: bool = True  # and so has its photo's size


class Extras(NamedTuple):
    columns: dict[str, Any]
    sidecars: dict[str, Address]  # the address of each, by its ending


@dataclass(frozen=True)
class Sampler:
    look: Look
    sources: Sequence[MapSource]
    photos: Reader[bytes] | None

    def sample(self, wanted: Wanted) -> Sample:
        look, source = self.look, self.sources[wanted.source]
        columns, sidecars = wanted.extras or Extras({}, {})
        photo = cache(partial(self._photo, wanted))
        saliency = source.reader.read(wanted.address)
        if not source.is_stored and self.photos and wanted.drawn.part != "labels":
            check_proportions(saliency.shape, shape := header_of(photo()).shape, ("corrected mask", "photo"))
            saliency = resize(saliency, shape)
        subject = Subject(saliency, look, source.is_probability, source.is_sharp)
        found: Any = [list(box) for box in objects.boxes(subject.map, subject.level)] if look.boxes else None
        if wanted.drawn.part == "labels":
            parts = {"txt": annotations.yolo_lines(subject.mask)}
        elif look.is_training_set:
            parts = {look.format: self._plain(photo(), look.format)}
            if look.kind == "parquet":
                parts["mask.png"] = encode_png(render.sized_mask(subject.mask, look.size))
            elif look.kind == "coco":
                found = annotations.coco_objects(render.sized_mask(subject.mask, look.size))
        else:
            pixels, dpi = render.drawn(subject, partial(_decoded, photo))
            parts = {look.format: encode(pixels, look.format, look.quality, dpi)}
        if look.with_photos:
            assert self.photos
            ending = "jpg" if header_of(photo()).format == "JPEG" else "png"
            beside = {ending: self.photos.read(address) for ending, address in sidecars.items()}
            parts = beside | {
                ending: self._plain(photo(), ending),
                f"{look.kind}.{look.format}": parts[look.format],
            }
        return Sample(wanted.drawn._replace(objects=found), parts, columns)

    def _photo(self, wanted: Wanted) -> bytes:
        assert self.photos
        data = self.photos.read(wanted.photo)
        if digest(data) != wanted.drawn.photo:
            raise BadImage("the photo is not the one that the map was made from; run the job again")
        return data

    def _plain(self, data: bytes, format: str) -> bytes:
        """Give the photo upright and without metadata, so that any reader lines it up with its mask."""
        header, look = header_of(data), self.look
        if format == "jpg" and header.is_plain_jpeg and look.size is None and look.quality is None:
            return without_metadata(data)
        pixels, dpi = render.photo_alone(decode(data), look.size, format)
        return encode(pixels, format, look.quality or _PHOTO_QUALITY, dpi)


_PHOTO_QUALITY = 95


def _decoded(photo: Callable[[], bytes], reduction: int) -> Picture:
    return decode(photo(), reduce=reduction)
