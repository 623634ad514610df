"""A table of any kind, with its text in memory and its pictures' bytes left where they are."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import parquet

from saliency_lib.arrays import Ints
from saljob.datasets.addresses import RowGroup
from saljob.datasets.names import extension
from saljob.datasets.sorter import HIDDEN_FOLDER, READ
from saljob.datasets.tables.delimited import Row, read_delimited
from saljob.errors import SaljobError
from saljob.storage.folder import File, Folder
from saljob.storage.location import file_at

_SAMPLE = 200  # cells by which a column is judged


@dataclass(frozen=True)
class Table:
    """A table's cells, as text.

    For pictures in Parquet, `cells` has only their paths, if any, and `groups` says where they are.
    """

    called: str
    folder: Folder  # where relative paths start
    cells: pa.Table
    rows: Ints  # each one's number for a message
    malformed: dict[int, str] = field(default_factory=dict)
    groups: dict[str, list[tuple[RowGroup, int, int]]] = field(
        default_factory=dict
    )  # with its rows, and bytes a row

    def column(self, wanted: str) -> str | None:
        """Find a column, in any letter case unless several differ by that alone."""
        alike = [name for name in self.cells.column_names if name.casefold() == wanted.strip().casefold()]
        return wanted if wanted in alike else alike[0] if len(alike) == 1 else None

    def required(self, wanted: str) -> str:
        if (name := self.column(wanted)) is None:
            raise SaljobError(
                f"{self.called} has no column {wanted!r}; it has: {', '.join(self.cells.column_names)}"
            )
        return name

    def picture_column(self, apart_from: Sequence[str | None]) -> str:
        fitting = [
            name for name in self.cells.column_names if name not in apart_from and self._has_pictures(name)
        ]
        if len(fitting) != 1:
            names = ", ".join(fitting or self.cells.column_names)
            raise SaljobError(f"say with --column which column of {self.called} holds the pictures: {names}")
        return fitting[0]

    def has_bytes(self, name: str) -> bool:
        return name in self.groups or holds_bytes(self.cells.schema.field(name).type)

    def texts(self, name: str) -> list[str]:
        """Give a column as text, with "" where it is empty."""
        try:
            return pc.utf8_trim_whitespace(self.cells[name].cast(pa.large_string())).fill_null("").to_pylist()
        except pa.ArrowException:
            raise SaljobError(
                f"the column {name} of {self.called} holds {self.cells[name].type}, not text"
            ) from None

    def _has_pictures(self, name: str) -> bool:
        sample = (
            [cell for cell in self.cells[name].slice(0, _SAMPLE).to_pylist() if cell]
            if not self.has_bytes(name)
            else []
        )
        return self.has_bytes(name) or 2 * sum(map(names_a_picture, sample)) > len(sample)


def names_a_picture(cell: object) -> bool:
    return isinstance(cell, str) and ("://" in cell or extension(cell.strip()) in READ)


def holds_bytes(kind: pa.DataType) -> bool:
    is_struct = pa.types.is_struct(kind) and "bytes" in [each.name for each in kind]
    return (
        is_struct or pa.types.is_binary(kind) or pa.types.is_large_binary(kind) or pa.types.is_binary_view(kind)
    )


def table_at(place: Folder, columns: Sequence[str] = ()) -> Table | None:
    """Read a file or a folder of Parquet files. `columns` help to find a header; without one, give None."""
    if not file_at(place):
        files = [
            each
            for each in place.walk()
            if extension(each.name) == "parquet" and not HIDDEN_FOLDER.search(f"{each.name}/")
        ]
        if not files:
            raise SaljobError(f"{place} is neither a table nor a folder of Parquet files")
        return _parquet(str(place), place, sorted(files))
    if extension(place.name) == "parquet":
        return _parquet(str(place), place.parent, list(filter(None, [file_at(place)])))
    wanted = {name.strip().casefold() for name in columns}

    def is_header(row: Row, below: Row) -> bool:
        return bool(wanted) and wanted <= {cell.casefold() for cell in row}

    def is_above_pictures(row: Row, below: Row) -> bool:
        return (
            any(map(names_a_picture, below)) and not any(map(names_a_picture, row)) and len(row) == len(below)
        )

    def is_first_full_row(row: Row, below: Row) -> bool:
        return bool(wanted) and sum(map(bool, row)) > 1 and not any(map(names_a_picture, row))

    for rule in (is_header, is_above_pictures, is_first_full_row):
        if found := read_delimited(place, rule):
            return Table(str(place), place.parent, *found)
    return None


def table_in_memory(given: Any, folder: Folder) -> Table:
    """Take a data frame of any library that Arrow can read, or a list of paths and URLs."""
    try:
        cells = pa.table({"image": list(map(str, given))} if isinstance(given, list) else given)
    except (pa.ArrowException, TypeError, ValueError) as error:
        raise SaljobError(f"the data frame cannot be read as a table ({type(error).__name__})") from None
    return Table("the data frame", folder, cells.replace_schema_metadata(), 1 + np.arange(len(cells)))


def _parquet(called: str, folder: Folder, files: list[File]) -> Table:
    parts, groups = [], dict[str, list[tuple[RowGroup, int, int]]]()
    for file in files:
        try:
            with folder.open(file.name) as stream:
                parts.append(_without_bytes(parquet.ParquetFile(stream), folder, file, groups))
        except pa.ArrowException:
            raise SaljobError(f"{folder}/{file.name} is damaged, or is no Parquet file") from None
    try:
        cells = pa.concat_tables(parts, promote_options="permissive")
    except pa.ArrowException:
        cells = None
    if cells is None or any(sum(rows for _, rows, _ in each) != len(cells) for each in groups.values()):
        raise SaljobError(f"the Parquet files in {called} do not have the same columns")
    return Table(called, folder, cells, 1 + np.arange(len(cells)), groups=groups)


def _without_bytes(
    source: parquet.ParquetFile, folder: Folder, file: File, groups: dict[str, list[tuple[RowGroup, int, int]]]
) -> pa.Table:
    """Read all but the pictures, and add where those are to `groups`."""
    schema, metadata = source.schema_arrow, source.metadata
    leaves = [source.schema.column(number).path for number in range(metadata.num_columns)]
    pictures = [each.name for each in schema if holds_bytes(each.type)]
    others = source.read([name for name in schema.names if name not in pictures])
    cells = dict(zip(others.column_names, others.columns))
    for name in pictures:
        has_paths = f"{name}.path" in leaves
        cells[name] = (
            source.read([f"{name}.path"]).flatten()[0]
            if has_paths
            else pa.nulls(metadata.num_rows, pa.string())
        )
        leaf = leaves.index(name if name in leaves else f"{name}.bytes")
        chunks = [metadata.row_group(number).column(leaf) for number in range(metadata.num_row_groups)]
        if not has_paths or any(
            not each.statistics or each.statistics.null_count < each.num_values for each in chunks
        ):
            groups.setdefault(name, []).extend(
                (
                    RowGroup(folder, file.name, file.stamp, number, name),
                    each.num_values,
                    each.total_compressed_size // max(1, each.num_values),
                )
                for number, each in enumerate(chunks)
            )
    return pa.table({name: cells[name] for name in schema.names})
