"""A Dask cluster that someone else started, and that keeps running."""

import json
import logging
import os
import pkgutil
import time
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from typing import TYPE_CHECKING, Any

from saljob import __version__
from saljob.engine import worker
from saljob.engine.cluster import Cluster
from saljob.errors import RESUMES, SaljobError

if TYPE_CHECKING:
    from distributed import Client

_CONNECT_SECONDS = 5
_SILENT_SECONDS = _PAUSED_SECONDS = 20
_NAMED_WORKERS = 5

log = logging.getLogger(__name__)


class ExistingCluster(Cluster):
    is_local = False

    def __init__(self, cleanup: ExitStack, where: str | Client) -> None:
        self._paused: dict[str, float] = {}  # since when, by address
        self._client = (
            cleanup.enter_context(_client_at(os.fspath(where)))
            if isinstance(where, str | os.PathLike)
            else where
        )

    def connect(self, job: bytes, items: int) -> Client:
        # Asked through the standard library, since the other side may not have saljob at all.
        version = (pkgutil.resolve_name, "saljob:__version__")
        try:
            self._client.run_on_scheduler(*version)
        except ImportError:
            raise SaljobError("the scheduler lacks saljob; install it there as on the workers") from None
        if not self.threads():
            log.info("Waiting for a worker to join the cluster…")
            demand = self._client.submit(int, pure=False)  # an adaptive cluster starts workers only for tasks
            while not self.threads():
                time.sleep(0.2)
            demand.release()
        with suppress(TimeoutError):  # one has stopped; the others are examined at their first partition
            answers = self._client.run(*version, on_error="return", callback_timeout=_SILENT_SECONDS)
            _refuse({at: "lacks saljob" for at, answer in answers.items() if isinstance(answer, ImportError)})
            answers = self._client.run(worker.examine, job, __version__, on_error="return")
            # A worker that is just leaving cannot be reached, and is no reason to stop.
            problems = {
                at: answer for at, answer in answers.items() if answer and not isinstance(answer, OSError)
            }
            if problems:
                self.forget(self._client, job)
            _refuse(problems)
        return self._client

    def threads(self) -> dict[str, int]:
        try:
            threads, paused = self._client.run_on_scheduler(_census)
        except OSError, RuntimeError, AttributeError, TypeError:
            raise SaljobError(f"the scheduler is gone; {RESUMES}") from None
        for address in paused - self._paused.keys():
            log.warning(
                "Leaving out worker %s while it is paused, as Dask does when its memory is nearly full.",
                address,
            )
        self._paused = {address: self._paused.get(address, time.monotonic()) for address in paused}
        if (
            paused
            and not any(threads.values())
            and time.monotonic() > max(self._paused.values()) + _PAUSED_SECONDS
        ):
            raise SaljobError(
                "every worker has paused for lack of memory; give them more, or start them with "
                f"DASK_DISTRIBUTED__WORKER__MEMORY__PAUSE=False; {RESUMES}"
            )
        return threads


def _census(dask_scheduler: Any) -> tuple[dict[str, int], set[str]]:
    """Give each worker's threads, with 0 for one that is silent or paused; and the paused ones.

    Dask itself waits five minutes or more for a silent worker. In a large cluster they report less often.
    """
    workers = dask_scheduler.workers
    since = time.time() - _SILENT_SECONDS - len(workers) / 50
    paused = {at for at, each in workers.items() if each.status.name == "paused"}
    return {
        at: each.nthreads * (each.last_seen > since and at not in paused) for at, each in workers.items()
    }, paused


def _client_at(where: str) -> Client:
    """Connect to an address or a scheduler file. TLS comes from Dask's configuration."""
    from distributed import Client

    is_file = "://" not in where and (os.path.exists(where) or ":" not in where)
    if is_file and not os.path.isfile(where):
        raise SaljobError(f"{where} is neither a scheduler file nor an address such as tls://host:8786")
    try:
        if is_file:
            with open(where, "rb") as file:
                where = json.load(file)["address"]
        return Client(where, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError, KeyError, RuntimeError) as error:
        raise SaljobError(f"cannot reach the scheduler at {where}: {error.__cause__ or error}") from None


def _refuse(problems: Mapping[str, object]) -> None:
    if problems:
        named = [f"worker {address}: {problem}" for address, problem in sorted(problems.items())]
        more = f"; and {len(named) - _NAMED_WORKERS} more" if len(named) > _NAMED_WORKERS else ""
        raise SaljobError("; ".join(named[:_NAMED_WORKERS]) + more)
