"""Archives as folders. Workers list them, and a store keeps those tables, so that each is read through once."""

import json
import zlib
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from saljob.datasets.dataset import Dataset, Objects
from saljob.datasets.files import PhotoFiles
from saljob.datasets.members import Member, list_members
from saljob.engine.cluster import Engine
from saljob.engine.task import Items, Task, TimeBox, show_life
from saljob.engine.threads import Threads
from saljob.errors import explain
from saljob.hashing import digest, digest_json
from saljob.storage.folder import File, Folder
from saljob.storage.location import archive_of, archives_on, file_at

_LISTING_RULES = 2  # raise it with any change to how members are listed, so that kept tables are made again


class Found(NamedTuple):
    """A `File` in an archive, with its address or the reason why it has none."""

    name: str
    size: int
    stamp: int
    address: Member | str


class Listing(NamedTuple):
    """An archive's members, as a store keeps them."""

    table: bytes  # compressed JSON
    archive: str
    stamp: int


class _Archive(NamedTuple):
    key: int
    folder: Folder
    name: str
    size: int


class _ListMembers(Task[_Archive, list[tuple[int, bytes | str]]]):
    """Gives each archive's table, compressed, or why it could not be read this time."""

    result = list

    def process(self, items: TimeBox[_Archive], prepared: None) -> list[tuple[int, bytes | str]]:
        tables: list[tuple[int, bytes | str]] = []
        for key, folder, name, _ in items:
            try:
                with folder.open(name) as file:
                    table = list_members(file, name.lower().endswith(".zip"), show_life)
                tables.append((key, zlib.compress(json.dumps(table).encode(), 1)))
            except OSError as error:
                tables.append((key, explain(error)))
        return tables

    def give_up(self, item: _Archive, reason: str) -> list[tuple[int, bytes | str]]:
        return [(item.key, reason)]


@dataclass
class Archives:
    engine: Engine = field(default_factory=lambda: Threads(2))
    recall: Callable[[int], bytes | None] = lambda key: None  # a table that was kept
    beside_loose_images: bool = False
    listed: dict[int, Listing] = field(default_factory=dict)  # the tables that were not

    def members(self, folder: Folder, files: Sequence[File], below: str = "") -> Iterator[Found]:
        """List the archives' members, named through their archives or, if `below` leads into one, from there.

        An archive with a fault comes last itself, with no stamp.
        """
        archives = [
            _Archive(digest_json([f"{folder}/{f.name}", f.stamp, _LISTING_RULES]), folder, f.name, f.size)
            for f in files
        ]
        with ThreadPoolExecutor(16) as threads:
            kept = threads.map(lambda each: self._kept(each.key), archives)
            tables: dict[int, Any] = {each.key: table for each, table in zip(archives, kept) if table}
        if unknown := [each for each in archives if each.key not in tables]:
            *columns, sizes = zip(*unknown)
            found = dict(self.engine.run(_ListMembers(), Items(_Archive, [*columns, np.array(sizes)])))
            for each, file in zip(archives, files):
                if isinstance(table := found.get(each.key), bytes):
                    self.listed[each.key] = Listing(table, f"{folder}/{file.name}", file.stamp)
            tables |= found
        for each, file in zip(archives, files):
            packed, place = tables.pop(each.key), (folder, file.name)
            entries, problem = ([], packed) if isinstance(packed, str) else json.loads(zlib.decompress(packed))
            for inner, offset, size, packing in entries:
                if (name := f"{file.name}/{inner}").startswith(below):
                    name = name[len(below) :]
                    address = (
                        packing if isinstance(packing, str) else Member(name, place, offset, size, packing)
                    )
                    yield Found(name, size, digest(b"%d %d" % (file.stamp, offset)), address)
            if problem:
                yield Found("" if below else file.name, 0, 0, problem)

    def look_up(self, home: Folder, names: Sequence[str]) -> dict[str, Found]:
        """Find those of the names below `home` that lead into an archive."""
        wanted = set(names)
        return {each.name: each for each in self.beside(home, names) if each.name in wanted}

    def beside(self, home: Folder, names: Sequence[str]) -> Iterator[Found]:
        """List all members of the archives that these names below `home` lead into."""
        if archive := archive_of(home):
            return self.within(archive, home)
        paths = sorted({path for name in names for path in archives_on(name)})
        return self.members(home, list(filter(None, map(home.find, paths))))

    def photos(self, home: Folder, names: Objects) -> Dataset[bytes]:
        """Give the archived photos that a store names. One that is no longer there fails as it is read."""
        found = {name: each.address for name, each in self.look_up(home, names.tolist()).items()}
        addresses = np.fromiter(
            (found[name] if isinstance(found.get(name), Member) else name for name in names), object
        )
        unknown = np.zeros(len(names), np.int64)
        return Dataset(
            reader=PhotoFiles(home), names=names, addresses=addresses, sizes=unknown, stamps=unknown.view("u8")
        )

    def _kept(self, key: int) -> bytes | None:
        return self.listed[key].table if key in self.listed else self.recall(key)

    def within(self, archive: Folder, path: Folder) -> Iterator[Found]:
        file = file_at(archive)
        return self.members(archive.parent, [file] if file else [], archive.parent.prefix_of(path))
