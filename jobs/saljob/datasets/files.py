"""Reads the bytes of pictures: in a folder, in an archive, in a table or on the web."""

from collections.abc import Sequence
from concurrent.futures import Executor, Future, wait
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from saljob.datasets.addresses import Address, Cell, Elsewhere, Url, Validator, bytes_in
from saljob.datasets.dataset import Reader
from saljob.datasets.members import Member
from saljob.datasets.raster import check_header
from saljob.engine.task import show_life
from saljob.errors import BadImage
from saljob.hashing import digest
from saljob.storage.folder import Folder

if TYPE_CHECKING:
    from saljob.storage.web import Download


_LARGE_FILE = 64 << 20
_LONGEST_SPAN, _LONGEST_GAP = 32 << 20, 1 << 20  # of one request to an archive in a bucket
_DOWNLOAD_SECONDS = 300  # with all retries and redirects


@dataclass
class _Span:
    """Neighbours in an archive, which are fetched together."""

    archive: tuple[Folder, str]
    start: int
    end: int
    fetching: Future[bytes] | None = None

    def fetch(self) -> bytes:
        return self.archive[0].read(self.archive[1], slice(self.start, self.end))


class _Scratch(dict[Any, Any]):
    """What a reader holds while it works. A copy of the reader starts without it."""

    def __reduce__(self) -> tuple[Any, ...]:
        return _Scratch, ()


@dataclass(frozen=True)
class FileReader[T](Reader[T, Address]):
    """Reads loose files, archive members, table cells and URLs.

    `validators` are those of the pictures that it has downloaded, by each URL's key.
    """

    validators: dict[int, Validator] = field(default_factory=_Scratch, init=False, compare=False, repr=False)
    _fetching: dict[Address, Future[Any]] = field(
        default_factory=_Scratch, init=False, compare=False, repr=False
    )
    _spans: dict[str, _Span] = field(default_factory=_Scratch, init=False, compare=False, repr=False)
    _cursors: dict[str, Any] = field(default_factory=_Scratch, init=False, compare=False, repr=False)

    def file_of(self, address: Address) -> tuple[Folder, str] | None:
        match address:
            case str():
                return self.folder, address
            case Member():
                return address.archive
            case Elsewhere():
                return address
            case Cell():
                return address.group.folder, address.group.file
        return None

    def foresee(self, addresses: Sequence[Address]) -> None:
        span = None
        for member in addresses if self.folder.is_remote else ():
            if isinstance(member, Member):
                is_near = (
                    span and span.archive == member.archive and 0 <= member.offset - span.end < _LONGEST_GAP
                )
                if not span or not is_near or member.end - span.start > _LONGEST_SPAN:
                    span = _Span(member.archive, member.offset, member.end)
                span.end, self._spans[member.name] = member.end, span

    def expect(self, address: Address, threads: Executor) -> None:
        match address:
            case Member() if (span := self._spans.get(address.name)) and not span.fetching:
                span.fetching = threads.submit(span.fetch)
            case Url() if address not in self._fetching:
                self._fetching[address] = threads.submit(_download, address)
            case str() | Elsewhere() if (file := self.file_of(address)) and file[0].is_remote:
                self._fetching[address] = threads.submit(_fetch, *file)

    def unchanged_content(self, address: Address) -> int | None:
        """Give the hash of a picture on the web, if its server says that it is as it was."""
        if not isinstance(address, Url) or not address.validator:
            return None
        if (found := self._downloaded(address)).data is None:
            return address.validator.content
        self._fetching[address] = Future()  # for the read that follows
        self._fetching[address].set_result(found)
        return None

    def bytes_of(self, address: Address) -> bytes:
        match address:
            case str() | Elsewhere():
                if fetching := self._fetching.pop(address, None):
                    return fetching.result()
                return _fetch(self.folder, address) if isinstance(address, str) else _fetch(*address)
            case Member():
                span = self._spans.pop(address.name, None) or _Span(
                    address.archive, address.offset, address.end
                )
                data = span.fetching.result() if span.fetching else span.fetch()
                return address.unpacked(data[address.offset - span.start : address.end - span.start])
            case Cell():
                return address.read(self._cursors)
            case Url():
                if (found := self._downloaded(address)).data is None:
                    return self.bytes_of(address._replace(validator=None))
                self.validators[address.key] = Validator(found.etag, found.modified, digest(found.data))
                return found.data
        return bytes_in(address and address.data)

    def _downloaded(self, url: Url) -> Download:
        if (fetching := self._fetching.pop(url, None)) is None:
            return _download(url)
        for _ in range(_DOWNLOAD_SECONDS):
            if wait([fetching], 1).done:
                return fetching.result()
            show_life()  # a server may ask us to wait
        raise BadImage(f"its download ran past the time limit of {_DOWNLOAD_SECONDS} s")


class PhotoFiles(FileReader[bytes]):
    """Leaves photos undecoded, since a file's hash often settles that its map exists."""

    def read(self, address: Address) -> bytes:
        return self.bytes_of(address)


def _download(url: Url) -> Download:
    from saljob.storage.web import download  # here, so that files need not wait for urllib3

    return download(url.text, *url.validator[:2]) if url.validator else download(url.text)


def _fetch(folder: Folder, name: str) -> bytes:
    """Read a large file only once its header has proved acceptable."""
    if (data := folder.read_if_small(name, _LARGE_FILE)) is not None:
        return data
    with folder.open(name) as file:
        check_header(file)
    return folder.read(name)
