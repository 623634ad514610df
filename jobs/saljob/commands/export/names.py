"""What exported files are called."""

import re
from collections import Counter
from collections.abc import Callable, Mapping
from functools import lru_cache

from saljob.datasets.names import extension, folded, stem
from saljob.datasets.pairing import Names
from saljob.datasets.sorter import READ
from saljob.hashing import name_key

_LONGEST_NAME = 255  # bytes
_LONGEST_ENDING = 5
_UNSAFE = re.compile(r"[\x00-\x1f\\]|^\.")  # in one part of a path
_SKIPPED_BY_WEBDATASET = re.compile(r"__[^/]*__($|/)")


def stems_of(images: Names, ending: str, published: Mapping[str, str], *, as_keys: bool = False) -> list[str]:
    """Name each image's file, less its `ending`: 01 for 01.jpg.

    An image keeps the stem that was `published` for it, and no other image gets that. Wherever a new one would
    collide, also on a disk that ignores case, it is 01.jpg; and where that would too, a hash ends it.
    """
    forms: list[Callable[[str], str]] = [_key, _hashed_key] if as_keys else [_plain, _whole, _hashed]
    new = [image for image in images if image not in published]
    stems, form = {image: forms[0](image) for image in new}, dict.fromkeys(new, 0)
    folders = () if as_keys else _folders_of([*stems.values(), *published.values()])
    taken = Counter(map(folded, [*folders, *(name + ending for name in published.values())]))
    while True:
        keys = {image: folded(name + ending) for image, name in stems.items()}
        counts = Counter(keys.values()) + taken
        unfit = [
            image
            for image, key in keys.items()
            if (counts[key] > 1 or _is_too_long(stems[image], _LONGEST_ENDING)) and form[image] < len(forms) - 1
        ]
        if not unfit:
            return [stems[image] if image in stems else published[image] for image in images]
        for image in [image for image in unfit if not form[image]] or unfit:
            form[image] += 1
            stems[image] = forms[form[image]](image)


def is_readable_key(key: str) -> bool:
    return not _SKIPPED_BY_WEBDATASET.match(key)


def _whole(image: str) -> str:
    """Make a path that stays inside its folder, whatever text the image's name is."""
    folder, slash, name = image.rpartition("/")
    return f"{_safe_folder(folder) if slash else ''}{_escaped(name)}"


def _plain(image: str) -> str:
    """Drop a picture's extension. The dot in an id such as 1.25 stays."""
    return stem(_whole(image)) if extension(image) in READ else _whole(image)


def _hashed(image: str, dot: str = ".") -> str:
    folder, slash, name = _whole(image).rpartition("/")
    return f"{folder}{slash}{_shortened(name.replace('.', dot), image)}"


def _key(image: str) -> str:
    """Make a sample's key.

    WebDataset ends it at the first dot of the file's name, and skips keys below `__x__`.
    """
    key = _plain(image)
    return _hashed_key(image) if "." in key.rpartition("/")[2] or not is_readable_key(key) else key


def _hashed_key(image: str) -> str:
    key = _hashed(image, dot="_")
    return key if is_readable_key(key) else f"%5F{key[1:]}"


@lru_cache(4096)
def _safe_folder(folder: str) -> str:
    parts = map(_escaped, folder.split("/"))
    return "".join(f"{_shortened(part, part) if _is_too_long(part) else part}/" for part in parts)


def _escaped(part: str) -> str:
    return _UNSAFE.sub(lambda found: f"%{ord(found[0]):02X}", part) or "%"


def _shortened(name: str, unique: str) -> str:
    return f"{name.encode()[: _LONGEST_NAME - 25].decode(errors='ignore')}~{name_key(unique):016x}"


def _folders_of(paths: Names) -> set[str]:
    deepest = {path.rpartition("/")[0] for path in paths}
    return {folder.rsplit("/", up)[0] for folder in deepest for up in range(folder.count("/") + 1)}


def _is_too_long(path: str, spare: int = 0) -> bool:
    return len(path) > _LONGEST_NAME // 5 and len(path.rpartition("/")[2].encode()) + spare > _LONGEST_NAME
