"""Images, masks and maps in zip and tar files."""

import zipfile

import pytest

import saljob
from saljob.datasets.members import LARGEST_MEMBER
from saljob.storage.local import LocalFolder
from tests.archives import files_of, tar, zipped
from tests.support import counts, put, reasons, snapshot, stored


@pytest.fixture
def run(client, store):
    return lambda images, out=store, **options: saljob.run(images, "ft", out, client=client, **options)


@pytest.fixture
def loose(run, images, masks):
    """The scores and maps that the same files give outside an archive."""
    return run(images, "loose", masks=masks)["methods"]["ft"]["scores"], stored("loose", "ft")


PACKERS = {"a.tar": tar, "a.zip": zipped, "stored.ZIP": lambda files: zipped(files, zipfile.ZIP_STORED)}


@pytest.mark.parametrize("name", PACKERS)
def test_a_path_may_lead_into_an_archive(client, run, loose, images, masks, store, tmp_path, name):
    files = files_of(images, "./images/") | files_of(masks, "masks/") | files_of(images, "__MACOSX/images/")
    archive = put(tmp_path / name, PACKERS[name](files))
    assert run(archive / "images", masks=archive / "masks")["methods"]["ft"]["scores"] == loose[0]
    assert stored(store, "ft") == loose[1]
    methods = saljob.evaluate([store, archive / "masks"], archive / "masks", report="report", client=client)[
        "methods"
    ]
    assert methods["ft"]["scores"] == loose[0] and methods["masks"]["scores"]["mae"] == 0
    assert ">Photo<" in (tmp_path / "report/index.html").read_text()
    assert saljob.export(store, "out", kind="overlay", client=client)["methods"]["ft"]["exported"] == 6
    assert counts(run(archive, "whole"), "ft") == (12, 0, 0)


def test_shards_are_named_through_and_not_opened_again(
    client, run, loose, images, store, tmp_path, monkeypatch
):
    files = list(files_of(images).items())
    for i in range(2):
        put(tmp_path / f"shards/{i}.tar", tar(dict(files[3 * i :][:3]) | {"05.json": b"{}"}))
    put(tmp_path / "shards/0.parquet", b"")
    assert run("shards")["passed_over_kinds"] == {".json": 2, ".parquet": 1}
    assert stored(store, "ft") == {f"{int(name < '03')}.tar/{name}": each for name, each in loose[1].items()}
    assert not saljob.export(store, "out", kind="crop", client=client)["failures"]
    assert (tmp_path / "out/0.tar/05.png").exists()

    real = LocalFolder.open
    with monkeypatch.context() as patch:
        patch.setattr(
            LocalFolder, "open", lambda *file: pytest.fail(file[1]) if ".tar" in file[1] else real(*file)
        )
        patch.setattr("saljob.engine.cluster.Cluster.add_up", lambda *_: pytest.fail("work was sent out"))
        assert counts(run("shards"), "ft") == (0, 6, 0)

    lines = put(tmp_path / "list.txt", b"shards/0.tar\nshards/1.tar/00.png\nshards/1.tar/none.png")
    assert counts(run(lines, "listed"), "ft") == (4, 0, 1)

    put(tmp_path / "shards/preview.png", b"junk")
    assert counts(run("shards"), "ft") == (0, 6, 1)
    for i in range(6):
        put(tmp_path / f"shards/{i}.png", b"junk")
    assert run("shards")["passed_over_kinds"][".tar"] == 2
    assert saljob.reclaim(store)["methods"]["ft"] == {"maps": 6, "deleted": 0}
    assert counts(run("shards", archives=True), "ft") == (0, 6, 7)


@pytest.mark.parametrize("past_the_third", [0, 100, 700])
def test_a_cut_shard_gives_the_images_before_the_cut(run, images, tmp_path, past_the_third):
    files = files_of(images)
    end = sum(512 + -(-len(data) // 512) * 512 for data in list(files.values())[:3])
    put(tmp_path / "shards/0.tar", tar(files)[: end + past_the_third])
    put(tmp_path / "shards/1.zip", zipped(files)[:-30])
    put(tmp_path / "shards/2.tar.gz", tar(files, "w:gz"))
    put(tmp_path / "shards/3.tar", tar(files, "w:gz"))
    summary = run("shards")
    assert counts(summary, "ft") == (3, 0, 4)
    assert ["cut short" in reason or "gunzip" in reason for reason in reasons(summary).values()] == [True] * 4
    with pytest.raises(saljob.SaljobError, match="gunzip"):
        run("shards/2.tar.gz", "other")


def test_members_that_mean_harm(run, images, store, tmp_path):
    good = (images / "00.png").read_bytes()
    packed = bytearray(
        zipped({"bomb.png": good, "../../up.png": good, "/abs/a.png": good, "flipped.png": good})
    )
    entry = packed.index(b"PK\1\2")
    packed[entry + 24 : entry + 28] = (LARGEST_MEMBER + 1).to_bytes(4, "little")
    packed[entry - 500] ^= 1
    summary = run(put(tmp_path / "deep/er/a.zip", bytes(packed)))
    expected = {"../../up.png": "leads out", "bomb.png": "limit of 256 MB", "flipped.png": "damaged"}
    assert (
        all(expected[name] in reason for name, reason in reasons(summary).items())
        and len(reasons(summary)) == 3
    )
    before = snapshot(tmp_path)
    saljob.export(store, "deep/er/out")
    assert {path.name for path in snapshot(tmp_path).keys() - before.keys()} == {"a.png", ".saljob-export"}
    assert (tmp_path / "deep/er/out/abs/a.png").exists()


def test_utf_8_names_without_their_flag(run, images, store, tmp_path):
    data = zipped({"cafXX.png": (images / "00.png").read_bytes()}).replace(b"cafXX", "café".encode())
    run(put(tmp_path / "a.zip", data))
    assert list(stored(store, "ft")) == ["café.png"]


def test_joined_tars_are_read_whole_and_equal_names_are_named(run, images, tmp_path):
    files = list(files_of(images).items())
    joined = tar({"BZh9.png": files[0][1]} | dict(files[:3])) + tar(dict(files[2:]))
    summary = run(put(tmp_path / "a.tar", joined))
    assert counts(summary, "ft") == (6, 0, 1) and "more than one" in reasons(summary)[files[2][0]]


def test_masks_in_the_photos_archive_are_no_photos(run, loose, images, masks, tmp_path):
    put(tmp_path / "f.zip", zipped(files_of(images) | files_of(masks, "masks/")))
    beside = {name.replace(".", ".mask."): data for name, data in files_of(masks).items()}
    put(tmp_path / "shards/0.tar", tar(files_of(images) | beside))
    for number, (photos, theirs) in enumerate([("f.zip", "f.zip/masks"), ("shards", "shards")]):
        method = run(photos, f"store{number}", masks=theirs)["methods"]["ft"]
        assert (method["images"], method["scores"]) == (6, loose[0])
    assert counts(run("shards"), "ft") == (6, 0, 0)


def test_sets_inside_an_archive(run, loose, images, masks, tmp_path):
    files = {
        name: data
        for each in "AB"
        for name, data in (files_of(images, f"{each}/images/") | files_of(masks, f"{each}/masks/")).items()
    }
    put(tmp_path / "all.zip", zipped(files | {"notes/a.txt": b""}))
    sets = run("all.zip/{set}/images", "{set}.zarr", masks="all.zip/{set}/masks")["sets"]
    assert {name: each["methods"]["ft"]["scores"] for name, each in sets.items()} == dict.fromkeys(
        "AB", loose[0]
    )
