"""ONNX Runtime sessions: on one thread, or on a GPU and never quietly anywhere else."""

import ctypes
import os
from collections.abc import Mapping
from typing import Any

from numpy.typing import NDArray

# ONNX Runtime sends telemetry unless this is set before it loads. Its own switch leaves part of that on.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime

type Session = onnxruntime.InferenceSession

_CPU, _CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"
_FATAL_ONLY = 4  # every error is raised too


class Unavailable(RuntimeError):
    """This machine lacks something that a network needs. The message completes "this machine …"."""


def open_session(
    model: bytes,
    gpu: int | None = None,
    weights: Mapping[str, NDArray[Any]] | None = None,
    *,
    is_ours: bool = True,
) -> Session:
    """Open an ONNX Runtime session.

    `gpu` counts round the visible ones. `weights` are those that the model leaves to another file.
    """
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.enable_mem_pattern = is_ours  # it is a little quicker, and doubles the memory of a large graph
    options.log_severity_level = _FATAL_ONLY
    values = [onnxruntime.OrtValue.ortvalue_from_numpy(weight) for weight in (weights or {}).values()]
    if weights:
        options.add_external_initializers(list(weights), values)
    if gpu is not None:
        onnxruntime.preload_dlls()  # CUDA and cuDNN from pip's wheels are found only so
    provider = _CPU if gpu is None else (_CUDA, {"device_id": gpu % count_gpus()})
    session = onnxruntime.InferenceSession(model, options, [provider], enable_fallback=False)
    if gpu is not None and _CUDA not in session.get_providers():
        raise Unavailable("cannot load ONNX Runtime's CUDA provider; check that CUDA and cuDNN are installed")
    session.weights = values  # it may go on reading them
    return session


def count_gpus() -> int:
    """Count the GPUs that CUDA_VISIBLE_DEVICES leaves, or raise Unavailable if none can be used."""
    if _CUDA not in onnxruntime.get_available_providers():
        raise Unavailable(
            "has no CUDA provider in its ONNX Runtime; the two builds share files, so run "
            "`pip uninstall -y onnxruntime onnxruntime-gpu`, and then "
            "`pip install 'onnxruntime-gpu[cuda,cudnn]'`"
        )
    count = ctypes.c_int()
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        raise Unavailable("has no NVIDIA driver") from None
    if driver.cuInit(0) or driver.cuDeviceGetCount(ctypes.byref(count)) or not count.value:
        raise Unavailable("has no visible GPU")
    return count.value
