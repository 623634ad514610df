"""From `--workers` and `--scheduler` to a cluster."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

from saljob.engine.cluster import Cluster
from saljob.engine.existing import ExistingCluster
from saljob.engine.local import OwnCluster
from saljob.errors import SaljobError

if TYPE_CHECKING:
    from distributed import Client


def check_workers(workers: int | None) -> None:
    if workers is not None and workers < 1:
        raise SaljobError(f"there must be at least one worker, not {workers}")


@contextmanager
def cluster_for(
    workers: int | None, scheduler: str | None, client: Client | None, preload: Callable[[], None]
) -> Iterator[Cluster]:
    """The user's cluster, left running, or else a local one.

    That calls `preload` at once, in the process that its workers are forked from.
    """
    if sum(option is not None for option in (workers, scheduler, client)) > 1:
        raise SaljobError("give only one of workers, scheduler and client: a cluster has its own workers")
    check_workers(workers)
    with ExitStack() as cleanup:
        existing = scheduler or client
        yield ExistingCluster(cleanup, existing) if existing else OwnCluster(cleanup, workers, preload)
