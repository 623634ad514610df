"""Zarr groups and arrays that appear whole or not at all, and that never read as zeros when damaged."""

import asyncio
import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import zarr
from numpy.typing import NDArray
from zarr.abc.store import RangeByteRequest, SuffixByteRequest
from zarr.codecs import Crc32cCodec, ZstdCodec
from zarr.storage import MemoryStore, StorePath

from saljob.errors import RESUMES, DamagedStore, SaljobError
from saljob.storage.folder import WHOLE, Folder

METADATA = "zarr.json"
_FUSED_PIPELINE = "zarr.core.codec_pipeline.FusedCodecPipeline"
_borrowing_settings = threading.Lock()
type Attributes = dict[str, Any]


@contextmanager
def _fused() -> Iterator[None]:
    """Give the arrays that are opened in this block Zarr's synchronous pipeline, which halves its overhead.

    Zarr takes the choice only from its global settings, so those are borrowed for the moment.
    """
    with _borrowing_settings, zarr.config.set({"codec_pipeline.path": _FUSED_PIPELINE}):
        yield


def shard_name(dimensions: int) -> str:
    return "c" + ".0" * dimensions


def write(folder: Folder, name: str, data: bytes | memoryview) -> None:
    try:
        folder.write(name, data)
    except OSError as error:
        raise SaljobError(f"cannot write to {folder}: {error.strerror or error}; {RESUMES}") from None


def write_group(folder: Folder, attributes: Attributes) -> None:
    _write_metadata(folder, {"zarr_format": 3, "node_type": "group", "attributes": attributes})


def write_array(
    folder: Folder, values: NDArray[Any], chunk: int, attributes: Attributes, axes: list[str]
) -> None:
    """Write an array as one shard, in chunks of `chunk` along the first axis.

    Zarr writes metadata first and reads a missing shard as zeros, so a killed write would look like a black
    map. Here the shard is encoded in memory and the metadata goes last.
    """
    memory: dict[str, Any] = {}
    with _fused():
        array = zarr.create_array(
            MemoryStore(memory),
            shape=values.shape,
            dtype=values.dtype,
            dimension_names=axes,
            chunks=(chunk, *values.shape[1:]),
            shards=(-(-len(values) // chunk) * chunk, *values.shape[1:]),
            compressors=[ZstdCodec(level=1), Crc32cCodec()],
            chunk_key_encoding={"name": "default", "separator": "."},
            config={"write_empty_chunks": True},
        )
    array[...] = values
    shard = shard_name(values.ndim)
    write(folder, shard, memoryview(memory[shard].as_numpy_array()))
    _write_metadata(folder, {**json.loads(memory[METADATA].to_bytes()), "attributes": attributes})


def _write_metadata(folder: Folder, metadata: Attributes) -> None:
    write(folder, METADATA, json.dumps(metadata, separators=(",", ":")).encode())


def read_metadata(folder: Folder) -> Attributes:
    try:
        metadata = json.loads(folder.read(METADATA), parse_constant=str)
        dict(metadata["attributes"])
    except FileNotFoundError, NotADirectoryError:
        raise DamagedStore(f"{folder}/{METADATA} is missing") from None
    except ValueError, KeyError, TypeError:
        raise DamagedStore(f"{folder}/{METADATA} is damaged") from None
    return metadata


def read_attributes(folder: Folder) -> Attributes:
    """Read a group's or an array's attributes; none if its metadata is missing or damaged."""
    try:
        return read_metadata(folder)["attributes"]
    except DamagedStore:
        return {}


class StoredArray:
    """A Zarr array to read. Callers check what they get, since a missing shard still gives zeros."""

    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self._metadata = read_metadata(folder)
        self.attributes: Attributes = self._metadata.pop("attributes")
        self._array: zarr.Array[Any] | None = None

    def __getitem__(self, selection: Any) -> NDArray[Any]:
        try:
            if self._array is None:
                with _fused():
                    self._array = zarr.Array.from_dict(StorePath(_FolderStore(self._folder)), self._metadata)
            return np.asarray(self._array[selection])
        except (ValueError, TypeError, LookupError) as error:  # a failed checksum, or senseless metadata
            raise DamagedStore(f"{self._folder} is damaged ({type(error).__name__})") from None


class _FolderStore(MemoryStore):
    """Lets Zarr read through our folder, so that a read that fails for a passing reason is a plain OSError."""

    def __init__(self, folder: Folder) -> None:
        super().__init__(read_only=True)
        self._folder = folder

    async def get(self, key: str, prototype: Any = None, byte_range: Any = None) -> Any:
        return await asyncio.to_thread(self.get_sync, key, prototype=prototype, byte_range=byte_range)

    def get_sync(self, key: str, *, prototype: Any = None, byte_range: Any = None) -> Any:
        span = WHOLE
        if isinstance(byte_range, RangeByteRequest):
            span = slice(byte_range.start, byte_range.end)
        elif isinstance(byte_range, SuffixByteRequest):
            span = slice(-byte_range.suffix, None)
        try:
            return prototype.buffer.from_bytes(self._folder.read(key, span))
        except FileNotFoundError:
            return None
