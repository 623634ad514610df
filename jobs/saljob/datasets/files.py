"""Reading pictures that are files, in a folder or in an archive."""

from collections.abc import Sequence
from concurrent.futures import Executor, Future
from dataclasses import dataclass, field

from saljob.datasets.dataset import Reader
from saljob.datasets.members import Member
from saljob.datasets.raster import check_header
from saljob.storage.folder import Folder

_LARGE_FILE = 64 << 20
_LONGEST_SPAN, _LONGEST_GAP = 32 << 20, 1 << 20  # of one request to an archive in a bucket


@dataclass
class _Span:
    """Neighbours in an archive, which are fetched together."""

    archive: tuple[Folder, str]
    start: int
    end: int
    fetching: Future[bytes] | None = None

    def fetch(self) -> bytes:
        return self.archive[0].read(self.archive[1], slice(self.start, self.end))


@dataclass(frozen=True)
class FileReader[T](Reader[T]):
    """An address is a file's name, or a `Member`."""

    _fetching: dict[str, Future[bytes]] = field(default_factory=dict, init=False, compare=False, repr=False)
    _spans: dict[str, _Span] = field(default_factory=dict, init=False, compare=False, repr=False)

    def file_of(self, address: str | Member) -> tuple[Folder, str]:
        return address.archive if isinstance(address, Member) else (self.folder, address)

    def foresee(self, addresses: Sequence[str | Member]) -> None:
        span = None
        for member in addresses if self.folder.is_remote else ():
            if isinstance(member, Member):
                is_near = (
                    span and span.archive == member.archive and 0 <= member.offset - span.end < _LONGEST_GAP
                )
                if not span or not is_near or member.end - span.start > _LONGEST_SPAN:
                    span = _Span(member.archive, member.offset, member.end)
                span.end, self._spans[member.name] = member.end, span

    def expect(self, address: str | Member, threads: Executor) -> None:
        if not isinstance(address, Member):
            if self.folder.is_remote:
                self._fetching[address] = threads.submit(self._fetch, address)
        elif (span := self._spans.get(address.name)) and not span.fetching:
            span.fetching = threads.submit(span.fetch)

    def bytes_of(self, address: str | Member) -> bytes:
        if not isinstance(address, Member):
            fetching = self._fetching.pop(address, None)
            return fetching.result() if fetching else self._fetch(address)
        span = self._spans.pop(address.name, None) or _Span(address.archive, address.offset, address.end)
        data = span.fetching.result() if span.fetching else span.fetch()
        return address.unpacked(data[address.offset - span.start : address.end - span.start])

    def _fetch(self, name: str) -> bytes:
        """A large file is read only once its header has proved acceptable."""
        if (data := self.folder.read_if_small(name, _LARGE_FILE)) is not None:
            return data
        with self.folder.open(name) as file:
            check_header(file)
        return self.folder.read(name)


class PhotoFiles(FileReader[bytes]):
    """Undecoded, since a file's hash often settles that its map exists."""

    def read(self, address: str | Member) -> bytes:
        return self.bytes_of(address)
