"""Errors whose message is a sentence for the user."""

from collections.abc import Iterator
from contextlib import contextmanager

RESUMES = "what was finished is kept, and the same command resumes"
_BEFORE_TRACEBACK = "\n\nIt was raised here:\n"
CUT_SHORT = "the file is cut short (truncated)"
CAMERA_RAW = "camera RAW files are not read; convert them to JPEG or TIFF"


class SaljobError(Exception):
    """The command cannot start, or cannot go on. A traceback of the user's code may follow the sentence."""


class BadImage(Exception):
    """One image fails for this reason. The others are not affected."""

    traceback = ""  # of the user's code


class DamagedStore(SaljobError):
    """Part of a store is missing, or is not what was written."""


def with_traceback(sentence: str, traceback: str) -> str:
    return f"{sentence}{_BEFORE_TRACEBACK}{traceback}" if traceback else sentence


def sentence_and_traceback(error: SaljobError) -> tuple[str, str]:
    sentence, _, traceback = str(error).partition(_BEFORE_TRACEBACK)
    return sentence, traceback


def explain(error: Exception) -> str:
    """Word the reason why an image failed with `error`."""
    if isinstance(error, BadImage | SaljobError):
        return str(error)
    if isinstance(error, FileNotFoundError):
        return "the file is gone, or is a link to nothing"
    if isinstance(error, OSError):
        return f"cannot be read: {error.strerror or error}"
    if isinstance(error, MemoryError):
        return "ran out of memory"
    return f"{type(error).__name__}: {error}"


@contextmanager
def system_errors_explained() -> Iterator[None]:
    """Turn an OSError that stops a whole command into a SaljobError."""
    try:
        yield
    except OSError as error:
        place = f"cannot use {error.filename}: " if error.filename else ""
        raise SaljobError(f"{place}{error.strerror or error}") from error


def check_whole(name: str, value: int | None, allowed: range) -> None:
    if value is not None and value not in allowed:
        raise SaljobError(f"the {name} must be a whole number from {allowed[0]} to {allowed[-1]}, not {value}")
