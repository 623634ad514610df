"""Each method's parameters. Nothing heavy is imported here, so that listing them is instant."""

from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from typing import Any, Self

_PRINTED = "the paper's own value of each parameter that is not given"
_SHARP = "cut the object out along the photo's own edges, with the edge networks"


def setting(default: Any, meaning: str, between: tuple[float, float] | None = None, printed: Any = None) -> Any:
    """Declare a parameter. `printed` is the paper's own value, where the default departs from it."""
    return field(default=default, metadata={"meaning": meaning, "between": between, "printed": printed})


@dataclass(frozen=True)
class Parameters:
    """A method's parameters, each checked against its setting's type and range."""

    sharp: bool = setting(False, _SHARP)

    @classmethod
    def of(cls, **given: Any) -> Self:
        """Make the parameters. With `printed`, whatever is not given is as in the paper."""
        if not given.get("printed"):
            return cls(**given)
        papers = {
            each.name: each.metadata["printed"] for each in fields(cls) if each.metadata["printed"] is not None
        }
        return cls(**(papers | given))

    @property
    def revision(self) -> int:
        """What is added to the method's version, where only the maps of some variants have changed."""
        return 0

    def __post_init__(self) -> None:
        for declared in fields(self):
            name, value = declared.name, getattr(self, declared.name)
            if value is declared.default:
                continue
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
class NetLarge(Parameters):
    sharp: bool = setting(True, _SHARP)


@dataclass(frozen=True)
class W2ms(Parameters):
    area: int = setting(256, "pixels per superpixel at the finest scale", (64, 100_000))
    scales: int = setting(3, "scales, each with half the superpixels of the last", (1, 6))
    compactness: float = setting(30.0, "SLIC's weight of place against colour", (1, 100), printed=10.0)
    candidates: int = setting(
        64, "superpixels that may become a cluster's exemplar", (1, 10_000), printed=10_000
    )
    global_cue: bool = setting(True, "global saliency; without it, the map is the local one alone")
    local_cue: bool = setting(True, "local saliency; without it, the map is the global one alone")
    flow: bool = setting(True, "Saliency Flow")
    by_mass: bool = setting(
        True, "Eq. 6 is divided by a cluster's mass, and weights centres by theirs", printed=False
    )
    surround: float = setting(
        4.0, "σ_c of Eq. 8, in distances between adjacent superpixels", (0.1, 100), printed=1.0
    )
    sigmas: float = setting(6.0, "σ_d of Eq. 9 is the largest W2 distance over this", (0.1, 100), printed=3.0)
    adjacent: bool = setting(True, "that largest distance is among adjacent superpixels alone", printed=False)
    global_flow: bool = setting(True, "global saliency flows too", printed=False)
    half_resolution: bool = setting(True, "work at half resolution, and enlarge along the edges", printed=False)
    printed: bool = setting(False, _PRINTED)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.global_cue and not self.local_cue:
            raise ValueError("global_cue and local_cue cannot both be false")


@dataclass(frozen=True)
class OnSuperpixels(Parameters):
    area: int = setting(400, "pixels per superpixel", (64, 100_000))
    crop_frames: bool = setting(True, "leave out a plain picture frame")


@dataclass(frozen=True)
class Backgroundness(OnSuperpixels):
    area: int = setting(400, "pixels per superpixel", (64, 100_000), printed=300)
    crop_frames: bool = setting(True, "leave out a plain picture frame", printed=False)
    gradient: bool = setting(True, "the gradient histogram")
    distribution: bool = setting(True, "the distribution prior, which picks background seeds")
    soft_bins: bool = setting(True, "colours near a bin's edge share counts", printed=False)
    half_resolution: bool = setting(
        True, "regions are at a quarter, histograms at half resolution", printed=False
    )
    spread_rate: float = setting(3.0, "saliency is exp(-this × Eq. 1); 0 for 1 - Eq. 1", (0, 100), printed=0.0)
    printed: bool = setting(False, _PRINTED)


@dataclass(frozen=True)
class Dgb(Backgroundness):
    seed_ratio: float = setting(15.0, "L of Eq. 3 is the background seeds over this", (1, 1000), printed=10.0)
    seed_distance: float = setting(0.15, "added to h in Eq. 3 per picture width", (0, 10), printed=0.0)


@dataclass(frozen=True)
class Ranking(Backgroundness):
    sinks: bool = setting(True, "sink points, and the centre weight that finds them")
    refinement: bool = setting(True, "the sigmoid and the bilateral filter")
    strength: float = setting(20.0, "λ of Eq. 4 is this × (1 - mean h)", (0, 80), printed=8.0)
    mu: float = setting(0.0101, "μ of Eq. 5, which holds ranks to their seeds; α is 1 / (1 + μ)", (1e-4, 1))
    sink_level: float = setting(1.0, "T_a, in means of the centre-weighted map", (0, 10), printed=0.0)
    weighted_seeds: bool = setting(True, "s is that map, and 0 at the sinks; else s = B", printed=False)
    degree_power: float = setting(0.3, "seeds are weighted by their degree to this power", (0, 1), printed=0.0)
    # A plain object on a plain ground may be one region each. Without these three, the object would get nothing
    # from any neighbour, and the ground would get all of the object's rank through its only, weak, link.
    leak: float = setting(0.005, "added to each degree", (0, 1), printed=0.0)
    kept: float = setting(2.0, "a region keeps at least this many times its seed", (0, 100), printed=0.0)
    large_share: float = setting(
        0.05, "a region over this share of the picture ranks itself", (0, 1), printed=1.0
    )


@dataclass(frozen=True)
class TwoLevels(Ranking):
    segment_scale: float = setting(75.0, "k of the graph-based segments", (1, 10_000), printed=100.0)
    segment_area: int = setting(250, "the fewest pixels in a segment", (16, 100_000))


@dataclass(frozen=True)
class Dsps(Ranking, Dgb):
    pass


@dataclass(frozen=True)
class Dsp(TwoLevels, Dgb):
    pass


@dataclass(frozen=True)
class Refine(TwoLevels):
    soften: bool = setting(True, "take the root of the given map, with background seeds at 0", printed=False)


@dataclass(frozen=True)
class Rc(Parameters):
    scale: float = setting(150.0, "k of the graph-based segmentation", (1, 10_000))


@dataclass(frozen=True)
class Sf(OnSuperpixels):
    normalise: bool = setting(True, "weights sum to 1, as in the paper; the maps of Zhu's package omit that")


@dataclass(frozen=True)
class Propagation(OnSuperpixels):
    dsp_metric: bool = setting(False, "DSP's similarity metric; mr and bsca then start from DGB's map")

    @property
    def revision(self) -> int:
        return int(self.dsp_metric)


@dataclass(frozen=True)
class Bsca(Propagation):
    sinks: bool = setting(False, "DSP's sink points")
