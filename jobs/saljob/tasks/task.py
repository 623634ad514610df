"""What all work on a partition shares: the loop, reading ahead, and scoring."""

import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Generic, TypeVar

from saljob.files.decode import read_picture_file
from saljob.files.folder import Folder
from saljob.ledger import Ledger
from saljob.plans import Items, Plan
from saljob.tasks.scorer import Scorer

_READ_AHEAD_ITEMS, _READ_AHEAD_BYTES = 16, 64 << 20

P = TypeVar("P", bound=Plan)
It = TypeVar("It", bound=Items)


class Task(ABC, Generic[P, It]):
    def __init__(self, plan: P, items: It) -> None:
        self.plan, self.items, self.ledger = plan, items, Ledger()
        self.scorer = Scorer(plan, self.ledger, self.read)
        self._fetched: dict[tuple[Folder, str], Future[bytes]] = {}

    @staticmethod
    @abstractmethod
    def prepare(plan: P) -> None:
        """Get this process ready, once per plan. Raises SaljobError if it cannot do the work."""

    @abstractmethod
    def files(self, i: int) -> Iterator[tuple[Folder, str]]:
        """The files, other than the mask, that item `i` will read."""

    @abstractmethod
    def work(self, i: int) -> None: ...

    def finish(self) -> None:
        self.scorer.finish()

    def run(self, seconds: float) -> int:
        """Work through the items until time is up, and say how many are done.

        The driver shares out the rest, so slow images neither delay the commit nor leave other workers idle.
        """
        deadline, done, ahead = time.monotonic() + seconds, 0, 0
        sizes = [0, *self.items.size.cumsum().tolist()]
        readers = ThreadPoolExecutor(_READ_AHEAD_ITEMS)  # it starts threads only when given work
        try:
            while done < len(self.items) and (not done or time.monotonic() < deadline):
                limit = min(done + _READ_AHEAD_ITEMS, len(self.items))
                while ahead < limit and (ahead <= done or sizes[ahead + 1] - sizes[done] < _READ_AHEAD_BYTES):
                    self._fetch(ahead, readers)
                    ahead += 1
                self.work(done)
                done += 1
        finally:
            readers.shutdown(wait=False, cancel_futures=True)
        self.finish()
        return done

    def read(self, folder: Folder, name: str, size: int = 0) -> bytes:
        fetched = self._fetched.pop((folder, name), None)
        return fetched.result() if fetched else read_picture_file(folder, name, size)

    def _fetch(self, i: int, readers: ThreadPoolExecutor) -> None:
        if self.items.size[i] > _READ_AHEAD_BYTES:
            return
        mask = (
            [(self.plan.scoring.masks, self.items.mask[i])] if self.plan.scoring and self.items.mask[i] else []
        )
        for folder, name in (*self.files(i), *mask):
            if folder.is_remote:
                self._fetched[folder, name] = readers.submit(folder.read, name)
