"""What a user gives as IMAGES: a folder, an archive, a list, a table, or paths or a data frame in Python."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Protocol

from saljob.datasets import lists
from saljob.datasets.archives import Archives
from saljob.datasets.dataset import Dataset
from saljob.datasets.names import extension
from saljob.datasets.scan import scan, scan_listed
from saljob.datasets.sorter import READ, NoImages, is_packed
from saljob.errors import SaljobError
from saljob.storage.folder import Folder, Location
from saljob.storage.location import file_at, folder_at, text_of
from saljob.storage.urls import is_web

if TYPE_CHECKING:
    from saljob.datasets.tables.listing import Listing

type Images = Location | Iterable[Location] | DataFrame | dict[str, Any]

FRAME = ".source.parquet"  # a store's copy of a table that was given in Python
TABLES = ("csv", "tsv", "parquet")


class DataFrame(Protocol):
    """A table of pandas, Polars or Arrow."""

    @property
    def columns(self) -> Any: ...


@dataclass
class Given:
    images: Any  # see `Images`
    column: str | None = None
    id: str | None = None
    masks: str | None = None  # which may be a column

    def __post_init__(self) -> None:
        is_frame = hasattr(self.images, "columns") or isinstance(self.images, dict)
        if self.is_in_memory and not is_frame:
            if not isinstance(self.images, Iterable) or isinstance(self.images, bytes):
                raise SaljobError(
                    f"expected a path, a list of paths or a data frame, not a {type(self.images).__name__}"
                )
            self.images = list(map(text_of, self.images))

    @property
    def is_in_memory(self) -> bool:
        return not isinstance(self.images, str | os.PathLike)

    @property
    def mask_column(self) -> str | None:
        return self.listing.table.column(self.masks) if self.listing and self.masks else None

    def photos(self, apart_from: Sequence[Folder], archives: Archives) -> Dataset[bytes]:
        """List the photos, leaving out the folders `apart_from`. There must be some."""
        if self.listing:
            return self.listing.photos(FRAME if self.is_in_memory else folder_at(self.images).location)
        if self.is_in_memory:
            return scan_listed(*lists.within_one_folder(self.images, None), "the list", apart_from, archives)
        if self._lines is not None:
            listed = scan_listed(
                *lists.within_one_folder(self._lines, lists.home_of(self.images)),
                self.images,
                apart_from,
                archives,
            )
            return replace(listed, listed_in=folder_at(self.images).location)
        try:
            return scan(self.images, apart_from, archives)
        except NoImages as error:
            if ".parquet" not in error.kinds:
                raise
        self.listing = self._listed(folder_at(self.images))
        return self.photos(apart_from, archives)

    @cached_property
    def listing(self) -> Listing | None:
        """The table that was given, if any. A list with web addresses counts as one."""
        if self.is_in_memory:
            is_plain = isinstance(self.images, list) and not any(map(is_web, self.images))
            return None if is_plain else self._listed(self.images)
        place = folder_at(self.images)
        is_named_so = extension(place.name) in TABLES and file_at(place)
        if (is_named_so or self.column or self.id) and (listing := self._listed(place)):
            return listing
        if self._lines and any(map(is_web, self._lines)):
            return self._listed(self._lines, lists.home_of(self.images))
        if self.column or self.id:
            raise SaljobError(f"{place} has no header with the column {self.column or self.id}")
        return None

    @cached_property
    def _lines(self) -> list[str] | None:
        place = folder_at(self.images)
        if not file_at(place) or is_packed(place.name):
            return None
        if extension(place.name) in READ:
            raise SaljobError(
                f"{os.fspath(self.images)} is one image; give its folder, or a text file that lists images"
            )
        return lists.read_list(self.images)

    def _listed(self, given: Any, home: Folder | None = None) -> Listing | None:
        from saljob.datasets.tables.listing import Listing  # here, so that folders need not wait for Arrow
        from saljob.datasets.tables.table import table_at, table_in_memory

        if isinstance(given, Folder):
            table = table_at(given, [name for name in (self.column, self.id) if name])
        else:
            table = table_in_memory(given, home or folder_at("."))
        column = "image" if isinstance(given, list) else self.column
        return Listing(table, column, self.id, self.masks and table.column(self.masks)) if table else None
