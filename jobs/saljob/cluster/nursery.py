"""The parent of all local workers: loads everything once, forks them, and replaces any that dies.

Dask's own nannies would import and load the kernels once per worker, run the user's script again if it lacks
a `__main__` guard, and take seconds to stop.
"""

import asyncio
import gc
import json
import logging
import os
import sys
import time
import traceback
from multiprocessing.connection import Connection
from typing import Any

from saljob.processes import die_with_parent, tune_worker

_CANNOT_START = 78


def main(kernels: dict[str, Any], orders: Connection) -> None:
    die_with_parent()
    gc.disable()  # imports make millions of objects that all stay

    import dask.config
    from distributed import Worker

    import saljob.tasks.compute
    import saljob.tasks.score  # noqa: F401
    from saljob.tasks.kernels import warm_up

    tune_worker()
    warm_up(**kernels)
    gc.freeze()
    gc.enable()
    logging.disable(logging.CRITICAL)
    address, count, settings, options = orders.recv()
    dask.config.set(settings)

    async def serve() -> None:
        async with Worker(address, **options) as worker:
            await worker.finished()

    running = 0
    while True:
        if running == count:
            if os.waitstatus_to_exitcode(os.wait()[1]) == _CANNOT_START:
                sys.exit(1)
            running -= 1
            time.sleep(0.05)
        running += 1
        if os.fork() == 0:
            try:
                asyncio.run(serve())
            except Exception:
                traceback.print_exc()
                os._exit(_CANNOT_START)
            os._exit(0)


if __name__ == "__main__":
    main(json.loads(sys.argv[1]), Connection(int(sys.argv[2])))
