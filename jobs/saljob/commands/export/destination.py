"""An export's folder: which of its files are ours, and the writes that keep that record true."""

from collections.abc import Iterable, Sequence
from contextlib import suppress

from saljob.commands.export.packing import with_keys
from saljob.datasets.manifest import (
    MANIFEST,
    Exported,
    Manifest,
    claim,
    clear_journal,
    journal_of,
    read_manifest,
    write_manifest,
)
from saljob.errors import SaljobError
from saljob.hashing import digest
from saljob.storage.folder import Folder
from saljob.storage.local import partial_name


def check_place(target: Folder, store: Folder, homes: Iterable[Folder], images: Sequence[str]) -> set[str]:
    """Give the store's `images` that lie in the target, by their names there. `homes` are where they start."""
    if store.holds(target):
        raise SaljobError(f"{target} is inside the store; choose another folder")
    inside: set[str] = set()
    for home in homes:
        if home.holds(target):
            below = home.prefix_of(target)
            inside |= {name.removeprefix(below) for name in images if name.startswith(below)}
            if inside and not target.find(MANIFEST):
                raise SaljobError(f"{target} holds source images; choose another folder")
        elif target.holds(home):
            above = target.prefix_of(home)
            inside |= {above + name for name in images}
    return inside


class Destination:
    """The folder that an export writes to. Creating this object only reads it."""

    def __init__(self, folder: Folder, photos: set[str]) -> None:
        """Read what the folder holds.

        `photos` are files that the store takes for its images, and so are no longer an export's.
        """
        self.folder = folder
        self.sizes = {file.name: file.size for file in folder.walk()}
        manifest = read_manifest(folder) if MANIFEST in self.sizes else Manifest("", {})
        if manifest is None:
            raise SaljobError(f"{folder} holds an export of saljob 0.1; choose another folder")
        self._saved = manifest
        claims, self._tokens = journal_of(folder)
        files = dict(manifest.files)
        for file in claims.keys() & self.sizes.keys():
            if settled := self._which([*claims[file], *filter(None, [files.get(file)])]):
                files[file] = settled
        for file in [file for file, entry in files.items() if not entry.maps and file in self.sizes]:
            if not files[file].is_in(folder, self.sizes[file]):
                del files[file]
        self.manifest = manifest._replace(
            files={file: self._with_keys(entry) for file, entry in files.items() if file not in photos}
        )

    def begin(self, manifest: Manifest) -> None:
        """Settle what a killed export left, and say whose folder this is."""
        ours = {partial_name(token) for token in self._tokens}
        for file in self.sizes if ours else ():
            if file.rpartition("/")[2] in ours:
                self.folder.delete(file)
        self.save(manifest)

    def write(self, file: str, data: bytes) -> Exported:
        """Write a file that lists others, unless it is there already."""
        entry = Exported(file, len(data), digest(data), [])
        if file not in self.sizes or self.manifest.files.get(file) != entry:
            self.folder.write(file, data, token=claim(self.folder, [entry]))
        return entry

    def delete(self, entry: Exported) -> None:
        """Delete a file, unless someone has changed it."""
        with suppress(FileNotFoundError, NotADirectoryError):
            if (
                self.folder.holds(self.folder / entry.file)
                and digest(self.folder.read(entry.file)) == entry.content
            ):
                self.folder.delete(entry.file)

    def save(self, manifest: Manifest) -> None:
        if manifest != self._saved:
            write_manifest(self.folder, manifest)
            self._saved = manifest._replace(files=dict(manifest.files))
        clear_journal(self.folder)

    def _which(self, claims: list[Exported]) -> Exported | None:
        """Find the claim, of several on one file, that was carried out last."""
        file = claims[0].file
        fitting = [entry for entry in claims if entry.size == self.sizes[file]]
        if not self.sizes[file]:  # a power cut can leave a file empty
            return claims[0]
        if len(fitting) > 1:
            content = digest(self.folder.read(file))
            return next((entry for entry in fitting if entry.content == content), None)
        return next((entry for entry in fitting if entry.is_in(self.folder, entry.size)), None)

    def _with_keys(self, entry: Exported) -> Exported:
        """Read the keys of a shard's samples from it, where an earlier release has not recorded them."""
        if entry.file.endswith(".tar") and entry.maps[0].key is None:
            data = self.folder.read(entry.file) if entry.file in self.sizes else b""
            return entry._replace(maps=with_keys(entry.maps, data))
        return entry
