"""The job's overhead, through the command and through Python, against bare loops in the same run."""

import itertools
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

import cv2
from numcodecs import Zstd

import saliency_lib
import saljob
from benchmarks.bench import DATA_SET, WORKERS, Bench, main
from benchmarks.common import (
    SALJOB,
    command,
    files_in,
    large_photo,
    read,
    seconds,
    seconds_for_each,
)

_PHOTOS = 5000
_METHODS = ("w2ms", "dsp", "net")


def throughput(bench: Bench) -> None:
    def through_command(images: Path, method: str) -> float:
        return bench.run(images, "--method", method)

    def through_python(images: Path, method: str) -> float:
        return seconds(saljob.run, images, method, bench.fresh(), workers=WORKERS)

    many = bench.linked(bench.photos, _PHOTOS)
    sample = sorted(many.rglob("*.jpg"))[: _PHOTOS // 5]

    def bare_rate(method: str) -> float:
        function = getattr(saliency_lib, method)
        function(read(bench.photos[0]))
        return len(sample) / seconds_for_each(lambda path: function(read(path)), sample)

    for method, run in itertools.product(_METHODS, (through_command, through_python)):
        start_up = median(run(bench.ten, method) for _ in range(3))
        before = bare_rate(method)
        took = run(many, method)
        after = bare_rate(method)
        rate, loop = (_PHOTOS - 10) / (took - start_up), (before + after) / 2
        what = f"{method} {run.__name__} / two bare loops"
        detail = f"{rate:.0f} photos/s; the loop {loop:.0f}"
        bench.verdicts.at_least(what, rate / (WORKERS * loop), 0.88, detail)


def with_masks(bench: Bench) -> None:
    many, masks = (bench.linked(files_in(bench.data / kind), _PHOTOS) for kind in ("images", "masks"))
    bench.start_up("--masks", masks)
    ratio = bench.run(many, "--masks", masks) / bench.run(many)
    bench.verdicts.at_most("w2ms with masks / without", ratio, 1.5)


def start_up(bench: Bench) -> None:
    yardstick = median(command(sys.executable, "-c", "import distributed") for _ in range(5))
    for method in _METHODS:
        took = bench.start_up("--method", method)
        bench.verdicts.at_most(
            f"{method}, 10 photos / import distributed", took / yardstick, 5, f"{took:.2f} s"
        )
    for word in ("--help", "methods"):
        took = median(command(*SALJOB, word) for _ in range(5))
        bench.verdicts.at_most(f"{word} / import distributed", took / yardstick, 0.5, f"{took:.3f} s")

    def first_run(images: Path, method: str) -> float:
        return bench.run(images, "--method", method, NUMBA_CACHE_DIR=str(bench.fresh()))

    for method in ("w2ms", "dsp"):
        bench.verdicts.at_most(f"{method}, the first run, seconds", first_run(bench.ten, method), 30)
    large = bench.linked([large_photo(bench.photos, bench.scratch / "3mp.jpg", (2000, 1500))], 10)
    for kind, images in {"small": bench.ten, "3 MP": large}.items():
        took = median(first_run(images, "net") for _ in range(3))
        what = f"net, the first run on 10 {kind} photos / import distributed"
        bench.verdicts.at_most(what, took / yardstick, 6, f"{took:.2f} s")


def reading(bench: Bench) -> None:
    store = bench.fresh()
    saljob.run(bench.linked(bench.photos, _PHOTOS), "dsp", store, workers=WORKERS)
    maps = list(saljob.open(store)["dsp"].values())
    codec = Zstd(level=1)
    compressed = [codec.encode(saliency) for saliency in maps]
    took = median(seconds(lambda: seconds_for_each(len, saljob.open(store)["dsp"].values())) for _ in range(3))
    ratio = took / median(seconds_for_each(codec.decode, compressed) for _ in range(3))
    bench.verdicts.at_most("reading in order / bare decompression", ratio, 3, f"{len(maps) / took:.0f} maps/s")

    def bare_export() -> None:
        (folder := bench.fresh()).mkdir()
        with ThreadPoolExecutor(WORKERS) as threads:
            list(threads.map(lambda i: cv2.imwrite(f"{folder}/{i}.png", maps[i]), range(len(maps))))

    bare = median(seconds(bare_export) for _ in range(3))
    exports = {
        "command": lambda: command(*SALJOB, "export", store, bench.fresh(), "--workers", WORKERS),
        "Python": lambda: seconds(saljob.export, store, bench.fresh(), workers=WORKERS),
    }
    for interface, export in exports.items():
        took = median(export() for _ in range(3))
        detail = f"{len(maps) / took:.0f} maps/s"
        bench.verdicts.at_least(f"export, {interface} / a bare OpenCV loop", bare / took, 0.85, detail)


if __name__ == "__main__":
    main(__doc__, DATA_SET, throughput, with_masks, start_up, reading)
