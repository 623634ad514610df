"""A store as a whole: what it is, which collection it belongs to, and its methods."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import quote, unquote

from saljob.errors import SaljobError
from saljob.storage.folder import Folder, Location
from saljob.storage.location import folder_at
from saljob.store.arrays import read_attributes, write_group
from saljob.store.lock import LOCK, Lock, locked
from saljob.store.method import StoredMethod

FORMAT = 1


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
    def existing(cls, location: Location) -> "Root":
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
        methods = {unquote(name): StoredMethod(self.folder / name) for name in self.folder.subfolders()}
        return {label: method for label, method in methods.items() if "recipe" in method.attributes}

    def unreadable_methods(self) -> list[str]:
        """Those whose own metadata is lost."""
        return sorted({unquote(name) for name in self.folder.subfolders()} - self.methods().keys())


@contextmanager
def writing(folder: Folder) -> Iterator[tuple[Root, Lock]]:
    """Lock a store, or an empty place for one."""
    # Asked twice, since a rival may be creating it.
    if not Root(folder).exists and not _is_vacant(folder) and not Root(folder).exists:
        raise SaljobError(f"{folder} already holds something that is not a saljob store; choose another --out")
    with locked(folder) as lock:
        yield Root(folder), lock


def _is_vacant(folder: Folder) -> bool:
    """Empty, but for what a run that was killed at its very start, or a file manager, leaves."""
    others = (
        file for file in folder.walk() if not re.fullmatch(rf"{LOCK}|\.\w+\.partial|\.DS_Store", file.name)
    )
    return not folder.parent.find(folder.name) and not any(others)
