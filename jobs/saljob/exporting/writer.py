"""Drawing and writing the files of one batch of maps."""

import os
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from saliency_lib.arrays import Bytes
from saljob.errors import BadImage, DamagedStore, explain
from saljob.exporting import render
from saljob.exporting.png import encode_png
from saljob.files.decode import Picture, decode
from saljob.files.folder import Folder, LocalFolder
from saljob.hashing import digest
from saljob.sources import Source
from saljob.store.segments import SegmentReader
from saljob.summary import Failure


class Batch(NamedTuple):
    source: Source
    files: list[str]  # for all of the source's maps
    numbers: list[int]  # of those to write


@dataclass(frozen=True)
class Writer:
    target: LocalFolder
    kind: str
    photos: Folder | None
    threshold: int | None
    boxes: bool

    def write(self, batch: Batch) -> tuple[list[Failure], list[tuple[object, ...]]]:
        """The failures, and the rows of objects.csv."""
        source, failures = batch.source, []
        objects: list[tuple[object, ...]] = []
        segments = SegmentReader(source.folder)
        stays_inside = cache(lambda subfolder: self.target.holds(self.target / subfolder))
        for i in batch.numbers:
            name, file = source.names[i], batch.files[i]
            try:
                if not stays_inside(os.path.dirname(file)):
                    raise BadImage(f"{file} would be written outside {self.target}")
                saliency = segments.read(*source.addresses[i])
                self._save(file, self._drawn(saliency, source, i))
            except (BadImage, DamagedStore) as error:
                failures.append(Failure(image=name, method=source.label, reason=str(error)))
                continue
            found = render.boxes(render.mask(saliency, self.threshold)) if self.boxes else []
            objects += [(name, source.label, number, *box) for number, box in enumerate(found, 1)]
        return failures, objects

    def _save(self, file: str, pixels: Bytes) -> None:
        try:
            self.target.write(file, encode_png(pixels), durable=False)
        except (FileExistsError, IsADirectoryError, NotADirectoryError):
            raise BadImage(f"cannot write {file}: a file and a folder would have the same name") from None

    def _drawn(self, saliency: Bytes, source: Source, i: int) -> Bytes:
        if self.photos is None:
            return saliency if self.kind == "map" else render.mask(saliency, self.threshold)
        picture = _photo(self.photos, source.names[i], source.made_from[i])
        if self.kind == "overlay":
            return render.overlay(picture, saliency)
        return render.cutout(picture, saliency, self.threshold)


def _photo(photos: Folder, name: str, content: int) -> Picture:
    try:
        data = photos.read(name)
    except OSError as error:
        raise BadImage(explain(error)) from None
    if digest(data) != content:
        raise BadImage("the photo is not the one that the map was made from; run the job again")
    return decode(data)
