"""Where tasks run."""

import pickle
import secrets
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from saljob.engine import worker
from saljob.engine.task import Check, Items, ProgressHook, Task

if TYPE_CHECKING:
    from distributed import Client

# An alias is evaluated only on demand, so signatures that use it can be inspected without importing Dask.
type DaskClient = Client


class Engine(ABC):
    """Runs tasks on items, for any number of jobs in turn."""

    is_local: bool  # its workers are our own, on this machine

    def run[Item, Result](
        self,
        task: Task[Item, Result],
        items: Items[Item],
        progress: ProgressHook | None = None,
        checks: Callable[[], Iterable[Check]] = list,
        into: Any = None,
    ) -> Result:
        """Run a task on the items, and sum its results, which are added `into` another as they arrive.

        `checks` gives those for workers that may be on other hosts.
        """
        total = task.result() if into is None else into
        return self.add_up(task, items, progress, checks, total) if len(items) else total

    def capacity(self, items: int) -> int:
        """Count the threads that a job of this many items would have."""
        return 1

    @abstractmethod
    def add_up[Item, Result](
        self,
        task: Task[Item, Result],
        items: Items[Item],
        progress: ProgressHook | None,
        checks: Callable[[], Iterable[Check]],
        total: Any,
    ) -> Result: ...


class Cluster(Engine):
    """An engine that runs on Dask's workers."""

    @abstractmethod
    def connect(self, job: bytes, items: int) -> Client:
        """Give a client whose workers can do the job."""

    @abstractmethod
    def threads(self) -> dict[str, int]:
        """Count the threads of each worker now, with 0 for one that has fallen silent."""

    def capacity(self, items: int) -> int:
        return max(1, min(sum(self.threads().values()), items))

    def add_up[Item, Result](
        self,
        task: Task[Item, Result],
        items: Items[Item],
        progress: ProgressHook | None,
        checks: Callable[[], Iterable[Check]],
        total: Any,
    ) -> Result:
        from saljob.engine.dispatch import Dispatcher  # Dask takes longer to import than an idle run to finish

        job = pickle.dumps((secrets.token_hex(8), task, [] if self.is_local else list(checks())))
        client = self.connect(job, len(items))
        try:
            return Dispatcher(client, self.threads, self.is_local, job, task, items).run(total, progress)
        finally:
            self.forget(client, job)

    def forget(self, client: Client, job: bytes) -> None:
        with suppress(Exception):  # the cluster may be why the job ended
            client.run(worker.forget, job, on_error="ignore", callback_timeout=1)
