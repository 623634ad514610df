"""An export never replaces or deletes what is not its own, and a run never drops finished work."""

import io
import os
import random
import shutil
import tarfile
from contextlib import suppress

import numpy as np
import pytest
import webdataset

import saljob
from saljob.storage.local import LocalFolder
from tests.archives import files_of, tar
from tests.scenes import scene
from tests.support import REPOSITORY, cli, counts, make_data, put, reasons, snapshot, stored

LEVEL = "import numpy as np\ndef run(rgb): return rgb[..., {}] / 255"


@pytest.fixture
def run(client, images, store):
    return lambda method="ft", images=images, out=store, **more: saljob.run(
        images, method, out, client=client, **more
    )


def contents(folder):
    files = (
        path
        for path in folder.rglob("*")
        if path.is_file() and "/." not in str(path.relative_to(folder.parent))
    )
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def samples(folder):
    shards = sorted(map(str, folder.glob("*.tar")))
    found = list(webdataset.WebDataset(shards, shardshuffle=False).decode("l8"))
    assert len({sample["__key__"] for sample in found}) == len(found)
    return {sample["json"]["image"]: sample["png"].tolist() for sample in found}


def killed_export(monkeypatch, writes, *arguments, **options):
    """Stops dead at that many writes, as a kill would."""
    real, left = LocalFolder.write, [writes]

    def write(folder, name, *others, **more):
        left[0] -= 1
        if left[0] < 0:
            raise KeyboardInterrupt
        real(folder, name, *others, **more)

    with monkeypatch.context() as patch, suppress(KeyboardInterrupt):
        patch.setattr(LocalFolder, "write", write)
        saljob.export(*arguments, workers=1, **options)


@pytest.mark.parametrize("name", ["00.png", "objects.csv"])
def test_a_file_that_a_killed_export_had_planned_is_not_yet_its_own(
    run, images, store, tmp_path, monkeypatch, name
):
    run()
    killed_export(monkeypatch, 2, store, "out", boxes=True)
    mine = put(tmp_path / "out" / name, b"mine")
    with pytest.raises(saljob.SaljobError, match="not what an export wrote"):
        saljob.export(store, "out", boxes=True)
    (images / "00.png").unlink()
    run()
    saljob.export(store, "out", prune=True)
    assert mine.read_bytes() == b"mine"


def test_an_edit_of_the_same_size_is_kept(run, images, store, tmp_path):
    run()
    saljob.export(store, "out")
    mine = put(path := tmp_path / "out/00.png", path.read_bytes()[::-1]).read_bytes()
    assert list(reasons(saljob.export(store, "out", size=20))) == ["00.png"] and path.read_bytes() == mine


def test_prune_takes_only_what_a_run_found_gone(run, images, store, tmp_path):
    put(tmp_path / "nas/far.png", scene(9)[0])
    (images / "linked").symlink_to(tmp_path / "nas")
    put(tmp_path / "mine.py", LEVEL.format(0).encode())
    run("mine:run")
    saljob.export(store, "out")
    (tmp_path / "nas").rename(tmp_path / "offline")
    run("mine:run")
    put(tmp_path / "mine.py", LEVEL.format(1).encode())
    run("mine:run", limit=1)
    saljob.reclaim(store)
    assert not saljob.export(store, "out", prune=True)["pruned"] and len(contents(tmp_path / "out")) == 7
    (images / "05.png").unlink()  # while it has no map
    run("mine:run")
    saljob.reclaim(store)
    assert saljob.export(store, "out", prune=True)["pruned"] == 1 and (tmp_path / "out/linked/far.png").exists()


def test_another_collection_is_refused_and_a_rebuilt_or_moved_store_is_not(run, store, tmp_path):
    run()
    saljob.export(store, "out")
    before = snapshot(tmp_path / "out")
    shutil.rmtree(store)
    run(images=make_data(tmp_path / "other", 2, first_seed=50)[0])
    with pytest.raises(saljob.SaljobError, match="of another collection"):
        saljob.export(store, "out", prune=True)
    assert snapshot(tmp_path / "out") == before
    run(out="rebuilt")
    assert saljob.export((tmp_path / "rebuilt").rename("moved"), "out")["methods"]["ft"]["reused"] == 6


def test_a_published_name_stays(run, images, store, tmp_path):
    put(images / "mug.jpg", scene(7)[0], "JPEG")
    run()
    saljob.export(store, "out")
    published = (tmp_path / "out/mug.png").read_bytes()
    put(images / "mug.webp", scene(8)[0], "WEBP")
    run()
    saljob.export(store, "out", prune=True)
    assert contents(tmp_path / "out")["mug.png"] == published and (tmp_path / "out/mug.webp.png").exists()


def test_shards_keep_what_they_hold(run, images, store, tmp_path):
    put(images / "a.jpg", scene(7)[0], "JPEG")
    put(images / "__x__/b.png", scene(8)[0])
    run()
    saljob.export(store, "out", shards=True)
    before = samples(tmp_path / "out")
    assert before == stored(store, "ft")
    for name in ("a.jpg", "01.png"):
        (images / name).unlink()
    put(images / "a.png", scene(9)[0])
    run()
    assert saljob.export(store, "out", shards=True)["outdated"] == 1
    assert samples(tmp_path / "out") == stored(store, "ft") | {"01.png": before["01.png"]}
    assert saljob.export(store, "out", shards=True, prune=True)["pruned"] == 1
    assert samples(tmp_path / "out") == stored(store, "ft")

    with tarfile.open(tmp_path / "out/000000.tar", "a") as shard:
        shard.addfile(tarfile.TarInfo("00.txt"), io.BytesIO())
    by_hand = contents(tmp_path / "out")
    put(images / "00.png", scene(10)[0])
    run()
    with suppress(saljob.SaljobError):  # if the member has changed the shard's size
        assert "not what an export wrote" in reasons(saljob.export(store, "out", shards=True))["00.png"]
    assert contents(tmp_path / "out") == by_hand


def test_only_its_own_leftovers_are_cleared(run, store, tmp_path, monkeypatch):
    def killed_before_a_picture_appears(partial, path):
        if path.endswith(".png"):
            raise KeyboardInterrupt
        os.rename(partial, path)

    run()
    saljob.export(store, "out", boxes=True)
    theirs = [put(tmp_path / "out" / name / f".{'a' * 16}.partial", b"x") for name in (".", "other.zarr")]
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("os.unlink", lambda path: str(path).endswith(".partial") or os.remove(path))
        patch.setattr("os.replace", killed_before_a_picture_appears)
        saljob.export(store, "out", size=20, workers=1)
    assert len([*tmp_path.glob("out/.*.partial")]) > 1
    saljob.export(store, "out", size=20)
    assert (
        sorted(tmp_path.glob("out/**/.*.partial")) == sorted(theirs) and (tmp_path / "out/objects.csv").exists()
    )


def test_exports_and_photos_in_one_folder_stay_apart(run, images, store, tmp_path):
    shop = tmp_path / "shop"
    run(images=shutil.copytree(images, shop / "photos"))
    saljob.export(store, shop)
    assert counts(run(images=shop), "ft") == (0, 6, 0)
    photo = put(shop / "00.png", scene(20)[0]).read_bytes()
    assert counts(run(images=shop), "ft") == (1, 6, 0)
    with pytest.raises(saljob.SaljobError, match="not what an export wrote"):
        saljob.export(store, shop, prune=True)
    assert (shop / "00.png").read_bytes() == photo


def test_a_long_folder_name_in_an_archive(run, images, store, tmp_path):
    files = files_of(images, f"{'x' * 300}/") | {f"{'deep/' * 1000}a.png": (images / "00.png").read_bytes()}
    run(images=put(tmp_path / "a.tar", tar(files)))
    summary = saljob.export(store, "out")
    assert summary["methods"]["ft"]["exported"] == 6 and len(summary["failures"]) == 1


def test_a_dry_run_prints_the_plan_and_changes_nothing(run, images, store, tmp_path):
    run()
    assert (
        len(saljob.export(store, "out", dry_run=True)["plan"]["write"]) == 6 and not (tmp_path / "out").exists()
    )
    saljob.export(store, "out")
    (images / "00.png").rename(images / "new.png")
    put(images / "01.png", scene(20)[0])
    planned = run(dry_run=True)["methods"]["ft"]
    assert [planned[key] for key in ("to_compute", "to_copy", "to_retire", "reused")] == [1, 1, 2, 5]
    run()
    before = snapshot(tmp_path)
    out, _ = cli("export", store, "out", "--prune", "--dry-run")
    assert (
        "Would write new.png\nWould replace 01.png\nWould delete 00.png" in out and snapshot(tmp_path) == before
    )


@pytest.mark.parametrize(("copied", "is_online"), [(1, True), (1, False), (5, True)])
def test_a_copy_of_some_photos_is_only_a_part(run, images, store, tmp_path, copied, is_online):
    run()
    for path in sorted(images.iterdir())[:copied]:
        put(tmp_path / "copy" / path.name, path.read_bytes())
    if not is_online:
        images.rename("offline")
    for _ in range(2):
        assert counts(run(images="copy"), "ft") == (0, copied, 0)
    assert saljob.reclaim(store)["methods"]["ft"] == {"maps": 6, "deleted": 0}


def test_a_moved_collection_loses_what_was_deleted(run, images):
    run()
    (images / "00.png").unlink()
    assert run(images=images.rename("moved"))["methods"]["ft"]["removed"] == 1


def test_an_earlier_version_brings_back_only_maps_that_still_hold(run, images, store, tmp_path):
    def run_version(channel, **options):
        put(tmp_path / "mine.py", LEVEL.format(channel).encode())
        return counts(run("mine:run", **options), "mine:run")

    run_version(0)
    put(images / "01.png", scene(20)[0])
    (images / "02.png").unlink()
    run_version(1)
    assert run_version(0, limit=1) == (0, 1, 0) and list(saljob.open(store)["mine:run"]) == ["00.png"]
    assert run_version(0) == (1, 4, 0)


@pytest.mark.parametrize("weights", ["weights", "'best' + '.npy'", "__file__[:-8] + 'best.npy'"])
def test_other_weights_in_a_second_folder_make_new_maps(images, store, tmp_path, monkeypatch, weights):
    code = f"import numpy as np\ndef run(rgb, weights='x'): return np.full((9, 9), np.load({weights}) / 255)"
    for folder, level, expected in (("a", 10, 6), ("b", 20, 6), ("c", 20, 0)):
        monkeypatch.chdir(put(tmp_path / folder / "model.py", code.encode()).parent)
        np.save("best.npy", level)
        given = {"weights": "best.npy"} if weights == "weights" else {}
        (label,) = (summary := saljob.run(images, "model:run", store, parameters=given, workers=1))["methods"]
        assert counts(summary, label)[0] == expected and saljob.open(store)[label]["00.png"].max() == level


def test_a_name_for_a_method_makes_no_map_again(run, store):
    run("dsp")
    assert counts(run("Full=dsp"), "Full") == (0, 6, 0) and stored(store, "Full") == stored(store, "dsp")
    assert counts(run("Full=dsp[sinks=false]"), "Full") == (6, 0, 0)


@pytest.mark.parametrize("lost", ["index/*/zarr.json", "zarr.json"])
def test_an_archives_maps_survive_a_lost_index_and_its_old_tables_go(run, images, store, tmp_path, lost):
    for _ in range(2):
        run(images=put(tmp_path / "a.tar", tar(files_of(images))))
    next((store / "ft").glob(lost)).unlink()
    assert counts(run(images="a.tar"), "ft") == (0, 6, 0) and len([*store.glob("archives/*/zarr.json")]) == 2
    saljob.reclaim(store)
    assert len([*store.glob("archives/*/zarr.json")]) == 1


def test_the_store_and_exports_of_12cd212_go_on(client, tmp_path):
    """That commit ran ft, exported loose maps with boxes and shards, and was interrupted exporting masks."""
    shutil.copytree(REPOSITORY / "tests/recorded/exports-12cd212", tmp_path, dirs_exist_ok=True)
    assert saljob.export("store", "loose", boxes=True)["methods"]["ft"]["reused"] == 5
    mine = put(tmp_path / "killed/00.png", b"mine")
    assert (
        list(reasons(saljob.export("store", "killed", kind="mask"))) == ["00.png"]
        and mine.read_bytes() == b"mine"
    )
    saljob.run(make_data(tmp_path / "other", 2, first_seed=50)[0], "ft", "second", client=client)
    with pytest.raises(saljob.SaljobError, match="of another collection"):
        saljob.export("second", "shards", shards=True)

    (tmp_path / "images/01.png").unlink()
    # Only the AVIF, whose colours that release misread, is made again.
    assert counts(saljob.run("images", "ft", "store", client=client), "ft") == (1, 3, 0)
    saljob.run("images", "ft", "fresh-store", client=client)
    assert saljob.export("store", "loose", boxes=True, prune=True)["pruned"] == 1
    saljob.export("fresh-store", "fresh", boxes=True)
    saljob.export("store", "shards", shards=True, prune=True)
    assert contents(tmp_path / "loose") == contents(tmp_path / "fresh")
    assert samples(tmp_path / "shards") == stored("fresh-store", "ft")


@pytest.mark.parametrize("seed", range(6))
def test_any_history_keeps_the_users_files_and_ends_as_fresh_ones(
    run, images, store, tmp_path, monkeypatch, seed
):
    dice, out, own, shards = random.Random(seed), tmp_path / "out", {}, seed % 3 == 2

    def some_photo():
        return dice.choice(sorted(images.rglob("*.png")))

    def new_name():
        return f"{dice.choice(['', 'a/'])}{dice.randrange(9):02}.png"

    def move():
        (images / "a").mkdir(exist_ok=True)
        some_photo().rename(images / new_name())

    def own_file():
        path = out / dice.choice([new_name(), "objects.csv", "000001.tar", "notes.txt"])
        own[path] = put(path, dice.randbytes(path.stat().st_size if path.exists() else 9)).read_bytes()

    def change_method():
        method[0] = dice.choice(["M=ft", "M=gs", "M=rbd"])

    def export_options():
        return {"prune": dice.random() < 0.5, "boxes": dice.random() < 0.5, "size": dice.choice([None, 20])}

    method = ["M=ft"]
    steps = [
        lambda: put(images / new_name(), scene(dice.randrange(30), (24, 32))[0]),
        lambda: len([*images.rglob("*.png")]) > 2 and some_photo().unlink(),
        move,
        own_file,
        change_method,
        lambda: run(method),
        lambda: run(method, limit=2, force=dice.random() < 0.5),
        lambda: run(method, images=some_photo().parent),
        lambda: saljob.reclaim(store),
        lambda: saljob.export(store, out, shards=shards, **export_options()),
        lambda: killed_export(monkeypatch, dice.randrange(8), store, out, shards=shards, **export_options()),
    ]
    run(method)
    for step in dice.choices(steps, [2, 1, 1, 1, 1, 2, 1, 1, 1, 3, 3], k=40):
        try:
            step()
        except saljob.SaljobError as error:
            assert "not what an export wrote" in str(error)
        assert all(path.read_bytes() == data for path, data in own.items())

    for path in own:
        path.unlink()
    run(method)
    run(method, out="fresh.zarr")
    assert stored(store, "M") == stored("fresh.zarr", "M")
    for source, folder in ((store, out), ("fresh.zarr", "fresh")):
        assert not saljob.export(source, folder, shards=shards, prune=True, boxes=True)["failures"]
    read = samples if shards else contents
    assert read(out) == read(tmp_path / "fresh") and not [*out.rglob("*.partial")]
