"""Copies maps to new names. A segment names its maps and never changes, so a new name takes a copy."""

from contextlib import ExitStack
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from saljob.engine.task import Task, TimeBox
from saljob.storage.folder import Folder
from saljob.store.index import Rows
from saljob.store.lock import Lock
from saljob.store.method import StoredMethod


class Copy(NamedTuple):
    name: str
    row: np.void
    size: int


@dataclass(frozen=True)
class CopyMaps(Task[Copy, list[Rows]]):
    result = list
    holder: Folder  # of the method that has the maps
    method: StoredMethod
    lock: Lock

    def prepare(self, cleanup: ExitStack) -> None:
        self.lock.await_sight()

    def process(self, items: TimeBox[Copy], prepared: None) -> list[Rows]:
        return [self.method.copy(((copy.name, copy.row) for copy in items), self.holder)]
