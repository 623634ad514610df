"""The job at 100,000 and 1,000,000 images: hard links to small pictures, and a trivial method."""

import tarfile
from functools import cache
from itertools import cycle
from pathlib import Path
from statistics import median

import numpy as np
from PIL import Image

import saljob
from benchmarks.bench import DATA_SET, Bench, Verdicts, main
from benchmarks.common import SALJOB, command, files_in, large_photo, link_many, seconds
from benchmarks.usage import Usage, watched

TRIVIAL = "benchmarks.trivial:red"
_THUMBNAIL = (32, 24)
_SHARD_IMAGES = 10_000  # as img2dataset writes them


@cache
def thumbnails(bench: Bench, kind: str = "images") -> list[Path]:
    small = []
    for path in files_in(bench.data / kind)[:100]:
        small.append(bench.scratch / f"{kind}-{path.name}")
        Image.open(path).resize(_THUMBNAIL).save(small[-1])
    return small


def store_of(bench: Bench, count: int) -> Path:
    return bench.scratch / f"{count}.zarr"


def trivial_run(bench: Bench, count: int) -> Usage:
    if not (folder := bench.scratch / f"images{count}").exists():
        link_many(thumbnails(bench), folder, count)
    return watched("run", folder, "--method", TRIVIAL, "--out", store_of(bench, count), "--workers", 2)


first_run = cache(trivial_run)


def check_growth(kind: str, smaller: Usage, larger: Usage, verdicts: Verdicts) -> None:
    verdicts.at_most(f"driver and scheduler at 1,000,000 {kind}, GB", larger.driver_bytes / 1e9, 1)
    ratio = larger.seconds / smaller.seconds / 10
    detail = f"{larger.seconds:.0f} s against {smaller.seconds:.1f} s"
    verdicts.at_most(f"time per image {kind}, 1,000,000 / 100,000", ratio, 1.1, detail)


def million(bench: Bench) -> None:
    _, smaller, larger = (first_run(bench, count) for count in (1000, 100_000, 1_000_000))
    verdicts, store = bench.verdicts, store_of(bench, 1_000_000)
    check_growth("loose", smaller, larger, verdicts)
    _, early, *_, late = (part.max() for part in np.array_split(larger.worker_bytes, 10))
    verdicts.at_most("worker memory, last tenth / second", late / early, 1.1, f"{late / 1e6:.0f} MB")
    verdicts.at_most("files per 1000 maps", sum(path.is_file() for path in store.rglob("*")) / 1000, 50)

    def read_one(count: int) -> float:
        names = [f"{i // 1000:04}/{i:07}.jpg" for i in np.random.default_rng(0).integers(count, size=50)]
        return median(
            seconds(lambda name: saljob.open(store_of(bench, count))[TRIVIAL][name], name) for name in names
        )

    few, many = read_one(1000), read_one(1_000_000)
    verdicts.at_most("open and read one map, 1,000,000 / 1000", many / few, 2, f"{1000 * many:.1f} ms")


def million_in_shards(bench: Bench) -> None:
    shard = bench.scratch / "shard.tar"
    with tarfile.open(shard, "w", dereference=True) as archive:
        for i, path in zip(range(_SHARD_IMAGES), cycle(thumbnails(bench))):
            archive.add(path, f"{i:09}.jpg")

    def run(count: int) -> Usage:
        shards = link_many([shard], bench.scratch / f"shards{count}", count // _SHARD_IMAGES)
        return watched("run", shards, "--method", TRIVIAL, "--out", f"{shards}.zarr", "--workers", 2)

    check_growth("in shards", run(100_000), run(1_000_000), bench.verdicts)


def idle_run(bench: Bench) -> None:
    first_run(bench, 100_000)
    photos = link_many(bench.photos, bench.scratch / "photos", 5000)
    dsp = 5000 / command(*SALJOB, "run", photos, "--method", "dsp", "--out", f"{photos}.zarr", "--workers", 2)
    rate = 100_000 / trivial_run(bench, 100_000).seconds
    bench.verdicts.at_least(
        "a run with nothing to do / dsp", rate / dsp, 20, f"{rate:.0f} against {dsp:.0f} images/s"
    )


def long_tail(bench: Bench) -> None:
    folder = link_many(thumbnails(bench), bench.scratch / "mixed", 5000)
    large = bench.scratch / "large.jpg"
    link_many([large_photo(bench.photos, large)], folder / "z", 150)  # together, and last
    usage = watched("run", folder, "--method", "dsp", "--out", f"{folder}.zarr", "--workers", 2)
    bench.verdicts.at_least("busy cores of 2, thumbnails then 24 MP photos", usage.busy_cores, 1.8)


def commands(bench: Bench) -> None:
    for count in (100, 100_000):
        made = first_run(bench, count).seconds
        store = store_of(bench, count)
        masks = bench.linked(thumbnails(bench, "masks"), count)
        evaluation = ["eval", store, "--masks", masks, "--workers", 2]
        timings = {
            "status": ["status", store],
            "status --verify": ["status", store, "--verify"],
            "eval": evaluation,
            "eval --report": [*evaluation, "--report", bench.scratch / "report"],
        }
        for name, words in timings.items():
            usage = watched(*words)
            detail = f"{usage.seconds:.1f} s, {usage.driver_bytes / 1e6:.0f} MB"
            bench.verdicts.at_most(
                f"{name} / the trivial run, {count:,} images", usage.seconds / made, 5, detail
            )


if __name__ == "__main__":
    main(__doc__, DATA_SET, million, million_in_shards, idle_run, long_tail, commands)
