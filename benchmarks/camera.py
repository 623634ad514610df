"""Commands on 12 MP photos: time per photo on one worker, less start-up, against Pillow's decoding of it."""

import io
from collections.abc import Callable
from pathlib import Path

from PIL import Image

import saljob
from benchmarks.bench import Bench, main
from benchmarks.common import (
    SALJOB,
    command,
    large_photo,
    link_many,
    seconds_for_each,
)

_FEW, _MANY = 8, 72  # photos; the difference of two runs leaves the start-up out
_SIZE = 4000, 3000


def commands(bench: Bench) -> None:
    originals = [large_photo(bench.photos[i:], bench.scratch / f"{i}.jpg", _SIZE) for i in range(_FEW)]
    files = [path.read_bytes() for path in originals]
    folders = {n: link_many(originals, bench.scratch / f"photos{n}", n) for n in (_FEW, _MANY)}
    stores = {n: bench.scratch / f"net{n}.zarr" for n in folders}
    for n, folder in folders.items():
        saljob.run(folder, "net", stores[n])
    saljob.run(folders[_FEW], "w2ms", bench.scratch / "compiled.zarr")

    def decoding() -> float:
        return seconds_for_each(lambda file: Image.open(io.BytesIO(file)).load(), files) / _FEW

    def check(what: str, target: float, words: Callable[[int, Path], list[object]]) -> None:
        before = decoding()
        few, many = (command(*SALJOB, *words(n, bench.fresh()), "--workers", 1) for n in folders)
        ours, theirs = (many - few) / (_MANY - _FEW), (before + decoding()) / 2
        detail = f"{1000 * ours:.0f} against {1000 * theirs:.0f} ms"
        bench.verdicts.at_most(f"{what} / Pillow's decoding", ours / theirs, target, detail)

    check("run net", 1, lambda n, out: ["run", folders[n], "--method", "net", "--out", out])
    check("run w2ms", 0.8, lambda n, out: ["run", folders[n], "--method", "w2ms", "--out", out])
    check("crop at 256", 0.6, lambda n, out: ["export", stores[n], out, "--as", "crop", "--size", 256])
    check("cut-out at 1600", 3.5, lambda n, out: ["export", stores[n], out, "--as", "cutout", "--size", 1600])
    check("table", 0.2, lambda n, out: ["table", stores[n], f"{out}.csv"])
    stored = sum(path.stat().st_size for path in stores[_MANY].rglob("*") if path.is_file())
    bench.verdicts.at_most("a stored net map, KB", stored / _MANY / 1000, 250)


if __name__ == "__main__":
    main(__doc__, "a data set, whose images/ are enlarged to 12 MP", commands)
