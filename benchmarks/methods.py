"""Each method's rate on one thread, against OpenCV's fine-grained saliency in the same run."""

import cProfile
import pstats
from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np
from skimage import color, measure, segmentation
from skimage import data as samples

import saliency_lib
from benchmarks.bench import DATA_SET, Bench, main
from benchmarks.common import peer, print_table, read, seconds_for_each
from saliency_lib.arrays import Bytes, Floats, resize
from saliency_lib.toolkit.colour import lab_planes
from saliency_lib.toolkit.photo import Photo
from saliency_lib.toolkit.regions import Regions
from saliency_lib.toolkit.segmentation import denoised, felzenszwalb, slic

_TURN = 25  # photos; we and the peer take turns, so that both meet the same machine
_EVERY = [name for name, method in saliency_lib.METHODS.items() if not method.inputs and not method.is_learned]
_TARGETS = {"w2ms": 3.5, "dsp": 3.6, "dsps": 4.7}
_STAGES = {
    "w2ms": {
        "halving, CIELab and SLIC": ["superpixels"],
        "Gaussians": ["fit_gaussians"],
        "W2 distances": ["wasserstein"],
        "clustering": ["soft_clusters"],
        "global and local saliency": ["global_saliency", "local_contrast"],
        "Saliency Flow": ["saliency_flow", "_flow"],
        "bilateral filter": ["smoothed"],
    },
    "dsp": {
        "halving, CIELab and SLIC": ["superpixels"],
        "graph-based segments": ["segments"],
        "features, histograms and chi-square": ["_distances"],
        "distribution prior": ["distribution_saliency"],
        "propagation": ["propagate"],
        "sigmoid and bilateral filter": ["sigmoid", "smoothed"],
    },
}


def all_methods(rgb: Bytes) -> list[Floats]:
    photo, methods = Photo(rgb), map(saliency_lib.METHODS.__getitem__, _EVERY)
    return [photo.full_size(method.analyse(photo, method.parameters())) for method in methods]


def rates(bench: Bench) -> None:
    functions: dict[str, Callable[[Bytes], Any]] = {name: getattr(saliency_lib, name) for name in _EVERY}
    functions |= {"refine": lambda rgb: saliency_lib.refine(rgb, rgb[..., 0]), "all": all_methods}
    for function in functions.values():
        function(read(bench.photos[0]))
    total: dict[str, float] = dict.fromkeys(["opencv", *functions], 0)
    with peer("opencv", "opencv-contrib-python-headless") as opencv:
        for start in range(0, len(bench.photos), _TURN):
            turn = bench.photos[start : start + _TURN]
            total["opencv"] += opencv(turn)
            photos = [*map(read, turn)]
            for name, function in functions.items():
                total[name] += seconds_for_each(function, photos)
    print(f"OpenCV: {1000 * total['opencv'] / len(bench.photos):.1f} ms a photo")
    for name in (*_EVERY, "refine"):
        detail = f"{1000 * total[name] / len(bench.photos):.2f} ms"
        bench.verdicts.at_least(
            f"{name} / OpenCV", total["opencv"] / total[name], _TARGETS.get(name, 2), detail
        )
    detail = f"{1000 * total['all'] / len(bench.photos):.1f} ms"
    bench.verdicts.at_most(
        "all / the sum of its parts", total["all"] / sum(total[name] for name in _EVERY), 1, detail
    )


def unusual_pictures(bench: Bench) -> None:
    photos = [*map(read, bench.photos[:40])]
    height, width = 300, 400
    nearly_flat = np.full((height, width, 3), 120, np.uint8)
    nearly_flat[0, 0] = 0  # a wholly flat picture takes no time at all
    kinds = {
        "textured": np.dstack([samples.gravel(), samples.grass(), samples.brick()])[:height, :width].copy(),
        "flat": nearly_flat,
        "noisy": np.random.default_rng(0).integers(0, 256, (height, width, 3), np.uint8),
        "panorama": np.hstack([resize(photo, (100, 150)) for photo in photos[:8]]),
    }
    usual = {name: seconds_for_each(getattr(saliency_lib, name), photos) / len(photos) for name in _EVERY}
    for kind, picture in kinds.items():
        ratios = {n: seconds_for_each(getattr(saliency_lib, n), [picture] * 10) / 10 / usual[n] for n in _EVERY}
        worst = max(ratios, key=ratios.__getitem__)
        detail = f"({worst}); w2ms {ratios['w2ms']:.1f}, dsp {ratios['dsp']:.1f}"
        bench.verdicts.at_most(f"{kind} / a photo, slowest method", ratios[worst], 3, detail)


def stages(bench: Bench) -> None:
    photos = [*map(read, bench.photos[:200])]
    for name, groups in _STAGES.items():
        getattr(saliency_lib, name)(photos[0])
        with cProfile.Profile() as profile:
            total = seconds_for_each(getattr(saliency_lib, name), photos)
        spent: Counter[str] = Counter()
        for (file, _line, function), timings in pstats.Stats(profile).stats.items():  # type: ignore[attr-defined]
            spent[function] += timings[3] * ("saliency_lib" in file)
        shares = {stage: sum(spent[function] for function in group) / total for stage, group in groups.items()}
        shares["the rest"] = 1 - sum(shares.values())
        print_table([name, "share"], [(stage, f"{share:.0%}") for stage, share in shares.items()])


def kernels(bench: Bench) -> None:
    """Check that each kernel which stands in for one of scikit-image's is worth its code."""
    photos = [Photo(read(path)) for path in bench.photos[:20]]
    labels = {photo: slic(photo.lab, 400, 20) for photo in photos}
    steps: dict[str, tuple[Callable[[Photo], object], Callable[[Photo], object]]] = {
        "CIELab": (lambda p: lab_planes(p.rgb), lambda p: color.rgb2lab(p.rgb)),
        "SLIC": (
            lambda p: slic(p.lab, 400, 20),
            lambda p: segmentation.slic(p.rgb, p.pixels // 400, 20, max_num_iter=4, convert2lab=False),
        ),
        "graph-based segments": (
            lambda p: felzenszwalb(denoised(p.half.rgb), 75, 60),
            lambda p: segmentation.felzenszwalb(p.half.rgb, 75, min_size=60),
        ),
        "region geometry": (
            lambda p: Regions(labels[p]),
            lambda p: measure.regionprops_table(labels[p] + 1, properties=["area", "centroid"]),
        ),
    }
    for step, both in steps.items():
        ours, theirs = (min(seconds_for_each(each, photos) for _ in range(2)) for each in both)
        detail = f"{1000 * ours / len(photos):.2f} against {1000 * theirs / len(photos):.1f} ms"
        bench.verdicts.at_least(f"{step} / scikit-image's", theirs / ours, 3, detail)


if __name__ == "__main__":
    main(__doc__, DATA_SET, rates, unusual_pictures, stages, kernels)
