"""Watches a command's time, memory and cores."""

import subprocess
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from benchmarks.common import SALJOB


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
