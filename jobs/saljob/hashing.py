"""64-bit fingerprints. 0 is kept for "none"."""

import hashlib
import json
from collections.abc import Buffer

import xxhash


def name_key(name: str) -> int:
    """Hash a name to its key in the index, with the standard library so that any reader can do the same."""
    return int.from_bytes(hashlib.blake2b(name.encode(), digest_size=8).digest())


def digest(data: Buffer) -> int:
    """Hash bytes, or a contiguous array, to 64 bits."""
    return xxhash.xxh3_64_intdigest(data) or 1


def digest_file(path: str) -> int:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, xxhash.xxh3_64).intdigest() or 1


def digest_json(value: object) -> int:
    return digest(json.dumps(value, sort_keys=True).encode())
