"""The files inside one zip or tar archive. Nothing is unpacked to disk."""

import posixpath
import struct
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import IO, Any, NamedTuple

from saljob.errors import BadImage
from saljob.storage.folder import Folder

LARGEST_MEMBER = 256 << 20
COMPRESSED_TAR = "a compressed tar cannot be read in parts; decompress it, as with gunzip, to a plain .tar"
_COMPRESSION_MARKS = (b"\x1f\x8b", b"BZh", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd")
_ZIP_HEADER, _UTF_8_FLAG = 30, 0x800

# A member's name, offset and size; then a zip's packed length, method and CRC, or why it cannot be read.
type Entry = tuple[str, int, int, Any]


class Member(NamedTuple):
    """The address of a picture in an archive."""

    name: str
    archive: tuple[Folder, str]
    offset: int
    size: int
    zipped: list[int] | None

    def __str__(self) -> str:
        return self.name

    @property
    def end(self) -> int:
        return self.offset + (self.zipped[0] if self.zipped else self.size)

    def unpacked(self, stored: bytes) -> bytes:
        if len(stored) != self.end - self.offset:
            raise BadImage("its archive is cut short, or has changed during the run")
        if not self.zipped:
            return stored
        _, method, checksum = self.zipped
        try:
            data = stored[_ZIP_HEADER + sum(struct.unpack_from("<HH", stored, _ZIP_HEADER - 4)) :]
            inflater = zlib.decompressobj(-zlib.MAX_WBITS)
            data = inflater.decompress(data, self.size + 1) if method else data[: self.size]
        except struct.error, zlib.error:
            data = b"?"
        if (len(data), zlib.crc32(data)) != (self.size, checksum):
            raise BadImage("it is damaged in its archive")
        return data


def list_members(file: IO[bytes], is_zip: bool, on_each: Callable[[], None]) -> tuple[list[Entry], str | None]:
    """List as many members as can be found, and say what is wrong with the archive if that is not all."""
    entries: dict[str, Entry] = {}
    try:
        for name, offset, size, packing in _in_zip(file) if is_zip else _in_tar(file):
            on_each()
            name = posixpath.normpath(name).lstrip("/")
            if name.partition("/")[0] == "..":
                packing = "its name leads out of its archive"
            elif name in entries:
                packing = "its archive holds more than one file of this name; make it again with only one"
            elif size > LARGEST_MEMBER:
                packing = f"it unpacks to more than the limit of {LARGEST_MEMBER >> 20} MB"
            entries[name] = name, offset, size, packing
    except BadImage as error:
        return list(entries.values()), str(error)
    except zipfile.BadZipFile, tarfile.TarError, ValueError, NotImplementedError:
        where = " after some files" if entries else ""
        return list(entries.values()), f"the archive is cut short or damaged{where}"
    return list(entries.values()), None


def _in_zip(file: IO[bytes]) -> Iterator[Entry]:
    with zipfile.ZipFile(file) as archive:
        members = sorted(archive.infolist(), key=lambda member: member.header_offset)
        ends = [*(member.header_offset for member in members[1:]), archive.start_dir]
    for member, end in zip(members, ends):
        packing: Any = [end - member.header_offset, member.compress_type, member.CRC]
        if member.flag_bits & 1 or member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            packing = "it is encrypted, or packed by a method other than deflate; make the zip again"
        if not member.is_dir():
            yield _name_of(member).replace("\\", "/"), member.header_offset, member.file_size, packing


def _name_of(member: zipfile.ZipInfo) -> str:
    """Read UTF-8 that lacks its flag, as many tools write it. The old code page is hardly ever valid UTF-8."""
    with suppress(UnicodeError):
        return member.filename if member.flag_bits & _UTF_8_FLAG else member.filename.encode("cp437").decode()
    return member.filename


def _in_tar(file: IO[bytes]) -> Iterator[Entry]:
    """List the members of a tar, or of several that are joined end to end."""
    head = file.read(tarfile.BLOCKSIZE)
    if head.startswith(_COMPRESSION_MARKS) and head[257:262] != b"ustar":
        raise BadImage(COMPRESSED_TAR)
    length, start = file.seek(0, 2), 0
    while start < length or not length:
        file.seek(start)
        with tarfile.open(fileobj=file, mode="r:") as archive:
            yield from _in_one_tar(archive, length)
            file.seek(archive.offset)  # the reader also stops, without a word, at a cut or at a damaged header
        if file.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
            raise tarfile.ReadError
        start = file.tell()
        while (block := file.read(tarfile.BLOCKSIZE)) and not any(block):
            start += len(block)


def _in_one_tar(archive: tarfile.TarFile, length: int) -> Iterator[Entry]:
    places = {}
    for member in archive:
        if member.isreg() and not member.issparse():
            if member.offset_data + member.size > length:
                raise tarfile.ReadError
            places[member.name] = member.offset_data, member.size
            yield member.name, member.offset_data, member.size, None
        elif member.islnk() and member.linkname in places:
            yield member.name, *places[member.linkname], None
        elif not member.isdir():
            yield member.name, 0, 0, "it is a link or a special file in its archive"
