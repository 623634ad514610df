"""From a folder, a list or an archive to its pictures."""

import os
from collections.abc import Sequence

import numpy as np

from saljob.datasets import lists
from saljob.datasets.archives import Archives
from saljob.datasets.dataset import Dataset
from saljob.datasets.members import COMPRESSED_TAR
from saljob.datasets.names import extension, stem
from saljob.datasets.sorter import COMPRESSED_TAR_NAME, HIDDEN_FOLDER, READ, Sorter
from saljob.errors import SaljobError
from saljob.storage.folder import Folder, Location
from saljob.storage.location import archive_of, existing_folder, file_at, folder_at


def scan(
    location: Location,
    apart_from: Sequence[Folder] = (),
    archives: Archives | None = None,
    *,
    arrays: bool = False,
) -> Dataset[bytes]:
    """List the pictures below a folder or in an archive, outside the folders `apart_from`. There must be some.

    Masks and maps may be `arrays` too.
    """
    folder = folder_at(location)
    archives = archives or Archives()
    kinds = READ | {"npy"} if arrays else READ
    sorter = Sorter(folder)

    def skip(subfolder: str) -> bool:
        if HIDDEN_FOLDER.search(f"{subfolder}/"):
            sorter.passed_over["hidden folders"] += 1
            return True
        return folder / subfolder in apart_from

    if COMPRESSED_TAR_NAME.search(folder.name) and file_at(folder):
        raise SaljobError(f"{os.fspath(location)}: {COMPRESSED_TAR}")
    if archive := archive_of(folder):
        sorter.take(sorter.apart(archives.within(archive, folder), apart_from), kinds)
    else:
        sorter.take(existing_folder(location).walk(skip), kinds)
        sorter.leave_out_exported(at_top=not arrays)
        if archives.beside_loose_images or sorter.archives_outnumber_loose(archives, kinds):
            sorter.open_archives(archives, kinds, apart_from)
    listing = sorter.dataset(location)
    return _without_twin_arrays(listing) if arrays else listing


def scan_listed(
    folder: Folder, names: list[str], called: Location, apart_from: Sequence[Folder], archives: Archives
) -> Dataset[bytes]:
    """Find the files of a list, which count whatever their names."""
    sorter, members = Sorter(folder), archives.look_up(folder, names)
    sorter.take(members.values(), None)
    sorter.take(lists.look_up(folder, [name for name in names if name not in members]), None)
    sorter.open_archives(archives, READ, apart_from)
    return sorter.dataset(called)


def _without_twin_arrays(listing: Dataset[bytes]) -> Dataset[bytes]:
    """Drop each .npy file that has a picture of the same stem, since tools often save a map both ways."""
    is_array = np.array([extension(name) == "npy" for name in listing.names])
    if not is_array.any():
        return listing
    pictures = set(map(stem, listing.names[~is_array]))
    return listing.only(~is_array | [stem(name) not in pictures for name in listing.names])
