"""What every method promises."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import fields

import numpy as np
import pytest
from skimage import data

import saliency_lib
from saliency_lib.toolkit.photo import Photo
from tests.scenes import blobs, overlap, scene

NOISE = np.random.default_rng(0).integers(0, 256, (5000, 90, 3), np.uint8)
ODD = {
    "black": np.zeros((60, 80, 3), np.uint8),
    "flat": np.full((300, 400, 3), (200, 30, 90), np.uint8),
    "grey": np.dstack([data.camera()[:300, :300]] * 3),
    "1x1": NOISE[:1, :1],
    "1x2": NOISE[:1, :2],
    "2x2": NOISE[:2, :2],
    "7x1": NOISE[:7, :1],
    "5000x3": NOISE[:, :3],
    "3x5000": NOISE[:, :3].transpose(1, 0, 2),
    "1x5000": NOISE[:, :1].transpose(1, 0, 2),
    "noise": NOISE[:90],
    "two halves": np.repeat(np.array([[[0] * 3, [255] * 3]], np.uint8), 40, axis=1).repeat(60, axis=0),
    "chequers": np.dstack([np.indices((64, 64)).sum(axis=0) % 2 * 255] * 3).astype(np.uint8),
    "flat and large": np.full((700, 900, 3), 77, np.uint8),
}


@pytest.fixture(params=saliency_lib.METHODS)
def name(request):
    return request.param


@pytest.fixture
def method(name):
    if name == "refine":
        return lambda rgb, **parameters: saliency_lib.refine(rgb, rgb[..., 0], **parameters)
    return getattr(saliency_lib, name)


def assert_valid(saliency, rgb):
    assert saliency.shape == rgb.shape[:2]
    assert saliency.dtype == np.float32
    assert 0 <= saliency.min() <= saliency.max() <= 1  # false for NaN too


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", ODD)
def test_odd_pictures_give_valid_maps(method, kind):
    assert_valid(method(ODD[kind]), ODD[kind])


@pytest.mark.filterwarnings("error")
def test_pictures_of_random_sizes_give_valid_maps(method):
    for seed, shape in enumerate(
        np.random.default_rng(1).integers(1, [[12, 12]] * 25 + [[60, 600]] * 15).tolist()
    ):
        rgb = blobs(seed, (*shape, 3))
        assert_valid(method(rgb), rgb)


@pytest.mark.parametrize("kind", ["black", "flat", "flat and large"])
def test_nothing_is_salient_in_a_flat_picture(method, kind):
    assert method(ODD[kind]).max() == 0


@pytest.mark.parametrize("shape", [(48, 64), (300, 400), (900, 1300)])
def test_finds_a_plain_object(method, shape):
    rgb, mask = scene(3, shape)
    assert overlap(method(rgb), mask) > 0.75


@pytest.mark.parametrize("shape", [(60, 80), (300, 400)])
def test_finds_a_drawn_shape_with_no_noise_or_shading(name, method, shape):
    # Every other shape is a flat rectangle, which `net` may miss, as docs/methods.md says.
    for seed in range(0, 10, 2 if name == "net" else 1):
        random, (_, mask) = np.random.default_rng(seed), scene(seed, shape)
        if seed % 2:
            mask = np.outer(mask.any(axis=1), mask.any(axis=0))
        rgb = np.where(mask[..., None], (random.integers(200, 256), 40, 90), random.integers(0, 100, 3))
        assert overlap(method(rgb.astype(np.uint8)), mask) > 0.75, seed


def test_same_map_from_any_thread_and_memory_layout_with_the_input_untouched(method):
    rgb = data.chelsea()
    copies = [rgb.copy(), np.asfortranarray(rgb), rgb[..., ::-1].copy()[..., ::-1], rgb.copy()]
    copies[-1].flags.writeable = False
    with ThreadPoolExecutor(4) as threads:
        maps = list(threads.map(method, copies))
    assert all(np.array_equal(saliency, maps[0]) for saliency in maps)
    assert all(np.array_equal(copy, rgb) for copy in copies)
    assert copies[0].flags.writeable


def test_every_parameter_changes_the_map(name, method):
    framed = np.pad(np.roll(scene(0, (200, 260))[0], 70, axis=0), ((9, 9), (9, 9), (0, 0)), constant_values=255)
    defaults = [(rgb, method(rgb)) for rgb in (framed, data.astronaut()[::2, ::2])]
    for setting in fields(saliency_lib.METHODS[name].parameters):
        value = not setting.default if setting.type is bool else setting.default * 2
        value = 0.0 if setting.name == "large_share" else value  # few regions lie between it and its double
        changed = (not np.array_equal(method(rgb, **{setting.name: value}), usual) for rgb, usual in defaults)
        assert any(changed), setting.name


def test_methods_that_share_a_photo_give_their_own_maps():
    rgb = data.chelsea()
    photo = Photo(rgb)
    for name, method in [*saliency_lib.METHODS.items()] * 2:
        if not method.inputs and not method.is_learned:
            assert np.array_equal(
                method.analyse(photo, method.parameters()), getattr(saliency_lib, name)(rgb)
            ), name


@pytest.mark.parametrize("bad", ["photo.jpg", np.zeros((9, 9, 7), np.uint8), np.zeros((0, 9, 3), np.uint8)])
def test_wrong_arrays_are_refused(bad):
    with pytest.raises(ValueError, match="expected a Pillow image"):
        saliency_lib.w2ms(bad)


@pytest.mark.parametrize("bad", [{"area": 1}, {"area": 99.5}, {"flow": "no"}, {"compactness": float("nan")}])
def test_wrong_parameters_are_refused(bad):
    with pytest.raises(ValueError, match=f"{next(iter(bad))} must be"):
        saliency_lib.w2ms(ODD["black"], **bad)


@pytest.mark.parametrize("function", [saliency_lib.w2ms, saliency_lib.dsp])
def test_a_large_photo_keeps_its_edges(function):
    rgb, mask = scene(1, (1800, 2400))
    outline = (mask != np.roll(mask, 1, axis=1)).sum()
    saliency = function(rgb)
    # Blocks of the working size would misplace about two pixels per pixel of outline.
    assert ((saliency > 0.5) != mask).sum() < outline / 2


def test_the_library_imports_nothing_of_the_job():
    code = "import saliency_lib.methods.bsca, saliency_lib.metrics, sys; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout.split()
    assert "saliency_lib.methods.dsp" in loaded
    assert not {"saljob", "dask", "zarr", "typer", "PIL"} & set(loaded)


def test_a_sliver_beside_a_plain_object_does_not_invert_the_map():
    for seed in range(40):
        rgb, mask = scene(seed, (300, 400) if seed % 2 else (450, 650))
        assert overlap(saliency_lib.dsp(rgb), mask) > 0.95, seed
