"""Second looks, the edge networks and cut-outs, on drawn pictures whose alpha is known."""

import tracemalloc

import cv2
import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

import saliency_lib
from saliency_lib.arrays import WHOLE, resize
from saliency_lib.cutouts.colours import composite
from saliency_lib.learned import looks, tiles
from saliency_lib.toolkit.sizes import enlarged
from tests.scenes import blobs


def iou(alpha, truth):
    return ((alpha > 0.5) & (truth > 0.5)).sum() / ((alpha > 0.5) | (truth > 0.5)).sum()


def drawing(shape, draw):
    """The alpha of what `draw` puts on a canvas of twice that size."""
    canvas = Image.new("L", (2 * shape[1], 2 * shape[0]))
    draw(ImageDraw.Draw(canvas))
    return np.asarray(canvas.reduce(2)) / np.float32(255)


def photo_of(alpha, colour=(25, 25, 30), ground=(255, 255, 255)):
    return np.rint(alpha[..., None] * colour + (1 - alpha[..., None]) * ground).astype(np.uint8)


def mug(pen):
    pen.rounded_rectangle((600, 400, 1500, 1500), 90, 255)
    pen.ellipse((1300, 600, 1950, 1250), outline=255, width=70)


def words(pen):
    pen.text((200, 600), "Harbour & Co", 255, ImageFont.load_default(300))


MUG = drawing((1000, 1300), mug)


@pytest.mark.parametrize("name", ["net", "net_large", "dsp"])
def test_a_sharp_map_is_solid_and_follows_the_edge(name):
    alpha = getattr(saliency_lib, name)(photo_of(MUG), sharp=True)
    near = np.ones((7, 7), np.uint8)
    assert alpha[cv2.erode(MUG, near) == 1].min() == 1 and not alpha[cv2.dilate(MUG, near) == 0].any()
    assert iou(alpha, MUG) > 0.995


@pytest.mark.parametrize("name", ["net", "net_large"])
def test_lettering_on_white_comes_out_as_it_went_in(name):
    truth = drawing((800, 1200), words)
    rgb = photo_of(truth, (200, 30, 60))
    cutout = saliency_lib.cut_out(rgb, getattr(saliency_lib, name)(rgb, sharp=False))
    alpha = cutout[..., 3:] / 255
    assert (
        iou(alpha[..., 0], truth) > 0.9
        and (alpha * cutout[..., :3] + (1 - alpha) * 255)[truth == 0].min() > 250
    )


@pytest.mark.parametrize("shape", [(1500, 2000), (200, 3000), (3000, 200)])
def test_a_small_object_in_a_large_or_long_picture(shape):
    small = resize(MUG, (100, 130))
    truth = np.pad(small, [((length - side) // 3, length - side - (length - side) // 3)
                           for length, side in zip(shape, small.shape)])  # fmt: skip
    assert iou(saliency_lib.net(photo_of(truth, (30, 90, 160))), truth) > 0.9


@pytest.mark.parametrize("seed", range(30))
def test_looks_land_where_they_were_taken(seed):
    random = np.random.default_rng(seed)
    shape = tuple(np.exp(random.uniform(np.log(60), np.log(3000), 2)).astype(int).tolist())
    truth, windows = np.zeros(shape, np.float32), []
    axes = random.uniform(0.1, 0.9, 2) * shape
    cv2.ellipse(truth, ((random.uniform(0.2, 0.8, 2) * shape)[::-1], axes[::-1], 0), 1, -1)

    def look(window):
        windows.append(window)
        return cv2.resize(truth[window], (320, 320), interpolation=cv2.INTER_AREA)

    assert iou(resize(looks.look_twice(look, shape), shape) / 255, truth) > 0.95
    assert windows[0] == WHOLE and len(windows) <= 13


@pytest.mark.parametrize("side", [48, 96])
@pytest.mark.parametrize("seed", range(10))
def test_tiles_cover_every_edge_and_leave_no_seam(seed, side):
    shape = tuple(np.random.default_rng(seed).integers(96, 500, 2).tolist())
    coarse = (blobs(seed, shape) > 128) * np.uint8(255)
    wanted = cv2.GaussianBlur(coarse, (3, 3), 0)
    assert np.abs(tiles.redrawn(coarse, side, lambda tile: wanted[tile] / 255) - wanted.astype(int)).max() <= 2
    # Where neighbouring tiles disagree wholly, the one gives way to the other over several pixels.
    answers = iter(np.tile([0.2, 0.8], 200))
    blended = tiles.redrawn(
        np.full(shape, 128, np.uint8), side, lambda tile: np.full((side, side), next(answers))
    )
    assert max(np.abs(np.diff(blended.astype(int), axis=axis)).max() for axis in (0, 1)) < 30 * 96 / side


def test_tiles_keep_to_the_edge_and_take_no_memory():
    def peak_and_tiles(coarse):
        seen = [0]

        def redraw(tile):
            seen[0] += 1
            return coarse[tile] / np.float32(255)

        tracemalloc.start()
        tiles.redrawn(coarse, 96, redraw)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak, seen[0]

    disc = peak_and_tiles(cv2.circle(np.zeros((2000, 2000), np.uint8), (1000, 1000), 800, 255, -1))
    everywhere = peak_and_tiles(np.full((2000, 2000), 128, np.uint8))
    assert disc[1] < 2 * np.pi * 800 / 70 and everywhere[1] == 25**2 and everywhere[0] < 1.05 * disc[0]


@pytest.mark.parametrize("shape", [(1, 1), (3, 700), (40, 50), (95, 97)])
def test_pictures_smaller_than_a_tile(shape):
    rgb = np.random.default_rng(0).integers(0, 256, (*shape, 3), np.uint8)
    assert saliency_lib.sharpen(rgb, blobs(0, (20, 20))).shape == shape
    assert not saliency_lib.cut_out(rgb, np.zeros((5, 5))).any()


@pytest.mark.parametrize("bad", [np.zeros((4, 4, 3)), np.full((4, 4), 3.0), np.full((4, 4), np.nan)])
def test_what_is_no_map_is_refused(bad):
    with pytest.raises(ValueError, match="expected a"):
        saliency_lib.sharpen(photo_of(MUG), bad)


@pytest.mark.parametrize("width", [620, 1000, 1918, 4250])
def test_an_enlarged_ramp_has_no_streaks(width):
    ramp = np.tile(np.linspace(0, 1, 400, dtype=np.float32), (30, 1))
    found = enlarged(ramp, np.full((100, width, 3), 128, np.uint8), as_bytes=False)
    slopes = np.diff(found[50, 30:-30]) * width
    assert slopes.min() > 0.5 and slopes.max() < 1.5


def test_a_wrong_alpha_paints_nothing_over_clean_ground():
    rgb, too_wide = photo_of(MUG, (200, 30, 60)), cv2.blur(cv2.dilate(MUG, np.ones((9, 9))), (15, 15))
    on_white = composite(rgb, np.rint(255 * too_wide).astype(np.uint8), (255, 255, 255))
    assert on_white[MUG == 0].min() >= 253


def test_a_green_screen_leaves_no_green():
    coded = cv2.imencode(".jpg", photo_of(MUG, (150, 140, 140), (20, 200, 40)), [cv2.IMWRITE_JPEG_QUALITY, 90])
    cutout = saliency_lib.cut_out(cv2.imdecode(coded[1], cv2.IMREAD_COLOR), resize(MUG, (320, 320))).astype(int)
    greenness = (cutout[..., 1] - cutout[..., [0, 2]].max(axis=2)) * cutout[..., 3] / 255
    assert greenness.max() < 15


def test_a_cut_out_picture_keeps_its_alpha_and_a_photo_with_round_corners_does_not():
    alpha = np.rint(255 * drawing((800, 1200), words)).astype(np.uint8)
    rgba = np.dstack([np.full((*alpha.shape, 3), 90, np.uint8) * (alpha[..., None] > 0), alpha])
    assert np.array_equal(saliency_lib.cut_out(rgba, np.zeros((9, 9))), rgba)
    assert np.abs(255 * saliency_lib.net_large(rgba) - alpha).max() < 0.01
    corners = drawing(MUG.shape, lambda pen: pen.rounded_rectangle((0, 0, 2600, 2000), 150, 255))
    rounded = np.dstack([photo_of(MUG), np.rint(255 * corners).astype(np.uint8)])
    assert iou(saliency_lib.cut_out(rounded, saliency_lib.net(rounded))[..., 3] / 255, MUG) > 0.99


def test_a_faint_neighbour_does_not_become_an_object():
    ring = drawing(MUG.shape, lambda pen: pen.ellipse((100, 100, 400, 400), outline=255, width=30))
    saliency = MUG + cv2.blur(ring, (9, 9)) * np.linspace(0.1, 0.3, MUG.shape[1], dtype=np.float32)
    saliency[54:60, 122:128] = 0.6
    assert not saliency_lib.sharpen(photo_of(MUG + ring), saliency)[ring > 0].any()
