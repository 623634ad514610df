"""The files that lie beside a photo and share its key, such as WebDataset's captions and labels."""

from collections import defaultdict

from saljob.datasets.addresses import Address
from saljob.datasets.archives import Archives
from saljob.datasets.dataset import Dataset
from saljob.datasets.members import Member
from saljob.datasets.names import extension
from saljob.datasets.sorter import READ, is_packed
from saljob.storage.location import archive_of


def sidecars_of(photos: Dataset[bytes], archives: Archives) -> dict[str, dict[str, Address]]:
    """Give each photo's sidecars' addresses, by their endings: 0001.txt for 0001.jpg. Pictures are none."""
    home, names = photos.folder, photos.names.tolist()
    files: dict[str, Address] = {
        each.name: each.address for each in archives.beside(home, names) if isinstance(each.address, Member)
    }
    if any(isinstance(address, str) for address in photos.addresses) and not archive_of(home):
        folders = {name.rpartition("/")[0] for name in photos.addresses if isinstance(name, str)}
        files |= {
            (name := f"{folder}/{child}".lstrip("/")): name
            for folder in folders
            for child in (home / folder).children()
        }
    by_key: dict[str, dict[str, Address]] = defaultdict(dict)
    for name, address in sorted(files.items()):
        key, ending = _split(name)
        is_sidecar = ending and extension(name) not in READ and not is_packed(name)
        if is_sidecar and (isinstance(address, Member) or home.find(name)):
            by_key[key][ending] = address
    return {name: by_key[key] for name in names if (key := _split(name)[0]) in by_key}


def _split(name: str) -> tuple[str, str]:
    folder, slash, file = name.rpartition("/")
    key, _, ending = file.partition(".")
    return folder + slash + key, ending
