"""Bringing an index into line with what a run saw. Nothing here reads or writes."""

from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from saljob.store import index
from saljob.store.index import Rows

type Hashes = NDArray[np.uint64]


@dataclass(frozen=True)
class Survey:
    """What a run knows of the collection. It says nothing of images outside the part that it was given."""

    keys: Hashes  # of the listed images
    stamps: Hashes
    contents: Hashes  # 0 where the file has not been read, or could not be
    gone: Hashes = field(default_factory=lambda: np.empty(0, np.uint64))  # keys of images that have left
    out_of_reach: Hashes = field(default_factory=lambda: np.empty(0, np.uint64))  # and of those that may have

    def learning_from(self, rows: Rows, stamps: Hashes) -> Survey:
        """Add the content of each file that is unchanged since a row was made with one of these stamps."""
        known = index.look_up(rows, self.keys)
        return replace(self, contents=np.where(index.is_stale(known, stamps), self.contents, known["content"]))

    def having_read(self, positions: NDArray[np.integer], contents: Hashes) -> Survey:
        updated = self.contents.copy()
        updated[positions] = contents
        return replace(self, contents=updated)


def reconcile(rows: Rows, survey: Survey) -> Rows:
    """Bring a method's index into line with the survey, whether or not the method took part in the run.

    | a row whose image is  | becomes                                                     |
    | --------------------- | ----------------------------------------------------------- |
    | listed, and the same  | current                                                     |
    | listed, and different | dropped, as is a row without a segment                      |
    | there, but not read   | unconfirmed: not offered, but kept for when it can be read  |
    | gone                  | removed: readable by name until `reclaim`                   |
    | outside the survey    | what it was                                                 |
    """
    rows = rows[rows["segment"] != 0]
    rows["state"][np.isin(rows["key"], survey.gone)] = index.REMOVED
    rows["state"][np.isin(rows["key"], survey.out_of_reach)] = index.UNCONFIRMED
    _, listed, at = np.intersect1d(rows["key"], survey.keys, assume_unique=True, return_indices=True)
    was_read = survey.contents[at] != 0
    is_same = survey.contents[at] == rows["content"][listed]
    rows["state"][listed] = np.where(was_read, index.CURRENT, index.UNCONFIRMED)
    # Where a map has other inputs too, its stamp covers theirs, and only its own method can renew it.
    renewed = was_read & is_same & (rows["coarse"][listed] == 0)
    rows["stamp"][listed[renewed]] = survey.stamps[at[renewed]]
    return np.delete(rows, listed[was_read & ~is_same])


def find_moves(rows: Rows, survey: Survey, twins: Rows | None = None) -> tuple[NDArray[np.intp], Rows]:
    """Find the listed images that lack a map of their content while another name has one, and give its rows.

    With `twins`, the rows of the same method under another label, look among those instead.
    """
    lacking = (survey.contents != 0) & (index.look_up(rows, survey.keys)["content"] != survey.contents)
    if not lacking.any():
        return np.flatnonzero(lacking), rows[:0]
    # Other inputs go by name, so such a map may follow a renamed image, but not a copy.
    offered = rows[(rows["coarse"] == 0) | np.isin(rows["key"], survey.gone)] if twins is None else twins.copy()
    offered["key"] = offered["content"]
    found = index.look_up(index.merge(offered), survey.contents[lacking])
    found["state"], found["stamp"] = index.CURRENT, 0
    return np.flatnonzero(lacking)[found["segment"] != 0], found[found["segment"] != 0]
