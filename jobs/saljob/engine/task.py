"""What the engine is given: a task, and the items to apply it to."""

import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import ExitStack
from itertools import repeat
from typing import Any, ClassVar, Self

type Check = Callable[[], str | None]  # run on a worker, it says what that lacks
type ProgressHook = Callable[[int, int], None]  # items done, and of how many

USUAL_MEMORY = 10**9  # bytes for a worker, which is enough for photos of 24 megapixels
FEW = 1000  # files or maps, which take no time worth showing or saving

_running = threading.local()


class Items[Item]:
    """Named tuples with a `size` that hints at their cost, held as columns so that millions fit.

    A column is an array, or again `Items`, of plain tuples.
    """

    def __init__(self, kind: type[Item], columns: Iterable[Any]) -> None:
        self._kind: Any = kind
        self._columns = list(columns)

    @classmethod
    def of(cls, kind: type[Item], **columns: Any) -> Items[Item]:
        return cls(kind, [columns[name] for name in kind._fields])  # type: ignore[attr-defined]

    @property
    def sizes(self) -> Any:
        return self._columns[self._kind._fields.index("size")]

    def __len__(self) -> int:
        return len(self._columns[0])

    def __getitem__(self, chosen: Any) -> Items[Item]:
        return Items(self._kind, [column[chosen] for column in self._columns])

    def __iter__(self) -> Iterator[Item]:
        rows = zip(*self._columns) if self._columns else repeat(())
        return map(getattr(self._kind, "_make", self._kind), rows)


class TimeBox[Item]:
    """A partition's items, for as long as time lasts. The driver shares out the rest."""

    def __init__(self, items: Iterable[Item], seconds: float) -> None:
        self.items = list(items)
        self.done = 0
        self.deadline = time.monotonic() + seconds
        self.last_sign_of_life = time.monotonic()

    def __iter__(self) -> Iterator[Item]:
        _running.box = self
        for item in self.items:
            yield item
            self.done += 1
            show_life()
            if time.monotonic() > self.deadline:
                return


def if_many(progress: ProgressHook | None, items: Sized) -> ProgressHook | None:
    """Keep quiet about a side job that is over at once."""
    return progress if len(items) > FEW else None


def show_life() -> None:
    """Tell the watchdog that a task which spends long on one item is not stuck."""
    if box := getattr(_running, "box", None):
        box.last_sign_of_life = time.monotonic()


class Sum:
    """A result that adds field by field."""

    def __iadd__(self, other: Self) -> Self:
        for name, value in vars(other).items():
            vars(self)[name] += value
        return self


class Task[Item, Result](ABC):
    """Turns a partition of items into a result. Each gets a fresh copy, and Dask may run one twice."""

    result: ClassVar[Any]  # makes an empty one; results add with `+=`, in any order

    @property
    def timeout(self) -> float:
        """The seconds without a sign of life after which an item is given up. A bucket retries for 60."""
        return 120

    @property
    def latency(self) -> float:
        """The seconds that each partition may wait for its first item, as when that is downloaded."""
        return 0

    def prepare(self, cleanup: ExitStack) -> Any:
        """Load what all partitions in this process share. Raises SaljobError if it cannot do the work."""

    @abstractmethod
    def process(self, items: TimeBox[Item], prepared: Any) -> Result: ...

    def give_up(self, item: Item, reason: str) -> Result:
        """Give the result of an item that kills its worker, or never ends."""
        return self.result()
