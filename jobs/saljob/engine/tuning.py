"""The settings that make a worker fast."""

import ctypes
import os
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

# By default glibc hands each large freed block back to the system, and then faults it in again page by page.
# By environment variable: the option's number in mallopt, and our value.
ALLOCATOR = {"MALLOC_TRIM_THRESHOLD_": (-1, 256 << 20), "MALLOC_MMAP_THRESHOLD_": (-3, 32 << 20)}
_GLIBC_DEFAULT = 128 << 10

_lock = threading.Lock()
_busy_threads = _their_opencv_threads = 0


def tune_allocator(instead: Mapping[str, str] | None = None) -> None:
    """Set our values, or those of an environment."""
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        for variable, (option, size) in ALLOCATOR.items():
            mallopt(option, size if instead is None else int(instead.get(variable, _GLIBC_DEFAULT)))


def release_freed_memory() -> None:
    """Hand freed memory back before making large arrays, which never reuse glibc's small blocks."""
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)


@contextmanager
def tuned() -> Iterator[None]:
    """Tune the process while any thread works for us. It may be a user's, so its settings then come back."""
    import cv2

    global _busy_threads, _their_opencv_threads
    # Dask's nannies set a variable that halves NumPy's speed. With none set glibc adapts by itself,
    # which could not be turned on again.
    is_fixed = ALLOCATOR.keys() & os.environ.keys()
    with _lock:
        _busy_threads += 1
        if _busy_threads == 1:
            _their_opencv_threads = cv2.getNumThreads()
            cv2.setNumThreads(1)
            if is_fixed:
                tune_allocator()
    try:
        yield
    finally:
        with _lock:
            _busy_threads -= 1
            if not _busy_threads:
                cv2.setNumThreads(_their_opencv_threads)
                if is_fixed:
                    tune_allocator(instead=os.environ)
