"""Pictures' names: paths with "/" below a data set's folder."""

import unicodedata

import numpy as np

from saljob.datasets.dataset import Objects
from saljob.storage.folder import Folder


def extension(name: str) -> str:
    return name[len(stem(name)) + 1 :].lower()


def stem(name: str) -> str:
    """Drop a name's extension."""
    before, dot, ending = name.rpartition(".")
    return before if dot and "/" not in ending else name


def folded(name: str) -> str:
    """Fold a name, so that those which differ only by letter case or Unicode form are equal."""
    return name.lower() if name.isascii() else unicodedata.normalize("NFC", name).casefold()


def names_within(home: Folder, folder: Folder, names: Objects) -> Objects:
    """Rename names below `folder` as they are called below `home`, with "" for those outside it.

    Folders that lie apart are taken for copies of each other.
    """
    if home.holds(folder):
        return home.prefix_of(folder) + names if home != folder else names
    if folder.holds(home):
        down = folder.prefix_of(home)
        return np.array([name[len(down) :] if name.startswith(down) else "" for name in names], object)
    return names
