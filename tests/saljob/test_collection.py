"""A store follows its collection through edits, moves, partial runs and `reclaim`."""

import errno
import json
import random
import shutil
import threading

import numpy as np
import pytest

import saliency_lib
import saljob
from saljob.storage.local import LocalFolder
from saljob.store import index
from saljob.store.reconcile import Survey, find_moves, reconcile
from tests.scenes import scene
from tests.support import cli, counts, encoded, make_data, pixels, put, reasons, rounded, segments, stored


@pytest.fixture
def run(client, store):
    return lambda images, method="ft", **options: saljob.run(images, method, store, client=client, **options)


def listing(path, *lines):
    return put(path, "\n".join(map(str, lines)).encode())


class Shop:
    """A folder that changes, and a plain model of what its store must offer."""

    METHODS = ("ft", "gs")

    def __init__(self, folder, run, store, dice):
        self.folder, self.run, self.store, self.dice = folder, run, store, dice
        self.files = {}  # name: a scene's seed, or None for a broken file
        self.offered = {method: {} for method in self.METHODS}  # name: seed
        self.kept = {method: {} for method in self.METHODS}  # those of removed images too
        for _ in range(5):
            self.add()
        self.run_over(folder, lambda name: True, self.METHODS)

    def new_name(self):
        return f"{self.dice.choice('abc')}/{self.dice.randrange(5)}.png"

    def write(self, name, seed):
        self.files[name] = seed
        put(self.folder / name, b"broken" if seed is None else encoded(scene(seed, (24, 32))[0]))

    def add(self):
        self.write(self.new_name(), self.dice.randrange(12))

    def edit(self):
        self.write(self.dice.choice(sorted(self.files)), self.dice.choice([None, *range(4)]))

    def remove(self):
        if len(self.files) > 1:
            (self.folder / (name := self.dice.choice(sorted(self.files)))).unlink()
            del self.files[name]

    def rename(self):
        old, new = self.dice.choice(sorted(self.files)), self.new_name()
        (self.folder / new).parent.mkdir(exist_ok=True)
        (self.folder / old).rename(self.folder / new)
        self.files[new] = self.files.pop(old)

    def whole_run(self):
        self.run_over(self.folder, lambda name: True)

    def subfolder_run(self):
        part = self.dice.choice(sorted(self.files))[0]
        self.run_over(self.folder / part, lambda name: name[0] == part)

    def list_run(self):
        names = self.dice.sample(sorted(self.files), min(2, len(self.files)))
        lines = [self.folder / name for name in names]
        self.run_over(listing(self.folder.parent / "list.txt", *lines), names.__contains__)

    def reclaim(self):
        saljob.reclaim(self.store)
        self.kept = {method: dict(maps) for method, maps in self.offered.items()}

    def run_over(self, images, covers, methods=None):
        methods = methods or self.dice.sample(self.METHODS, self.dice.choice([1, 2]))
        summary, seen = self.run(images, methods), {n: seed for n, seed in self.files.items() if covers(n)}
        assert set(reasons(summary)) == {name for name, seed in seen.items() if seed is None}
        for method in self.METHODS:
            known = set(self.kept[method].values())
            made = {n: s for n, s in seen.items() if s is not None and (method in methods or s in known)}
            if method in methods:
                assert counts(summary, method)[0] == sum(seed not in known for seed in made.values())
            self.offered[method] = {n: s for n, s in self.offered[method].items() if not covers(n)} | made
            self.kept[method] = {n: s for n, s in self.kept[method].items() if n not in seen} | made

    def check(self):
        status = saljob.status(self.store)["methods"]
        for method, maps in saljob.open(self.store).items():
            assert list(maps) == sorted(self.offered[method])
            assert len(maps) == status[method]["maps"] == len(self.offered[method])
            for name, seed in self.kept[method].items():
                assert np.array_equal(
                    maps[name], rounded(getattr(saliency_lib, method)(scene(seed, (24, 32))[0]))
                )


@pytest.mark.parametrize("seed", range(6))
def test_any_history_ends_as_a_fresh_run_would(client, run, store, tmp_path, seed):
    shop = Shop(tmp_path / "shop", run, store, random.Random(seed))
    changes = [shop.add, shop.edit, shop.remove, shop.rename]
    for _ in range(12):
        for change in shop.dice.choices(changes, k=2):
            change()
        shop.dice.choice([shop.whole_run, shop.subfolder_run, shop.list_run, shop.reclaim])()
        shop.check()
    shop.run_over(shop.folder, lambda name: True, shop.METHODS)
    shop.reclaim()
    saljob.run(shop.folder, shop.METHODS, "fresh", client=client)
    ours, fresh = (saljob.status(each, verify=True) for each in (store, "fresh"))
    assert ours["failures"] == fresh["failures"]
    assert all(stored(store, method) == stored("fresh", method) for method in shop.METHODS)
    kept = [
        json.loads((segment / "zarr.json").read_text())["attributes"]["maps"] for segment in segments(store)
    ]
    assert sum(map(len, kept)) == sum(method["maps"] for method in fresh["methods"].values())


@pytest.mark.parametrize("seed", range(50))
def test_reconciling_row_by_row(seed):
    dice = np.random.default_rng(seed)
    rows, fates = index.empty(30), dice.choice(["listed", "gone", "hidden", "outside"], 40)
    rows["key"], rows["segment"], rows["stamp"] = np.arange(30), 1, 1
    rows["content"], rows["state"] = dice.integers(1, 9, 30), dice.integers(0, 3, 30)
    listed, gone, hidden = (
        dice.permutation(np.flatnonzero(fates == f)).astype("u8") for f in ("listed", "gone", "hidden")
    )
    survey = Survey(listed, listed + 100, dice.integers(0, 11, len(listed)).astype("u8"), gone, hidden)
    before, contents = rows.copy(), dict(zip(listed.tolist(), survey.contents.tolist()))
    expected = {}
    for key, content, state in rows[["key", "content", "state"]].tolist():
        if contents.get(key) == content:
            expected[key] = index.CURRENT, key + 100
        elif not contents.get(key):
            expected[key] = {"gone": index.REMOVED, "outside": state}.get(fates[key], index.UNCONFIRMED), 1
    after = reconcile(rows, survey)
    assert {key: tuple(rest) for key, *rest in after[["key", "state", "stamp"]].tolist()} == expected
    assert np.array_equal(rows, before) and np.array_equal(reconcile(after, survey), after)
    moved, sources = find_moves(rows, survey)
    assert np.array_equal(sources["content"], survey.contents[moved])
    assert set(listed[moved]) == {k for k, c in contents.items() if c in rows["content"] and k not in expected}


def test_a_method_that_fails_on_an_edited_image_still_retires_the_others_maps(
    client, run, images, masks, store
):
    run(images)
    put(images / "00.png", scene(50, (60, 80))[0])
    assert list(reasons(run(images, "refine", coarse=store / "ft"))) == ["00.png"]
    assert saljob.export(store, "out", "ft")["methods"]["ft"]["exported"] == 5
    assert saljob.evaluate(store / "ft", masks, client=client)["methods"]["ft"]["scored"] == 5


def test_a_part_keeps_the_failures_and_maps_of_the_rest(run, images, store, tmp_path):
    put(images / "bad.png", b"junk")
    run(images)
    assert counts(run(listing(tmp_path / "one.txt", "images/03.png")), "ft") == (0, 1, 0)
    assert saljob.reclaim(store)["methods"]["ft"] == {"maps": 6, "deleted": 0}
    status = saljob.status(store)
    assert list(reasons(status)) == ["bad.png"] and status["methods"]["ft"]["images"] == 7


def test_a_list_that_is_the_collection_loses_the_lines_it_drops(run, images, store, tmp_path):
    run(listing(tmp_path / "all.txt", *images.iterdir()))
    assert run(listing(tmp_path / "all.txt", images / "00.png"))["methods"]["ft"]["removed"] == 5


@pytest.mark.parametrize("by", ["folder", "the same list", "another list"])
def test_a_wider_collection_keeps_every_methods_maps(run, store, tmp_path, by):
    first, masks = make_data(tmp_path / "shop/first", 4)
    extra = put(tmp_path / "shop/second/x.png", scene(50)[0])
    shutil.rmtree(masks)
    lines = sorted(first.iterdir())
    run(listing(tmp_path / "lists/a.txt", *lines) if by == "the same list" else first, ["ft", "gs"])
    before = stored(store, "gs")
    wider = {
        "folder": lambda: tmp_path / "shop",
        "the same list": lambda: listing(tmp_path / "lists/a.txt", *lines, extra),
        "another list": lambda: listing(tmp_path / "lists/b.txt", *lines[:2], extra),
    }[by]()
    assert counts(run(wider), "ft") == (1, 2 if by == "another list" else 4, 0)
    assert saljob.reclaim(store)["methods"]["gs"] == {"maps": 4, "deleted": 0}
    assert stored(store, "gs") == {f"first/images/{name}": saliency for name, saliency in before.items()}
    assert not saljob.export(store, "out", kind="overlay")["failures"]
    assert counts(run(first, "refine", coarse=store / "gs"), "refine") == (4, 0, 0)


def test_replaced_files_leave_length_and_iteration(run, store, tmp_path):
    images, _ = make_data(tmp_path, 4)
    run(images)
    for path in images.iterdir():
        put(images / f"new{path.name}", pixels(path)[::-1].copy())
        path.unlink()
    run(images)
    maps = saljob.open(store)["ft"]
    assert len(maps) == len(list(maps)) == len(maps.to_bag().compute(scheduler="sync")) == 4
    assert maps["00.png"].shape == (60, 80)


def test_to_bag(client, run, images, store):
    run(images)
    bag = saljob.open(store)["ft"].to_bag()
    (images / "00.png").unlink()
    expected = stored(store, "ft")
    assert {name: saliency.tolist() for name, saliency in client.compute(bag).result()} == expected
    assert bag.pluck(1).map(np.size).sum().compute(scheduler="threads") == 6 * 60 * 80


@pytest.mark.parametrize("file", ["c.0", "zarr.json"])
def test_a_read_that_fails_in_passing_is_no_damage(run, images, store, monkeypatch, file):
    run(images)
    real = LocalFolder.open

    def exhausted(folder, name):
        if "segments" in folder.location and name == file:
            raise OSError(errno.EMFILE, "Too many open files")
        return real(folder, name)

    with monkeypatch.context() as patch, pytest.raises(saljob.SaljobError, match="Too many open") as raised:
        patch.setattr(LocalFolder, "open", exhausted)
        saljob.status(store, verify=True)
    assert not isinstance(raised.value, saljob.DamagedStore)
    assert counts(run(images), "ft") == (0, 6, 0)


@pytest.mark.parametrize("reader", ["export", "eval", "loop", "bag"])
def test_reclaim_does_not_disturb_a_reader(client, run, store, tmp_path, reader):
    images, masks = make_data(tmp_path, 60)
    run(images)
    for path in sorted(images.iterdir())[::3]:
        path.unlink()
    run(images)
    before, once = segments(store), threading.Lock()

    def reclaim(*_):
        if once.acquire(blocking=False):
            saljob.reclaim(store)

    maps = saljob.open(store)["ft"]
    if reader == "export":
        count = saljob.export(store, "out", workers=1, progress=reclaim)["methods"]["ft"]["exported"]
    elif reader == "eval":
        count = saljob.evaluate(store, masks, client=client, progress=reclaim)["methods"]["ft"]["scored"]
    elif reader == "loop":
        count = len([reclaim() for _ in maps.values()])
    else:
        bag = maps.to_bag()
        reclaim()
        count = len(dict(bag.compute(scheduler="sync")))
    assert count == 40 and not set(before) <= set(segments(store))


def test_scores_stay_with_their_masks_and_failures(run, images, masks, store, tmp_path):
    other = shutil.copytree(masks, tmp_path / "other")
    put(masks / "01.png", b"junk")
    run(images, ["ft", "rc"], masks=masks)
    run(images, "gs", masks=other)
    assert not run(images)["failures"]
    status = saljob.status(store)
    assert [(f["method"], f["image"]) for f in status["failures"]] == [("ft", "01.png"), ("rc", "01.png")]
    assert {label: m["masks"] for label, m in status["methods"].items()} == {
        "ft": str(masks),
        "rc": str(masks),
        "gs": str(other),
    }
    _, first, second = cli("status", store, status=1)[0].split("Against the masks in ")
    assert first.startswith(str(masks)) and "\nrc " in first and "\ngs " not in first and "\ngs " in second
    assert not run(images, ["ft", "rc"], masks=other)["failures"] and not saljob.status(store)["failures"]
