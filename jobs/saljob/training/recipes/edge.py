"""The edge network learns to mend the real errors of `net`, invented ones, and its own at the level before."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from saliency_lib.learned.feed import SIDE, TILE
from saljob.training.augmentation import channels_rotated, recoloured, viewed
from saljob.training.examples import EXAMPLE_SIDE
from saljob.training.models.edge import EdgeNetwork
from saljob.training.models.saliency import Small
from saljob.training.onnx_file import edge_file
from saljob.training.recipes.objects import Examples
from saljob.training.recipes.recipe import Recipe, Schedule, Scores
from saljob.training.tensors import DEVICE, chance, mixed_precision, planes_of, resized, uniform

_WINDOW = 2 * TILE  # the first level sees all of it at half size, and the second a quarter of it
_STORED_SIDE = EXAMPLE_SIDE // 2
_LOOKS = (128, 192, 256, SIDE)  # sides at which `net` sees examples; at the small ones it errs as on new photos
_LEAST_IOU = 0.6  # below it, `net` has found another object, which no tile could mend
_CELL = 8  # windows are centred on a cell of this side that holds an edge
_ENTROPY_WEIGHT = 0.15  # more would leave a faint ghost wherever the network is unsure
_AT_ONCE = 50  # examples that `net` sees in one batch


class _Source(NamedTuple):
    examples: Tensor
    maps: Tensor  # (N, looks, side, side) bytes from `net`
    is_usable: Tensor  # (N, looks)
    share: float  # of a batch
    is_composed: bool


class Edge(Recipe[EdgeNetwork]):
    schedule = Schedule(steps=12000, batch=384, rate=3e-3, weight_decay=0.02)

    def __init__(self, examples: Examples, close_ups: Tensor, net: Small) -> None:
        self.model, net = EdgeNetwork(), net.to(DEVICE).eval()
        self._sources = [
            _source(net, examples.real, 0.42, is_composed=False),
            _source(net, examples.scenes, 0.18, is_composed=True),
            _source(net, close_ups, 0.4, is_composed=True),
        ]
        self._held_out = _source(net, examples.held_out, 1, is_composed=False)

    def loss(self, done: float) -> Tensor:
        drawn = [
            _windows(source, max(1, round(source.share * self.schedule.batch))) for source in self._sources
        ]
        windows, matting = (torch.cat(part) for part in zip(*drawn))
        first, second = _two_levels(self.model, windows, matting)
        return _alpha_loss(*first, matting) + _alpha_loss(*second, matting)

    def validate(self, model: EdgeNetwork) -> Scores:
        """Give the mean error on windows of the held-out photos, of the coarse maps and of the sharp ones."""
        torch.manual_seed(0)
        windows, matting = _windows(self._held_out, self.schedule.batch)
        logits, truth = _two_levels(model, windows, matting)[0]
        coarse = F.avg_pool2d(windows[:, 4:], 2)
        return {"coarse_mae": F.l1_loss(coarse, truth).item(), "mae": F.l1_loss(logits.sigmoid(), truth).item()}

    def export(self, model: EdgeNetwork) -> dict[str, bytes]:
        return {"edge.onnx": edge_file(model)}


@torch.no_grad()
def _source(net: Small, examples: Tensor, share: float, *, is_composed: bool) -> _Source:
    """Run `net` on the examples at each side, and note which of its maps are of the right object."""
    maps = torch.empty(len(examples), len(_LOOKS), _STORED_SIDE, _STORED_SIDE, dtype=torch.uint8, device=DEVICE)
    is_usable = torch.empty(maps.shape[:2], dtype=torch.bool, device=DEVICE)
    for start in range(0, len(examples), _AT_ONCE):
        planes = planes_of(examples[(some := slice(start, start + _AT_ONCE))])
        rgb, truth = recoloured(planes[:, :3]), F.avg_pool2d(planes[:, 3:], 2)
        with mixed_precision():
            found = torch.cat([net(resized(rgb, side)).logits_at(_STORED_SIDE) for side in _LOOKS], 1).sigmoid()
        maps[some] = (255 * found).round()
        is_usable[some] = found.minimum(truth).sum((2, 3)) > _LEAST_IOU * found.maximum(truth).sum((2, 3))
    return _Source(examples, maps, is_usable, share, is_composed)


def _windows(source: _Source, count: int) -> tuple[Tensor, Tensor]:
    """Draw (N, 5, _WINDOW, _WINDOW) planes of RGB, truth and coarse map, and say which have exact alpha."""
    chosen, look = (torch.randint(limit, (count,), device=DEVICE) for limit in source.is_usable.shape)
    is_real_error = (source.is_usable[chosen, look] & chance(0.8, count)).view(-1, 1, 1, 1)
    planes, stored = planes_of(source.examples[chosen]), source.maps[chosen, look, None] / 255
    centre = _place_on_an_edge(planes[:, 3:], stored * is_real_error)
    # Half of the composed windows are not resampled, and so keep their noise and JPEG's blocks.
    is_resampled = chance(0.5 if source.is_composed else 1, count, 1)
    zoom = torch.where(is_resampled, uniform(0.6, 1.2, count, 1) * uniform(0.85, 1.15, count, 2), 1)
    size = zoom * _WINDOW / EXAMPLE_SIDE
    centre = centre.clamp(size - 1.1, 1.1 - size) if source.is_composed else centre.clamp(size - 1, 1 - size)
    centre = (centre * EXAMPLE_SIDE / 2).round() * 2 / EXAMPLE_SIDE
    size[:, 0] *= uniform(-1, 1, count).sign()
    turn = uniform(-0.3, 0.3, count) * is_resampled[:, 0] * chance(0.5, count)
    planes, stored = (viewed(part, size, centre, _WINDOW, turn) for part in (planes, stored))
    rgb, truth = planes[:, :3], planes[:, 3:]
    rgb = channels_rotated(rgb) if source.is_composed else rgb
    rgb = torch.where(chance(0.6, count, 1, 1, 1), recoloured(rgb), rgb)
    coarse = torch.where(is_real_error, stored, _with_invented_errors(truth))
    return torch.cat([rgb, truth, coarse], 1), torch.full_like(rgb[:, :1, :1, :1], source.is_composed)


def _place_on_an_edge(truth: Tensor, coarse: Tensor) -> Tensor:
    """Pick an (x, y) in [-1, 1] for each example, near where the truth or the coarse map is undecided."""
    cells = EXAMPLE_SIDE // _CELL
    means = torch.cat([F.adaptive_avg_pool2d(part, cells) for part in (truth, coarse)], 1)
    weights = ((means - 0.5).abs() < 0.45).any(1).flatten(1) + 1e-3
    cell = (weights / torch.empty_like(weights).exponential_()).argmax(1)
    return (torch.stack([cell % cells, cell // cells], 1) + uniform(-4, 5, len(cell), 2)) * 2 / cells - 1


def _with_invented_errors(truth: Tensor) -> Tensor:
    """Warp and blur the truth, and then steepen it again, which loses thin parts as a network does."""
    count, _, side, _ = truth.shape
    sigma = 1.2 * 7 ** uniform(0, 1, count, 1, 1, 1)
    noise = F.interpolate(torch.randn(count, 3, 9, 9, device=DEVICE), (side, side), mode="bicubic")
    steps = torch.arange(side, device=DEVICE)
    shift = noise[:, :2] * sigma * uniform(0, 0.7, count, 1, 1, 1)
    places = (2 * (torch.stack(torch.meshgrid(steps, steps, indexing="xy")) + shift) + 1) / side - 1
    warped = F.grid_sample(truth, places.permute(0, 2, 3, 1), padding_mode="border", align_corners=False)
    gaussian = (-0.5 * ((steps[:, None] - steps) / sigma) ** 2).softmax(3)
    logits = (gaussian @ warped @ gaussian.mT).logit(0.002) + uniform(-0.5, 0.7, count, 1, 1, 1)
    return (logits * uniform(0.8, 2.5, count, 1, 1, 1) + noise[:, 2:] * uniform(0, 1, count, 1, 1, 1)).sigmoid()


def _two_levels(model: EdgeNetwork, windows: Tensor, matting: Tensor) -> list[tuple[Tensor, Tensor]]:
    """Sharpen the windows at half size, then their middles at full size. Gives each one's logits and truth."""

    def sharpened(planes: Tensor, coarse: Tensor) -> tuple[Tensor, Tensor]:
        tile = torch.cat([planes[:, :3], coarse], 1).contiguous(memory_format=torch.channels_last)
        with mixed_precision():
            return model(tile, matting), planes[:, 3:4]

    half = F.avg_pool2d(windows, 2)
    first = sharpened(half, half[:, 4:])
    own = resized(first[0].detach().sigmoid(), _WINDOW)
    coarse = torch.where(chance(0.55, len(windows), 1, 1, 1), own, windows[:, 4:])
    inner = slice(TILE // 2, TILE // 2 + TILE)
    return [first, sharpened(windows[..., inner, inner], coarse[..., inner, inner])]


def _alpha_loss(logits: Tensor, truth: Tensor, matting: Tensor) -> Tensor:
    """Add up L1, a little cross-entropy, and, where alpha is exact, L1 of the gradients."""
    error = logits.sigmoid() - truth
    slopes = (matting * error.diff(dim=2).abs()).mean() + (matting * error.diff(dim=3).abs()).mean()
    return error.abs().mean() + slopes / 2 + _ENTROPY_WEIGHT * F.binary_cross_entropy_with_logits(logits, truth)
