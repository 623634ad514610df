"""Each method's parameters. Nothing heavy is imported here, so that listing them is instant."""

from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from typing import Any


def setting(default: Any, meaning: str, between: tuple[float, float] | None = None) -> Any:
    return field(default=default, metadata={"meaning": meaning, "between": between})


@dataclass(frozen=True)
class Parameters:
    """Checks each value against its setting's type and range."""

    def __post_init__(self) -> None:
        for declared in fields(self):
            name, value = declared.name, getattr(self, declared.name)
            if declared.type is bool:
                if value not in (True, False):
                    raise ValueError(f"{name} must be true or false, not {value!r}")
            else:
                low, high = declared.metadata["between"]
                kind, called = (Integral, "a whole number") if declared.type is int else (Real, "a number")
                if isinstance(value, bool) or not isinstance(value, kind) or not low <= value <= high:
                    raise ValueError(f"{name} must be {called} from {low} to {high}, not {value!r}")
            plain: Any = declared.type
            object.__setattr__(self, name, plain(value))


@dataclass(frozen=True)
class W2ms(Parameters):
    area: int = setting(256, "pixels per superpixel at the finest scale", (64, 100_000))
    scales: int = setting(3, "scales, each with half the superpixels of the last", (1, 6))
    compactness: float = setting(30.0, "SLIC's weight of place against colour", (1, 100))
    candidates: int = setting(64, "superpixels that may become a cluster's exemplar", (1, 10_000))
    flow: bool = setting(True, "Saliency Flow")


@dataclass(frozen=True)
class OnSuperpixels(Parameters):
    area: int = setting(400, "pixels per superpixel", (64, 100_000))
    crop_frames: bool = setting(True, "leave out a plain picture frame")


@dataclass(frozen=True)
class Dgb(OnSuperpixels):
    gradient: bool = setting(True, "the gradient histogram")
    distribution: bool = setting(True, "the distribution prior, which picks background seeds")


@dataclass(frozen=True)
class Dsp(Dgb):
    sinks: bool = setting(True, "sink points")
    refinement: bool = setting(True, "the sigmoid and the bilateral filter")


@dataclass(frozen=True)
class Rc(Parameters):
    scale: float = setting(150.0, "k of the graph-based segmentation", (1, 10_000))


@dataclass(frozen=True)
class Sf(OnSuperpixels):
    normalise: bool = setting(True, "weights sum to 1, as in the paper; the maps of Zhu's package omit that")


@dataclass(frozen=True)
class Propagation(OnSuperpixels):
    dsp_metric: bool = setting(False, "DSP's similarity metric; mr and bsca then start from DGB's map")


@dataclass(frozen=True)
class Bsca(Propagation):
    sinks: bool = setting(False, "DSP's sink points")
