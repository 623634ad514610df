"""What exported files are called."""

from collections import Counter
from collections.abc import Callable

from saljob.datasets.names import folded, stem
from saljob.datasets.pairing import Names
from saljob.hashing import name_key

_LONGEST_NAME = 255  # bytes


def file_names(images: Names, extension: str = "png") -> list[str]:
    """01.png for 01.jpg. Wherever that would collide, also on a disk that ignores case, 01.jpg.png; and where
    that would too, or is too long, a hash of the image's name ends it."""
    forms: list[Callable[[str], str]] = [stem, str, _hashed]
    chosen = [0] * len(images)
    names = [f"{stem(image)}.{extension}" for image in images]
    folders = Counter({folded(folder): 1 for folder in _folders_of(images)})
    while True:
        keys = [*map(folded, names)]
        counts = Counter(keys) + folders
        unfit = [
            i for i, key in enumerate(keys) if (counts[key] > 1 or _is_too_long(names[i])) and chosen[i] < 2
        ]
        if not unfit:
            return names
        for i in [i for i in unfit if not chosen[i]] or unfit:
            chosen[i] += 1
            names[i] = f"{forms[chosen[i]](images[i])}.{extension}"


def shard_keys(images: Names) -> list[str]:
    """WebDataset ends a sample's key at the first dot of its file's name."""
    keys = [stem(name) for name in file_names(images)]
    return [
        key if "." not in key.rpartition("/")[2] else _hashed(image, dot="_")
        for image, key in zip(images, keys)
    ]


def _hashed(image: str, dot: str = ".") -> str:
    folder, slash, name = image.rpartition("/")
    start = name.replace(".", dot).encode()[: _LONGEST_NAME - 25].decode(errors="ignore")
    return f"{folder}{slash}{start}~{name_key(image):016x}"


def _folders_of(images: Names) -> set[str]:
    deepest = {image.rpartition("/")[0] for image in images}
    return {folder.rsplit("/", up)[0] for folder in deepest for up in range(folder.count("/") + 1)}


def _is_too_long(name: str) -> bool:
    return len(name) > _LONGEST_NAME // 4 and len(name.rpartition("/")[2].encode()) > _LONGEST_NAME
