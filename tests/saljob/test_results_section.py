"""Several data sets, names, variants, and what a notebook has at hand."""

import csv
import re

import numpy as np
import pytest
from PIL import Image

import saliency_lib
import saljob
from saliency_lib.metrics import Tally, Truth, score
from tests.scenes import scene
from tests.support import REPOSITORY, cli, counts, make_data, pixels, put, reasons, rounded, stored

RGB, MASK = scene(0, (60, 80))


@pytest.fixture
def two_sets(client, tmp_path):
    for seed, name in enumerate(("A", "B_2")):
        make_data(tmp_path / "data" / name, 4, 10 * seed)
    for mask in (tmp_path / "data/A/masks").iterdir():
        put(tmp_path / "preds/A" / mask.name, mask.read_bytes())
    return saljob.run("data/{set}/images", ["ft", "gs"], "stores/{set}.zarr", "data/{set}/masks", client=client)


def test_each_set_scores_as_it_does_alone(two_sets, client):
    assert list(two_sets["sets"]) == ["A", "B_2"]
    for name, summary in two_sets["sets"].items():
        alone = saljob.evaluate(f"stores/{name}.zarr", f"data/{name}/masks", client=client)
        assert summary["methods"]["gs"]["scores"] == pytest.approx(alone["methods"]["gs"]["scores"])


def test_methods_by_sets_with_names_marks_and_dashes(two_sets, tmp_path):
    sources = "Ours=preds/{set}", "stores/{set}.zarr"
    out, _ = cli("eval", *sources, "--masks", "data/{set}/masks", "--report", "report", "--show", "A/01")
    assert all(word in out for word in ("Ours", "B_2", "¹", "²"))
    latex = (tmp_path / "report/summary.tex").read_text()
    ours = next(line for line in latex.splitlines() if line.startswith("Ours"))
    assert r"\textbf{1.000}" in ours and "--" in ours and r"B\_2" in latex
    with open(tmp_path / "report/summary.csv", encoding="utf-8-sig") as file:
        assert {row["method"] for row in csv.DictReader(file)} == {"Ours", "ft", "gs"}
    assert (tmp_path / "report/qualitative.pdf").read_bytes().startswith(b"%PDF")
    assert pixels(tmp_path / "report/qualitative.png").std() > 0


def test_sets_may_be_named_one_by_one(two_sets, client):
    masks = {"A": "data/A/masks", "B_2": "data/B_2/masks"}
    found = saljob.evaluate({"Mine": "stores/{set}.zarr/ft"}, masks, client=client)["sets"]
    for name, summary in two_sets["sets"].items():
        assert found[name]["methods"]["Mine"]["scores"] == pytest.approx(summary["methods"]["ft"]["scores"])


def test_an_unknown_image_for_the_figure_is_refused_before_any_work(client, images, masks, store):
    with pytest.raises(saljob.SaljobError, match="none of the images"):
        saljob.run(images, "ft", store, masks, report="report", show="nowhere", client=client)
    assert not store.exists()


def test_a_sweep_is_sorted_by_value_and_plotted(client, images, masks, store, tmp_path):
    sweep = {"area": [1000, 200]}
    summary = saljob.run(images, "gs", store, masks, parameters=sweep, report="report", client=client)
    assert list(summary["methods"]) == ["gs[area=200]", "gs[area=1000]"]
    assert "area" in (tmp_path / "report/sweeps.svg").read_text()
    expected = rounded(saliency_lib.gs(pixels(images / "00.png"), area=200))
    assert np.array_equal(saljob.open(store)["gs[area=200]"]["00.png"], expected)
    assert counts(saljob.run(images, "gs[area=200]", store, client=client), "gs[area=200]") == (0, 6, 0)


def test_a_class_is_made_outside_the_time_limit_and_its_map_may_be_small(client, images, store, tmp_path):
    source = """import time, numpy
class Slow:
    def __init__(self, level=0.2):
        time.sleep(2.5)
        self.level = level
    def __call__(self, rgb):
        return numpy.full((7, 7), self.level)
"""
    put(tmp_path / "slow_start.py", source.encode())
    summary = saljob.run(images, "slow_start:Slow", store, timeout=2, client=client)
    assert not reasons(summary)
    assert stored(store, "slow_start:Slow")["00.png"] == np.full((60, 80), 51).tolist()


def test_the_manuals_pytorch_example(images, store, tmp_path):
    torch = pytest.importorskip("torch")
    example = re.search(
        r"```python\n(# model\.py.*?)```", (REPOSITORY / "docs/usage.md").read_text(), re.DOTALL
    )
    put(tmp_path / "model.py", example[1].encode())
    network = torch.nn.Conv2d(3, 1, 1)
    network.load_state_dict({"weight": torch.zeros(1, 3, 1, 1), "bias": torch.tensor([np.log(0.25)])})
    torch.export.save(torch.export.export(network, (torch.zeros(1, 3, 320, 320),)), tmp_path / "best.pt2")
    cli("run", images, "--method", "model:Model", "--set", "weights=best.pt2", "--workers", 1)
    assert stored(store, "model:Model[weights=best.pt2]")["00.png"] == np.full((60, 80), 51).tolist()


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "L", "LA", "P", "1"])
def test_a_pillow_image_or_a_path_gives_the_jobs_map(client, store, tmp_path, mode):
    image = Image.fromarray(np.dstack([RGB, np.roll(MASK, 9, 1) * np.uint8(255)])).convert(mode)
    path = put(tmp_path / "photos/a.png", image)
    saljob.run("photos", "ft", store, client=client)
    for saliency in (saliency_lib.ft(Image.open(path)), saljob.saliency(path, "ft")):
        assert np.abs(rounded(saliency).astype(int) - stored(store, "ft")["a.png"]).max() <= 1


def test_arrays_of_other_kinds():
    grey, opaque = RGB[..., 0], np.full(MASK.shape, 255, np.uint8)
    assert np.array_equal(saliency_lib.ft(grey), saliency_lib.ft(np.dstack([grey] * 3)))
    assert np.array_equal(saliency_lib.ft(RGB / 255), saliency_lib.ft(RGB))
    assert np.array_equal(saliency_lib.ft(np.dstack([RGB, opaque])), saliency_lib.ft(RGB))


def test_score_takes_a_methods_own_map():
    saliency = saliency_lib.ft(RGB)
    np.testing.assert_equal(
        named_scores(score(saliency, Truth(MASK))), named_scores(score(rounded(saliency), Truth(MASK)))
    )


def named_scores(scores):
    return Tally.of(scores).scores()
