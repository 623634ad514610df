"""Anyone's ONNX file as a method."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import onnx

from saliency_lib.learned.feed import IMAGENET_DEVIATION, IMAGENET_MEAN, Feed
from saliency_lib.learned.network import Network
from saliency_lib.learned.runtime import Unavailable, open_session
from saljob.errors import SaljobError
from saljob.hashing import digest
from saljob.methods.networks import NetworkMethod

_IMAGENET = {"mean": IMAGENET_MEAN, "deviation": IMAGENET_DEVIATION}
_SIDES = range(16, 4097)
_TRIAL_SIDE = 256
_U2NET_SIDE, _U2NET_OUTPUTS, _LARGE_SIDE = 320, 7, 1024


@dataclass(frozen=True, kw_only=True)
class OnnxModel(NetworkMethod):
    """Its version is a hash of its graph and weights. A default of None has to be given."""

    path: str
    layout: Feed  # as far as the graph fixes it; a side of 0 is free

    @classmethod
    def named(cls, name: str, path: str, on_gpu: bool) -> OnnxModel:
        if not os.path.isfile(path):
            raise SaljobError(f"there is no model at {path}")
        with _refusing(path):
            model = onnx.load(path)
            session = open_session(data := model.SerializeToString())
            layout = _layout_of(session)
            defaults = _defaults_of(model, layout, _gives_logits(session, layout))
        path = os.path.abspath(path)
        return cls(name=name, version=digest(data), defaults=defaults, on_gpu=on_gpu, path=path, layout=layout)

    def checked(self, values: dict[str, Any]) -> dict[str, Any]:
        values = self.defaults | values
        if missing := [name for name, value in values.items() if value is None]:
            examples = {"side": _U2NET_SIDE, **{name: _spelled(value) for name, value in _IMAGENET.items()}}
            wanted = " ".join(f"--set {name}={examples[name]}" for name in missing)
            raise ValueError(f"its graph does not tell its {' or '.join(missing)}; give yours, as in {wanted}")
        if all(self.layout.shape) and values["side"] != self.defaults["side"]:
            raise ValueError(f"its graph fixes the side at {self.defaults['side']}")
        if not isinstance(values["side"], int) or values["side"] not in _SIDES:
            raise ValueError(f"side must be a whole number from {_SIDES[0]} to {_SIDES[-1]}")
        if not isinstance(values["logits"], bool):
            raise ValueError("logits must be true or false")
        return values | {name: _spelled(_channels(name, values[name])) for name in _IMAGENET}

    def network(self, gpu: int | None) -> Network:
        if not os.path.isfile(self.path):
            raise SaljobError(f"cannot see the model at {self.path}; copy it there")
        with _refusing(self.path):
            data = onnx.load(self.path).SerializeToString()
            if digest(data) != self.version:
                raise SaljobError(f"has another model at {self.path} than the driver")
            session = open_session(data, gpu)
        values = self.defaults | self.changes
        scaling: Any = {name: _channels(name, values[name]) for name in _IMAGENET}
        feed = replace(_sized(self.layout, values["side"]), logits=values["logits"], **scaling)
        return Network([session], feed, is_ours="second_look" in session.get_modelmeta().custom_metadata_map)


@contextmanager
def _refusing(path: str) -> Iterator[None]:
    try:
        yield
    except SaljobError, Unavailable:
        raise
    except Exception as error:  # protobuf, ONNX and its runtime each have their own kinds
        why = " ".join(str(error).split())[:200].rstrip(".")
        raise SaljobError(f"{path} is not an ONNX model that turns a picture into a map: {why}") from None


def _layout_of(session: Any) -> Feed:
    inputs = session.get_inputs()
    shape = [length if isinstance(length, int) else 0 for length in inputs[0].shape] if len(inputs) == 1 else []
    dtype = {"tensor(float)": "float32", "tensor(float16)": "float16"}.get(inputs[0].type) if shape else None
    if len(shape) != 4 or 3 not in (shape[1], shape[3]) or not dtype:
        takes = " and ".join(f"{each.type} {each.shape}" for each in inputs) or "nothing"
        raise ValueError(f"it takes {takes}, not one RGB picture in floats")
    height, width = shape[2:] if shape[1] == 3 else shape[1:3]
    return Feed((height, width), channels_last=shape[1] != 3, dtype=dtype)


def _sized(layout: Feed, side: int) -> Feed:
    return replace(layout, shape=(layout.shape[0] or side, layout.shape[1] or side))


def _gives_logits(session: Any, layout: Feed) -> bool:
    """By a trial on coloured blocks, which also shows that the model runs."""
    feed = replace(_sized(layout, _TRIAL_SIDE), mean=IMAGENET_MEAN, deviation=IMAGENET_DEVIATION)
    rows, columns = np.indices(feed.shape) * 4 // np.reshape(feed.shape, (2, 1, 1))
    corners = (4 * rows + columns)[..., None] >> np.arange(3) & 1
    found = Network([session], feed).output(corners.astype(np.uint8) * np.uint8(255))
    if found.ndim != 2:
        raise ValueError(f"its first output has the shape {session.get_outputs()[0].shape}")
    return bool(found.min() < -0.01 or found.max() > 1.01)


def _defaults_of(model: onnx.ModelProto, layout: Feed, logits: bool) -> dict[str, Any]:
    """Ours say how they are fed. The others are known by their family's traits."""
    stated = {entry.key: entry.value for entry in model.metadata_props}
    side = max(layout.shape) or None
    scaling: dict[str, Any] = dict.fromkeys(_IMAGENET)
    has_attention = any(node.op_type in ("Softmax", "Attention") for node in model.graph.node)
    if stated.keys() >= _IMAGENET.keys():
        scaling = {name: _channels(name, stated[name]) for name in _IMAGENET}
    elif not logits and (side == _U2NET_SIDE or len(model.graph.output) == _U2NET_OUTPUTS):
        side, scaling = side or _U2NET_SIDE, _IMAGENET  # U²-Net
    elif (side == _LARGE_SIDE and (logits or has_attention)) or (logits and has_attention):
        side, scaling = side or _LARGE_SIDE, _IMAGENET  # BiRefNet
    elif side == _LARGE_SIDE:
        scaling = {"mean": (0.5,), "deviation": (1,)}  # IS-Net
    return {
        "side": side,
        **{name: value and _spelled(value) for name, value in scaling.items()},
        "logits": logits,
        "sharp": False,
    }


def _channels(name: str, value: Any) -> tuple[float, ...]:
    """Of a number, three numbers, or their text with commas."""
    try:
        numbers = np.array(value.strip("[]()").split(",") if isinstance(value, str) else value, float).reshape(
            -1
        )
    except ValueError, TypeError:
        numbers = np.empty(0)
    if (
        len(numbers) not in (1, 3)
        or not np.isfinite(numbers).all()
        or (name == "deviation" and numbers.min() <= 0)
    ):
        raise ValueError(
            f"{name} must be one number or three, as in {_spelled(_IMAGENET[name])}, not {value!r}"
        )
    return tuple(numbers.tolist()) if np.ptp(numbers) else (float(numbers[0]),)


def _spelled(numbers: tuple[float, ...]) -> str:
    return ",".join(f"{number:.8g}" for number in numbers)
