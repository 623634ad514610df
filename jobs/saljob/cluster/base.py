"""A cluster, local or not."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any

from saljob.errors import SaljobError

if TYPE_CHECKING:
    from distributed import Client

    from saljob.ledger import Ledger
    from saljob.plans import Items, Plan

ProgressHook = Callable[[int, int], None]  # images done, and of how many


class Cluster(ABC):
    is_local: bool  # its workers are our own, on this machine

    def __init__(self, cleanup: ExitStack) -> None:
        self.cleanup = cleanup

    @abstractmethod
    def connect(self, plan: bytes, items: int) -> Client:
        """A client whose workers can carry out the pickled `plan`."""

    @abstractmethod
    def threads(self) -> dict[str, int]:
        """The threads of each worker, now."""

    def carry_out(self, plan: Plan, items: Items, progress: ProgressHook | None) -> Ledger:
        from saljob.cluster.dispatch import Dispatcher  # Dask takes longer to import than an idle run to finish

        return Dispatcher(self, plan, items, progress).run()


def check_workers(workers: int | None) -> None:
    if workers is not None and workers < 1:
        raise SaljobError(f"there must be at least one worker, not {workers}")


@contextmanager
def cluster_for(
    workers: int | None, scheduler: str | None, client: Client | None, kernels: dict[str, Any]
) -> Iterator[Cluster]:
    """The user's cluster, left running, or else a local one. That starts loading `kernels` at once."""
    from saljob.cluster.existing import ExistingCluster
    from saljob.cluster.local import OwnCluster

    if sum(option is not None for option in (workers, scheduler, client)) > 1:
        raise SaljobError("give only one of workers, scheduler and client: a cluster has its own workers")
    check_workers(workers)
    with ExitStack() as cleanup:
        existing = scheduler or client
        yield ExistingCluster(cleanup, existing) if existing else OwnCluster(cleanup, workers, kernels)
