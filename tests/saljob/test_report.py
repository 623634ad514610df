"""The report's files, and its page in a real browser."""

import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import sync_playwright
from scipy import stats

import saljob
from saliency_lib.metrics import Truth, score
from tests.scenes import blobs, scene
from tests.support import make_data, pixels, put

HOSTILE = ["<script>document.title='x'<\\script>.png", "=1+1.png", '"><img src=x onerror=alert(1)>.png']
TOOL = "$x_1$ & <b>50%"


@pytest.fixture(scope="module")
def open_page():
    chromium = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if not chromium:
        pytest.skip("needs Chromium on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)

        def opened(report):
            page, requests = browser.new_page(offline=True), []
            page.on("request", lambda request: requests.append(request.url))
            page.goto(address := (Path(report).resolve() / "index.html").as_uri())
            assert [url for url in requests if not url.startswith("data:")] == [address]
            assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
            assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
            return page

        yield opened
        browser.close()


@pytest.fixture(scope="module")
def report(client, tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    images, masks = make_data(folder, 11)
    for i, name in enumerate(HOSTILE):
        (images / f"{i:02}.png").rename(images / name)
        (masks / f"{i:02}.png").rename(masks / name)
    for i, mask in enumerate(sorted(masks.iterdir())):
        put(folder / TOOL / mask.name, blobs(i, (60, 80)) // 2 + pixels(mask) * np.uint8(40))
    saljob.run(images, ["dsp", "ft"], folder / "store", client=client)
    put(folder / TOOL / "10.png", b"")
    saljob.evaluate([folder / "store", folder / TOOL], masks, report=folder / "report", client=client)
    return folder / "report"


def table(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def test_the_page(open_page, report):
    page = open_page(report)
    scores = {
        label: m["scores"] for label, m in json.loads((report / "summary.json").read_text())["methods"].items()
    }
    assert "same 10 images" in page.inner_text("#scores")
    best = page.locator("#scores table").first.locator("td.best").all_inner_texts()
    assert any(text.startswith(f"{min(each['mae'] for each in scores.values()):.3f} ±") for text in best)
    assert page.locator("#curves img").count() == 6 and page.locator("#time tr").count() == 2
    assert page.locator("#gallery img").count() == 10 * 5
    assert "Best cases" in page.inner_text("#gallery") and "Worst cases" in page.inner_text("#gallery")
    assert "the file is empty" in page.inner_text("#failures")
    assert all(name in page.inner_text("#gallery") for name in [*HOSTILE, TOOL])
    assert page.title() == "Saliency report" and page.locator("script, td b, th b").count() == 0


def test_intervals_and_paired_tests_against_scipy(report):
    summary = {row["method"]: row for row in table(report / "summary.csv")}
    per_image = table(report / "per_image.csv")
    mae = {label: [float(row["mae"]) for row in per_image if row["method"] == label] for label in summary}
    best = min(mae, key=lambda label: np.mean(mae[label]))
    for label, row in summary.items():
        assert float(row["mae"]) == pytest.approx(np.mean(mae[label]), abs=1e-6)
        assert float(row["mae_ci95"]) == pytest.approx(stats.t.ppf(0.975, 9) * stats.sem(mae[label]), abs=1e-5)
        if label != best:
            assert float(row["mae_p"]) == pytest.approx(stats.ttest_rel(mae[label], mae[best]).pvalue, rel=0.02)


def test_the_interval_of_a_maximum_is_the_jackknifes(report):
    files = [path for path in (report.parent / TOOL).iterdir() if path.stat().st_size]
    curves = [
        score(pixels(path), Truth(pixels(report.parent / "masks" / path.name))).curves[2] for path in files
    ]
    left_out = [np.delete(curves, i, axis=0).mean(axis=0).max() for i in range(10)]
    row = table(report / "summary.csv")[-1]
    assert float(row["max_f_ci95"]) == pytest.approx(
        stats.t.ppf(0.975, 9) * np.sqrt(9 * np.var(left_out)), abs=1e-6
    )


def test_text_stays_text_in_tables_and_figures(report):
    assert "'=1+1.png" in {row["image"] for row in table(report / "per_image.csv")}
    assert r"\$x\_1\$ \& \textless{}b\textgreater{}50\% &" in (report / "summary.tex").read_text()
    assert (report / "pr_curves.pdf").read_bytes().startswith(b"%PDF")
    assert "<b>" not in (report / "pr_curves.svg").read_text()


def test_without_masks_and_over_an_earlier_report(client, open_page, images, masks, store, tmp_path):
    saljob.run(images, "ft", store, masks, report=images / "report", client=client)
    put(images / "<i>bad.jpg", b"")
    assert (
        saljob.run(images, "ft", store, report=images / "report", client=client)["methods"]["ft"]["images"] == 7
    )
    page = open_page(images / "report")
    assert page.locator("#scores").count() == 0 and page.locator("#gallery img").count() == 6 * 2
    assert page.locator("section").first.get_attribute("id") == "confidence"
    lowest = min(saljob.table(store), key=lambda row: row["confidence"])
    assert page.inner_text("#gallery").split("Least confident")[1].split()[0] == lowest["image"]
    assert "ms" in page.inner_text("#time") and "<i>bad.jpg" in page.inner_text("#failures")
    assert not (images / "report/per_image.csv").exists()


@pytest.mark.parametrize("with_photos", [True, False])
def test_one_image_with_and_without_its_photo(client, open_page, tmp_path, with_photos):
    images, masks = make_data(tmp_path, 1)
    put(tmp_path / "maps/00.png", scene(0, (60, 80))[0][..., 0])
    saljob.evaluate("maps", masks, images=images if with_photos else None, report="report", client=client)
    assert open_page("report").locator("#gallery img").count() == 2 + with_photos


def test_the_page_stays_small_with_many_methods_noise_and_failures(client, tmp_path):
    noise = np.random.default_rng(0).integers(0, 2, (260, 260), np.uint8) * 255
    for folder in ["masks", *map(str, range(30))]:
        for i in range(12):
            put(tmp_path / folder / f"{i}.png", noise, compress_level=0)
    saljob.evaluate([*map(str, range(30))], "masks", report="report", client=client)
    assert (tmp_path / "report/index.html").stat().st_size < 10_000_000


def test_someone_elses_page_is_not_overwritten(images, store, tmp_path):
    put(tmp_path / "site/index.html", b"mine")
    with pytest.raises(saljob.SaljobError, match="not from a saljob report"):
        saljob.run(images, "ft", store, report="site")
    assert not store.exists()
