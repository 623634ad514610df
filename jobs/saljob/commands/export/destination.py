"""What exported files are called, and where they may go."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence

from saljob.datasets.maps import Maps
from saljob.datasets.pairing import Names
from saljob.datasets.scan import EXPORT_MARKER, stem
from saljob.errors import SaljobError
from saljob.storage.folder import Folder
from saljob.storage.local import LocalFolder


def file_names(images: Names) -> list[str]:
    """01.png for 01.jpg; but 01.jpg.png wherever that would collide, also on a disk that ignores case."""
    names = [f"{stem(image)}.png" for image in images]
    folders = Counter({image.rpartition("/")[0].casefold(): 1 for image in images})
    while True:
        counts = Counter(name.casefold() for name in names) + folders
        unique = [f"{image}.png" if counts[name.casefold()] > 1 else name for image, name in zip(images, names)]
        if unique == names:
            return names
        names = unique


def claim(target: LocalFolder, files: Iterable[str], sources: Sequence[Maps], homes: list[Folder]) -> None:
    """Refuse a folder where `files` could replace anything but an earlier export's.

    `homes` are where the photos are. A new export's folder gets a marker, which also keeps it out of scans.
    """
    if sources[0].folder.parent.holds(target):
        raise SaljobError(f"{target} is inside the store; choose another folder")
    for home in filter(lambda home: home.holds(target), homes):
        below = home.prefix_of(target)
        if any(name.startswith(below) for source in sources for name in source.names):
            raise SaljobError(f"{target} holds source images; choose another folder")
    if not os.path.exists(target.location) or not os.listdir(target.location):
        target.write(EXPORT_MARKER, b"")
    elif not target.find(EXPORT_MARKER) or any(map(target.holds, homes)):
        for taken in filter(os.path.lexists, (f"{target}/{name}" for name in files)):
            raise SaljobError(f"{taken} exists and may not be from an export; choose an empty folder")
