"""A store as a whole: what it is, which collection it belongs to, and its methods."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from urllib.parse import quote, unquote

import numpy as np

from saljob.errors import DamagedStore, SaljobError
from saljob.storage.folder import Folder, Location
from saljob.storage.location import file_at, folder_at
from saljob.store.arrays import StoredArray, read_attributes, write_array, write_group
from saljob.store.journal import Journal
from saljob.store.lock import LOCK, Lock, locked
from saljob.store.method import StoredMethod

FORMAT = 1
_ARCHIVES, _FAILURES = "archives", ".failures"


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
    def images(self) -> str | None:
        """Where the collection was at the last run."""
        return self._header.get("images")

    @property
    def listed_in(self) -> str | None:
        """The text file that names the collection, unless that is the whole folder."""
        return self._header.get("list")

    def record(self, images: Folder, listed_in: str | None) -> None:
        if (self.images, self.listed_in) != (images.location, listed_in):
            self._header = {"format": FORMAT, "images": images.location, "list": listed_in}
            write_group(self.folder, {"saljob": self._header})

    def method(self, label: str) -> StoredMethod:
        return StoredMethod(self.folder / quote(label, safe="[]=,:+"))

    def methods(self) -> dict[str, StoredMethod]:
        """Each method by its label."""
        methods = {unquote(name): StoredMethod(self.folder / name) for name in self._method_folders()}
        return {label: method for label, method in methods.items() if "recipe" in method.attributes}

    def failures_so_far(self) -> Journal:
        """Those of a run that is under way, or was stopped."""
        return Journal(self.folder / _FAILURES)

    def archive_table(self, key: int) -> bytes | None:
        with suppress(DamagedStore):
            table = StoredArray(self.folder / f"{_ARCHIVES}/{key:016x}")[...]
            return table.tobytes() if table.any() else None
        return None

    def keep_archive_tables(self, tables: dict[int, bytes]) -> None:
        if tables:
            write_group(self.folder / _ARCHIVES, {})
        for key, table in tables.items():
            write_array(
                self.folder / f"{_ARCHIVES}/{key:016x}",
                np.frombuffer(table, np.uint8),
                len(table),
                {},
                ["byte"],
            )

    def _method_folders(self) -> list[str]:
        return [name for name in self.folder.children(folders_only=True) if name not in (_ARCHIVES, _FAILURES)]

    def unreadable_methods(self) -> list[str]:
        """Those whose own metadata is lost."""
        return sorted({unquote(name) for name in self._method_folders()} - self.methods().keys())


def check_place(folder: Folder) -> None:
    """It must be a store, or an empty place for one."""
    # Asked twice, since a rival may be creating it.
    if not Root(folder).exists and not _is_vacant(folder) and not Root(folder).exists:
        raise SaljobError(f"{folder} already holds something that is not a saljob store; choose another --out")


@contextmanager
def writing(folder: Folder) -> Iterator[tuple[Root, Lock]]:
    check_place(folder)
    with locked(folder) as lock:
        yield Root(folder), lock


def _is_vacant(folder: Folder) -> bool:
    """Empty, but for what a run that was killed at its very start, or a file manager, leaves."""
    others = (
        file for file in folder.walk() if not re.fullmatch(rf"{LOCK}|\.\w+\.partial|\.DS_Store", file.name)
    )
    return not file_at(folder) and not any(others)
