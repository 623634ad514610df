"""From a table's rows to named pictures."""

import posixpath
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from saljob.datasets.addresses import Cell, Elsewhere, Held, Url
from saljob.datasets.dataset import Dataset, Objects
from saljob.datasets.files import PhotoFiles
from saljob.datasets.tables.table import Table
from saljob.errors import SaljobError
from saljob.hashing import digest, name_key
from saljob.storage import urls
from saljob.storage.folder import File, Folder
from saljob.storage.location import folder_at

NAME_COLUMN = "saljob_name"  # in a store's copy of a data frame
_USUAL_DOWNLOAD = 200_000  # bytes


class Pictures(NamedTuple):
    """A column of pictures, row by row. An empty cell has no address."""

    addresses: Objects
    sizes: NDArray[np.int64]
    stamps: NDArray[np.uint64]


class Listing:
    def __init__(self, table: Table, column: str | None, id: str | None, masks: str | None = None) -> None:
        self.table, self.id = table, id and table.required(id)
        self.column = table.required(column) if column else table.picture_column([self.id, masks])

    def photos(self, listed_in: str) -> Dataset[bytes]:
        names, _, refused = self._named
        if not len(names):
            but = "".join(f" that can be read ({name}: {reason})" for name, reason in [*refused.items()][:1])
            raise SaljobError(f"there are no images in {self.table.called}{but}")
        photos = self._dataset(self.column, self._pictures)
        return replace(
            photos, refused=refused, listed_in=listed_in, columns={"column": self.column, "id": self.id}
        )

    def masks(self, column: str) -> tuple[Dataset[bytes], NDArray[np.bool_]]:
        """Give the masks in a column, under their images' names, and which images have one."""
        every = self._dataset(column, self._pictures_in(column))
        has_mask = np.array([address is not None for address in every.addresses])
        return every.only(has_mask), has_mask

    def other_columns(self, names: Objects) -> pa.Table:
        """Give each name's other cells, without pictures, passwords and signatures."""
        kept = [
            n
            for n in self.table.cells.column_names
            if n not in (self.column, self.id) and not self.table.has_bytes(n)
        ]
        row_of = dict(zip(self._named[0], self._named[1].tolist()))
        cells = self.table.cells.select(kept).take(pa.array(map(row_of.get, names), pa.int64()))
        return pa.table({name: _without_secrets(cells[name]) for name in kept})

    def as_kept_in_a_store(self) -> pa.Table:
        """Give a data frame's usable rows, with names and whole paths, and with no URL's password or query."""
        names, rows, _ = self._named
        cells = self.table.cells.take(rows)
        columns = {name: _without_secrets(cells[name]) for name in cells.column_names if name != self.id}
        if not self.table.has_bytes(self.column):
            places = self._pictures.addresses[rows]
            columns[self.column] = [
                repr(each) if isinstance(each, Url) else f"{str(each.folder).rstrip('/')}/{each.name}"
                for each in places
            ]
        return pa.table(columns | {NAME_COLUMN: names.tolist()})

    def _dataset(self, column: str, pictures: Pictures) -> Dataset[bytes]:
        """Name a column's pictures in the usable rows."""
        names, rows, _ = self._named
        addresses, sizes, stamps = pictures.addresses[rows], pictures.sizes[rows], pictures.stamps[rows]
        if column not in self.table.groups:
            self._look_up(addresses, sizes, stamps)
        reader = PhotoFiles(self.table.folder)
        return Dataset(reader=reader, names=names, addresses=addresses, sizes=sizes, stamps=stamps, rows=rows)

    @cached_property
    def _pictures(self) -> Pictures:
        return self._pictures_in(self.column)

    @cached_property
    def _named(self) -> tuple[Objects, NDArray[np.int64], dict[str, str]]:
        """Give the usable rows' names in order, those rows, and why each other one is refused."""
        table, addresses = self.table, self._pictures.addresses
        names = table.texts(self.id) if self.id else self._own_names()
        refused = {f"row {number}": problem for number, problem in table.malformed.items()}
        first: dict[str, int] = {}
        for row, (name, address) in enumerate(zip(names, addresses)):
            if name and address is not None:
                if (earlier := first.setdefault(name, row)) != row and self.id:
                    refused[name] = f"its id is repeated, in rows {table.rows[earlier]} and {table.rows[row]}"
            elif name or address is not None or any(column[row].as_py() for column in table.cells.columns):
                empty = self.column if address is None else self.id
                refused[name or f"row {table.rows[row]}"] = f"its cell in the column {empty} is empty"
        usable = np.array(sorted(first.keys() - refused.keys()), object)
        return usable, np.fromiter(map(first.__getitem__, usable), np.int64, len(usable)), refused

    def _own_names(self) -> list[str]:
        """Name each picture by its path or URL. Where different pictures would share a name, say more."""
        addresses = self._pictures.addresses
        if not self.table.has_bytes(self.column):
            names = [self._name_of(address) for address in addresses]
            keys = Counter(
                name for name, _ in {(name, getattr(each, "key", 0)) for name, each in zip(names, addresses)}
            )
            return [
                f"{name}~{each.key:016x}" if isinstance(each, Url) and keys[name] > 1 else name
                for name, each in zip(names, addresses)
            ]
        if groups := self.table.groups.get(self.column):
            paths, lengths = self.table.texts(self.column), Counter[str]()
            for group, rows, _ in groups:
                lengths[group.file] += rows
            places = [f"{file}/{row:06}" for file, rows in lengths.items() for row in range(rows)]
        else:
            paths = [""] * len(addresses)
            places = [f"{digest(each.data):016x}" if each else "" for each in addresses]
        paths = [urls.name_of(path) if urls.is_web(path) else path for path in paths]
        counts = Counter(paths)
        return [path if path and counts[path] == 1 else place for path, place in zip(paths, places)]

    def _name_of(self, address: Url | Elsewhere | None) -> str:
        if not isinstance(address, Elsewhere):
            return urls.name_of(address.text) if address else ""
        path = f"{str(address.folder).rstrip('/')}/{address.name}"
        return path.removeprefix(f"{self.table.folder}/").rpartition("://")[2].lstrip("/")

    def _pictures_in(self, column: str) -> Pictures:
        count = len(self.table.cells)
        sizes, stamps = np.full(count, _USUAL_DOWNLOAD), np.zeros(count, np.uint64)
        found: Any
        if groups := self.table.groups.get(column):
            found = (Cell(group, row) for group, rows, _ in groups for row in range(rows))
            lengths = [rows for _, rows, _ in groups]
            sizes = np.repeat([size for _, _, size in groups], lengths)
            # A row's stamp changes with its file, and with its place in that.
            stamps = np.concatenate(
                [
                    np.uint64(digest(repr(group).encode())) ^ np.arange(rows, dtype=np.uint64)
                    for group, rows, _ in groups
                ]
            )
        elif self.table.has_bytes(column):
            cells = self.table.cells[column]
            found = [
                each or None
                for each in (
                    pc.struct_field(cells, "bytes") if pa.types.is_struct(cells.type) else cells
                ).to_pylist()
            ]
            sizes, stamps = (
                np.array([len(each or b"") for each in found]),
                np.array([digest(each or b"") for each in found], np.uint64),
            )
            found = (each and Held(f"in row {row}", each) for row, each in zip(self.table.rows, found))
        else:
            found = map(self._address_of, self.table.texts(column))
        return Pictures(np.fromiter(found, object, count), sizes, stamps)

    def _address_of(self, cell: str) -> Url | Elsewhere | None:
        if not cell or "\0" in cell:
            return None
        if urls.is_web(cell):
            return Url(cell, name_key(urls.unsigned(cell)))
        if "://" in cell:
            scheme, _, bucket, key = f"{cell}/".split("/", 3)
            return Elsewhere(_folder_at(f"{scheme}//{bucket}"), key[:-1])
        return (
            Elsewhere(_folder_at("/"), posixpath.normpath(cell).lstrip("/"))
            if cell[0] == "/"
            else Elsewhere(self.table.folder, posixpath.normpath(cell))
        )

    @staticmethod
    def _look_up(addresses: Objects, sizes: NDArray[np.int64], stamps: NDArray[np.uint64]) -> None:
        """Fill in the sizes and stamps of files. One that is not there has no stamp."""

        def find(i: int) -> File | None:
            return addresses[i].folder.find(addresses[i].name)

        files = [i for i, address in enumerate(addresses) if isinstance(address, Elsewhere)]
        with ThreadPoolExecutor(32) as threads:
            for i, file in zip(
                files,
                threads.map(find, files, buffersize=256)
                if any(addresses[i].folder.is_remote for i in files)
                else map(find, files),
            ):
                sizes[i], stamps[i] = file[1:] if file else (0, 0)


@cache
def _folder_at(location: str) -> Folder:
    return folder_at(location)


def _without_secrets(column: pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    is_text = pa.types.is_string(column.type) or pa.types.is_large_string(column.type)
    if is_text and pc.any(pc.match_substring(column, "://")).as_py():
        return pa.array([cell and urls.without_secrets(cell) for cell in column.to_pylist()], column.type)
    return column
