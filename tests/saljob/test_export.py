import csv
import shutil
import unicodedata

import numpy as np
import pytest
import webdataset
from skimage import measure

import saljob
from saljob.commands.export.names import stems_of
from tests.scenes import overlap, scene
from tests.support import counts, make_data, pixels, put, reasons, snapshot, stored


def file_names(images, ending=".png"):
    return [name + ending for name in stems_of(images, ending, {})]


def shard_keys(images):
    return stems_of(images, "", {}, as_keys=True)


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
    assert saljob.evaluate(ready, "out", mask_level=128, client=client)["methods"]["dsp"]["scored"] == 9


def test_masks_cutouts_overlays_and_boxes(images, masks, ready, tmp_path):
    for kind in ("mask", "cutout", "overlay"):
        saljob.export(ready, kind, "dsp", kind, boxes=True)
    truth, photo = pixels(masks / "00.png"), pixels(images / "00.png")
    mask, cutout, overlay = (pixels(tmp_path / kind / "00.png") for kind in ("mask", "cutout", "overlay"))
    assert set(np.unique(mask)) == {0, 255} and overlap(mask, truth) > 0.9
    assert np.array_equal(cutout[cutout[..., 3] == 255, :3], photo[cutout[..., 3] == 255])
    assert overlap(cutout[..., 3], truth) > 0.9 and not cutout[cutout[..., 3] == 0].any()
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
    hard = [
        "a.jpg",
        "A.jpg",
        "caf\u00e9.jpg",
        "cafe\u0301.jpg",
        "é" * 125 + "a.jpg",
        "é" * 125 + "b.jpg",
        "v1.2/a.b.c",
    ]
    for names in (file_names(hard, ".webp"), shard_keys(hard)):
        assert len({unicodedata.normalize("NFC", name).casefold() for name in names}) == len(hard)
        assert max(len(name.encode()) for name in names) <= 255
    assert not any("." in key.rpartition("/")[2] for key in shard_keys(hard))


def visible(folder):
    return {
        str(path.relative_to(folder)): state for path, state in snapshot(folder).items() if path.name[0] != "."
    }


def test_only_what_is_new_or_changed_is_written(client, images, ready, tmp_path):
    saljob.export(ready, "out", boxes=True)
    before, boxes = visible(tmp_path / "out"), (tmp_path / "out/objects.csv").read_text()
    put(images / ("x" * 251 + ".jpg"), scene(20)[0])
    put(images / "00.png", scene(21)[0])
    (tmp_path / "out/01.png").unlink()
    saljob.run(images, "dsp", ready, client=client)
    method = saljob.export(ready, "out", boxes=True)["methods"]["dsp"]
    changed = {name[:6] for name, state in visible(tmp_path / "out").items() if before.get(name) != state}
    assert (method["exported"], method["reused"], changed) == (3, 7, {"00.png", "01.png", "xxxxxx", "object"})
    assert set(boxes.splitlines()[3:]) < set((tmp_path / "out/objects.csv").read_text().splitlines())

    assert saljob.export(ready, "out", size=20, format="webp")["methods"]["dsp"]["exported"] == 10
    assert {name.rpartition(".")[2] for name in visible(tmp_path / "out")} == {"webp", "csv"}
    assert len(visible(tmp_path / "out")) == 11 and pixels(tmp_path / "out/02.webp").shape[:2] == (15, 20)


def test_another_kind_or_method_is_refused(client, images, ready, tmp_path):
    saljob.export(ready, "out")
    saljob.run(images, "ft", ready, client=client)
    before = snapshot(tmp_path)
    for options in ({"method": "dsp", "kind": "mask"}, {"method": "ft"}, {}):
        with pytest.raises(saljob.SaljobError, match="holds the maps of dsp, not"):
            saljob.export(ready, "out", **options)
    assert snapshot(tmp_path) == before


def test_pruning_deletes_only_what_export_wrote(client, images, ready, tmp_path):
    saljob.export(ready, "out")
    for name in ("00.png", "01.png"):
        (images / name).unlink()
    put(tmp_path / "out/01.png", b"retouched")
    put(tmp_path / "out/mine.png", b"mine")
    saljob.run(images, "dsp", ready, client=client)
    before = visible(tmp_path / "out")
    assert saljob.export(ready, "out")["outdated"] == 2 and visible(tmp_path / "out") == before
    saljob.export(ready, "out", prune=True)
    del before["00.png"]
    assert visible(tmp_path / "out") == before and not saljob.export(ready, "out")["outdated"]
    put(tmp_path / "out/02.png", b"retouched")
    with pytest.raises(saljob.SaljobError, match=r"02\.png exists and is not what an export wrote"):
        saljob.export(ready, "out", size=20)


def test_photos_among_exported_files_are_input_and_those_are_not(client, images, ready):
    put(images / "out/.DS_Store", b"x")
    saljob.export(ready, images / "out")
    put(images / "out/holiday.jpg", scene(20)[0], "JPEG")
    summary = saljob.run(images, "dsp", ready, client=client)
    assert counts(summary, "dsp") == (1, 9, 0) and summary["passed_over_kinds"]["exported"] == 9
    assert saljob.export(ready, images / "out")["methods"]["dsp"]["exported"] == 1


@pytest.mark.parametrize("command", ["export", "table"])
def test_an_interrupted_command_resumes(client, store, tmp_path, monkeypatch, command):
    def interrupt(done, total):
        if done > total / 2:
            raise KeyboardInterrupt

    monkeypatch.setattr("saljob.store.journal._SAVE_SECONDS", 0)
    saljob.run(make_data(tmp_path, 24)[0], "ft", store, client=client)
    function, totals = getattr(saljob, command), []
    with pytest.raises(KeyboardInterrupt):
        function(store, "a/out.csv", workers=1, progress=interrupt)
    function(store, "a/out.csv", client=client, progress=lambda _, total: totals.append(total))
    function(store, "b/out.csv")
    assert 0 < totals[0] < 12
    resumed, unbroken = ({p.name: data for p, (data, _) in snapshot(tmp_path / each).items()} for each in "ab")
    assert resumed == unbroken


def test_webdataset_reads_the_shards(client, images, ready, tmp_path):
    def samples():
        shards = sorted(map(str, tmp_path.glob("out/*.tar")))
        found = list(webdataset.WebDataset(shards, shardshuffle=False).decode("l8"))
        assert len({sample["__key__"] for sample in found}) == len(found)
        return {sample["json"]["image"]: sample["png"].tolist() for sample in found}

    def again(**options):
        saljob.run(images, "dsp", ready, client=client)
        return saljob.export(ready, "out", shards=True, **options)["methods"]["dsp"]["exported"]

    assert again() == 9 and samples() == stored(ready, "dsp")
    put(images / "new.v2.png", scene(20)[0])
    assert again(client=client) == 1 and samples() == stored(ready, "dsp")
    put(images / "00.png", scene(21)[0])
    assert again() == 9 and samples() == stored(ready, "dsp")
    (images / "new.v2.png").unlink()
    assert again() == 0 and len(samples()) == 10
    assert again(prune=True) == 0 and samples() == stored(ready, "dsp")


@pytest.mark.parametrize(
    "options",
    [{"background": "white"}, {"kind": "crop", "trim": True}, {"aspect": "1:1"}, {"size": 0}, {"format": "gif"},
     {"kind": "crop", "aspect": "16:0"}, {"kind": "cutout", "background": "whit"}],
)  # fmt: skip
def test_options_that_make_no_sense(options):
    with pytest.raises(saljob.SaljobError, match=list(options)[-1]):
        saljob.export("nothing", "out", **options)
