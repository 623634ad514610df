"""The job at 100,000 and 1,000,000 images: hard links to small pictures, and a trivial method."""

import subprocess
import tarfile
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from itertools import cycle
from pathlib import Path
from statistics import median

import numpy as np
import psutil
from PIL import Image

import saljob
from benchmarks.common import SALJOB, Verdicts, arguments, command, files_in, large_photo, link_many, seconds

TRIVIAL = "benchmarks.trivial:red"
_THUMBNAIL = (32, 24)
_SHARD_IMAGES = 10_000  # as img2dataset writes them


@dataclass
class Usage:
    seconds: float
    driver_bytes: int  # and the scheduler's
    worker_bytes: list[int]  # of the largest worker, through the run
    busy_cores: float


def _peak_bytes(process: psutil.Process) -> int:
    return 1024 * int(Path(f"/proc/{process.pid}/status").read_text().split("VmHWM:")[1].split()[0])


def watched(*words: object) -> Usage:
    started, cores = time.perf_counter(), psutil.cpu_times()
    usage = Usage(0, 0, [], 0)
    with subprocess.Popen(
        [*SALJOB, *map(str, words)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as job:
        driver = psutil.Process(job.pid)
        while job.poll() is None:
            with suppress(psutil.Error, IndexError, ValueError):
                usage.driver_bytes = max(usage.driver_bytes, _peak_bytes(driver))
                (supervisor,) = filter(psutil.Process.children, driver.children())
                scheduler, *workers = sorted(
                    supervisor.children(), key=lambda child: (child.create_time(), child.pid)
                )
                usage.driver_bytes = max(usage.driver_bytes, _peak_bytes(driver) + _peak_bytes(scheduler))
                usage.worker_bytes.append(max(worker.memory_info().rss for worker in workers))
            time.sleep(0.1)
    if job.returncode:
        raise RuntimeError(f"{words} failed")
    usage.seconds = time.perf_counter() - started
    usage.busy_cores = psutil.cpu_count() - (psutil.cpu_times().idle - cores.idle) / usage.seconds  # type: ignore[operator]
    return usage


class Bench:
    def __init__(self, data: Path, scratch: Path) -> None:
        self.scratch = scratch
        self.verdicts = Verdicts()
        self.photos = files_in(data / "images")
        self.small: dict[str, list[Path]] = {"images": [], "masks": []}
        for kind, originals in self.small.items():
            for path in files_in(data / kind)[:100]:
                originals.append(scratch / f"{kind}-{path.name}")
                Image.open(path).resize(_THUMBNAIL).save(originals[-1])
        self.folder, self.first_run = cache(self._folder), cache(self._first_run)

    def _folder(self, count: int, kind: str = "images") -> Path:
        return link_many(self.small[kind], self.scratch / f"{kind}{count}", count)

    def store(self, count: int) -> Path:
        return self.scratch / f"{count}.zarr"

    def run(self, count: int) -> Usage:
        return watched(
            "run", self.folder(count), "--method", TRIVIAL, "--out", self.store(count), "--workers", 2
        )

    def _first_run(self, count: int) -> Usage:
        return self.run(count)


def check_growth(kind: str, smaller: Usage, larger: Usage, verdicts: Verdicts) -> None:
    verdicts.at_most(f"driver and scheduler at 1,000,000 {kind}, GB", larger.driver_bytes / 1e9, 1)
    ratio = larger.seconds / smaller.seconds / 10
    detail = f"{larger.seconds:.0f} s against {smaller.seconds:.1f} s"
    verdicts.at_most(f"time per image {kind}, 1,000,000 / 100,000", ratio, 1.1, detail)


def million(bench: Bench) -> None:
    _, smaller, larger = (bench.first_run(count) for count in (1000, 100_000, 1_000_000))
    verdicts, store = bench.verdicts, bench.store(1_000_000)
    check_growth("loose", smaller, larger, verdicts)
    _, early, *_, late = (part.max() for part in np.array_split(larger.worker_bytes, 10))
    verdicts.at_most("worker memory, last tenth / second", late / early, 1.1, f"{late / 1e6:.0f} MB")
    verdicts.at_most("files per 1000 maps", sum(path.is_file() for path in store.rglob("*")) / 1000, 50)

    def read_one(count: int) -> float:
        names = [f"{i // 1000:04}/{i:07}.jpg" for i in np.random.default_rng(0).integers(count, size=50)]
        return median(
            seconds(lambda name: saljob.open(bench.store(count))[TRIVIAL][name], name) for name in names
        )

    few, many = read_one(1000), read_one(1_000_000)
    verdicts.at_most("open and read one map, 1,000,000 / 1000", many / few, 2, f"{1000 * many:.1f} ms")


def million_in_shards(bench: Bench) -> None:
    shard = bench.scratch / "shard.tar"
    with tarfile.open(shard, "w", dereference=True) as archive:
        for i, path in zip(range(_SHARD_IMAGES), cycle(bench.small["images"])):
            archive.add(path, f"{i:09}.jpg")

    def run(count: int) -> Usage:
        shards = link_many([shard], bench.scratch / f"shards{count}", count // _SHARD_IMAGES)
        return watched("run", shards, "--method", TRIVIAL, "--out", f"{shards}.zarr", "--workers", 2)

    check_growth("in shards", run(100_000), run(1_000_000), bench.verdicts)


def idle_run(bench: Bench) -> None:
    bench.first_run(100_000)
    photos = link_many(bench.photos, bench.scratch / "photos", 5000)
    dsp = 5000 / command(*SALJOB, "run", photos, "--method", "dsp", "--out", f"{photos}.zarr", "--workers", 2)
    rate = 100_000 / bench.run(100_000).seconds
    bench.verdicts.at_least(
        "a run with nothing to do / dsp", rate / dsp, 20, f"{rate:.0f} against {dsp:.0f} images/s"
    )


def long_tail(bench: Bench) -> None:
    folder = link_many(bench.small["images"], bench.scratch / "mixed", 5000)
    large = bench.scratch / "large.jpg"
    link_many([large_photo(bench.photos, large)], folder / "z", 150)  # together, and last
    usage = watched("run", folder, "--method", "dsp", "--out", f"{folder}.zarr", "--workers", 2)
    bench.verdicts.at_least("busy cores of 2, thumbnails then 24 MP photos", usage.busy_cores, 1.8)


def commands(bench: Bench) -> None:
    for count in (100, 100_000):
        made = bench.first_run(count).seconds
        store = bench.store(count)
        masks = bench.folder(count, "masks")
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
    parts = {part.__name__: part for part in (million, million_in_shards, idle_run, long_tail, commands)}
    given = arguments(__doc__, "a data set, with images/ and masks/", list(parts))
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(given.data, Path(scratch))
        for part in given.only:
            parts[part](bench)
    bench.verdicts.exit()
