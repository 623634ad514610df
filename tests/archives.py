"""Archives as img2dataset and zip tools write them."""

import io
import tarfile
import zipfile


def tar(files, mode="w"):
    with tarfile.open(fileobj=(file := io.BytesIO()), mode=mode) as archive:
        for name, data in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return file.getvalue()


def zipped(files, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(file := io.BytesIO(), "w", method) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return file.getvalue()


def files_of(folder, prefix=""):
    """Not in the order of their names, as a shard's seldom are."""
    return {prefix + path.name: path.read_bytes() for path in sorted(folder.iterdir(), reverse=True)}
