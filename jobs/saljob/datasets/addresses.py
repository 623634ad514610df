"""The addresses of pictures: where a reader finds each one."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from saljob.datasets.members import Member
from saljob.errors import BadImage
from saljob.storage import urls
from saljob.storage.folder import Folder

# A plain text is a name below the reader's folder, and None is an empty cell of a table.
type Address = str | Member | Elsewhere | Url | Cell | Held | None

_BATCH_ROWS = 16


class Validator(NamedTuple):
    """What a server said of a picture when it was last downloaded."""

    etag: str
    modified: str
    content: int


class Url(NamedTuple):
    text: str
    key: int  # a hash of it, without its signature
    validator: Validator | None = None

    def __repr__(self) -> str:
        return urls.bare(self.text)


class Held(NamedTuple):
    """A file's bytes, which were given in Python."""

    name: str
    data: bytes

    def __repr__(self) -> str:
        return self.name


class Elsewhere(NamedTuple):
    """A file, with the folder that its name starts from."""

    folder: Folder
    name: str

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True)
class RowGroup:
    folder: Folder
    file: str
    stamp: int
    number: int
    column: str

    def values(self) -> Iterator[Any]:
        """Read the column a few rows at a time, since a row group may be larger than a worker's memory."""
        from pyarrow import parquet

        with self.folder.open(self.file) as file:
            table = parquet.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
            for batch in table.iter_batches(_BATCH_ROWS, [self.number], [self.column], use_threads=False):
                yield from batch.column(0)


class Cell(NamedTuple):
    """A picture's bytes in a Parquet file."""

    group: RowGroup
    row: int

    def __str__(self) -> str:
        return f"in row {self.row + 1} of row group {self.group.number} of {self.group.file}"

    def read(self, cursors: dict[str, Any]) -> bytes:
        """Read the cell, going on from where `cursors` says that this column was last read."""
        from pyarrow import ArrowException

        group, row, values = cursors.pop(self.group.column, (None, 0, None))
        if group != self.group or row > self.row:
            row, values = 0, self.group.values()
        try:
            for _ in range(self.row - row + 1):
                value = next(values)
        except ArrowException, StopIteration:
            raise BadImage(f"{self.group.file} is damaged, or has changed during the run") from None
        cursors[self.group.column] = self.group, self.row + 1, values
        return bytes_in(value.as_py())


def bytes_in(cell: bytes | dict[str, Any] | None) -> bytes:
    """Take the bytes from a cell, which may be Hugging Face's {bytes, path}."""
    if not (data := cell.get("bytes") if isinstance(cell, dict) else cell):
        raise BadImage("its cell in the table is empty, or its row has gone")
    return data
