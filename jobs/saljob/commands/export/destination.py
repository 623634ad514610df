"""An export's folder. It knows what it holds, and nothing else in it is ever replaced or deleted."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress

from saljob.datasets.manifest import MANIFEST, PENDING, Exported, Manifest, read_manifest, write_manifest
from saljob.datasets.maps import Maps
from saljob.errors import SaljobError
from saljob.hashing import digest
from saljob.storage.folder import Folder
from saljob.store.journal import Journal

_JOURNAL = ".saljob-journal"
_KILLED_WRITE = re.compile(r"(^|/)\.[0-9a-f]{16}\.partial$")


def check_place(target: Folder, sources: Sequence[Maps], homes: list[Folder]) -> None:
    """`homes` are where the photos are."""
    if sources[0].folder.parent.holds(target):
        raise SaljobError(f"{target} is inside the store; choose another folder")
    for home in filter(lambda home: home.holds(target), homes):
        below = home.prefix_of(target)
        holds_photos = any(name.startswith(below) for source in sources for name in source.names)
        if holds_photos and not target.find(MANIFEST):
            raise SaljobError(f"{target} holds source images; choose another folder")


class Destination:
    """`files` are those that exports wrote, or set out to."""

    def __init__(self, folder: Folder, holds: str) -> None:
        self.folder = folder
        self.journal = Journal(folder / _JOURNAL)
        self._holds = holds
        self._sizes = {file.name: file.size for file in folder.walk()}
        manifest = read_manifest(folder) if MANIFEST in self._sizes else Manifest(holds, {})
        if manifest is None or manifest.holds != holds:
            what = manifest.holds if manifest else "an export of saljob 0.1"
            raise SaljobError(f"{folder} holds {what}, not {holds}; choose another folder")
        self._saved = manifest.files
        self.files = manifest.files | {
            entry.file: entry for entry in map(Exported.parsed, self.journal.earlier())
        }

    def has(self, entry: Exported) -> bool:
        """Whether it was written and is still there. A power cut can leave a file empty."""
        return entry.size != PENDING and bool(self._sizes.get(entry.file))

    def begin(self, planned: Iterable[Exported]) -> None:
        """Record the files that are about to be written. They may replace only what an export wrote."""
        for entry in planned:
            if self._is_foreign(entry.file):
                raise SaljobError(
                    f"{self.folder}/{entry.file} exists and is not what an export wrote; "
                    "move it away, or choose another folder"
                )
            self.files[entry.file] = entry
        self._save()

    def remove(self, file: str) -> None:
        """Forget it, and delete it unless someone has changed it."""
        entry = self.files.pop(file)
        with suppress(FileNotFoundError, NotADirectoryError):
            is_inside = self.folder.holds(self.folder / file)
            if is_inside and (entry.size == PENDING or digest(self.folder.read(file)) == entry.content):
                self.folder.delete(file)

    def finish(self) -> None:
        never_written = [
            file for file, entry in self.files.items() if entry.size == PENDING and file not in self._sizes
        ]
        for file in never_written:
            del self.files[file]
        self._save()

    def _save(self) -> None:
        if self.files != self._saved:
            write_manifest(self.folder, Manifest(self._holds, self.files))
            self._saved = dict(self.files)
        self.journal.clear()
        for name in filter(_KILLED_WRITE.search, self._sizes):
            self.folder.delete(name)

    def _is_foreign(self, file: str) -> bool:
        if file not in self._sizes or file not in self.files:
            return file in self._sizes
        return self.has(self.files[file]) and self._sizes[file] != self.files[file].size
