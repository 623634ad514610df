"""What the driver sends to workers: a plan, which is the same for all, and a partition of the items."""

import os
import secrets
from dataclasses import dataclass, field, fields, replace
from typing import ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from saljob.errors import SaljobError
from saljob.files.folder import Folder
from saljob.methods.choice import Choice
from saljob.probes import Probe
from saljob.store.index import Rows
from saljob.store.lock import Lock
from saljob.store.shelf import Shelf

Objects = NDArray[np.object_]


@dataclass
class Items:
    """Columns of equal length. Slicing and pickling them costs the driver far less than objects would."""

    number: NDArray[np.int64]  # in the whole collection
    name: Objects
    size: NDArray[np.int64]  # of the main file, which hints at the work
    mask: Objects  # a name, or None

    def __len__(self) -> int:
        return len(self.name)

    def __getitem__(self, chosen: slice | NDArray) -> Self:
        return replace(self, **{column.name: getattr(self, column.name)[chosen] for column in fields(self)})


@dataclass
class ImageItems(Items):
    coarse: Objects  # an address, a BadImage that says why there is none, or None
    coarse_made_from: NDArray[np.uint64]  # the content hash of the coarse map's image, or 0 if unknown
    stamp: NDArray[np.uint64]  # (images, methods)
    known: Rows  # (images, methods) what the store has


@dataclass
class MapItems(Items):
    address: Objects  # (images, methods)


@dataclass(frozen=True)
class Scoring:
    masks: Folder
    level: int
    for_report: bool

    def __post_init__(self) -> None:
        if self.level not in range(255):
            raise SaljobError(f"the mask level must be a whole number from 0 to 254, not {self.level}")


@dataclass(frozen=True, kw_only=True)
class Plan:
    task: ClassVar[str]  # by name, so that the driver need not import it
    labels: list[str]
    scoring: Scoring | None
    probes: list[Probe]
    identity: str = field(default_factory=lambda: secrets.token_hex(8))


@dataclass(frozen=True, kw_only=True)
class ComputePlan(Plan):
    task = "saljob.tasks.compute:Compute"
    images: Folder
    coarse: Folder | None
    choices: list[Choice]
    shelves: list[Shelf]
    lock: Lock
    seconds: float
    memory: float | None
    search: str = field(default_factory=os.getcwd)


@dataclass(frozen=True, kw_only=True)
class ScorePlan(Plan):
    task = "saljob.tasks.score:Score"
    folders: list[Folder]
