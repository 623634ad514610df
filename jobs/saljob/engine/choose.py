"""From `--workers` and `--scheduler` to a cluster."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

from saljob.engine.cluster import Engine
from saljob.engine.existing import ExistingCluster
from saljob.engine.local import OwnCluster
from saljob.engine.task import USUAL_MEMORY
from saljob.errors import SaljobError

if TYPE_CHECKING:
    from distributed import Client


@contextmanager
def cluster_for(
    workers: int | None,
    scheduler: str | None,
    client: Client | None,
    preload: Callable[[], None] | None,
    memory: float = USUAL_MEMORY,
) -> Iterator[Engine]:
    """Give the user's cluster, left running, or else a local one.

    That calls `preload` at once, in the process that its workers are forked from. A task so light that it has
    nothing to preload gets threads instead.
    """
    if sum(option is not None for option in (workers, scheduler, client)) > 1:
        raise SaljobError("give only one of workers, scheduler and client: a cluster has its own workers")
    if workers is not None and workers < 1:
        raise SaljobError(f"there must be at least one worker, not {workers}")
    with ExitStack() as cleanup:
        if existing := scheduler or client:
            yield ExistingCluster(cleanup, existing)
        elif preload:
            yield OwnCluster(cleanup, workers, preload, memory)
        else:
            from cv2 import getNumberOfCPUs  # it respects containers, and spares us Dask's import

            from saljob.engine.threads import Threads

            yield Threads(workers or getNumberOfCPUs())
