import shutil

import cv2
import numpy as np
import pytest

import saljob
from saliency_lib.metrics import Tally, Truth, score
from tests.scenes import blobs
from tests.support import pixels, put, reasons, snapshot


@pytest.fixture
def maps(masks, tmp_path):
    for i, mask in enumerate(sorted(masks.iterdir())):
        put(tmp_path / "RC" / f"{mask.stem}_RC.png", blobs(i, (60, 80)) // 2 + pixels(mask) * np.uint8(90))
    return tmp_path / "RC"


def expected(maps, masks, numbers):
    pairs = [(pixels(maps / f"{i:02}_RC.png"), Truth(pixels(masks / f"{i:02}.png"))) for i in numbers]
    return sum((Tally.of(score(*pair)) for pair in pairs), Tally()).scores()


def test_stores_and_folders_score_as_in_a_run_and_stay_unchanged(client, images, masks, maps, store, tmp_path):
    ran = saljob.run(images, "ft", store, masks, client=client)["methods"]["ft"]
    before = snapshot(tmp_path)
    methods = saljob.evaluate([store, maps], masks, client=client)["methods"]
    assert methods["ft"]["scores"] == ran["scores"]
    assert methods["RC"]["scores"] == expected(maps, masks, range(6))
    assert snapshot(tmp_path) == before


def test_methods_are_compared_on_the_same_images(client, masks, maps, tmp_path):
    other = shutil.copytree(maps, tmp_path / "other/RC")
    (other / "00_RC.png").rename(other / "stray_RC.png")
    put(other / "01_RC.png", b"")
    summary = saljob.evaluate([maps, other], masks, client=client)
    ours, theirs = summary["methods"].values()
    assert list(summary["methods"]) == [f"{tmp_path.name}/RC", "other/RC"]
    assert ours["scores"] == theirs["scores"] == expected(maps, masks, range(2, 6))
    assert (ours["scored"], ours["failed"], theirs["failed"]) == (4, 0, 2)
    assert "has no map, while" in reasons(summary)["00.png"]
    assert (theirs["without_map"], theirs["without_mask"]) == (["00.png"], ["stray_RC.png"])


def test_sizes_and_proportions(client, masks, maps):
    for i, size in enumerate([(40, 30), (224, 224), (60, 80), (200, 50)]):
        put(maps / f"{i:02}_RC.png", cv2.resize(pixels(maps / f"{i:02}_RC.png"), size))
    summary = saljob.evaluate(maps, masks, client=client)
    assert (summary["methods"]["RC"]["resized"], summary["methods"]["RC"]["scored"]) == (2, 4)
    assert "rotated" in reasons(summary)["02_RC.png"] and "different pictures" in reasons(summary)["03_RC.png"]


def test_faint_broken_and_ambiguous_masks_are_named(client, images, masks, store):
    put(masks / "00.png", pixels(masks / "00.png") * np.uint8(100))
    put(masks / "01.png", b"oops")
    put(masks / "02.bmp", pixels(masks / "02.png"), "BMP")
    (masks / "03.png").rename(masks / "stray.png")
    for summary in (
        saljob.run(images, "ft", store, masks, client=client),
        saljob.evaluate(store, masks, client=client),
    ):
        method = summary["methods"]["ft"]
        assert (method["scored"], method["without_mask"], method["without_map"]) == (
            2,
            ["03.png"],
            ["stray.png"],
        )
        assert "0, 100, where the other masks are black and white" in reasons(summary)["00.png"]
        assert "mask 01.png" in reasons(summary)["01.png"] and "02.bmp or 02.png" in reasons(summary)["02.png"]
    assert saljob.evaluate(store, masks, mask_level=50, client=client)["methods"]["ft"]["scored"] == 3


def test_photos_and_masks_in_one_folder(client, images, masks, store):
    for image in images.iterdir():
        put(masks / f"{image.stem}.jpg", pixels(image), "JPEG")
    method = saljob.run(masks, "ft", store, masks, client=client)["methods"]["ft"]
    assert (method["images"], method["scored"]) == (6, 6) and method["scores"]["max_f"] > 0.9
    assert saljob.evaluate(store, masks, client=client)["methods"]["ft"]["scores"] == method["scores"]
    saljob.export(store, "out")
    assert saljob.evaluate("out", masks, client=client)["methods"]["out"]["scores"] == method["scores"]


def test_every_table_and_figure_says_how_many_images_it_covers(client, masks, maps, tmp_path):
    (maps / "00_RC.png").unlink()
    summary = saljob.evaluate([maps, masks], masks, report="report", client=client)
    assert list(reasons(summary)) == ["00.png"]
    assert summary["methods"]["RC"]["paired_by"] == {"the suffix _rc, as in 01_RC.png": 5}
    for file in ("summary.tex", "index.html", "pr_curves.svg", "f_curves.svg", "roc_curves.svg", "bars.svg"):
        assert "5 images" in (tmp_path / "report" / file).read_text()


def test_only_takes_the_names_of_photos_for_their_maps(client, masks, tmp_path):
    for mask in sorted(masks.iterdir())[:5]:
        put(tmp_path / "maps" / mask.name, pixels(mask) if mask.stem in ("01", "02") else ~pixels(mask))
    put(tmp_path / "some.csv", b"image,note\n01.jpg,a\n02.png,b\nnone.jpg,c\n")
    summary = saljob.evaluate(["maps", masks], masks, only="some.csv", client=client)
    assert summary["methods"]["maps"]["scored"] == 2 and summary["methods"]["maps"]["scores"]["mae"] == 0
    assert {failure["image"] for failure in summary["failures"]} == {"none.jpg"}
