"""Where a collection is, as a store records it, and how its photos are found again by name."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from saljob.datasets.archives import Archives
from saljob.datasets.dataset import Dataset, Objects
from saljob.datasets.given import FRAME, Given
from saljob.errors import SaljobError
from saljob.storage.folder import Folder
from saljob.storage.location import archive_of, existing_folder, folder_at

if TYPE_CHECKING:
    import pyarrow as pa


@dataclass(frozen=True)
class Source:
    images: str  # the folder or archive where names, or a table's paths, start
    list: str | None = None  # the list or table that names the collection, unless that is the whole folder
    table: dict[str, str | None] | None = None  # its `column` and `id`
    now_at: Any = field(default=None, compare=False, repr=False)  # the table, if it is not where `list` says

    @classmethod
    def of(cls, photos: Dataset[bytes]) -> Self:
        if photos.listed_in == FRAME and photos.columns:
            return cls("/", FRAME, photos.columns)
        return cls(photos.folder.location, photos.listed_in, photos.columns)

    @classmethod
    def recorded(cls, header: dict[str, Any], store: Folder) -> Self | None:
        if not header.get("images"):
            return None
        source = cls(header["images"], header.get("list"), header.get("table"))
        return replace(source, now_at=store / FRAME) if source.list == FRAME else source

    @property
    def header(self) -> dict[str, Any]:
        return {"images": self.images, "list": self.list} | ({"table": self.table} if self.table else {})

    @property
    def folder(self) -> Folder:
        return folder_at(self.images)

    def at(self, given: Any) -> Self:
        """Give the same collection in the place that the user names, if any."""
        if given is None:
            return self
        return replace(self, now_at=given) if self.table else replace(self, images=folder_at(given).location)

    def require_here(self) -> None:
        if not self.table and not archive_of(self.folder):
            existing_folder(self.images)

    def has_any(self, names: Objects, archives: Archives) -> bool:
        photos = self.photos(names, archives)
        return any(
            folder.find(name) for folder, name in filter(None, map(photos.reader.file_of, photos.addresses))
        )

    def photos(self, names: Objects, archives: Archives) -> Dataset[bytes]:
        """Find the photos of these names. One that is no longer there fails as it is read."""
        if not self.table:
            return archives.photos(self.folder, names)
        listed = self._given.photos([], archives)
        at = np.searchsorted(listed.names, names).clip(max=len(listed) - 1)
        found = listed.only(at)
        found.addresses[found.names != names] = None
        return replace(found, names=names)

    def other_columns(self, names: Objects) -> pa.Table | None:
        """Give a table's other columns for these names, as an Arrow table, or None if there are none."""
        others = self._given.listing.other_columns(names) if self.table and self._given.listing else None
        return others if others and others.num_columns else None

    @cached_property
    def _given(self) -> Given:
        from saljob.datasets.tables.listing import NAME_COLUMN

        assert self.table
        if isinstance(self.now_at, Folder):
            return Given(self.now_at.location, self.table["column"], NAME_COLUMN)
        given = Given(self.list if self.now_at is None else self.now_at, **self.table)
        try:
            _ = given.listing
        except SaljobError as error:
            raise SaljobError(f"the table that the maps were made from cannot be read: {error}") from None
        return given
