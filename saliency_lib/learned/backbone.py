"""DINOv2-small's weights, the one thing that is ever downloaded."""

import hashlib
import os
from pathlib import Path
from typing import Any

from numpy.typing import NDArray
from safetensors.numpy import load

from saliency_lib.catalogue import WEIGHTS
from saliency_lib.learned.runtime import Session, Unavailable, open_session

os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"  # or the hub's client makes requests of its own

FOLDER_VARIABLE = "SALJOB_BACKBONE"
_REPOSITORY, _FILE = "facebook/dinov2-small", "model.safetensors"
_REVISION = "ed25f3a31f01632728cabb09d1542f84ab7b0056"
_SHA256 = "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1"
_DAY = 86_400


def backbone_session(folder: str | None = None, gpu: int | None = None) -> Session:
    """Open DINOv2. On a processor, its products are in 8 bits."""
    graph = WEIGHTS / ("dinov2-8-bit.onnx" if gpu is None else "dinov2-float.onnx")
    return open_session(graph.read_bytes(), gpu, backbone_weights(folder))


def backbone_weights(folder: str | None = None) -> dict[str, NDArray[Any]]:
    """Load the backbone from `folder` or $SALJOB_BACKBONE if one is named, and else from the hub's cache."""
    folder = folder or os.environ.get(FOLDER_VARIABLE)
    path = Path(folder, _FILE) if folder else _cached() or _downloaded()
    if not path.is_file():
        raise Unavailable(f"has no {path}, which net_large needs; {_advice()}")
    data = path.read_bytes()
    if hashlib.sha256(data).hexdigest() != _SHA256:
        raise Unavailable(f"has a damaged or different file at {path.resolve()}; delete it, or {_advice()}")
    unused = ("embeddings.mask_token", "layernorm.weight", "layernorm.bias")
    return {name: weight for name, weight in load(data).items() if name not in unused}


def needs_download(folder: str | None = None) -> bool:
    return not (folder or os.environ.get(FOLDER_VARIABLE) or _cached())


def from_hub(repository: str, file: str, revision: str | None = None) -> Path:
    """Download a public file once. The hub's client shows progress, and locks out other processes."""
    from huggingface_hub import constants, hf_hub_download

    # Users of slow mirrors set this to "never", and a wait of over 24 days overflows the client's poll.
    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, _DAY)
    return Path(hf_hub_download(repository, file, revision=revision, token=False))


def _cached() -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    found = try_to_load_from_cache(_REPOSITORY, _FILE, revision=_REVISION)
    return Path(found) if isinstance(found, str) else None


def _downloaded() -> Path:
    try:
        return from_hub(_REPOSITORY, _FILE, _REVISION)
    except Exception as error:  # the hub and its HTTP library have many kinds
        raise Unavailable(
            f"cannot download net_large's backbone ({type(error).__name__}); {_advice()}"
        ) from None


def _advice() -> str:
    url = f"https://huggingface.co/{_REPOSITORY}/resolve/{_REVISION}/{_FILE}"
    return f"put {url} into a folder, and name that with --backbone or ${FOLDER_VARIABLE}"
