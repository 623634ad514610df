"""Runs a benchmark's parts, and gives them their data, a scratch folder and somewhere to report."""

import argparse
import itertools
import sys
import tempfile
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from statistics import median

import cv2

from benchmarks.common import SALJOB, command, files_in, link_many

DATA_SET = "a data set, with images/ and masks/"
WORKERS = 2


class Verdicts:
    """Prints each figure beside its target, and fails at the end if any missed."""

    def __init__(self) -> None:
        self._missed = 0

    def at_least(self, what: str, measured: float, target: float, detail: str = "") -> None:
        self._record(what, measured, f">= {target:g}", measured >= target, detail)

    def at_most(self, what: str, measured: float, target: float, detail: str = "") -> None:
        self._record(what, measured, f"<= {target:g}", measured <= target, detail)

    def _record(self, what: str, measured: float, target: str, met: bool, detail: str) -> None:
        self._missed += not met
        print(f"{'ok  ' if met else 'MISS'} {what}: {measured:.4g} (target {target}) {detail}", flush=True)

    def exit(self) -> None:
        sys.exit(1 if self._missed else 0)


class Bench:
    def __init__(self, data: Path, scratch: Path, files: dict[str, Path]) -> None:
        self.data, self.scratch, self.files = data, scratch, files
        self.verdicts = Verdicts()
        self._numbers = itertools.count()

    @cached_property
    def photos(self) -> list[Path]:
        return files_in(self.data / "images")

    @cached_property
    def ten(self) -> Path:
        """A folder of so few photos that a run on it is all start-up."""
        return self.linked(self.photos, 10)

    def fresh(self) -> Path:
        """Name a file or folder that does not exist yet."""
        return self.scratch / str(next(self._numbers))

    def linked(self, originals: list[Path], count: int) -> Path:
        return link_many(originals, self.fresh(), count)

    def run(self, images: Path, *options: object, workers: int = WORKERS, **environment: str) -> float:
        """Time `saljob run` into a new store."""
        words = "run", images, "--out", self.fresh(), "--workers", workers
        return command(*SALJOB, *words, *options, **environment)

    def start_up(self, *options: object, workers: int = WORKERS) -> float:
        return median(self.run(self.ten, *options, workers=workers) for _ in range(3))


def main(description: str | None, data: str, *parts: Callable[[Bench], None], **files: str) -> None:
    """Run the parts that the command line asks for. `data` and `files` say what its arguments mean."""
    by_name = {part.__name__: part for part in parts}
    parser = argparse.ArgumentParser(description=description)
    for name, meaning in {"data": data, **files}.items():
        parser.add_argument(name, type=lambda path: Path(path).resolve(), help=meaning)
    parser.add_argument("--only", nargs="+", choices=by_name, default=by_name)
    given = parser.parse_args()
    cv2.setNumThreads(1)
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(given.data, Path(scratch), {name: getattr(given, name) for name in files})
        for name in given.only:
            by_name[name](bench)
    bench.verdicts.exit()
