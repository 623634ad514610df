"""Reading pictures that are files in a folder."""

from concurrent.futures import Executor, Future
from dataclasses import dataclass, field

from saljob.datasets.dataset import Reader, T
from saljob.datasets.raster import check_header

_LARGE_FILE = 64 << 20


@dataclass(frozen=True)
class FileReader(Reader[T]):
    """An address is a file's name."""

    _fetching: dict[str, Future[bytes]] = field(default_factory=dict, init=False, compare=False, repr=False)

    def file_of(self, address: str) -> str:
        return address

    def expect(self, address: str, threads: Executor) -> None:
        if self.folder.is_remote:
            self._fetching[address] = threads.submit(self._fetch, address)

    def bytes_of(self, address: str) -> bytes:
        fetching = self._fetching.pop(address, None)
        return fetching.result() if fetching else self._fetch(address)

    def _fetch(self, name: str) -> bytes:
        """A large file is read only once its header has proved acceptable."""
        if (data := self.folder.read_if_small(name, _LARGE_FILE)) is not None:
            return data
        with self.folder.open(name) as file:
            check_header(file)
        return self.folder.read(name)


class PhotoFiles(FileReader[bytes]):
    """Undecoded, since a file's hash often settles that its map exists."""

    def read(self, address: str) -> bytes:
        return self.bytes_of(address)
