"""Where tasks run."""

from __future__ import annotations

import pickle
import secrets
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import TYPE_CHECKING

from saljob.engine import worker
from saljob.engine.task import Check, Item, Items, ProgressHook, Result, Task

if TYPE_CHECKING:
    from distributed import Client


class Cluster(ABC):
    """Dask workers, which serve any number of jobs in turn."""

    is_local: bool  # its workers are our own, on this machine

    @abstractmethod
    def connect(self, job: bytes, items: int) -> Client:
        """A client whose workers can do the job."""

    @abstractmethod
    def threads(self) -> dict[str, int]:
        """The threads of each worker, now."""

    def run(
        self,
        task: Task[Item, Result],
        items: Items[Item],
        progress: ProgressHook | None = None,
        checks: Callable[[], Iterable[Check]] = list,
    ) -> Result:
        """The sum of the task's results. `checks` gives those for workers that may be on other hosts."""
        if not len(items):
            return task.result()
        from saljob.engine.dispatch import Dispatcher  # Dask takes longer to import than an idle run to finish

        job = pickle.dumps((secrets.token_hex(8), task, [] if self.is_local else list(checks())))
        client = self.connect(job, len(items))
        try:
            return Dispatcher(client, self.threads, self.is_local, job, task, items).run(progress)
        finally:
            self.forget(client, job)

    def forget(self, client: Client, job: bytes) -> None:
        with suppress(Exception):  # the cluster may be why the job ended
            client.run(worker.forget, job, on_error="ignore", callback_timeout=1)
