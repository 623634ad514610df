"""How kernels are compiled, and where the compiled code is kept."""

import fcntl
import hashlib
import os
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache, partial
from pathlib import Path
from typing import Any, cast

import numba
import numpy as np
from llvmlite import binding
from numba.core import event
from numpy.typing import NDArray

# Everything but "ninf": kernels start their searches from infinity.
_FAST_MATH = {"nnan", "nsz", "arcp", "contract", "reassoc"}
_settings: Any = numba.config
_borrowing_settings = threading.Lock()


@cache
def cache_folder() -> Path:
    """Find a writable folder for this processor type.

    Numba's own index is not safe against hosts of different types that write to it at once.
    """
    features = _settings.CPU_FEATURES or binding.get_host_cpu_features().flatten()
    name = _settings.CPU_NAME or binding.get_host_cpu_name()
    processor = f"{name}-{hashlib.sha256(features.encode()).hexdigest()[:8]}"
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    for root in (
        Path(_settings.CACHE_DIR or Path(home, "saljob")),
        Path(tempfile.gettempdir(), f"saljob-{os.getuid()}"),
    ):
        try:
            root.mkdir(mode=0o700, parents=True, exist_ok=True)
            # Cached kernels are code, so a folder that another user made is not trusted.
            if root.stat().st_uid in (0, os.getuid()) and os.access(root, os.W_OK):
                (root / processor).mkdir(exist_ok=True)
                return root / processor
        except OSError:
            continue
    return Path(tempfile.mkdtemp(prefix="saljob-"))


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile `function` at its first call, and keep the result on disk.

    A kernel may call only kernels of its own file: the cache does not notice edits to other files.
    """
    options: dict[str, Any] = {"error_model": "numpy", "fastmath": _FAST_MATH, "no_cfunc_wrapper": True}
    with _borrowing_settings:
        users_choice, _settings.CACHE_DIR = _settings.CACHE_DIR, str(cache_folder())
        try:
            compiled: Any = numba.njit(cache=True, nogil=True, **options)(function)
        finally:
            _settings.CACHE_DIR = users_choice
    compiled._cache.save_overload = partial(_save_if_possible, compiled._cache.save_overload)
    return cast(Function, compiled)


def _save_if_possible(save: Callable[..., None], *arguments: Any) -> None:
    with suppress(OSError):  # with a full disk, it is just compiled again next time
        save(*arguments)


@contextmanager
def compiling() -> Iterator[None]:
    """Let one process compile the kernels that are first called in this block; the others find the result."""
    with ExitStack() as held, event.install_listener("numba:compile", _announcer):
        with suppress(OSError):  # where there are no locks, each compiles for itself
            fcntl.flock(held.enter_context((cache_folder() / "lock").open("a")), fcntl.LOCK_EX)
        yield


class _Announcer(event.Listener):
    announced = False

    def on_start(self, _: event.Event) -> None:
        if not self.announced:
            with suppress(OSError):
                print("Compiling kernels, once for this machine…", file=sys.stderr, flush=True)
        self.announced = True

    def on_end(self, _: event.Event) -> None:
        pass


_announcer = _Announcer()


def read_only(array: NDArray[Any]) -> NDArray[Any]:
    """View an array as one type, whatever its layout and flags, so that a kernel is compiled only once."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view
