"""A store as a whole: what it is, which collection it belongs to, and its methods."""

import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from urllib.parse import quote, unquote

import numpy as np

from saljob.datasets.archives import Listing
from saljob.datasets.source import Source
from saljob.errors import DamagedStore, SaljobError
from saljob.hashing import digest_json, name_key
from saljob.storage.folder import Folder, Location
from saljob.storage.location import file_at, folder_at
from saljob.store.arrays import StoredArray, read_attributes, write_array, write_group
from saljob.store.journal import Journal
from saljob.store.lock import LOCK, Lock, locked
from saljob.store.method import StoredMethod
from saljob.store.roster import Roster

FORMAT = 1
_LONGEST_NAME = 255
_ARCHIVES, _FAILURES, _ROSTER = "archives", ".failures", ".roster"


class Root:
    def __init__(self, folder: Folder) -> None:
        self.folder = folder
        self._header = read_attributes(folder).get("saljob", {})
        if self._header.get("format", FORMAT) != FORMAT:
            found = self._header["format"]
            raise SaljobError(
                f"{folder} has the newer format {found}, and this saljob reads format {FORMAT}; upgrade it"
            )

    @classmethod
    def existing(cls, location: Location) -> Root:
        root = cls(folder_at(location))
        if not root.exists:
            raise SaljobError(f"there is no saljob store at {root.folder}")
        return root

    @property
    def exists(self) -> bool:
        return bool(self._header)

    @property
    def source(self) -> Source | None:
        """Where the collection was at the last run."""
        return Source.recorded(self._header, self.folder)

    @property
    def identity(self) -> str:
        """A name that stays with the store wherever it or its collection moves."""
        return self._header.get("id") or f"{digest_json(self._header.get('images')):016x}"

    def record(self, source: Source, roster: Roster | None, archive_tables: dict[int, Listing]) -> None:
        if source != self.source:
            identity = self.identity if self.exists else secrets.token_hex(8)
            self._header = {"format": FORMAT, "id": identity, **source.header}
            write_group(self.folder, {"saljob": self._header})
        if roster:
            roster.write(self.folder / _ROSTER)
        else:
            Roster.forget(self.folder / _ROSTER)
        if archive_tables:
            write_group(self.folder / _ARCHIVES, {})
        for key, (table, location, stamp) in archive_tables.items():
            folder, attributes = self.folder / f"{_ARCHIVES}/{key:016x}", {"archive": location, "stamp": stamp}
            write_array(folder, np.frombuffer(table, np.uint8), len(table), attributes, ["byte"])

    def roster(self) -> Roster | None:
        return Roster.read(self.folder / _ROSTER)

    def method(self, label: str) -> StoredMethod:
        name = quote(label, safe="[]=,:+")
        if len(name) > _LONGEST_NAME:  # the label is then known from the method's attributes
            name = f"{name[: _LONGEST_NAME - 17]}~{name_key(label):016x}"
        return StoredMethod(self.folder / name)

    def methods(self) -> dict[str, StoredMethod]:
        """Give each method by its label."""
        methods = [StoredMethod(self.folder / name) for name in self._method_folders()]
        return {label_of(method): method for method in methods if method.attributes}

    def failures_so_far(self) -> Journal:
        """Open the journal of the failures of a run that is under way, or was stopped."""
        return Journal(self.folder / _FAILURES)

    def archive_table(self, key: int) -> bytes | None:
        with suppress(DamagedStore):
            table = StoredArray(self.folder / f"{_ARCHIVES}/{key:016x}")[...]
            return table.tobytes() if table.any() else None
        return None

    def sweep_archive_tables(self) -> None:
        """Delete the tables of archives that have changed or gone. At worst, one is listed once more."""
        tables = self.folder / _ARCHIVES
        for name in tables.children(folders_only=True):
            of = read_attributes(tables / name)
            file = file_at(_folder_of(of["archive"])) if of else None
            if not file or file.stamp != of["stamp"]:
                for part in (tables / name).children():
                    tables.delete(f"{name}/{part}")

    def _method_folders(self) -> list[str]:
        return [
            name
            for name in self.folder.children(folders_only=True)
            if name not in (_ARCHIVES, _FAILURES, _ROSTER)
        ]

    def unreadable_methods(self) -> list[str]:
        """List the methods whose own metadata is lost."""
        return [
            unquote(name) for name in self._method_folders() if not StoredMethod(self.folder / name).attributes
        ]


def label_of(method: StoredMethod) -> str:
    name = method.folder.name
    return method.attributes.get("label", unquote(name)) if len(name) == _LONGEST_NAME else unquote(name)


def check_place(folder: Folder) -> None:
    """Raise unless the folder is a store, or an empty place for one."""
    # Asked twice, since a rival may be creating it.
    if not Root(folder).exists and not _is_vacant(folder) and not Root(folder).exists:
        raise SaljobError(f"{folder} already holds something that is not a saljob store; choose another --out")


@contextmanager
def writing(folder: Folder) -> Iterator[tuple[Root, Lock]]:
    check_place(folder)
    with locked(folder) as lock:
        yield Root(folder), lock


def _folder_of(archive: str) -> Folder:
    """Find an archive's folder by way of the bucket, since a key may hold what a user's URL must not."""
    *bucket, key = archive.split("/", 3) if "://" in archive else ("", archive)
    return folder_at("/".join(bucket) or "/") / key


def _is_vacant(folder: Folder) -> bool:
    """Tell whether a folder is empty, but for what a file manager or a run killed at its very start leaves."""
    others = (
        file for file in folder.walk() if not re.fullmatch(rf"{LOCK}|\.\w+\.partial|\.DS_Store", file.name)
    )
    return not file_at(folder) and not any(others)
