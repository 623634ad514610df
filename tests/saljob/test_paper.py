"""A paper's tables and figures from one `eval`."""

import csv
import re

import numpy as np
import pytest

import saliency_lib
import saljob
from saliency_lib.metrics import Evaluator
from saljob.datasets.maps import Maps
from saljob.report.sweeps import swept_numbers
from tests.scenes import blobs, scene
from tests.support import cli_json, make_data, pixels, put

RAW = r"U$^2$-Net~\cite{u2}"


@pytest.fixture
def paper(tmp_path):
    """Two sets, and three tools, of which m2 has maps for the second set alone."""
    for seed, name in enumerate("AB"):
        for i, mask in enumerate(sorted(make_data(tmp_path / "data" / name, 4, 10 * seed)[1].iterdir())):
            for k, tool in enumerate(["m10", "m9", "m2"][: 2 + seed]):
                put(
                    tmp_path / "preds" / tool / name / mask.name,
                    blobs(i, (60, 80)) // 2 + pixels(mask) * np.uint8(90 - 20 * k),
                )
    put(tmp_path / "preds/README.md", b"")


def test_one_command_gives_the_table_and_the_figures(paper, tmp_path):
    sources = f"{RAW}=preds/m9/{{set}}", "preds/{method}/{set}", "w/o sinks=preds/m10/{set}"
    options = (
        "--score mae,hce,mba --ours U²-Net --latex-names --digits 4 --pooled --group-by size --report report"
    )
    result = cli_json("eval", *sources, "--masks", "data/{set}/masks", *options.split())
    evaluator = Evaluator("mae,hce,mba")
    for mask in tmp_path.glob("data/*/masks/*"):
        evaluator.update(pixels(tmp_path / "preds/m9" / mask.parts[-3] / mask.name), pixels(mask))
    pooled = result["pooled"]["methods"]
    assert pooled[RAW]["scores"].items() >= evaluator.compute().items() and "m2" not in pooled
    assert sum(group["scored"] for group in pooled[RAW]["groups"].values()) == 8
    assert "boundary_iou" not in pooled[RAW]["scores"]

    latex = (tmp_path / "report/summary.tex").read_text()
    assert [line.partition(" &")[0] for line in latex.splitlines()[5:8]] == [RAW, "m2", "w/o sinks"]
    assert r"$\mathcal{M}$" in latex and f"{evaluator.compute()['mae']:.4f}" in latex
    assert "A mae ci95" in (tmp_path / "report/summary.csv").read_text()
    assert 'id="groups"' in (page := (tmp_path / "report/index.html").read_text()) and "U²-Net" in page
    for figure in ("pr_curves", "e_curves", "bars", "mae_auc_bars"):
        svg = (tmp_path / f"report/{figure}.svg").read_text()
        assert 'width="495pt"' in svg and "A, 4 images" in svg and "B, 4 images" in svg
        assert min(float(size) for size in re.findall(r"scale\(([\d.]+) -", svg)) >= 0.07
    assert "#d7191c; stroke-width: 2" in (svg := (tmp_path / "report/A/pr_curves.svg").read_text())
    assert 'width="234pt"' in svg


def test_groups_by_folder_and_by_attributes(client, images, masks, store, tmp_path):
    for folder in (images, masks):
        (folder / "sub").mkdir()
        (folder / "05.png").rename(folder / "sub/05.png")
    put(tmp_path / "a.csv", b"image,kind\n00.png,hair\n01,hair; glass\nsub/05.png,glass\n02.png,\n")

    def groups(by):
        return saljob.run(images, "ft", store, masks, group_by=by, report="report", client=client)["methods"][
            "ft"
        ]["groups"]

    assert {name: each["scored"] for name, each in groups("folder").items()} == {".": 5, "sub": 1}
    found = groups("a.csv:kind")
    rows = {
        row["image"]: row
        for row in csv.DictReader((tmp_path / "report/per_image.csv").read_text().splitlines())
    }
    for group, names in {"hair": ("00.png", "01.png"), "glass": ("01.png", "sub/05.png")}.items():
        assert found[group]["scores"]["mae"] == pytest.approx(
            np.mean([float(rows[name]["mae"]) for name in names]), abs=1e-6
        )
    assert int(rows["00.png"]["area"]) == pixels(masks / "00.png").sum()


def test_evaluate_takes_what_a_notebook_has(client, images, masks, store):
    expected = saljob.run(images, "<b>/ft=ft", store, masks, client=client)["methods"]["<b>/ft"]["scores"]
    maps, truths = saljob.open(store)["<b>/ft"], {path.stem: pixels(path) for path in masks.iterdir()}
    floats = {name: saliency / 255 for name, saliency in maps.items()}
    for sources, theirs in (
        (maps, masks),
        (saljob.open(store), truths),
        (floats, masks),
        ({"<b>": floats}, truths),
    ):
        result = saljob.evaluate(sources, theirs, client=client)
        assert [method["scores"] for method in result["methods"].values()] == [expected]
    assert f"<th>&lt;b&gt;</th><td>{expected['max_f_pr']:.3f}</td>" in result._repr_html_()


def test_what_is_swept():
    def maps(label, method="", **parameters):
        nothing = dict.fromkeys(("reader", "names", "addresses", "sizes", "stamps"))
        return label, Maps(label=label, method=method, parameters=parameters, **nothing)

    grid = [maps(f"d[{a}{b}]", "d", area=a, sinks=b) for a in (1, 2) for b in (True, False)]
    checkpoints = [maps(f"m[{n}]", "m", weights=f"v2/epoch{n}.pt") for n in (5, 10)]
    swept = swept_numbers(dict([*grid, *checkpoints, maps("step_100"), maps("step_200"), maps("other")]))
    assert {name: [sorted(line) for line in lines.values()] for name, lines in swept.items()} == {
        "area": [[1, 2], [1, 2]],
        "weights=v2/epochN.pt": [[5, 10]],
        "step_N": [[100, 200]],
    }


def test_the_two_cues_of_w2ms_alone():
    rgb = scene(0)[0]
    both, local, global_ = (
        saliency_lib.w2ms(rgb, **off) for off in ({}, {"global_cue": False}, {"local_cue": False})
    )
    assert both.mean() < min(local.mean(), global_.mean()) and not np.array_equal(local, global_)
