"""Anyone's ONNX file as a method."""

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
import psutil

from saliency_lib.learned.feed import IMAGENET_DEVIATION, IMAGENET_MEAN, Feed
from saliency_lib.learned.network import Network, channels_first
from saliency_lib.learned.runtime import Unavailable, open_session
from saljob.engine.task import USUAL_MEMORY
from saljob.errors import SaljobError
from saljob.hashing import digest
from saljob.methods.networks import NetworkMethod
from saljob.methods.onnx_graph import Family, family_of, layout_of, load_model

if TYPE_CHECKING:
    from saliency_lib.learned.runtime import Session

_IMAGENET = {"mean": IMAGENET_MEAN, "deviation": IMAGENET_DEVIATION}
_SIDES = range(16, 4097)
_TRIAL_SIDE, _USUAL_SIDE = 256, 320
_SMALLEST_MAP = 8  # pixels a side


class Output(NamedTuple):
    """What a trial on coloured blocks shows of an output that could be a map."""

    name: str
    shape: tuple[int, ...]  # channels, height and width
    are_logits: bool


@dataclass(frozen=True, kw_only=True)
class OnnxModel(NetworkMethod):
    """A user's ONNX model, whose version is a hash of its graph and weights.

    A default of None has to be given.
    """

    path: str
    content: int
    family: str | None
    layout: Feed
    outputs: dict[int, Output]  # by number
    bytes_per_pixel: float  # of its input, that it needs as it runs

    @classmethod
    def named(cls, name: str, path: str, on_gpu: bool) -> OnnxModel:
        if not os.path.isfile(path):
            raise SaljobError(f"there is no model at {path}")
        with _refusing(path):
            model = load_model(path := os.path.abspath(path))
            session = open_session(data := model.SerializeToString(), is_ours=False)
            layout = layout_of(session)
            stated = {entry.key: entry.value for entry in model.metadata_props}
            family = family_of(model, os.path.basename(path))
            if stated.keys() >= _IMAGENET.keys():  # as ours do
                family = Family("its own metadata", 0, *(_channels(key, stated[key]) for key in _IMAGENET))  # type: ignore[arg-type]
            outputs, bytes_per_pixel = _trial(session, layout)
        defaults = _defaults_of(family, layout, outputs)
        return cls(
            name=name,
            version=digest(data) + (defaults["output"] or 0),  # an earlier release always took the first
            defaults=defaults,
            on_gpu=on_gpu,
            path=path,
            content=digest(data),
            family=family and family.known_by,
            layout=layout,
            outputs=outputs,
            bytes_per_pixel=bytes_per_pixel,
        )

    @property
    def memory(self) -> float:
        weights = 3 * os.path.getsize(self.path)  # as a file, as a graph, and in the session
        return max(
            USUAL_MEMORY, USUAL_MEMORY / 2 + weights + self.bytes_per_pixel * math.prod(self._feed.shape)
        )

    @property
    def remark(self) -> str:
        feed, values = self._feed, self.defaults | self.changes
        known = f", known by {self.family}" if self.family else ""
        channel = f", channel {feed.channel}" if self.outputs[feed.output].shape[0] > 1 else ""
        return (
            f"Feeding {self.label}{known}: {feed.shape[1]}×{feed.shape[0]} "
            f"pixels, mean {values['mean']}, deviation {values['deviation']}; its map is output {feed.output} "
            f"({self.outputs[feed.output].name}){channel}, as {'logits' if feed.logits else 'probabilities'}."
        )

    def with_parameters(self, values: dict[str, Any]) -> Self:
        """Change parameters. The defaults of `channel` and `logits` are those of the output that is chosen."""
        number = self._number_of(values.get("output", self.defaults["output"]))
        defaults = self.defaults | (_defaults_for(self.outputs[number]) if number is not None else {})
        return super(OnnxModel, replace(self, defaults=defaults)).with_parameters(values | {"output": number})

    def checked(self, values: dict[str, Any]) -> dict[str, Any]:
        values = self.defaults | values
        if values["output"] is None:
            raise ValueError(
                f"it has several outputs that may be its map; choose one with --set output=: {self._listed}"
            )
        channels = self.outputs[values["output"]].shape[0]
        if values["channel"] not in range(channels) or isinstance(values["channel"], bool):
            raise ValueError(
                f"its output has {channels} channel(s); name the object's, from 0, with --set channel="
            )
        if missing := [name for name, value in values.items() if value is None]:
            examples = {"side": _USUAL_SIDE, **{name: _spelled(value) for name, value in _IMAGENET.items()}}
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
            data = load_model(self.path).SerializeToString()
            if digest(data) != self.content:
                raise SaljobError(f"has another model at {self.path} than the driver")
            session = open_session(data, gpu, is_ours=False)
        return Network(
            [session], self._feed, is_ours="second_look" in session.get_modelmeta().custom_metadata_map
        )

    @property
    def _feed(self) -> Feed:
        values = self.defaults | self.changes
        chosen: Any = {name: values[name] for name in ("logits", "output", "channel")}
        chosen |= {name: _channels(name, values[name]) for name in _IMAGENET}
        return replace(_sized(self.layout, values["side"]), **chosen)

    @property
    def _listed(self) -> str:
        return ", ".join(
            f"{number} ({each.name}, {'×'.join(map(str, each.shape))})" for number, each in self.outputs.items()
        )

    def _number_of(self, output: object) -> int | None:
        """Find an output by its name or else its number. PyTorch gives outputs numbers for names."""
        named = [number for number, each in self.outputs.items() if each.name == str(output)]
        numbers = [number for number in self.outputs if number == output]
        if output is not None and not numbers and not named:
            raise SaljobError(
                f"{self.name}: {output!r} is no output that could be a map; it has {self._listed}"
            )
        return next(iter(numbers or named), None)


@contextmanager
def _refusing(path: str) -> Iterator[None]:
    try:
        yield
    except SaljobError, Unavailable:
        raise
    except Exception as error:  # protobuf, ONNX and its runtime each have their own kinds
        why = " ".join(str(error).split())[:200].rstrip(".")
        raise SaljobError(f"{path} is not an ONNX model that turns a picture into a map: {why}") from None


def _sized(layout: Feed, side: int) -> Feed:
    return replace(layout, shape=(layout.shape[0] or side, layout.shape[1] or side))


def _trial(session: Session, layout: Feed) -> tuple[dict[int, Output], float]:
    """Run it on coloured blocks. Gives the outputs that could be maps, and its memory per pixel."""
    feed = replace(_sized(layout, _TRIAL_SIDE), mean=IMAGENET_MEAN, deviation=IMAGENET_DEVIATION)
    rows, columns = np.indices(feed.shape) * 4 // np.reshape(feed.shape, (2, 1, 1))
    corners = (4 * rows + columns)[..., None] >> np.arange(3) & 1
    tensor, before = (
        feed.tensor_of(corners.astype(np.uint8) * np.uint8(255)),
        psutil.Process().memory_info().rss,
    )
    results = session.run(None, {session.get_inputs()[0].name: tensor})
    taken = psutil.Process().memory_info().rss - before  # the session keeps it for its next run
    outputs = {}
    for number, (declared, result) in enumerate(zip(session.get_outputs(), results)):
        planes = channels_first(np.asarray(result))
        if planes.ndim == 3 and min(planes.shape[1:]) >= _SMALLEST_MAP:
            outputs[number] = Output(
                declared.name, planes.shape, bool(planes.min() < -0.01 or planes.max() > 1.01)
            )
    if not outputs:
        raise ValueError(f"its first output has the shape {session.get_outputs()[0].shape}")
    return outputs, max(0, taken) / math.prod(feed.shape)


def _defaults_of(family: Family | None, layout: Feed, outputs: dict[int, Output]) -> dict[str, Any]:
    """Assume a feed only for a known family, and an output only if that tells, or one is the largest."""
    largest = [
        number
        for number, each in outputs.items()
        if each.shape[1:] == max(o.shape[1:] for o in outputs.values())
    ]
    output = family.output if family and family.output in largest else largest[0] if len(largest) == 1 else None
    return {
        "side": max(layout.shape) or (family and family.side) or None,
        "mean": family and _spelled(family.mean),
        "deviation": family and _spelled(family.deviation),
        "output": output,
        **_defaults_for(outputs[output or largest[0]]),
        "sharp": False,
    }


def _defaults_for(output: Output) -> dict[str, Any]:
    return {"channel": 0 if output.shape[0] == 1 else None, "logits": output.are_logits}


def _channels(name: str, value: Any) -> tuple[float, ...]:
    """Read a number, three numbers, or their text with commas."""
    try:
        numbers = np.array(value.strip("[]()").split(",") if isinstance(value, str) else value, float).ravel()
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
