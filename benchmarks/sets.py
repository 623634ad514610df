"""`eval` of five methods on several data sets at once, against the same evaluations one by one."""

from collections.abc import Callable
from itertools import product
from pathlib import Path
from statistics import median

import saljob
from benchmarks.bench import WORKERS, Bench, Verdicts, main
from benchmarks.common import SALJOB, command, seconds

_METHODS = ["w2ms", "dsp", "dsps", "mr", "ft"]


def through_command(source: str, masks: str) -> float:
    return command(*SALJOB, "eval", source, "--masks", masks, "--workers", WORKERS)


def through_python(source: str, masks: str) -> float:
    return seconds(saljob.evaluate, source, masks, workers=WORKERS)


def compare(evaluate: Callable[[str, str], float], data: Path, stores: Path, verdicts: Verdicts) -> None:
    def took(source: str, data_set: str) -> float:
        return median(evaluate(f"{stores}/{source}", f"{data}/{data_set}/masks") for _ in range(3))

    sets = [store.stem for store in sorted(stores.glob("*.zarr"))]
    start_up = took("two", sets[0])
    together = took("{set}.zarr", "{set}") - start_up
    splits = {
        "set": [(f"{name}.zarr", name) for name in sets],
        "set and method": [(f"{name}.zarr/{method}", name) for name, method in product(sets, _METHODS)],
    }
    for split, parts in splits.items():
        apart = sum(took(*part) - start_up for part in parts)
        what = f"eval {evaluate.__name__} / its parts by {split}, less start-ups"
        verdicts.at_most(what, together / apart, 1.1, f"{together:.2f} against {apart:.2f} s")


def several_sets(bench: Bench) -> None:
    data, stores = bench.data, bench.scratch
    made = saljob.run(f"{data}/{{set}}/images", _METHODS, f"{stores}/{{set}}.zarr")
    saljob.run(data / min(made["sets"]) / "images", "ft", stores / "two", limit=2)
    for interface in (through_command, through_python):
        compare(interface, data, stores, bench.verdicts)


if __name__ == "__main__":
    main(__doc__, "a folder of data sets, each with images/ and masks/", several_sets)
