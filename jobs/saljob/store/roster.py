"""Which images are in a store's collection, whether or not they have maps. It tells what has gone."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Self

import numpy as np

from saljob.datasets.dataset import Objects
from saljob.errors import DamagedStore
from saljob.hashing import digest
from saljob.storage.folder import Folder
from saljob.store import index
from saljob.store.arrays import METADATA, StoredArray, read_attributes, write_array
from saljob.store.reconcile import Hashes


@dataclass(frozen=True)
class Roster:
    keys: Hashes  # sorted
    unseen: tuple[str, ...] = ()  # folders that could not be listed, and so may hold any image

    @classmethod
    def read(cls, folder: Folder) -> Self | None:
        """Give None where no run has seen the whole collection, or its record is damaged."""
        with suppress(DamagedStore):
            array = StoredArray(folder)
            if digest(keys := array[...]) == array.attributes["checksum"]:
                return cls(keys, tuple(array.attributes["unseen"]))
        return None

    def write(self, folder: Folder) -> None:
        attributes = {"checksum": digest(self.keys), "unseen": list(self.unseen)}
        if read_attributes(folder) != attributes:
            write_array(folder, self.keys, len(self.keys), attributes, ["image"])

    @staticmethod
    def forget(folder: Folder) -> None:
        folder.delete(METADATA)

    def lacks(self, names: Objects) -> np.ndarray:
        is_unseen = np.array([f"{name}/".startswith(self.unseen) for name in names], bool)
        return ~np.isin(index.keys_of(names), self.keys) & ~is_unseen
