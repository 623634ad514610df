"""What a worker does in `saljob export`: a stored map in, a file out."""

import os
from dataclasses import dataclass, field
from functools import cache
from typing import Any, NamedTuple

from saliency_lib.arrays import Bytes
from saljob.commands.export import render
from saljob.commands.export.png import encode_png
from saljob.datasets.dataset import Reader
from saljob.datasets.decode import Picture, decode
from saljob.datasets.maps import MapReader
from saljob.engine.task import Sum, Task, TimeBox
from saljob.errors import BadImage, DamagedStore, explain
from saljob.hashing import digest
from saljob.storage.local import LocalFolder
from saljob.summary import Failure, failures_of


class MapItem(NamedTuple):
    label: str
    name: str
    address: Any
    file: str
    size: int


@dataclass
class Written(Sum):
    failures: list[Failure] = field(default_factory=list)
    objects: list[tuple[object, ...]] = field(default_factory=list)  # the rows of objects.csv


@dataclass(frozen=True)
class WriteFiles(Task[MapItem, Written]):
    result = Written
    maps: dict[str, MapReader]  # by label
    target: LocalFolder
    kind: str
    photos: Reader[bytes] | None
    threshold: int | None
    boxes: bool

    def process(self, items: TimeBox[MapItem], prepared: None) -> Written:
        written, stays_inside = Written(), cache(lambda subfolder: self.target.holds(self.target / subfolder))
        for item in items:
            try:
                if not stays_inside(os.path.dirname(item.file)):
                    raise BadImage(f"{item.file} would be written outside {self.target}")
                saliency = self.maps[item.label].read(item.address)
                self._save(item.file, self._drawn(saliency, item))
            except (BadImage, DamagedStore) as error:
                written += self.give_up(item, str(error))
                continue
            found = render.boxes(render.mask(saliency, self.threshold)) if self.boxes else []
            written.objects += [(item.name, item.label, number, *box) for number, box in enumerate(found, 1)]
        return written

    def give_up(self, item: MapItem, reason: str) -> Written:
        return Written(failures_of(item.name, [item.label], reason))

    def _save(self, file: str, pixels: Bytes) -> None:
        try:
            self.target.write(file, encode_png(pixels), durable=False)
        except (FileExistsError, IsADirectoryError, NotADirectoryError):
            raise BadImage(f"cannot write {file}: a file and a folder would have the same name") from None

    def _drawn(self, saliency: Bytes, item: MapItem) -> Bytes:
        if self.photos is None:
            return saliency if self.kind == "map" else render.mask(saliency, self.threshold)
        picture = _photo(self.photos, item.name, self.maps[item.label].made_from(item.address))
        if self.kind == "overlay":
            return render.overlay(picture, saliency)
        return render.cutout(picture, saliency, self.threshold)


def _photo(photos: Reader[bytes], name: str, content: int) -> Picture:
    try:
        data = photos.read(name)
    except OSError as error:
        raise BadImage(explain(error)) from None
    if digest(data) != content:
        raise BadImage("the photo is not the one that the map was made from; run the job again")
    return decode(data)
