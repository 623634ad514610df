"""Which files of a folder, a list or an archive are the pictures."""

import os
import re
from array import array
from collections import Counter
from collections.abc import Container, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from saljob.datasets import lists
from saljob.datasets.archives import Archives, Found, archive_of, is_archive
from saljob.datasets.dataset import Dataset
from saljob.datasets.files import PhotoFiles
from saljob.datasets.manifest import MANIFEST, read_manifest
from saljob.datasets.members import COMPRESSED_TAR
from saljob.datasets.names import extension, stem
from saljob.errors import CAMERA_RAW, SaljobError
from saljob.storage.folder import File, Folder, Location
from saljob.storage.location import existing_folder, file_at, folder_at
from saljob.summary import counted_kinds

_READ = {
    "jpg", "jpeg", "jpe", "jfif", "mpo", "png", "apng", "tif", "tiff", "bmp", "dib", "webp",
    "avif", "heic", "heif", "hif", "gif", "ppm", "pgm", "pbm", "pnm", "jp2",
}  # fmt: skip
_RAW = {
    "3fr", "arw", "cr2", "cr3", "crw", "dng", "erf", "iiq", "kdc", "mef", "mos", "mrw", "nef",
    "nrw", "orf", "pef", "raf", "raw", "rw2", "rwl", "sr2", "srf", "srw", "x3f",
}  # fmt: skip
_NOT_READ = {"jxl", "jxr", "psd", "exr", "hdr", "tga", "dcm", "xcf"}
_HIDDEN_FOLDER = re.compile(r"(^|/)(\.(?!\./)[^/]*|__MACOSX|@eaDir|\$RECYCLE\.BIN|lost\+found)/")
_COMPRESSED_TAR = re.compile(r"\.(tar\.(gz|bz2|xz|zst)|tgz|tbz2|txz)$", re.IGNORECASE)


def scan(
    location: Location,
    apart_from: Sequence[Folder] = (),
    archives: Archives | None = None,
    *,
    arrays: bool = False,
) -> Dataset[bytes]:
    """The pictures below a folder or in an archive, leaving out the folders `apart_from`. It must have some.

    Masks and maps may be `arrays` too.
    """
    folder, archives, kinds = folder_at(location), archives or Archives(), _READ | {"npy"} if arrays else _READ
    sorter = _Sorter(folder)

    def skip(subfolder: str) -> bool:
        if _HIDDEN_FOLDER.search(f"{subfolder}/"):
            sorter.passed_over["hidden folders"] += 1
            return True
        return folder / subfolder in apart_from

    if _COMPRESSED_TAR.search(folder.name) and file_at(folder):
        raise SaljobError(f"{os.fspath(location)}: {COMPRESSED_TAR}")
    if archive := archive_of(folder):
        sorter.take(archives.within(archive, folder), kinds)
    else:
        sorter.take(existing_folder(location).walk(skip), kinds)
        sorter.leave_out_exported()
        if archives.beside_loose_images or not sorter.names:
            sorter.open_archives(archives, kinds, apart_from)
    listing = sorter.dataset(location)
    return _without_twin_arrays(listing) if arrays else listing


def scan_images(
    location: Location, apart_from: Sequence[Folder], archives: Archives | None = None
) -> Dataset[bytes]:
    """Like `scan`, but `location` may also be a list. Its files count whatever their names."""
    target, archives = folder_at(location), archives or Archives()
    if not file_at(target) or _is_packed(target.name):
        return scan(location, apart_from, archives)
    if extension(target.name) in _READ:
        raise SaljobError(
            f"{os.fspath(location)} is one image; give its folder, or a text file that lists images"
        )
    folder, names = lists.read_list(location)
    sorter, members = _Sorter(folder), archives.look_up(folder, names)
    sorter.take(members.values(), None)
    sorter.take(lists.look_up(folder, [name for name in names if name not in members]), None)
    sorter.open_archives(archives, _READ, apart_from)
    return replace(sorter.dataset(location), listed_in=target.location)


class _Sorter:
    """Sorts files into pictures, archives, those that are refused by name, and those that are passed over."""

    def __init__(self, folder: Folder) -> None:
        self.names: list[str] = []
        self.passed_over = Counter[str]()
        self._folder, self._sizes, self._stamps = folder, array("q"), array("Q")
        self._members: dict[int, Any] = {}  # addresses by position
        self._refused: dict[str, str] = {}
        self._archives: list[File] = []
        self._exports: list[str] = []
        self._out_of_reach: list[str] = []

    def take(self, files: Iterable[File | Found], kinds: Container[str] | None) -> None:
        """Without `kinds`, any file is a picture."""
        for file in files:
            name, size, stamp, address = file if isinstance(file, Found) else (*file, None)
            parent, _, base = name.rpartition("/")
            is_hidden = kinds is not None and (
                base.startswith(".") or (address and _HIDDEN_FOLDER.search(name))
            )
            kind = "" if is_hidden else extension(base)
            is_wanted, problem = kinds is None or kind in kinds, address if isinstance(address, str) else None
            if not stamp:
                self._out_of_reach.append(f"{name.rstrip('/')}/".lstrip("/"))
            if stamp and not address and not is_hidden and _is_packed(base):
                self._archives.append(File(name, size, stamp))
            elif reason := (problem if is_wanted or not stamp else None) or _refusal(name, kind, is_wanted):
                self._refused[
                    name.encode(errors="surrogateescape").decode(errors="backslashreplace") or "."
                ] = reason
            elif is_wanted:
                if address:
                    self._members[len(self.names)] = address
                self.names.append(name)
                self._sizes.append(size)
                self._stamps.append(stamp)
            else:
                self.passed_over["hidden" if is_hidden else _spelled_kind(kind)] += 1
                if base == MANIFEST and parent and not address:
                    self._exports.append(f"{parent}/")

    def leave_out_exported(self) -> None:
        for prefix in self._exports:
            manifest = None  # which leaves out the whole folder
            with suppress(SaljobError):
                manifest = read_manifest(self._folder, prefix + MANIFEST)

            def is_input(name: str, prefix: str = prefix, manifest: Any = manifest) -> bool:
                return not name.startswith(prefix) or bool(
                    manifest and name[len(prefix) :] not in manifest.files
                )

            kept, before = (
                [i for i, name in enumerate(self.names) if is_input(name)],
                len(self.names) + len(self._archives),
            )
            self.names = [self.names[i] for i in kept]
            self._sizes, self._stamps = (
                array(c.typecode, [c[i] for i in kept]) for c in (self._sizes, self._stamps)
            )
            self._archives = [file for file in self._archives if is_input(file.name)]
            self.passed_over += Counter(exported=before - len(self.names) - len(self._archives))

    def open_archives(self, archives: Archives, kinds: Container[str], apart_from: Sequence[Folder]) -> None:
        files = [file for file in self._archives if self._folder / file.name not in apart_from]
        self._archives = []
        self._refused |= {file.name: COMPRESSED_TAR for file in files if not is_archive(file.name)}
        self.take(archives.members(self._folder, [file for file in files if is_archive(file.name)]), kinds)

    def dataset(self, given: Location) -> Dataset[bytes]:
        self.passed_over.update(_spelled_kind(extension(file.name)) for file in self._archives)
        if not self.names:
            but = "".join(
                f" that can be read ({name}: {reason})" for name, reason in [*self._refused.items()][:1]
            )
            only = f", only {counted_kinds(self.passed_over)}" if self.passed_over and not but else ""
            raise SaljobError(f"there are no images in {os.fspath(given)}{but}{only}")
        order = sorted(range(len(self.names)), key=self.names.__getitem__)
        names = addresses = np.array(self.names, object)[order]
        if self._members:
            addresses = np.fromiter((self._members.get(i, self.names[i]) for i in order), object, len(order))
        return Dataset(
            reader=PhotoFiles(self._folder),
            names=names,
            addresses=addresses,
            sizes=np.array(self._sizes, np.int64)[order],
            stamps=np.array(self._stamps, np.uint64)[order],
            refused=self._refused,
            passed_over=self.passed_over,
            out_of_reach=tuple(self._out_of_reach),
            unopened=tuple(f"{file.name}/" for file in self._archives),
        )


def _is_packed(name: str) -> bool:
    return is_archive(name) or (name[-1:] in "z2tZT" and bool(_COMPRESSED_TAR.search(name)))


def _spelled_kind(ending: str) -> str:
    if not ending:
        return "with no extension"
    return f".{ending}" if ending.isalnum() and not ending.isdigit() and len(ending) <= 10 else "others"


def _without_twin_arrays(listing: Dataset[bytes]) -> Dataset[bytes]:
    """Tools often save a map both ways."""
    is_array = np.array([extension(name) == "npy" for name in listing.names])
    if not is_array.any():
        return listing
    pictures = set(map(stem, listing.names[~is_array]))
    return listing.only(~is_array | [stem(name) not in pictures for name in listing.names])


def _refusal(name: str, kind: str, is_wanted: bool) -> str | None:
    if name.endswith("/"):
        return "the folder cannot be listed"
    if is_wanted:
        is_text = name.isascii() or name.encode(errors="replace").decode() == name
        return None if is_text else "the name is not valid UTF-8 text; rename the file"
    if kind in _RAW:
        return CAMERA_RAW
    if kind in _NOT_READ:
        return f"{kind.upper()} files are not read; convert them to JPEG, PNG or TIFF"
    return None
