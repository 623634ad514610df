"""Data, timing and peers for all benchmarks."""

import json
import os
import subprocess
import sys
import time
import venv
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image

from saliency_lib.arrays import Bytes

SALJOB = [sys.executable, "-m", "saljob"]
# It pins libraries that have no build for this Python, and works with today's.
PYSODMETRICS = "--no-deps pysodmetrics==1.6.2", "opencv-python-headless scikit-image scikit-learn"
_HERE = Path(__file__).parent


def files_in(folder: Path) -> list[Path]:
    return sorted(folder.iterdir())


def read(path: Path, mode: str = "RGB") -> Bytes:
    return np.asarray(Image.open(path).convert(mode))


def seconds(work: Callable[..., object], *given: Any, **options: Any) -> float:
    started = time.perf_counter()
    work(*given, **options)
    return time.perf_counter() - started


def seconds_for_each(work: Callable[[Any], object], items: Iterable[Any]) -> float:
    started = time.perf_counter()
    for item in items:
        work(item)
    return time.perf_counter() - started


def command(*words: object, **environment: str) -> float:
    """Run a command, which must succeed, and give the seconds that it took."""
    options: dict[str, Any] = {"check": True, "capture_output": True, "env": {**os.environ, **environment}}
    return seconds(subprocess.run, [*map(str, words)], **options)


def link_many(originals: Sequence[Path], folder: Path, count: int) -> Path:
    """Make `count` hard links to copies of `originals`, taken in turn, a thousand to a subfolder."""
    copies: list[Path] = []
    for i in range(count):
        original = originals[i % len(originals)]
        target = folder / f"{i // 1000:04}" / f"{i:07}{original.suffix}"
        if i % 1000 == 0:
            target.parent.mkdir(parents=True)
        if i < len(originals):
            target.write_bytes(original.read_bytes())
            copies.append(target)
        else:
            target.hardlink_to(copies[i % len(originals)])
    return folder


def large_photo(photos: list[Path], path: Path, size: tuple[int, int] = (6000, 4000)) -> Path:
    """Write a JPEG with a camera's grain, enlarged from a small photo."""
    pixels = cv2.resize(read(photos[0]), size, interpolation=cv2.INTER_CUBIC)
    grain = np.random.default_rng(0).integers(0, 7, pixels.shape, np.uint8)
    Image.fromarray(cv2.add(pixels, grain)).save(path, quality=90)
    return path


@contextmanager
def peer(name: str, *installs: str) -> Iterator[Callable[[Any], Any]]:
    """Call a function of peers.py in an environment of its own, since the peers' packages clash with ours."""
    home = _HERE / ".peers" / f"{name}-{sys.implementation.cache_tag}"
    if not (home / "ready").exists():
        venv.create(home, with_pip=True, clear=True)
        for words in ("pillow", *installs):
            subprocess.run([home / "bin/pip", "install", "--quiet", *words.split()], check=True)
        (home / "ready").touch()
    program = [str(home / "bin/python"), str(_HERE / "peers.py"), name]
    with subprocess.Popen(program, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:

        def call(request: Any) -> Any:
            assert process.stdin and process.stdout
            print(json.dumps(request, default=str), file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())

        yield call


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a table in Markdown, as the docs have them."""
    for row in (header, ["---"] * len(header), *rows):
        print(f"| {' | '.join(map(str, row))} |", flush=True)
    print()
