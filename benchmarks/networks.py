"""`net` and `net_large`: their rate against u2netp's forward pass on one thread and in a job, and memory."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

import saliency_lib
from benchmarks.bench import DATA_SET, Bench, main
from benchmarks.common import (
    read,
    seconds,
    seconds_for_each,
)
from benchmarks.usage import watched
from saliency_lib.learned.runtime import open_session

_TURNS = 8  # we and the peer take turns, so that both meet the same machine
_PHOTOS_A_TURN, _TARGETS = {"net": 30, "net_large": 3}, {"net": 30, "net_large": 2}


def forward_pass(u2netp: Path) -> Callable[[], float]:
    """Give a function that times one forward pass of u2netp, in seconds."""
    peer = open_session(u2netp.read_bytes())
    feed = {peer.get_inputs()[0].name: np.random.default_rng(0).random((1, 3, 320, 320), np.float32)}
    peer.run(None, feed)
    return lambda: seconds(peer.run, None, feed)


def rates(bench: Bench) -> None:
    peer = forward_pass(bench.files["u2netp"])
    spent: dict[str, list[float]] = {name: [] for name in ("u2netp", *_TARGETS)}
    for turn in range(1 + _TURNS):
        spent["u2netp"].append(peer())
        for name, count in _PHOTOS_A_TURN.items():
            photos = [read(bench.photos[(turn * count + i) % len(bench.photos)]) for i in range(count)]
            spent[name].append(seconds_for_each(getattr(saliency_lib, name), photos) / count)
    mean = {name: 1000 * float(np.mean(times[1:])) for name, times in spent.items()}  # the first turn loads
    for name, target in _TARGETS.items():
        detail = f"{mean[name]:.1f} against {mean['u2netp']:.0f} ms"
        bench.verdicts.at_least(
            f"{name}, photo to map / u2netp's forward pass", mean["u2netp"] / mean[name], target, detail
        )


def in_a_job(bench: Bench) -> None:
    def run(count: int) -> float:
        return bench.run(bench.linked(bench.photos, count), "--method", "net")

    peer = forward_pass(bench.files["u2netp"])
    before = [peer() for _ in range(_TURNS)]
    each = 2 * (run(5000) - run(10)) / (5000 - 10)
    theirs = float(np.mean(before + [peer() for _ in range(_TURNS)]))
    detail = f"{1000 * each:.1f} against {1000 * theirs:.0f} ms"
    bench.verdicts.at_least(
        "a net worker, file to stored map / u2netp's forward pass", theirs / each, 24, detail
    )


def memory(bench: Bench) -> None:
    photos = bench.linked(bench.photos, 20_000)
    usage = watched("run", photos, "--method", "net", "--out", bench.fresh(), "--workers", 2)
    _, early, *_, late = (part.max() for part in np.array_split(usage.worker_bytes, 10))
    detail = f"{late / 1e6:.0f} MB; {20_000 / usage.seconds:.0f} photos/s"
    bench.verdicts.at_most("worker memory over 20,000 photos, last tenth / second", late / early, 1.1, detail)


if __name__ == "__main__":
    main(__doc__, DATA_SET, rates, in_a_job, memory, u2netp="u2netp.onnx, with any weights")
