"""How a run's images relate to the store's collection: the same one, a part, a wider one, or another."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from saljob.datasets.dataset import Dataset, Objects
from saljob.datasets.names import names_within
from saljob.errors import BadImage, SaljobError
from saljob.hashing import digest
from saljob.storage.folder import Folder
from saljob.storage.location import folder_at
from saljob.store import index
from saljob.store.index import Rows
from saljob.store.root import Root

_COMPARED_IMAGES = 200
_LEAST_SHARED = 0.25  # of the smaller collection's names: two data sets may well have a picture in common


@dataclass(frozen=True)
class Coverage:
    given: Folder
    home: Folder  # where the store's names start from now on
    below: str | None = ""  # the run saw every image whose name starts so; None for a list that is only a part
    widened_by: str = ""  # what the store's earlier names lack in front
    listed_in: str | None = None  # the text file that names the collection from now on

    def names(self, given: Iterable[str]) -> Objects:
        """As the store has them."""
        return names_within(
            self.home, self.given, given if isinstance(given, np.ndarray) else np.array([*given], object)
        )

    def includes(self, name: str) -> bool:
        return self.below is not None and name.startswith(self.below)


def coverage_of(root: Root, images: Dataset[bytes], indexes: Sequence[Rows]) -> Coverage:
    """Raises SaljobError if the store holds the maps of another collection."""
    given = images.folder
    listed_in = images.listed_in
    rows = index.merge(index.empty(), *indexes)
    home = folder_at(root.images) if root.images and len(rows) else None
    if home is None or (home, root.listed_in) == (given, listed_in):
        return Coverage(given, given, listed_in=listed_in)

    names = names_within(home, given, images.names)
    known = index.look_up(rows, index.keys_of(names))
    overlaps = np.count_nonzero(known["segment"]) >= _LEAST_SHARED * min(index.count_current(rows), len(names))
    refusal = SaljobError(
        f"{root.folder} holds the maps of another collection, in {home}; choose another --out"
    )
    if not home.holds(given) and not given.holds(home):
        if not overlaps or not _same_content(images, known):
            raise refusal
        return Coverage(given, given, listed_in=listed_in)

    # A list's names may start above the images, at the list's own folder.
    is_wider = not home.holds(given) and (listed_in is None or not all(names))
    is_its_list = listed_in is not None and listed_in == root.listed_in
    is_related = is_its_list or (root.listed_in is None and (listed_in is None or not is_wider))
    if not is_related and not overlaps:
        raise refusal
    widened_by, home = (given.prefix_of(home), given) if is_wider else ("", home)
    below = "" if is_its_list else None if listed_in else home.prefix_of(given)
    # Once a list's store has gained other images, that list no longer speaks for all of them.
    keeps_list = is_its_list or (below != "" and known["segment"].all())
    return Coverage(given, home, below, widened_by, root.listed_in if keeps_list else None)


def _same_content(images: Dataset[bytes], known: Rows) -> bool:
    """Whether most shared names have it, judged on an even sample."""
    shared = np.flatnonzero(known["segment"])
    sample, same = shared[:: len(shared) // _COMPARED_IMAGES + 1], 0
    for i in sample:
        with suppress(OSError, BadImage):
            same += digest(images.reader.read(images.addresses[i])) == known["content"][i]
    return 2 * same > len(sample)
