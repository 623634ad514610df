"""Writes the demo's pictures: photos that scikit-image ships, their table, and scenes with exact masks.

python examples/demo_data.py FOLDER
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageOps
from skimage import data

SIZE = (400, 300)
PHOTOS = ("astronaut", "chelsea", "coffee", "rocket", "camera")
GROUNDS = {
    "grass": ("#14300f", "#a9d070"),
    "gravel": ("#2b2f38", "#c9ced6"),
    "brick": ("#28374d", "#b5c9dd"),
}


def shapes() -> dict[str, Image.Image]:
    horse = Image.fromarray(~data.horse()).convert("L")
    star, disc = Image.new("L", (400, 400)), Image.new("L", (400, 400))
    points = 200 + 200j + np.exp(1j * np.pi * np.arange(10) / 5) * np.tile([195, 100], 5)
    ImageDraw.Draw(star).polygon([(point.real, point.imag) for point in points], fill=255)
    ImageDraw.Draw(disc).ellipse((0, 0, 399, 399), fill=255)
    return {"horse": horse, "star": star, "disc": disc}


def scenes() -> Iterator[tuple[str, Image.Image, Image.Image]]:
    """Put each shape, cut from a photo, on each ground."""
    random = np.random.default_rng(0)
    for (shape, outline), fill in zip(
        shapes().items(), (data.chelsea()[:80, 170:290], data.coffee(), data.astronaut())
    ):
        for ground, (dark, light) in GROUNDS.items():
            texture = Image.fromarray(getattr(data, ground)()).filter(ImageFilter.GaussianBlur(1))
            picture = ImageOps.colorize(ImageOps.fit(texture, SIZE), dark, light)
            side = int(random.integers(150, 220))
            cut = ImageOps.contain(outline, (side, side)).point(lambda level: 255 * (level > 127))
            corner = int(random.integers(40, 360 - side)), int(random.integers(30, 270 - cut.height))
            picture.paste(ImageOps.fit(Image.fromarray(fill), cut.size), corner, cut)
            mask = Image.new("L", SIZE)
            mask.paste(cut, corner)
            yield f"{shape}_on_{ground}", picture, mask


def main(folder: Path) -> None:
    for subfolder in ("images/photos", "images/scenes", "masks/scenes"):
        (folder / subfolder).mkdir(parents=True, exist_ok=True)
    for name in PHOTOS:
        Image.fromarray(getattr(data, name)()).save(folder / f"images/photos/{name}.jpg", quality=95)
    for name, picture, mask in scenes():
        picture.save(folder / f"images/scenes/{name}.jpg", quality=95)
        mask.save(folder / f"masks/scenes/{name}.png")
    rows = (f"{number:03},images/photos/{name}.jpg,{name.title()}\n" for number, name in enumerate(PHOTOS, 1))
    (folder / "catalogue.csv").write_text("SKU,Image,Title\n" + "".join(rows))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
