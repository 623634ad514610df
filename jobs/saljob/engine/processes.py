"""Child processes that cannot outlive their parent."""

import fcntl
import os
import select
import signal
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress

from saljob.engine.tuning import ALLOCATOR

WORKER_NUMBER = "SALJOB_WORKER_NUMBER"  # in the environment of each local worker, from 0
_THREAD_SETTINGS = ("OMP", "OPENBLAS", "MKL", "NUMBA")


def spawn(module: str, *arguments: str, pass_fds: Sequence[int]) -> subprocess.Popen[bytes]:
    """Run a module in a process group of its own, tuned as a worker. It must call `die_with_parent`."""
    environment = {
        **os.environ,
        **{f"{library}_NUM_THREADS": "1" for library in _THREAD_SETTINGS},
        "ORT_DISABLE_TELEMETRY": "1",  # a user's function may import ONNX Runtime too
        "OPENCV_FOR_THREADS_NUM": "1",
        **{variable: str(size) for variable, (_, size) in ALLOCATOR.items()},
        "PYTHONPATH": os.pathsep.join(os.path.abspath(entry) for entry in sys.path),
    }
    return subprocess.Popen(
        [sys.executable, "-P", "-m", module, *arguments],
        stdin=subprocess.PIPE,
        stdout=2,  # standard output is for results alone
        env=environment,
        pass_fds=pass_fds,
        process_group=0,
    )


def stop(process: subprocess.Popen[bytes]) -> None:
    """Kill a spawned process, and whatever it started."""
    with process, suppress(ProcessLookupError):
        if process.returncode is None:
            os.killpg(process.pid, signal.SIGKILL)


def die_with_parent() -> None:
    """Have the kernel kill our process group when standard input closes, however the parent ends.

    A watching thread would not do: it cannot run while stuck code holds the interpreter's lock.
    """
    fcntl.fcntl(0, fcntl.F_SETOWN, -os.getpgrp())
    if sys.platform == "linux":
        fcntl.fcntl(0, fcntl.F_SETSIG, signal.SIGKILL)
    fcntl.fcntl(0, fcntl.F_SETFL, fcntl.fcntl(0, fcntl.F_GETFL) | os.O_ASYNC)
    if select.select([0], [], [], 0)[0]:
        os._exit(1)
