"""Flat graphics, in which all that differs from the ground is object: lettering, logos and line art."""

from collections.abc import Sequence

from PIL import Image, ImageOps

from saliency_lib.arrays import Floats
from saljob.training.composed import shapes
from saljob.training.composed.paints import Layer, lit, painted
from saljob.training.composed.sampler import Sampler


def lettering(sampler: Sampler, ground: Floats) -> Layer:
    """Write a headline, and up to three smaller lines below it."""
    colour = sampler.colour(unlike=ground)
    lines = [painted(shapes.words(sampler, sampler.integer(1, 2)), colour)]
    for _ in range(sampler.pick([0, 1, 1, 2, 3])):
        colour = colour if sampler.chance(0.6) else sampler.colour(unlike=ground)
        line = painted(shapes.words(sampler, sampler.integer(1, 5), letters=7), colour)
        room = round(max(lines[0].width, 300) * sampler.uniform(0.6, 1.2)), round(sampler.uniform(25, 80))
        lines.append(ImageOps.contain(line, room))
    return _arranged(lines, sampler.integer(8, 50), sampler.pick([0, 0.5, 0.5]), in_a_row=False)


def logo(sampler: Sampler, ground: Floats) -> Layer:
    """Draw an emblem, mostly with lettering beside or below it."""
    emblem = _emblem(sampler, ground)
    if sampler.chance(0.25):
        return emblem
    text, in_a_row = lettering(sampler, ground), sampler.chance(0.6)
    side = round(max(text.height, text.width / 4) * sampler.uniform(0.8, 2.2))
    parts = [ImageOps.contain(emblem, (side, side)), text][:: sampler.pick([1, 1, 1, -1])]
    return _arranged(parts, sampler.integer(10, 70), 0.5, in_a_row=in_a_row)


def line_art(sampler: Sampler, ground: Floats) -> Layer:
    return painted(shapes.strokes(sampler, shapes.any_size(sampler, 3)), sampler.colour(unlike=ground))


def _emblem(sampler: Sampler, ground: Floats) -> Layer:
    """Draw a shape with a hole or an inner shape of another colour, or a cluster of shapes."""
    size, colour = shapes.any_size(sampler, 1.3), sampler.colour(unlike=ground)
    stencil = shapes.simple_shape(sampler, size)
    if sampler.chance(0.15):
        stencil = shapes.cropped(Image.fromarray(sampler.photo()[1])).resize(size)
    elif sampler.chance(0.6):
        hole = sampler.pick([stencil, shapes.simple_shape(sampler, size), shapes.words(sampler, 1, letters=1)])
        stencil = shapes.with_hole(stencil, hole, sampler.uniform(0.3, 0.92 if hole is stencil else 0.65))
    emblem = painted(stencil, lit(sampler, colour, size, sampler.pick([0, 0, 0.1])))
    for _ in range(sampler.pick([0, 0, 0, 1, 1, 3])):
        side = round(min(size) * sampler.uniform(0.2, 0.6))
        part = painted(shapes.simple_shape(sampler, (side, side)), sampler.colour(unlike=ground))
        emblem.alpha_composite(part, (sampler.integer(0, size[0] - side), sampler.integer(0, size[1] - side)))
    return emblem


def _arranged(parts: Sequence[Layer], gap: int, alignment: float, *, in_a_row: bool) -> Layer:
    """Stack the parts, or set them side by side. `alignment` is 0 for the start and 0.5 for the middle."""
    if in_a_row:
        turned = [part.transpose(Image.Transpose.TRANSPOSE) for part in parts]
        return _arranged(turned, gap, alignment, in_a_row=False).transpose(Image.Transpose.TRANSPOSE)
    width, top = max(part.width for part in parts), 0
    whole = Image.new("RGBA", (width, sum(part.height + gap for part in parts) - gap))
    for part in parts:
        whole.paste(part, (round(alignment * (width - part.width)), top))
        top += part.height + gap
    return whole
