"""Loading the kernels before the first image, and compiling them once per machine."""

import fcntl
import sys
from collections.abc import Mapping
from typing import Any

import numpy as np


def warm_up(methods: Mapping[str, Mapping[str, Any]], scores: bool) -> None:
    """Run the built-in `methods`, with these parameters, and perhaps the scores, on a made-up picture."""
    if not methods and not scores:
        return
    from numba.core import event

    from saliency_lib import METHODS
    from saliency_lib.jit import cache_folder
    from saliency_lib.metrics import Truth, score
    from saliency_lib.toolkit.photo import LONGEST_WORKING_SIDE, Photo

    class Announcer(event.Listener):
        announced = False

        def on_start(self, _: event.Event) -> None:
            if not self.announced:
                print("Compiling kernels, once for this machine…", file=sys.stderr, flush=True)
            self.announced = True

        def on_end(self, _: event.Event) -> None:
            pass

    # Just too long to be analysed as it is, so that it needs enlarging too.
    rgb = np.random.default_rng(0).integers(0, 256, (6, LONGEST_WORKING_SIDE + 1, 3), np.uint8)
    # Whoever gets the lock first compiles; the others then find the result.
    with (cache_folder() / "lock").open("a") as lock, event.install_listener("numba:compile", Announcer()):
        fcntl.flock(lock, fcntl.LOCK_EX)
        for name, changes in methods.items():
            method, photo = METHODS[name], Photo(rgb)
            coarse = [photo.fit(rgb[..., 0])] * method.needs_coarse
            photo.full_size_bytes(method.analyse(photo, method.parameters(**changes), *coarse))
        if scores:
            score(rgb[..., 0].copy(), Truth(rgb[..., 1] > 128))
