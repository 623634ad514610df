import csv
import shutil

import numpy as np
import pytest
from skimage import measure

import saljob
from saljob.commands.export.destination import file_names
from tests.scenes import overlap, scene
from tests.support import counts, pixels, put, reasons, snapshot


@pytest.fixture
def ready(client, images, store):
    put(images / "sub/a.jpg", scene(7)[0], "JPEG")
    put(images / "sub/a.png", scene(8)[0])
    put(images / "=1+1.png", scene(9)[0])
    saljob.run(images, "dsp", store, client=client)
    return store


def test_maps_keep_the_tree_and_pair_again(client, images, ready, tmp_path):
    assert saljob.export(ready, "out")["methods"]["dsp"]["exported"] == 9
    maps = saljob.open(ready)["dsp"]
    for name, file in {"00.png": "00.png", "sub/a.jpg": "sub/a.jpg.png", "sub/a.png": "sub/a.png.png"}.items():
        assert np.array_equal(pixels(tmp_path / "out" / file), maps[name])
    assert not saljob.export(ready, "out", kind="mask")["failures"]
    assert saljob.evaluate(ready, "out", client=client)["methods"]["dsp"]["scored"] == 9


def test_masks_cutouts_overlays_and_boxes(images, masks, ready, tmp_path):
    for kind in ("mask", "cutout", "overlay"):
        saljob.export(ready, kind, "dsp", kind, boxes=True)
    truth, photo = pixels(masks / "00.png"), pixels(images / "00.png")
    mask, cutout, overlay = (pixels(tmp_path / kind / "00.png") for kind in ("mask", "cutout", "overlay"))
    assert set(np.unique(mask)) == {0, 255} and overlap(mask, truth) > 0.9
    assert np.array_equal(cutout[..., :3], photo) and overlap(cutout[..., 3], truth) > 0.9
    assert overlay.shape == photo.shape and overlay[truth].mean() > photo[truth].mean() > overlay[~truth].mean()

    rows = {
        row["image"]: row for row in csv.DictReader((tmp_path / "mask/objects.csv").read_text().splitlines())
    }
    (region,) = measure.regionprops(mask)
    top, left, bottom, right = region.bbox
    found = [
        float(rows["00.png"][key]) for key in ("x", "y", "width", "height", "centre_y", "centre_x", "area")
    ]
    assert found == pytest.approx(
        [left, top, right - left, bottom - top, *region.centroid, region.area], abs=0.06
    )
    assert "'=1+1.png" in rows


def test_several_methods_get_a_folder_each(client, images, ready, tmp_path):
    saljob.run(images, "ft", ready, client=client)
    saljob.export(ready, "out")
    assert [path.parent.name for path in sorted(tmp_path.glob("out/*/00.png"))] == ["dsp", "ft"]


@pytest.mark.parametrize("target", ["images", "images/sub", "masks", "saliency.zarr/out", "alias"])
def test_nothing_but_an_export_is_overwritten(images, ready, tmp_path, target):
    (tmp_path / "alias").symlink_to(images)
    before = snapshot(tmp_path)
    with pytest.raises(saljob.SaljobError, match="choose"):
        saljob.export(ready, target)
    assert snapshot(tmp_path) == before


def test_links_do_not_lead_outside(images, ready, tmp_path):
    saljob.export(ready, "out")
    shutil.rmtree(tmp_path / "out/sub")
    (tmp_path / "out/sub").symlink_to(images / "sub")
    (tmp_path / "out/00.png").unlink()
    (tmp_path / "out/00.png").symlink_to(images / "00.png")
    before = snapshot(images)
    assert list(reasons(saljob.export(ready, "out"))) == ["sub/a.jpg", "sub/a.png"]
    assert snapshot(images) == before


def test_an_export_among_the_images_is_not_taken_for_input(client, images, ready):
    saljob.export(ready, images / "out")
    assert counts(saljob.run(images, "dsp", ready, client=client), "dsp") == (0, 9, 0)


def test_overlays_need_the_very_photos(images, ready, tmp_path):
    moved = images.rename(tmp_path / "moved")
    with pytest.raises(saljob.SaljobError, match="--images"):
        saljob.export(ready, "out", kind="overlay")
    put(moved / "00.png", scene(50, (60, 80))[0])
    assert list(reasons(saljob.export(ready, "out", kind="overlay", images=moved))) == ["00.png"]


def test_file_names_never_collide():
    assert file_names(["a.jpg", "A.png", "a.jpg.gif", "b.jpg"]) == [
        "a.jpg.png",
        "A.png.png",
        "a.jpg.gif.png",
        "b.png",
    ]
    assert file_names(["k.jpg", "k.png/in.jpg"]) == ["k.jpg.png", "k.png/in.png"]
