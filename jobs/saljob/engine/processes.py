"""Child processes that cannot outlive their parent."""

import os
import signal
import subprocess
import sys
from contextlib import suppress
from multiprocessing import Pipe

from saljob.engine.tuning import ALLOCATOR

WORKER_NUMBER = "SALJOB_WORKER_NUMBER"  # in the environment of each local worker, from 0
_THREAD_SETTINGS = ("OMP", "OPENBLAS", "MKL", "NUMBA")
# A thread in the child could not do this: it does not run while stuck code holds the interpreter's lock.
_KILL_GROUP_WHEN_INPUT_ENDS = ("/bin/sh", "-c", "read _; kill -s KILL 0")


class Child:
    """Runs a module, tuned as a worker, whose last argument is the descriptor of its end of `connection`.

    It shares a process group with a shell, which kills that group when we end, however we do.
    """

    def __init__(self, module: str, *arguments: str) -> None:
        occupy_standard_streams()
        environment = {
            **os.environ,
            **{f"{library}_NUM_THREADS": "1" for library in _THREAD_SETTINGS},
            "ORT_DISABLE_TELEMETRY": "1",  # a user's function may import ONNX Runtime too
            "OPENCV_FOR_THREADS_NUM": "1",
            **{variable: str(size) for variable, (_, size) in ALLOCATOR.items()},
            "PYTHONPATH": os.pathsep.join(os.path.abspath(entry) for entry in sys.path),
        }
        self._guard = subprocess.Popen(
            _KILL_GROUP_WHEN_INPUT_ENDS, stdin=subprocess.PIPE, stdout=2, process_group=0
        )
        self.connection, theirs = Pipe()
        with theirs:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", module, *arguments, str(theirs.fileno())],
                stdin=subprocess.DEVNULL,
                stdout=2,  # standard output is for results alone
                env=environment,
                pass_fds=[theirs.fileno()],
                process_group=self._guard.pid,
            )

    def stop(self) -> None:
        """Kill it, and whatever it started."""
        with self.connection, self.process, self._guard, suppress(ProcessLookupError):
            if self._guard.returncode is None:
                os.killpg(self._guard.pid, signal.SIGKILL)


def occupy_standard_streams() -> None:
    """Fill any closed standard stream, or the next file or pipe would get its number and be taken for it."""
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
        os.set_inheritable(descriptor, True)
    os.close(descriptor)
