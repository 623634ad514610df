"""A user's method, in a process of its own.

Whatever it does there, crash, hang or eat memory, costs one image and no Dask worker. And each run imports
it afresh, even on a worker that has been up for days.
"""

import signal
import time
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import psutil

from saljob.engine.processes import Child
from saljob.engine.task import show_life
from saljob.errors import BadImage, SaljobError, with_traceback

_IMPORT_SECONDS = 600
_WATCH_SECONDS = 0.05


@dataclass(frozen=True)
class Limits:
    seconds: float
    memory: float = float("inf")  # bytes


class _Crash(BadImage):
    pass


class Sandbox:
    """A process that runs a user's method for one thread. `search` is added to its import path.

    Without `parameters` it only describes the method, and makes no instance of a class.
    """

    def __init__(
        self, name: str, search: str, pickled: bytes | None, parameters: dict[str, Any] | None = None
    ) -> None:
        self._name, self._search, self._pickled, self._parameters = name, search, pickled, parameters
        self.version, self.defaults, self.code, self.homes = self._start()

    def __call__(self, rgb: Any, limits: Limits) -> Any:
        """Give the (H, W) uint8 map, and the hashes of data files that the method has newly used."""
        try:
            return self._ask(rgb, limits)
        except _Crash:  # it may have been killed from outside, so the image gets a second chance
            return self._ask(rgb, limits)

    def close(self) -> None:
        self._child.stop()

    def _start(self) -> tuple[int, dict[str, Any], str, tuple[str, ...]]:
        self._child = Child("saljob.methods.host", self._name, self._search)
        self._connection, self._process = self._child.connection, self._child.process
        try:
            with suppress(OSError):  # waiting for its answer will tell why it has ended
                self._connection.send(self._pickled)
            description = self._answer(Limits(_IMPORT_SECONDS))
            if self._parameters is not None:
                self._connection.send(self._parameters)
                self._answer(Limits(_IMPORT_SECONDS))
            return description
        except BadImage as error:
            self.close()
            raise SaljobError(
                with_traceback(f"cannot load the method {self._name}: {error}", error.traceback)
            ) from None

    def _ask(self, request: Any, limits: Limits) -> Any:
        if self._process.poll() is not None:
            self.close()
            if self._start()[0] != self.version:
                raise SaljobError(f"the method {self._name} was edited during the run; run it again")
        try:
            self._connection.send(request)
        except OSError:
            raise self._crash() from None
        return self._answer(limits)

    def _answer(self, limits: Limits) -> Any:
        deadline = time.monotonic() + limits.seconds
        try:
            while not self._connection.poll(_WATCH_SECONDS):
                show_life()
                if time.monotonic() > deadline:
                    self.close()
                    raise BadImage(f"the method ran past the time limit of {limits.seconds:g} s (--timeout)")
                if self._memory() > limits.memory:
                    self.close()
                    raise BadImage(f"the method ran past the memory limit of {limits.memory / 1e9:.1f} GB")
            result, problem = self._connection.recv()
        except EOFError, OSError, psutil.Error:
            raise self._crash() from None
        if problem:
            error = BadImage(problem[0])
            error.traceback = problem[1]
            raise error
        return result

    def _memory(self) -> int:
        process, held = psutil.Process(self._process.pid), 0
        for each in (process, *process.children(recursive=True)):
            with suppress(psutil.Error):
                held += each.memory_info().rss
        return held

    def _crash(self) -> _Crash:
        self.close()
        status = self._process.returncode
        how = f"exit status {status}" if status >= 0 else signal.strsignal(-status)
        guess = ", perhaps for lack of memory" if status == -signal.SIGKILL else ""
        return _Crash(f"the method crashed its process ({how}{guess})")
