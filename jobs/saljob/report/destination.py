"""Where a report may go."""

import os

from saljob.errors import SaljobError
from saljob.storage.folder import Location
from saljob.storage.local import LocalFolder
from saljob.storage.location import folder_at

PAGE = "index.html"
FIGURES = ("pr_curves", "f_curves", "roc_curves", "bars")
_TABLES = ("summary.json", "summary.csv", "summary.tex", "per_image.csv", "curves.csv")
FILES = (PAGE, *_TABLES, *(f"{figure}.{kind}" for figure in FIGURES for kind in ("pdf", "svg")))
SIGNATURE = b'<meta name="generator" content="saljob">'


def report_folder(location: Location | None) -> LocalFolder | None:
    """Checked before any work, so that a long run does not end in this error."""
    if location is None:
        return None
    folder = folder_at(location)
    if not isinstance(folder, LocalFolder):
        raise SaljobError("a report goes to a local folder, not to a URL")
    nearest = folder.location
    while not os.path.exists(nearest):
        nearest = os.path.dirname(nearest)
    if not os.path.isdir(nearest) or not os.access(nearest, os.W_OK):
        raise SaljobError(f"cannot write a report to {folder}: {nearest} is not a writable folder")
    ours = folder.find(PAGE) and SIGNATURE in folder.read(PAGE)
    if not ours and (taken := next(filter(folder.find, FILES), None)):
        raise SaljobError(f"{folder}/{taken} exists and is not from a saljob report; choose another folder")
    return folder
