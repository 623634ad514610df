"""Items as a Dask bag."""

import pickle
import secrets
from collections.abc import Iterable, Iterator
from typing import Any

from dask.bag import Bag

from saljob.engine.task import Items


class _Packed:
    """A partition that stays pickled until it is iterated, so that the scheduler never opens it."""

    def __init__(self, items: Items[Any]) -> None:
        self._pickled = pickle.dumps(items)

    def __iter__(self) -> Iterator[Any]:
        return iter(pickle.loads(self._pickled))


def bag_of(items: Items[Any], partitions: Iterable[range]) -> Bag:
    """Make a Dask bag of the items in these ranges, with a partition for each."""
    name = f"items-{secrets.token_hex(8)}"
    graph: Any = {(name, i): _Packed(items[part.start : part.stop]) for i, part in enumerate(partitions)}
    return Bag(graph, name, len(graph))
