"""Tasks that have nothing to do with images."""

import ctypes
import os
import time
from typing import NamedTuple

import cv2
import numpy as np

from saljob.engine.task import Task


class Sized(NamedTuple):
    size: int


def worker_settings():
    """OpenCV's threads, and whether the allocator gives a large block a mapping of its own."""
    libc = ctypes.CDLL(None)
    libc.malloc.restype, libc.free.argtypes = ctypes.c_void_p, [ctypes.c_void_p]
    blocks = [libc.malloc(30 << 20) for _ in range(12)]  # more than the heap has free
    is_mapped = bool(ctypes.c_size_t.from_address(blocks[-1] - 8).value & 2)
    for block in blocks:
        libc.free(block)
    return cv2.getNumThreads(), is_mapped


class ReportSettings(Task):
    result = list

    def process(self, items, prepared):
        return [worker_settings() for _ in items]


class AddUp(Task):
    """It dies on 13, eats memory on 14, and waits for ever on 15."""

    result, timeout = int, 2

    def process(self, items, prepared):
        total = 0
        for (size,) in items:
            if size == 13:
                os._exit(1)
            if size == 14:
                hoard = np.ones(10**8)
                time.sleep(30 * hoard[0])
            if size == 15:
                time.sleep(600)
            total += size
        return total

    def give_up(self, item, reason):
        return 1000 * item.size
