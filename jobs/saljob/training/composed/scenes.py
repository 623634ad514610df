"""Whole pictures, squashed to a square as the networks see them."""

import numpy as np
from PIL import Image

from saliency_lib.arrays import Bytes, resize
from saljob.training.composed import camera, graphics, products, shapes
from saljob.training.composed.paints import Layer, background_of_a_photo, painted, with_signs
from saljob.training.composed.sampler import Sampler

_GRAPHICS = {graphics.lettering: 7, graphics.logo: 13, graphics.line_art: 9}
_PRODUCTS = {products.photographed: 30, products.package: 20, products.frame: 8, products.solid: 12}
_FILLS = {"tiny": (0.012, 0.12), "usual": (0.3, 0.92), "whole": (0.9, 1)}  # of the picture's side


def scene(sampler: Sampler) -> Bytes:
    """Compose an example: (side, side, 4) bytes of RGB and alpha."""
    return sampler.weighted({_on_a_plain_ground: 89, _empty: 5, _bordered_photo: 4, _captioned_photo: 2})(
        sampler
    )


def _on_a_plain_ground(sampler: Sampler) -> Bytes:
    colour, draw = camera.ground_colour(sampler), sampler.weighted(_GRAPHICS | _PRODUCTS)
    is_product, can_be_tiny = draw in _PRODUCTS, draw in (products.photographed, products.solid)
    fill = sampler.weighted(
        {"tiny": 30 * can_be_tiny, "usual": 70, "whole": 45 if draw is products.package else 14}
    )
    canvas = Image.new("RGBA", (sampler.side, sampler.side))
    if is_product and fill == "usual" and sampler.chance(0.12):
        for _ in range(sampler.integer(2, 4)):
            _place(sampler, canvas, draw(sampler, colour), sampler.uniform(0.25, 0.55), anywhere=True)
    else:
        share = sampler.log_uniform(*_FILLS[fill]) if fill == "tiny" else sampler.uniform(*_FILLS[fill])
        _place(sampler, canvas, draw(sampler, colour), share, anywhere=fill == "tiny" or sampler.chance(0.3))
    layer = np.asarray(canvas, np.float32)
    colours, alpha, ground = layer[..., :3], layer[..., 3] / 255, camera.backdrop(sampler, colour)
    if is_product and sampler.chance(0.12):
        found = background_of_a_photo(sampler, canvas.size)
        ground = ground if found is None else ground + sampler.uniform(0.3, 1) * (found - ground)
    elif draw is products.photographed and fill == "usual" and sampler.chance(0.35):
        ground = with_signs(sampler, ground)
    if sampler.chance(0.6 if is_product else 0.04):
        ground = camera.with_shadow(sampler, ground, colours, alpha)
    return camera.composite(sampler, ground, colours, alpha, sampler.pick([0, 0, 0, 0.5, 0.8]))


def _place(sampler: Sampler, canvas: Layer, layer: Layer, share: float, *, anywhere: bool) -> None:
    """Paste the layer so that it takes that share of the canvas along one side, squashed as its picture is."""
    is_whole = share > _FILLS["whole"][0]
    if not is_whole and sampler.chance(0.15):
        layer = shapes.cropped(layer.rotate(sampler.uniform(-25, 25), Image.Resampling.BILINEAR, expand=True))
    aspect = layer.width / layer.height
    if is_whole:  # the picture was cropped to the object
        aspect = sampler.log_uniform(0.93, 1.07) if sampler.chance(0.7) else aspect**0.5
    elif sampler.chance(0.07):  # a panorama or a long banner
        aspect /= sampler.log_uniform(2, 10) ** sampler.pick([1, 1, -1])
    else:
        aspect = aspect ** sampler.uniform(0.4, 1) * sampler.log_uniform(0.6, 1.4)
    width, height = (max(2, round(canvas.width * share * min(1, ratio))) for ratio in (aspect, 1 / aspect))
    x, y = sampler.random.uniform(*((0.02, 0.98) if anywhere else (0.35, 0.65)), 2)
    y = 1 if sampler.chance(0.06) else y
    corner = round(x * (canvas.width - width)), round(y * (canvas.height - height))
    canvas.alpha_composite(layer.resize((width, height), Image.Resampling.HAMMING), corner)


def _empty(sampler: Sampler) -> Bytes:
    ground = background_of_a_photo(sampler, (sampler.side, sampler.side)) if sampler.chance(0.5) else None
    ground = camera.backdrop(sampler, camera.ground_colour(sampler)) if ground is None else ground
    return np.dstack([camera.developed(sampler, ground), np.zeros(ground.shape[:2], np.uint8)])


def _bordered_photo(sampler: Sampler) -> Bytes:
    """Pad a photo with plain bars or a thin border. It is no package: its object is still the one inside."""
    bar, thin = sampler.integer(10, sampler.side // 5), sampler.integer(2, sampler.side // 20)
    top, left = sampler.pick([(bar, 0), (0, bar), (thin, thin)])
    example = np.zeros((sampler.side, sampler.side, 4), np.uint8)
    example[..., :3] = sampler.pick([np.zeros(3), np.full(3, 255), sampler.colour()])
    inside = example[top : sampler.side - top, left : sampler.side - left]
    inside[:] = resize(np.dstack(sampler.photo()), inside.shape)
    return example


def _captioned_photo(sampler: Sampler) -> Bytes:
    """Write a caption or a watermark on a photo. There, lettering is no object."""
    rgb, mask = sampler.photo()
    picture = Image.fromarray(rgb).convert("RGBA")
    caption = painted(shapes.words(sampler, sampler.integer(1, 4)), sampler.colour())
    caption.thumbnail((sampler.side * sampler.uniform(0.25, 0.8), sampler.side * 0.09))
    row = sampler.pick([0.02, 0.98]) * (sampler.side - caption.height)
    picture.alpha_composite(caption, (sampler.integer(0, sampler.side - caption.width), round(row)))
    return np.dstack([np.asarray(picture)[..., :3], mask])
