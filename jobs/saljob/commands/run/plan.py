"""What a run keeps, copies, retires and makes. Nothing here reads or writes."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from saliency_lib.arrays import Bools
from saljob.datasets.dataset import Objects
from saljob.store import index
from saljob.store.index import Rows
from saljob.store.reconcile import Hashes, Survey, find_moves, reconcile


class Copies(NamedTuple):
    """Maps that exist under other names. Each row has its new key, and its old place."""

    holder: str  # the label of the method that has them
    names: Objects
    rows: Rows


@dataclass(frozen=True)
class Holdings:
    """What the store has of one method."""

    rows: Rows
    renamed: Objects | None = None  # the name of each row, if the collection has widened
    twins: list[str] = field(default_factory=list)  # the same method under other labels


class MethodPlan(NamedTuple):
    rows: Rows  # the index once the copies are made
    copies: list[Copies]
    retired: int  # maps that were current, and whose images have changed or gone


@dataclass(frozen=True)
class Plan:
    methods: dict[str, MethodPlan]  # every one in the store, also those that sit this run out
    stamps: dict[str, Hashes]  # for each method that is run, those of the files behind each image's map
    survey: Survey
    force: bool

    def known(self) -> Rows:
        """Give each image's row, in a column for each method that is run."""
        rows = np.stack([index.look_up(self.methods[label].rows, self.survey.keys) for label in self.stamps], 1)
        if self.force:
            rows["stamp"] = rows["content"] = 0
        return rows

    def to_make(self) -> Bools:
        """Tell, for each image and each method that is run, whether its file has to be read for a map."""
        return index.is_stale(self.known(), np.stack([*self.stamps.values()], 1))


def plan_run(
    stored: dict[str, Holdings], names: Objects, survey: Survey, stamps: dict[str, Hashes], force: bool
) -> Plan:
    """Decide which maps to keep, copy and make. `names` are those of the survey's images."""
    methods = {}
    for label, maps in stored.items():
        rows = maps.rows
        copies = [] if maps.renamed is None else [Copies(label, maps.renamed, rows)]
        for holder in (label, *([] if force else maps.twins)):
            moved, found = find_moves(rows, survey, None if holder == label else stored[holder].rows)
            if len(found):
                found["key"] = survey.keys[moved]
                copies.append(Copies(holder, names[moved], found))
                rows = index.merge(rows, found)
        rows = reconcile(rows, survey)
        retired = _count_retired(maps.rows, rows)
        methods[label] = MethodPlan(rows, [_still_in(rows, each) for each in copies], retired)
    return Plan(methods, stamps, survey, force)


def _still_in(rows: Rows, copies: Copies) -> Copies:
    now = index.look_up(rows, copies.rows["key"])
    kept = (now["segment"] == copies.rows["segment"]) & (now["position"] == copies.rows["position"])
    return Copies(copies.holder, copies.names[kept], now[kept])


def _count_retired(before: Rows, after: Rows) -> int:
    was_current = before["key"][before["state"] == index.CURRENT]
    return int(np.isin(was_current, after["key"][after["state"] != index.REMOVED], invert=True).sum())
