"""Which of the files that a scan finds are pictures."""

import os
import re
from array import array
from collections import Counter
from collections.abc import Container, Iterable, Sequence
from itertools import chain

import numpy as np

from saljob.datasets.addresses import Address
from saljob.datasets.archives import Archives, Found
from saljob.datasets.dataset import Dataset
from saljob.datasets.files import PhotoFiles
from saljob.datasets.manifest import MANIFEST, exported_among
from saljob.datasets.members import COMPRESSED_TAR
from saljob.datasets.names import extension
from saljob.errors import CAMERA_RAW, SaljobError
from saljob.storage.folder import File, Folder, Location
from saljob.storage.location import is_archive
from saljob.summary import counted_kinds

READ = {
    "jpg", "jpeg", "jpe", "jfif", "mpo", "png", "apng", "tif", "tiff", "bmp", "dib", "webp",
    "avif", "heic", "heif", "hif", "gif", "ppm", "pgm", "pbm", "pnm", "jp2",
}  # fmt: skip
_RAW = {
    "3fr", "arw", "cr2", "cr3", "crw", "dng", "erf", "iiq", "kdc", "mef", "mos", "mrw", "nef",
    "nrw", "orf", "pef", "raf", "raw", "rw2", "rwl", "sr2", "srf", "srw", "x3f",
}  # fmt: skip
_NOT_READ = {"jxl", "jxr", "psd", "exr", "hdr", "tga", "dcm", "xcf"}
HIDDEN_FOLDER = re.compile(r"(^|/)(\.(?!\./)[^/]*|__MACOSX|@eaDir|\$RECYCLE\.BIN|lost\+found)/")
COMPRESSED_TAR_NAME = re.compile(r"\.(tar\.(gz|bz2|xz|zst)|tgz|tbz2|txz)$", re.IGNORECASE)
_MOST_PREVIEWS = 1000


class NoImages(SaljobError):
    def __init__(self, message: str, kinds: Container[str] = ()) -> None:
        super().__init__(message)
        self.kinds = kinds  # of the files that were passed over


class Sorter:
    """Sorts files into pictures, archives, those that are refused by name, and those that are passed over."""

    def __init__(self, folder: Folder) -> None:
        self.names: list[str] = []
        self.passed_over = Counter[str]()
        self._folder, self._sizes, self._stamps = folder, array("q"), array("Q")
        self._members: list[Address] = []  # the addresses of all names from the first that is in an archive
        self._refused: dict[str, str] = {}
        self._archives: list[File] = []
        self._exports: list[str] = []
        self._out_of_reach: list[str] = []

    def take(self, files: Iterable[File | Found], kinds: Container[str] | None) -> None:
        """Sort these files. Without `kinds`, any file is a picture."""
        for file in files:
            name, size, stamp, address = file if isinstance(file, Found) else (*file, None)
            parent, _, base = name.rpartition("/")
            is_hidden = kinds is not None and (base.startswith(".") or (address and HIDDEN_FOLDER.search(name)))
            kind = "" if is_hidden else extension(base)
            is_wanted = kinds is None or kind in kinds
            problem = address if isinstance(address, str) else None
            if not stamp:
                self._out_of_reach.append(f"{name.rstrip('/')}/".lstrip("/"))
            if stamp and not address and not is_hidden and is_packed(base):
                self._archives.append(File(name, size, stamp))
            elif reason := (problem if is_wanted or not stamp else None) or _refusal(name, kind, is_wanted):
                spelled = name.encode(errors="surrogateescape").decode(errors="backslashreplace")
                self._refused[spelled or "."] = reason
            elif is_wanted:
                if address or self._members:
                    self._members.append(address or name)
                self.names.append(name)
                self._sizes.append(size)
                self._stamps.append(stamp)
            else:
                self.passed_over["hidden" if is_hidden else _spelled_kind(kind)] += 1
                if base == MANIFEST and not address:
                    self._exports.append(parent and f"{parent}/")

    def leave_out_exported(self, *, at_top: bool) -> None:
        """Leave out what exports wrote below the folder and, `at_top`, into it, unless that is all there is."""
        for prefix in self._exports:
            if prefix or at_top:
                self._leave_out_export(prefix)

    def _leave_out_export(self, prefix: str) -> None:
        files = [*zip(self.names, self._sizes), *((file.name, file.size) for file in self._archives)]
        below = [(name.removeprefix(prefix), size) for name, size in files if name.startswith(prefix)]
        exported = exported_among(self._folder / prefix, below)
        if not prefix and (exported is None or len(exported) == len(files)):
            return

        def is_input(name: str) -> bool:
            return not name.startswith(prefix) or (exported is not None and name[len(prefix) :] not in exported)

        before = len(self.names) + len(self._archives)
        kept = [i for i, name in enumerate(self.names) if is_input(name)]
        self.names = [self.names[i] for i in kept]
        self._sizes = array("q", [self._sizes[i] for i in kept])
        self._stamps = array("Q", [self._stamps[i] for i in kept])
        self._archives = [file for file in self._archives if is_input(file.name)]
        self.passed_over += Counter(exported=before - len(self.names) - len(self._archives))

    def open_archives(self, archives: Archives, kinds: Container[str], apart_from: Sequence[Folder]) -> None:
        files = [file for file in self._archives if self._folder / file.name not in apart_from]
        self._archives = []
        self._refused |= {file.name: COMPRESSED_TAR for file in files if not is_archive(file.name)}
        members = archives.members(self._folder, [file for file in files if is_archive(file.name)])
        self.take(self.apart(members, apart_from), kinds)

    def apart(self, members: Iterable[Found], folders: Sequence[Folder]) -> Iterable[Found]:
        """Leave out the members that lie in these folders inside their archives."""
        below = tuple(self._folder.prefix_of(f) for f in folders if self._folder.holds(f) and f != self._folder)
        return (member for member in members if not member.name.startswith(below))

    def archives_outnumber_loose(self, archives: Archives, kinds: Container[str]) -> bool:
        """Tell shards with a preview beside them from photos with a backup beside them."""
        if not self.names or len(self.names) > _MOST_PREVIEWS:
            return not self.names
        members = archives.members(self._folder, [file for file in self._archives if is_archive(file.name)])
        return sum(extension(member.name) in kinds for member in members) > len(self.names)

    def dataset(self, given: Location) -> Dataset[bytes]:
        self.passed_over.update(_spelled_kind(extension(file.name)) for file in self._archives)
        if not self.names:
            but = "".join(
                f" that can be read ({name}: {reason})" for name, reason in [*self._refused.items()][:1]
            )
            only = f", only {counted_kinds(self.passed_over)}" if self.passed_over and not but else ""
            raise NoImages(f"there are no images in {os.fspath(given)}{but}{only}", self.passed_over)
        order = np.array(sorted(range(len(self.names)), key=self.names.__getitem__))
        names = addresses = np.array(self.names, object)[order]
        if self._members:
            loose = self.names[: len(self.names) - len(self._members)]
            addresses = np.fromiter(chain(loose, self._members), object, len(order))[order]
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


def is_packed(name: str) -> bool:
    # The last letter spares nearly all names the search.
    return is_archive(name) or (name[-1:] in "z2tZT" and bool(COMPRESSED_TAR_NAME.search(name)))


def _spelled_kind(ending: str) -> str:
    if not ending:
        return "with no extension"
    return f".{ending}" if ending.isalnum() and not ending.isdigit() and len(ending) <= 10 else "others"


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
