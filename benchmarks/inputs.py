"""What colour profiles and tar shards cost a job, and how near `--dry-run` comes."""

import tarfile

from PIL import Image

import saljob
from benchmarks.bench import DATA_SET, Bench, main
from benchmarks.common import large_photo, seconds

_LARGE_PHOTOS, _SMALL_PHOTOS, _SHARDS = 40, 2000, 4


def profiles(bench: Bench) -> None:
    profile = Image.open(bench.files["tagged"]).info["icc_profile"]
    photo = Image.open(large_photo(bench.photos, bench.scratch / "large.jpg", (4000, 3000)))
    took = []
    start_up = bench.start_up(workers=1)
    for number, tag in enumerate((None, profile)):
        photo.save(path := bench.scratch / f"{number}.jpg", quality=90, icc_profile=tag)
        took.append(bench.run(bench.linked([path], _LARGE_PHOTOS), workers=1) - start_up)
    bench.verdicts.at_most("a tagged 12 MP photo / an untagged one", took[1] / took[0], 1.2)


def shards_and_estimate(bench: Bench) -> None:
    loose, packed = bench.linked(bench.photos, _SMALL_PHOTOS), bench.fresh()
    packed.mkdir()
    for number in range(_SHARDS):
        with tarfile.open(packed / f"{number}.tar", "w", dereference=True) as shard:
            for path in sorted(loose.rglob("*.jpg"))[number::_SHARDS]:
                shard.add(path, path.relative_to(loose))
    estimate = saljob.run(loose, out=bench.fresh(), dry_run=True)["estimate"]
    took = seconds(saljob.run, loose, out=(store := bench.fresh()))
    size = sum(path.stat().st_size for path in store.rglob("*") if path.is_file())
    bench.verdicts.at_least(
        "rate from shards / from loose files", took / seconds(saljob.run, packed, out=bench.fresh()), 0.9
    )
    for what, ratio in {"time": estimate["seconds"] / took, "disk": estimate["bytes"] / size}.items():
        bench.verdicts.at_most(f"--dry-run's {what} is off by a factor of", max(ratio, 1 / ratio), 1.5)


if __name__ == "__main__":
    main(__doc__, DATA_SET, profiles, shards_and_estimate, tagged="a photo in Adobe RGB")
