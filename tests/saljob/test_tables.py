"""Collections that a table names or holds, on disk and on the web."""

import csv
import logging
import time

import pandas
import pyarrow as pa
import pytest
from pyarrow import parquet

import saljob
from saljob.storage import urls
from tests import web
from tests.scenes import scene
from tests.support import cli, counts, encoded, pixels, put, reasons, rounded, snapshot, stored

PLAIN = "SKU,Image,Brand\n007,images/00.png,Acme\n-1.5,images/01.png,=Café\n"
SAVED = {
    "plain": PLAIN,
    "semicolons and a byte-order mark": "\ufeff" + PLAIN.replace(",", ";").replace("\n", "\r\n"),
    "tabs": PLAIN.replace(",", "\t"),
    "empty rows": PLAIN.replace("\n", "\n\n,,\n"),
    "a title": "Spring catalogue, 2027\n\n" + PLAIN,
    "a padded title": "Spring catalogue,,\n" + PLAIN,
    "Excel's hint": "sep=;\n" + PLAIN.replace(",", ";"),
    "another case, and spaces": PLAIN.replace("SKU,Image", "sku, IMAGE ").replace(",images", ", images"),
}


@pytest.fixture
def run(client, images, store):
    return lambda given, out=store, **options: saljob.run(given, "ft", out, client=client, **options)


@pytest.fixture
def maps(run, images):
    run(images, "loose")
    return stored("loose", "ft")


@pytest.fixture
def site(images):
    with web.serving() as site:
        site.files = {f"/{path.name}": path.read_bytes() for path in images.iterdir()}
        yield site


@pytest.mark.parametrize("way", SAVED)
@pytest.mark.parametrize("column", ["Image", None])
def test_a_csv_as_people_save_it(run, maps, store, tmp_path, way, column):
    assert not run(put(tmp_path / "a.csv", SAVED[way].encode()), column=column, id="SKU")["failures"]
    assert stored(store, "ft") == {"007": maps["00.png"], "-1.5": maps["01.png"]}
    assert [row["Brand"] for row in saljob.table(store)] == ["=Café", "Acme"]


@pytest.mark.parametrize(
    ("data", "options", "words"),
    [
        (PLAIN.encode("cp1252"), {}, "not UTF-8"),
        (PLAIN.encode("utf-16"), {}, "not UTF-8"),
        (PLAIN.encode(), {"column": "Photo"}, "no column 'Photo'; it has: SKU, Image, Brand"),
        (b"a,b\nx.jpg,y.jpg\n", {}, "say with --column"),
        (b"SKU,Image\n", {"column": "Image"}, "no images"),
    ],
)
def test_a_csv_that_cannot_be_used(run, tmp_path, data, options, words):
    with pytest.raises(saljob.SaljobError, match=words):
        run(put(tmp_path / "a.csv", data), **options)


def test_bad_rows_are_named_and_ids_stay_inside(run, store, tmp_path):
    ids = ["../../up", "/root", "a//b", ".saljob-export", "1.25", "1.5", "x" * 300, "back\\slash"]
    rows = [f"{name},images/00.png" for name in ids]
    rows += ["twice,images/00.png", "twice,images/01.png", "none,", ",images/02.png", "a,b,c", "gone,gone.png"]
    failed = reasons(run(put(tmp_path / "a.csv", "\n".join(["id,file", *rows]).encode()), id="id"))
    assert (
        failed.keys() == {"twice", "none", "row 13", "row 14", "gone"} and "rows 10 and 11" in failed["twice"]
    )
    before = snapshot(tmp_path)
    assert not saljob.export(store, "deep/out", kind="crop", workers=1)["failures"]
    written = snapshot(tmp_path).keys() - before.keys()
    assert len(written) == len(ids) + 1 and all(path.is_relative_to(tmp_path / "deep/out") for path in written)
    assert {"1.25.png", "1.5.png"} < {path.name for path in written}


def test_a_hugging_face_data_set_with_masks(run, maps, images, masks, store, tmp_path):
    def cells(folder, names):
        return [{"bytes": (folder / name).read_bytes(), "path": name} for name in names]

    (tmp_path / "set/data").mkdir(parents=True)
    put(tmp_path / "set/README.md", b"a card")
    for number, names in enumerate((sorted(maps)[:4], sorted(maps)[4:])):
        table = pa.table(
            {"image": cells(images, names), "mask": cells(masks, names), "label": [number] * len(names)}
        )
        parquet.write_table(table, tmp_path / f"set/data/train-{number}.parquet", row_group_size=3)
    expected = run(images, "loose", masks=masks)["methods"]["ft"]["scores"]
    assert run("set", masks="mask")["methods"]["ft"]["scores"] == expected and stored(store, "ft") == maps
    assert counts(run("set", column="image"), "ft") == (0, 6, 0)
    assert not saljob.export(store, "out", kind="parquet", workers=1)["failures"]
    assert sorted(parquet.read_table("out/000000.parquet")["label"].to_pylist()) == [0, 0, 0, 0, 1, 1]
    assert not [path for path in store.rglob("*") if path.is_file() and b"IHDR" in path.read_bytes()]


def test_plain_bytes_are_named_by_their_rows(run, maps, images, store, tmp_path):
    parquet.write_table(pa.table({"jpg": [(images / "00.png").read_bytes(), None]}), "a.parquet")
    assert "empty" in reasons(run("a.parquet"))["a.parquet/000001"]
    assert stored(store, "ft") == {"a.parquet/000000": maps["00.png"]}


def test_paths_frames_and_bytes_in_python(run, maps, images, store):
    paths = sorted(images.iterdir())
    for batch in (paths[:2], map(str, paths[2:])):
        run(batch, "listed")
    assert stored("listed", "ft") == maps
    frame = pandas.DataFrame({"sku": range(6), "file": list(map(str, paths)), "price": 1.5})
    for batch in (frame[:2], frame[2:]):
        run(batch, id="sku")
    assert list(stored(store, "ft").values()) == list(maps.values())
    assert not saljob.export(store, "out", kind="crop", workers=1)["failures"]
    assert pandas.DataFrame(saljob.table(store)).price.tolist() == [1.5] * 6
    assert rounded(saljob.saliency(paths[0].read_bytes(), "ft")).tolist() == maps["00.png"]


def test_only_what_has_changed_is_downloaded_again(run, maps, site, store, tmp_path, caplog):
    def catalogue(name, signature):
        secret = site.url.replace("//", "//me:hunter2@")
        rows = (
            f"{file},{secret}/{file}?X-Amz-Signature={signature},{site.url}/a?token=SECRET" for file in maps
        )
        return put(tmp_path / name, "\n".join(["id,url,other", *rows]).encode())

    caplog.set_level(logging.DEBUG)
    run(catalogue("a.csv", "SECRET1"), column="url", id="id", report="report")
    assert stored(store, "ft") == maps
    site.log.clear()
    site.files["/03.png"] = encoded(scene(20)[0])
    del site.files["/04.png"]
    summary = run(catalogue("b.csv", "SECRET2"), column="url", id="id")
    assert counts(summary, "ft") == (1, 4, 1) and "404" in reasons(summary)["04.png"]
    assert {path for path, status in site.log if status == 200} == {"/03.png"}
    saljob.table(store, "report/facts.csv")
    kept = b"".join(data for folder in (store, tmp_path / "report") for data, _ in snapshot(folder).values())
    assert not any(
        word in text for word in ("SECRET", "hunter2") for text in (str(kept), caplog.text, str(summary))
    )


def test_what_servers_get_wrong_is_named(run, site, store, tmp_path):
    def endless(answer):
        answer.answer(200, Connection="close", **{"Content-Length": None})
        while True:
            answer.wfile.write(bytes(1 << 20))

    def busy(answer):
        asked.append(time.monotonic())
        answer.answer(*((429, b"") if len(asked) == 1 else (200, site.files["/00.png"])), Retry_After=1)

    asked = []
    site.files |= {
        "/page.jpg": b"\n<!doctype html>",
        "/endless.jpg": endless,
        "/huge.jpg": lambda answer: answer.answer(200, **{"Content-Length": 10**12}),
        "/loop.jpg": lambda answer: answer.answer(302, Location="/loop.jpg"),
        "/file.jpg": lambda answer: answer.answer(302, Location="file:///nothing"),
        "/moved.jpg": lambda answer: answer.answer(301, Location="/00.png"),
        "/busy.jpg": busy,
        "/one?n=1": site.files["/00.png"],
        "/one?n=2": site.files["/01.png"],
    }
    lines = [site.url + path for path in site.files if not path.endswith(".png")]
    failed = {
        name.partition("/")[2]: why
        for name, why in reasons(run(put(tmp_path / "list.txt", "\n".join(lines).encode()))).items()
    }
    expected = {
        "page": "web page",
        "endless": "limit of 100 MB",
        "huge": "limit",
        "loop": "redirects",
        "file": "no web",
    }
    assert len(failed) == 5 and all(words in failed[f"{name}.jpg"] for name, words in expected.items())
    assert len(saljob.open(store)["ft"]) == 4 and asked[1] - asked[0] >= 1


def test_connections_are_reused_and_limited(run, site):
    site.delay = 0.02
    assert counts(run([f"{site.url}/00.png?n={number}" for number in range(200)]), "ft") == (200, 0, 0)
    assert 2 < site.connections <= 2 * 16


@pytest.mark.parametrize(
    "private",
    [
        "10.0.0.1",
        "127.0.0.1",
        "169.254.169.254",
        "100.64.0.1",
        "0.0.0.0",
        "::1",
        "fd00::1",
        "::ffff:10.0.0.1",
        "64:ff9b::a00:1",
    ],
)
def test_a_public_host_may_not_redirect_to_a_private_address(private):
    assert not urls.may_redirect(["8.8.8.8"], ["1.1.1.1", private])
    assert urls.may_redirect(["10.1.1.1"], [private]) and urls.may_redirect(["8.8.8.8"], ["1.1.1.1"])


def test_review_and_export_the_best_of_each(client, images, store, tmp_path, caplog):
    put(images / "-e.png", scene(9)[0])
    saljob.run(images, "ft", store, client=client)
    limit = saljob.table(store)[0]["confidence"]
    cli("table", store, "unsure.csv", "--max-confidence", limit)
    unsure = [row["image"] for row in csv.DictReader((tmp_path / "unsure.csv").read_text().splitlines())]
    assert unsure[0] == "'-e.png" and len(unsure) == sum(
        row["confidence"] <= limit for row in saljob.table(store)
    )
    saljob.run(images, "gs", store, only="unsure.csv", client=client)
    saljob.run(images, "gs", store, only=put(tmp_path / "none.csv", b"image,method\n"), client=client)
    assert len(saljob.open(store)["gs"]) == len(unsure)

    saljob.export(store, "out", "ft")
    put(tmp_path / "fixed/05.png", fixed := scene(30, (60, 80))[1])
    put(tmp_path / "fixed/typo.png", fixed)
    assert list(reasons(saljob.export(store, "out", "gs", fallback="ft", corrected="fixed"))) == ["typo.png"]
    best = stored(store, "ft") | stored(store, "gs") | {"05.png": (fixed * 255).tolist()}
    assert {name: pixels(tmp_path / "out" / name).tolist() for name in best} == best
    assert saljob.export(store, "one", "ft", only=["-e.png"])["methods"]["ft"]["exported"] == 1
    saljob.run(images, out=store, limit=1, client=client)
    assert "has ft, gs; adding w2ms" in caplog.text
