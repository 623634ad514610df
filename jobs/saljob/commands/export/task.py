"""What a worker does in `saljob export`: stored maps in, a file out."""

import io
import json
import os
import tarfile
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from saliency_lib import objects
from saliency_lib.pictures.picture import Picture
from saljob.commands.export.encode import encode
from saljob.commands.export.look import Look
from saljob.commands.export.plan import FileItem, Wanted
from saljob.commands.export.render import Subject, drawn
from saljob.datasets.dataset import Reader, read_ahead
from saljob.datasets.decode import decode
from saljob.datasets.manifest import Drawn, Exported
from saljob.datasets.maps import MapReader
from saljob.engine.task import Sum, Task, TimeBox
from saljob.errors import RESUMES, BadImage, DamagedStore, SaljobError, explain
from saljob.hashing import digest
from saljob.store.lock import Lock
from saljob.summary import Failure, failures_of


@dataclass
class Written(Sum):
    records: Any = field(default_factory=list)  # on the driver, a Journal
    failures: list[Failure] = field(default_factory=list)


@dataclass(frozen=True)
class WriteFiles(Task[FileItem, Written]):
    result = Written
    look: Look
    maps: dict[str, MapReader]  # by label
    probabilities: set[str]  # the labels whose maps are
    sharp: set[str]
    photos: Reader[bytes] | None
    lock: Lock  # of the destination
    shards: bool
    boxes: bool

    def prepare(self, cleanup: ExitStack) -> None:
        self.lock.await_sight("destination")

    def process(self, items: TimeBox[FileItem], prepared: None) -> Written:
        written, target = Written(), self.lock.folder
        stays_inside = cache(lambda subfolder: target.holds(target / subfolder))
        for item in read_ahead(items, self._needs):
            made = []
            for each in item.maps:
                try:
                    made.append((each.name, *self._make(each)))
                except (BadImage, DamagedStore, OSError, MemoryError) as error:
                    written.failures += failures_of(each.drawn.image, [each.drawn.label], explain(error))
            if not made:
                continue
            data = self._packed(made) if self.shards else made[0][2]
            try:
                if not stays_inside(os.path.dirname(item.file)):
                    raise BadImage(f"{item.file} would be written outside {target}")
                self._save(item.file, data)
                written.records.append(Exported(item.file, len(data), digest(data), [each[1] for each in made]))
            except BadImage as error:
                written += self.give_up(item, str(error))
        return written

    def give_up(self, item: FileItem, reason: str) -> Written:
        return Written(
            failures=[Failure(image=m.drawn.image, method=m.drawn.label, reason=reason) for m in item.maps]
        )

    def _needs(self, item: FileItem) -> Iterator[tuple[Reader[Any], Any]]:
        """Of a shard's photos only the first, since what is fetched ahead is counted by items."""
        if self.photos:
            yield self.photos, item.maps[0].photo
        yield from ((self.maps[each.drawn.label], each.address) for each in item.maps)

    def _make(self, wanted: Wanted) -> tuple[Drawn, bytes]:
        label, look = wanted.drawn.label, self.look
        saliency = self.maps[label].read(wanted.address)
        subject = Subject(saliency, look, label in self.probabilities, label in self.sharp)
        pixels = drawn(subject, self._photo(wanted))
        found = [list(box) for box in objects.boxes(saliency, subject.level)] if self.boxes else None
        return wanted.drawn._replace(boxes=found), encode(pixels, look.format)

    def _photo(self, wanted: Wanted) -> Picture | None:
        if self.photos is None:
            return None
        data = self.photos.read(wanted.photo)
        if digest(data) != self.maps[wanted.drawn.label].made_from(wanted.address):
            raise BadImage("the photo is not the one that the map was made from; run the job again")
        return decode(data)

    def _packed(self, made: list[tuple[str, Drawn, bytes]]) -> bytes:
        """As WebDataset's samples: the picture, and JSON that names its image."""
        with tarfile.open(fileobj=(file := io.BytesIO()), mode="w") as shard:
            for key, each, picture in made:
                facts = json.dumps({"image": each.image, "method": each.label}).encode()
                for extension, data in ((self.look.format, picture), ("json", facts)):
                    member = tarfile.TarInfo(f"{key}.{extension}")
                    member.size = len(data)
                    shard.addfile(member, io.BytesIO(data))
        return file.getvalue()

    def _save(self, file: str, data: bytes) -> None:
        try:
            self.lock.folder.write(file, data, durable=self.shards)
        except FileExistsError, IsADirectoryError, NotADirectoryError:
            raise BadImage(f"cannot write {file}: a file and a folder would have the same name") from None
        except OSError as error:
            raise SaljobError(
                f"cannot write to {self.lock.folder}: {error.strerror or error}; {RESUMES}"
            ) from None
