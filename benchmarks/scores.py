"""Our scores against PySODMetrics: their agreement, and their time on one thread."""

from benchmarks.bench import Bench, main
from benchmarks.common import PYSODMETRICS, files_in, peer, read, seconds
from saliency_lib.arrays import Bytes
from saliency_lib.metrics import Tally, Truth, score


def tally(pairs: list[tuple[Bytes, Bytes]]) -> Tally:
    return sum((Tally.of(score(saliency, Truth(mask > 128))) for saliency, mask in pairs), Tally())


def against_pysodmetrics(bench: Bench) -> None:
    masks = {path.stem: path for path in files_in(bench.data / "masks")}
    with peer("pysodmetrics", *PYSODMETRICS) as pysodmetrics:
        for folder in files_in(bench.data / "maps"):
            paths = [(path, masks[path.stem]) for path in files_in(folder)]
            pairs = [(read(saliency, "L"), read(mask, "L")) for saliency, mask in paths]
            theirs, ours = pysodmetrics(paths), tally(pairs).scores()
            gap = max(abs(ours[name] - value) for name, value in theirs["scores"].items())
            bench.verdicts.at_most(f"{folder.name}: largest difference", gap, 1e-4)
            elapsed = seconds(tally, pairs)
            detail = f"{1000 * elapsed / len(pairs):.2f} against {1000 * theirs['seconds'] / len(pairs):.1f} ms"
            bench.verdicts.at_most(
                f"{folder.name}: time / PySODMetrics", elapsed / theirs["seconds"], 0.25, detail
            )


if __name__ == "__main__":
    main(__doc__, "a data set, with masks/ and maps/NAME/", against_pysodmetrics)
