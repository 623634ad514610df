"""The edge networks learn to mend the real errors of `net`, invented ones, and those of the level before."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from saliency_lib.learned.feed import MATTING_TILE, OUTLINE_TILE, SIDE
from saljob.training.augmentation import View, channels_rotated, recoloured
from saljob.training.examples import EXAMPLE_SIDE
from saljob.training.models.edge import MattingNetwork, OutlineNetwork
from saljob.training.models.saliency import Small
from saljob.training.onnx_file import edge_file
from saljob.training.recipes.objects import Examples
from saljob.training.recipes.recipe import Recipe, Schedule, Scores
from saljob.training.tensors import DEVICE, chance, mixed_precision, planes_of, random_indices, resized, uniform

_WINDOW = 2 * OUTLINE_TILE  # the outline network sees all of it at half size
_MATTING_TILES = 2  # in each window
_STORED_SIDE = EXAMPLE_SIDE // 2
_LOOKS = (128, 192, 256, SIDE)  # sides at which `net` sees examples; at the small ones it errs as on new photos
_LEAST_IOU = 0.6  # below it, `net` has found another object, which no tile could mend
_CELLS = 24  # a side; windows and tiles are centred near a cell that holds an edge
_AT_ONCE = 8  # examples that `net` sees in one batch


class _Source(NamedTuple):
    examples: Tensor
    maps: Tensor  # (N, 1, side, side) bytes from `net`
    is_usable: Tensor  # (N,), where the map is of the right object
    is_composed: bool


class EdgeNetworks(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.outline, self.matting = OutlineNetwork(), MattingNetwork()


class Edge(Recipe[EdgeNetworks]):
    schedule = Schedule(steps=11000, batch=16, rate=2e-3, weight_decay=0.02)

    def __init__(self, model: EdgeNetworks, net: Small, examples: Examples, close_ups: Tensor) -> None:
        self.model, net = model, net.to(DEVICE).eval()
        model.outline.backbone.freeze(8)
        self._shares = [
            (_source(net, examples.real.examples, is_composed=False), 0.5),
            (_source(net, examples.scenes.examples, is_composed=True), 0.125),
            (_source(net, close_ups, is_composed=True), 0.375),
        ]
        self._held_out = _source(net, examples.held_out.examples, is_composed=False)

    def loss(self, done: float) -> Tensor:
        drawn = [_windows(source, max(1, round(share * self.schedule.batch))) for source, share in self._shares]
        windows, coarse, is_exact = (torch.cat(part) for part in zip(*drawn))
        half = F.avg_pool2d(windows, 2)
        with torch.no_grad():  # a quarter of the maps have been through a level already
            smaller = _logits(self.model.outline, F.avg_pool2d(half[::4], 2), F.avg_pool2d(coarse[::4], 2))
            coarse[::4] = resized(smaller.sigmoid(), OUTLINE_TILE)
        outline = _logits(self.model.outline, half, coarse)
        tiles = _matting_tiles(windows, outline.detach().sigmoid())
        alpha = _logits(self.model.matting, tiles, tiles[:, 4:])
        return _outline_loss(outline, half[:, 3:]) + _alpha_loss(
            alpha, tiles[:, 3:4], is_exact.repeat_interleave(_MATTING_TILES, 0)
        )

    def validate(self, model: EdgeNetworks) -> Scores:
        """Give the mean error on windows of the held-out photos, of the coarse maps and after each network."""
        torch.manual_seed(0)
        windows, coarse, _ = _windows(self._held_out, len(self._held_out.examples))
        outline = _logits(model.outline, F.avg_pool2d(windows, 2), coarse).sigmoid()
        coarse, outline = resized(coarse, _WINDOW), resized(outline, _WINDOW)
        alpha = _logits(model.matting, windows, outline).sigmoid()
        maps = {"coarse_mae": coarse, "outline_mae": outline, "mae": alpha}
        return {name: F.l1_loss(found, windows[:, 3:]).item() for name, found in maps.items()}

    def export(self, model: EdgeNetworks) -> dict[str, bytes]:
        return {
            "outline.onnx": edge_file(model.outline, OUTLINE_TILE),
            "matting.onnx": edge_file(model.matting, MATTING_TILE),
        }


@torch.no_grad()
def _source(net: Small, examples: Tensor, *, is_composed: bool) -> _Source:
    """Run `net` on the examples, at each of the sides in turn."""
    maps = torch.empty(len(examples), 1, _STORED_SIDE, _STORED_SIDE, dtype=torch.uint8, device=DEVICE)
    is_usable = torch.empty(len(examples), dtype=torch.bool, device=DEVICE)
    for turn, start in enumerate(range(0, len(examples), _AT_ONCE)):
        planes = planes_of(examples[(some := slice(start, start + _AT_ONCE))])
        rgb, truth = (
            recoloured(resized(planes[:, :3], _LOOKS[turn % len(_LOOKS)])),
            F.avg_pool2d(planes[:, 3:], 2),
        )
        with mixed_precision():
            found = net(rgb).logits_at(_STORED_SIDE).sigmoid()
        maps[some] = (255 * found).round()
        is_usable[some] = found.minimum(truth).sum((1, 2, 3)) > _LEAST_IOU * found.maximum(truth).sum((1, 2, 3))
    return _Source(examples, maps, is_usable, is_composed)


def _windows(source: _Source, count: int) -> tuple[Tensor, Tensor, Tensor]:
    """Draw windows of RGB and truth, their coarse maps at half size, and whether their alpha is exact."""
    chosen = random_indices(source.examples, count)
    is_real_error = (source.is_usable[chosen] & chance(0.75, count)).view(-1, 1, 1, 1)
    planes, stored = planes_of(source.examples[chosen]), source.maps[chosen] / 255
    centre = _places_on_an_edge(planes[:, 3:, ::4, ::4], stored * is_real_error, 1, spread=2)[:, 0]
    # Half of the composed windows are not resampled, and so keep their noise and JPEG's blocks.
    is_resampled = chance(0.5 if source.is_composed else 1, count, 1)
    zoom = uniform(0.6 if source.is_composed else 0.4, 1.2, count, 1) * uniform(0.85, 1.15, count, 2)
    size = torch.where(is_resampled, zoom, 1) * _WINDOW / EXAMPLE_SIDE
    centre = (centre.clamp(size - 1.05, 1.05 - size) * EXAMPLE_SIDE / 2).round() * 2 / EXAMPLE_SIDE
    size[:, 0] *= uniform(-1, 1, count).sign()
    view = View(size, centre, uniform(-0.3, 0.3, count) * is_resampled[:, 0] * chance(0.5, count))
    rgb, truth = view.of(planes, _WINDOW).split(3, 1)
    rgb = channels_rotated(rgb) if source.is_composed else rgb
    rgb = torch.where(chance(0.6, count, 1, 1, 1), recoloured(rgb), rgb)
    invented = _with_invented_errors(F.avg_pool2d(truth, 2))
    coarse = torch.where(is_real_error, view.of(stored, OUTLINE_TILE), invented)
    return torch.cat([rgb, truth], 1), coarse, torch.full_like(rgb[:, :1, :1, :1], source.is_composed)


def _matting_tiles(windows: Tensor, outline: Tensor) -> Tensor:
    """Cut tiles of RGB, truth and the enlarged outline out of each window, where that outline is unsure."""
    places = _places_on_an_edge(outline, outline, _MATTING_TILES, spread=1.5)
    corners = ((places + 1) * _WINDOW / 2 - MATTING_TILE / 2).long().clamp(0, _WINDOW - MATTING_TILE)
    x, y = (corners[..., None] + torch.arange(MATTING_TILE, device=DEVICE)).unbind(2)
    planes = torch.cat([windows, resized(outline, _WINDOW)], 1).permute(0, 2, 3, 1)
    owners = torch.arange(len(windows), device=DEVICE).view(-1, 1, 1, 1)
    return planes[owners, y[..., None], x[:, :, None]].flatten(0, 1).permute(0, 3, 1, 2)


def _places_on_an_edge(truth: Tensor, coarse: Tensor, count: int, spread: float) -> Tensor:
    """Pick (N, count, 2) places in [-1, 1], within `spread` cells of where either map is undecided."""
    means = torch.cat([F.adaptive_avg_pool2d(part, _CELLS) for part in (truth, coarse)], 1)
    cells = torch.multinomial(((means - 0.5).abs() < 0.45).any(1).flatten(1) + 1e-4, count)
    places = torch.stack([cells % _CELLS, cells // _CELLS], 2) + 0.5
    return (places + uniform(-spread, spread, *places.shape)) * 2 / _CELLS - 1


def _with_invented_errors(truth: Tensor) -> Tensor:
    """Warp and blur the truth, and then steepen it again, which loses thin parts as a network does."""
    count, _, side, _ = truth.shape
    sigma = 0.8 * 6 ** uniform(0, 1, count, 1, 1, 1)
    noise = F.interpolate(torch.randn(count, 3, 9, 9, device=DEVICE), (side, side), mode="bicubic")
    steps = torch.arange(side, device=DEVICE)
    shift = noise[:, :2] * sigma * uniform(0, 0.7, count, 1, 1, 1)
    places = (2 * (torch.stack(torch.meshgrid(steps, steps, indexing="xy")) + shift) + 1) / side - 1
    warped = F.grid_sample(truth, places.permute(0, 2, 3, 1), padding_mode="border", align_corners=False)
    gaussian = (-0.5 * ((steps[:, None] - steps) / sigma) ** 2).softmax(3)
    logits = (gaussian @ warped @ gaussian.mT).logit(0.002) + uniform(-0.5, 0.7, count, 1, 1, 1)
    return (logits * uniform(0.8, 2.5, count, 1, 1, 1) + noise[:, 2:] * uniform(0, 1, count, 1, 1, 1)).sigmoid()


def _logits(network: nn.Module, planes: Tensor, coarse: Tensor) -> Tensor:
    tile = torch.cat([planes[:, :3], coarse], 1).contiguous(memory_format=torch.channels_last)
    with mixed_precision():
        return network(tile)


def _outline_loss(logits: Tensor, truth: Tensor) -> Tensor:
    """Weigh cross-entropy highly, so that the next level learns where this one is in doubt."""
    return F.l1_loss(logits.sigmoid(), truth) + F.binary_cross_entropy_with_logits(logits, truth)


def _alpha_loss(logits: Tensor, truth: Tensor, is_exact: Tensor) -> Tensor:
    """Add up L1, a little cross-entropy, and L1 of the gradients where alpha is exact.

    More cross-entropy would leave a faint ghost wherever the network is unsure. Drawn masks count half.
    """
    error = logits.sigmoid() - truth
    slopes = (is_exact * error.diff(dim=2).abs()).mean() + (is_exact * error.diff(dim=3).abs()).mean()
    entropy = F.binary_cross_entropy_with_logits(logits, truth, reduction="none")
    return ((1 + is_exact) / 2 * (error.abs() + 0.2 * entropy)).mean() + slopes / 2
