"""What a worker does in `saljob export`: it draws files, claims them, and writes them."""

import errno
import os
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING

from saljob.commands.export.packing import Sample, packed_parquet, packed_tar
from saljob.commands.export.plan import FileItem
from saljob.commands.export.samples import Sampler
from saljob.datasets.dataset import Need, read_ahead
from saljob.datasets.manifest import Exported, claim
from saljob.engine.task import Sum, Task, TimeBox, show_life
from saljob.errors import RESUMES, BadImage, DamagedStore, SaljobError, explain
from saljob.hashing import digest
from saljob.store.lock import Lock
from saljob.summary import Failure

if TYPE_CHECKING:
    import pyarrow as pa

_BATCH_SECONDS, _BATCH_BYTES = 1, 32 << 20  # of files that are claimed together
NOT_OURS = "exists and is not what an export wrote; move it away, or choose another folder"


@dataclass
class Written(Sum):
    files: list[Exported] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)


type _Batch = list[tuple[FileItem, Exported, bytes]]


@dataclass(frozen=True)
class WriteFiles(Task[FileItem, Written]):
    result = Written
    sampler: Sampler
    lock: Lock  # of the destination
    schema: pa.Schema | None = None  # of the source's other columns

    def prepare(self, cleanup: ExitStack) -> None:
        self.lock.await_sight("destination")

    def process(self, items: TimeBox[FileItem], prepared: None) -> Written:
        written, target, batch = Written(), self.lock.folder, []
        stays_inside = cache(lambda subfolder: target.holds(target / subfolder))
        held, write_by = 0, time.monotonic() + _BATCH_SECONDS
        for item in read_ahead(items, self._needs):
            try:
                if made := self._made(item, written, stays_inside):
                    batch.append((item, *made))
                    held += made[0].size
            except BadImage as error:
                written += self.give_up(item, str(error))
            if held > _BATCH_BYTES or time.monotonic() > write_by:
                self._write(batch, written)
                batch, held, write_by = [], 0, time.monotonic() + _BATCH_SECONDS
        self._write(batch, written)
        return written

    def give_up(self, item: FileItem, reason: str) -> Written:
        blamed = [each.drawn for each in item.wanted] or item.carried[:1]
        return Written(
            failures=[Failure(image=each.image, method=each.label, reason=reason) for each in blamed]
        )

    def _needs(self, item: FileItem) -> Iterator[Need]:
        """Name only the first of a shard's photos, since what is fetched ahead is counted by items."""
        if self.sampler.photos and item.wanted and item.wanted[0].photo:
            yield self.sampler.photos, item.wanted[0].photo
        yield from ((self.sampler.sources[each.source].reader, each.address) for each in item.wanted)

    def _made(
        self, item: FileItem, written: Written, stays_inside: Callable[[str], bool]
    ) -> tuple[Exported, bytes] | None:
        if not stays_inside(os.path.dirname(item.file)):
            raise BadImage(f"{item.file} would be written outside {self.lock.folder}")
        samples: list[Sample] = []
        for each in item.wanted:
            try:
                samples.append(self.sampler.sample(each))
            except (BadImage, DamagedStore, OSError, MemoryError) as error:
                written += self.give_up(item._replace(wanted=[each]), explain(error))
            show_life()
        made = {sample.drawn.key for sample in samples}
        carried = [drawn for drawn in item.carried if drawn.key not in made]
        if not samples and not carried:
            return None
        old = self._old_shard(item) if carried else b""
        kept = {drawn.key for drawn in carried}
        if item.file.endswith(".tar"):
            data = packed_tar(samples, old, kept)
        elif item.file.endswith(".parquet"):
            data = packed_parquet(samples, old, kept, self.schema)
        else:
            (data,) = samples[0].parts.values()
        return Exported(item.file, len(data), digest(data), [*carried, *(each.drawn for each in samples)]), data

    def _old_shard(self, item: FileItem) -> bytes:
        old = self._there(item)
        if not item.replaces or digest(old) != item.replaces.content:
            raise BadImage(f"{item.file} {NOT_OURS}")
        return old

    def _there(self, item: FileItem) -> bytes:
        target = self.lock.folder
        # In a bucket, looking for a file that the plan has not seen would double the requests.
        if (item.replaces or not target.is_remote) and target.find(item.file):
            return target.read(item.file)
        return b""

    def _write(self, batch: _Batch, written: Written) -> None:
        target = self.lock.folder
        try:
            token = claim(target, [entry for _, entry, _ in batch]) if batch else None
            for item, entry, data in batch:
                try:
                    self._replace(item, entry, data, token)
                    written.files.append(entry)
                except BadImage as error:
                    written += self.give_up(item, str(error))
                show_life()
        except OSError as error:
            raise SaljobError(f"cannot write to {target}: {error.strerror or error}; {RESUMES}") from None

    def _replace(self, item: FileItem, entry: Exported, data: bytes, token: str | None) -> None:
        try:
            there = self._there(item)
            if there and digest(there) not in (entry.content, item.replaces and item.replaces.content):
                raise BadImage(f"{item.file} {NOT_OURS}")
            self.lock.folder.write(item.file, data, durable=bool(entry.maps[0].key), token=token)
        except FileExistsError, IsADirectoryError, NotADirectoryError:
            raise BadImage(f"cannot write {item.file}: a file and a folder would have the same name") from None
        except OSError as error:
            if error.errno not in (errno.ENAMETOOLONG, errno.EINVAL, errno.EILSEQ):
                raise
            raise BadImage(f"the destination does not take its file's name ({error.strerror})") from None
