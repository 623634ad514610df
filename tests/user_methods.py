"""Methods as a user would write them, good and bad."""

import ctypes
import os
import re
import subprocess
import time

import numpy as np

FAULTS = ("raise", "segfault", "exit", "memory", "sleep", "spin", "shape", "nan", "range", "none")
FAULTY_WIDTH = 20  # and upwards: a picture's width chooses its fault


def red(rgb, seconds=0.0, gain=1.0):
    time.sleep(seconds)
    return rgb[..., 0] / np.float32(255) * gain


def tagged(rgb, tag=""):
    return red(rgb)


def faulty(rgb):
    print("this must not end up among the results")
    fault = dict(enumerate(FAULTS, FAULTY_WIDTH)).get(rgb.shape[1])
    if fault == "raise":
        raise ValueError("no good")
    if fault == "segfault":
        ctypes.string_at(0)
    if fault == "exit":
        os._exit(3)
    if fault == "memory":
        hoard = [np.ones(10**7) for _ in range(25)]
        time.sleep(len(hoard))
    if fault == "sleep":
        # It inherits the pipes, so a test would hang if it outlived the method.
        subprocess.run(["sleep", "600"])
    if fault == "spin":
        re.match("(a+)+$", "a" * 60 + "b")  # never lets go of the interpreter's lock
    results = {"shape": red(rgb).T, "nan": red(rgb) * np.nan, "range": rgb[..., 0], "none": None}
    return results.get(fault, red(rgb))


def worker_killer(rgb):
    """Stands for a crash in the worker itself."""
    if rgb.shape[1] == FAULTY_WIDTH:
        os.kill(os.getppid(), 9)
        time.sleep(5)
    return red(rgb)
