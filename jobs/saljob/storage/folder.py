"""A folder of files, behind the few operations that a local disk and an object store share."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import IO, NamedTuple, Self

type Location = str | os.PathLike[str]
WHOLE = slice(None)


class File(NamedTuple):
    name: str  # below the folder, with "/"; it ends in "/" for a subfolder that cannot be listed
    size: int = 0
    stamp: int = 0  # changes whenever the content may have; 0 if unknown


@dataclass(frozen=True)
class Folder(ABC):
    """A local or remote folder. Operations raise OSError, and FileNotFoundError for what is not there."""

    location: str  # an absolute path without links, or a URL
    is_remote = False

    def __str__(self) -> str:
        return self.location

    @property
    def name(self) -> str:
        return self.location.rpartition("/")[2]

    @property
    def parent(self) -> Self:
        return self.at(self.location.rpartition("/")[0] or "/")

    def __truediv__(self, name: str) -> Self:
        return self.at(f"{self.location}/{name}")

    def holds(self, other: Folder) -> bool:
        """Tell whether `other` is this folder or lies below it."""
        return f"{other.location}/".startswith(f"{self.location.rstrip('/')}/")

    def prefix_of(self, inner: Folder) -> str:
        """Give the way down to a folder that this one holds, such as "cats/"."""
        return f"{inner.location.rstrip('/')}/"[len(self.location.rstrip("/")) + 1 :]

    @classmethod
    @abstractmethod
    def at(cls, location: str) -> Self: ...

    @abstractmethod
    def read(self, name: str, span: slice = WHOLE) -> bytes: ...

    @abstractmethod
    def read_if_small(self, name: str, limit: int) -> bytes | None:
        """Read a file, or give None if it has more than `limit` bytes."""

    @abstractmethod
    def open(self, name: str) -> IO[bytes]: ...

    @abstractmethod
    def find(self, name: str) -> File | None:
        """Find the file of this name, if there is one."""

    @abstractmethod
    def walk(self, skip: Callable[[str], bool] = lambda subfolder: False) -> Iterator[File]:
        """List every file at any depth, in no particular order; none if the folder does not exist."""

    @abstractmethod
    def children(self, *, folders_only: bool = False) -> list[str]:
        """List the names directly in the folder; none if it does not exist."""

    @abstractmethod
    def write(
        self, name: str, data: bytes | memoryview, *, durable: bool = True, token: str | None = None
    ) -> None:
        """Write a file whole or not at all. If `durable`, it is safe from a power cut once this returns.

        Whatever a killed write leaves behind is named by the `token`, so that its owner can clear it away.
        """

    @abstractmethod
    def swap(self, name: str, data: bytes, expected: bytes | None) -> bool:
        """Write only over `expected`, or only where there is no file if that is None. Tells whether it did."""

    @abstractmethod
    def delete(self, name: str) -> None: ...
