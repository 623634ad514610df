"""Which files of a folder, or of a list, are the pictures."""

import io
import os
from array import array
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace

import numpy as np

from saljob.datasets.dataset import Dataset, Objects
from saljob.datasets.files import PhotoFiles
from saljob.datasets.manifest import MANIFEST, read_manifest
from saljob.errors import CAMERA_RAW, SaljobError
from saljob.storage.folder import File, Folder, Location
from saljob.storage.location import existing_folder, folder_at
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
_SYSTEM_FOLDERS = {"__MACOSX", "@eaDir", "$RECYCLE.BIN", "lost+found"}
_MOST_LOOKUPS = 10_000  # for a longer list, listing the bucket takes fewer requests


def scan(location: Location, apart_from: Sequence[Folder] = (), *, arrays: bool = False) -> Dataset[bytes]:
    """The pictures below a folder, leaving out the folders `apart_from`. It must have some.

    Masks and maps may be `arrays` too.
    """
    folder, skipped = existing_folder(location), Counter[str]()

    def skip(subfolder: str) -> bool:
        name = subfolder.rpartition("/")[2]
        if name.startswith(".") or name in _SYSTEM_FOLDERS:
            skipped["hidden folders"] += 1
            return True
        return folder / subfolder in apart_from

    kinds = _READ | {"npy"} if arrays else _READ
    listing = _pictures_among(folder, folder.walk(skip), location, kinds.__contains__)
    listing.passed_over.update(skipped)
    return _without_twin_arrays(listing) if arrays else listing


def scan_images(location: Location, apart_from: Sequence[Folder]) -> Dataset[bytes]:
    """Like `scan`, but `location` may also be a text file with one path or URL a line.

    Its files are taken by their content, whatever their names.
    """
    target = folder_at(location)
    # Names are read relative to where the list was given, even if it is a link.
    home = target.parent if target.is_remote else folder_at(os.path.dirname(os.path.abspath(location)))
    if not target.parent.find(target.name):
        return scan(location, apart_from)
    if extension(target.name) in _READ:
        raise SaljobError(
            f"{os.fspath(location)} is one image; give its folder, or a text file that lists images"
        )
    lines = None
    with suppress(UnicodeDecodeError), target.parent.open(target.name) as file:
        lines = list(io.TextIOWrapper(file, "utf-8-sig"))
    if lines is None or any("\0" in line for line in lines):
        raise SaljobError(f"{os.fspath(location)} is neither a folder nor a UTF-8 list of images")
    folder, names = _common_folder(home, {line.strip().strip('"') for line in lines} - {""})
    return replace(_pictures_among(folder, _look_up(folder, names), location, None), listed_in=target.location)


def names_within(home: Folder, folder: Folder, names: Objects) -> Objects:
    """Names below `folder`, as they are called below `home`: "" for those outside it.

    Folders that lie apart are taken for copies of each other.
    """
    if home.holds(folder):
        return home.prefix_of(folder) + names if home != folder else names
    if folder.holds(home):
        down = folder.prefix_of(home)
        return np.array([name[len(down) :] if name.startswith(down) else "" for name in names], object)
    return names


def extension(name: str) -> str:
    return name[len(stem(name)) + 1 :].lower()


def stem(name: str) -> str:
    """Without the extension."""
    before, dot, ending = name.rpartition(".")
    return before if dot and "/" not in ending else name


def _spelled_kind(extension: str) -> str:
    if not extension:
        return "with no extension"
    return (
        f".{extension}"
        if extension.isalnum() and not extension.isdigit() and len(extension) <= 10
        else "others"
    )


def _without_twin_arrays(listing: Dataset[bytes]) -> Dataset[bytes]:
    """Tools often save a map both ways."""
    is_array = np.array([extension(name) == "npy" for name in listing.names])
    pictures = set(map(stem, listing.names[~is_array])) if is_array.any() else set()
    return (
        listing.only(~is_array | [stem(name) not in pictures for name in listing.names])
        if pictures
        else listing
    )


def _common_folder(home: Folder, lines: set[str]) -> tuple[Folder, list[str]]:
    """The list's own folder if it holds all entries, else the deepest that does; and the names below it."""
    paths = [line if "://" in line or line.startswith("/") else f"{home}/{line}" for line in lines]
    paths = list({path if "://" in path else os.path.normpath(path) for path in paths})
    root = home.location.rstrip("/")
    if not all(path.startswith(f"{root}/") for path in paths):
        root = os.path.commonprefix(paths).rpartition("/")[0]  # noqa: RUF071 (commonpath would mangle URLs)
        if any("://" in path for path in paths) and not root.partition("://")[2]:
            raise SaljobError("the images of a list must all be local, or all be in one bucket")
    return folder_at(root or "/"), [path[len(root) + 1 :] for path in paths]


def _look_up(folder: Folder, names: list[str]) -> Iterable[File]:
    if not folder.is_remote:
        found: Iterable[File | None] = map(folder.find, names)
    elif len(names) > _MOST_LOOKUPS:
        found = map({file.name: file for file in folder.walk()}.get, names)
    else:
        with ThreadPoolExecutor(32) as threads:
            found = list(threads.map(folder.find, names))
    return (file or File(name) for name, file in zip(names, found))


def _pictures_among(
    folder: Folder, files: Iterable[File], given: Location, is_read: Callable[[str], bool] | None
) -> Dataset[bytes]:
    names, sizes, stamps = [], array("q"), array("Q")
    refused, exports, out_of_reach, passed_over = {}, [], [], Counter[str]()
    for name, size, stamp in files:
        parent, _, base = name.rpartition("/")
        if not stamp:
            out_of_reach.append(f"{name.rstrip('/')}/")
        kind = "" if base.startswith(".") else extension(base)
        if (is_wanted := is_read is None or is_read(kind)) and _is_text(name):
            names.append(name)
            sizes.append(size)
            stamps.append(stamp)
        elif reason := _refusal(name, kind, is_wanted):
            refused[name.encode(errors="surrogateescape").decode(errors="backslashreplace")] = reason
        else:
            passed_over["hidden" if base.startswith(".") else _spelled_kind(kind)] += 1
            if base == MANIFEST and parent:
                exports.append(f"{parent}/")
    order = sorted(range(len(names)), key=names.__getitem__)
    listing = Dataset(
        reader=PhotoFiles(folder),
        names=(in_order := np.array(names, object)[order]),
        addresses=in_order,
        sizes=np.array(sizes, np.int64)[order],
        stamps=np.array(stamps, np.uint64)[order],
        refused=refused,
        passed_over=passed_over,
        out_of_reach=tuple(out_of_reach),
    )
    for prefix in exports:
        manifest = read_manifest(folder, prefix + MANIFEST)
        is_exported = np.array(
            [
                name.startswith(prefix) and (not manifest or name[len(prefix) :] in manifest.files)
                for name in listing.names
            ],
            bool,
        )
        listing = listing.only(~is_exported)
        passed_over += Counter(exported=int(is_exported.sum()))
    if not len(listing.names):
        but = "".join(f" that can be read ({name}: {reason})" for name, reason in [*refused.items()][:1])
        only = f", only {counted_kinds(passed_over)}" if passed_over and not but else ""
        raise SaljobError(f"there are no images in {os.fspath(given)}{but}{only}")
    return listing


def _is_text(name: str) -> bool:
    return name.isascii() or name.encode(errors="replace").decode() == name


def _refusal(name: str, kind: str, is_wanted: bool) -> str | None:
    if name.endswith("/"):
        return "the folder cannot be listed"
    if is_wanted:
        return "the name is not valid UTF-8 text; rename the file"
    if kind in _RAW:
        return CAMERA_RAW
    if kind in _NOT_READ:
        return f"{kind.upper()} files are not read; convert them to JPEG, PNG or TIFF"
    return None
