"""The store's promises, through `saljob.run` on a real cluster."""

import json
import os
import pickle
import re
import shutil
import threading

import numpy as np
import pytest
import zarr

import saliency_lib
import saljob
from saljob.storage.location import folder_at
from saljob.store import index
from tests.scenes import scene
from tests.support import (
    REPOSITORY,
    counts,
    make_data,
    pixels,
    put,
    reasons,
    rounded,
    segments,
    snapshot,
    stored,
)
from tests.user_methods import red


@pytest.fixture
def run(client, images, store):
    return lambda images=images, method="ft", **options: saljob.run(
        images, method, store, client=client, **options
    )


def flip_bit(path, place=0.3):
    data = bytearray(path.read_bytes())
    data[int(len(data) * place)] ^= 1
    path.write_bytes(data)


def test_maps_are_the_librarys(run, images, store):
    put(images / "cats/large é.png", scene(9, (520, 700))[0])
    assert counts(run(method=["w2ms", "dsp"]), "dsp") == (7, 0, 0)
    opened = saljob.open(store)
    assert list(opened) == ["dsp", "w2ms"]
    for method, maps in opened.items():
        assert list(maps) == [*(f"{i:02}.png" for i in range(6)), "cats/large é.png"]
        for name, saliency in maps.items():
            assert saliency.dtype == np.uint8
            assert np.array_equal(saliency, rounded(getattr(saliency_lib, method)(pixels(images / name))))
    assert "nothing.png" not in maps and 3 not in maps and maps.get("nothing.png") is None
    assert len(pickle.loads(pickle.dumps(maps))) == 7


@pytest.mark.filterwarnings("error")
def test_plain_zarr_reads_it_as_the_docs_show(run, images, store):
    put(images / "cats/01.jpg", scene(9)[0], "JPEG")
    run(method="w2ms")
    code = re.search(r"```python\n(.*?)```", (REPOSITORY / "docs/format.md").read_text(), re.DOTALL)[1]
    assert len(code.strip().splitlines()) <= 12 and "saljob" not in code
    exec(code, variables := {})
    assert np.array_equal(variables["saliency"], saljob.open(store)["w2ms"]["cats/01.jpg"])
    assert all(node.metadata.zarr_format == 3 for _, node in zarr.open_group(store).members(max_depth=None))


def test_a_second_run_computes_only_what_changed(run, images, masks, store):
    first = run(masks=masks)
    before = segments(store)
    again = run(masks=masks)
    assert counts(again, "ft") == (0, 6, 0) and segments(store) == before
    assert again["methods"]["ft"]["scores"] == first["methods"]["ft"]["scores"]

    os.utime(images / "00.png")
    put(images / "01.png", scene(50)[0])
    put(images / "new.png", scene(51)[0])
    assert counts(run(), "ft") == (2, 5, 0)
    assert np.array_equal(saljob.open(store)["ft"]["01.png"], rounded(saliency_lib.ft(scene(50)[0])))
    # With nothing to read, no cluster is needed at all.
    assert (
        counts(saljob.run(images, "ft", store, progress=lambda *_: pytest.fail("work was sent out")), "ft")[1]
        == 7
    )


def test_scores_are_kept_only_while_they_hold(run, images, masks, store):
    scores = run(masks=masks)["methods"]["ft"]["scores"]
    run()
    assert saljob.status(store)["methods"]["ft"]["scores"] == scores
    (images / "00.png").unlink()
    run()
    assert "scores" not in saljob.status(store)["methods"]["ft"]


def test_other_parameters_are_kept_apart(run, images, store):
    run(method="dsp")
    default = stored(store, "dsp")
    summary = run(method=["dsp", "dsps", "ft"], parameters={"sinks": False, "dsps.sinks": True, "area": 400})
    assert list(summary["methods"]) == ["dsp[sinks=false]", "dsps", "ft"]
    assert counts(summary, "dsp[sinks=false]") == (6, 0, 0)
    assert stored(store, "dsp") == default != stored(store, "dsp[sinks=false]")
    assert saljob.open(store)["dsp[sinks=false]"].parameters["sinks"] is False


def test_an_edited_function_or_helper_leaves_no_stale_maps(run, store, tmp_path):
    put(tmp_path / "mine.py", b"def flat(rgb):\n import helper\n return rgb[..., 0] * 0 + helper.LEVEL / 255")
    for level, expected in ((1, (6, 0, 0)), (1, (0, 6, 0)), (2, (6, 0, 0)), (1, (0, 6, 0))):
        os.utime(put(tmp_path / "helper.py", b"LEVEL = %d" % level), (0, 0))
        indexes = set(store.glob("*/index/*/c.*"))
        assert counts(run(method="mine:flat"), "mine:flat") == expected
        assert {int(saliency.max()) for saliency in saljob.open(store)["mine:flat"].values()} == {level}
    assert not indexes & set(store.glob("*/index/*/c.*")), "an index in use is never written over"


def test_failed_images_are_tried_again_and_lose_only_a_wrong_map(run, images, store, tmp_path):
    run()
    good = (images / "00.png").read_bytes()
    put(images / "00.png", good[:99])
    (images / "01.png").rename(tmp_path / "away.png")
    (images / "01.png").symlink_to(tmp_path / "nowhere.png")
    for _ in range(2):
        assert list(reasons(run())) == list(reasons(saljob.status(store))) == ["00.png", "01.png"]
    saljob.reclaim(store)
    assert "00.png" not in saljob.open(store)["ft"] and "01.png" in saljob.open(store)["ft"]
    put(images / "00.png", good)
    (tmp_path / "away.png").rename(tmp_path / "nowhere.png")
    assert counts(run(), "ft") == (1, 5, 0)


def test_removed_images_stay_readable_until_space_is_reclaimed(run, images, masks, store):
    run()
    reader = saljob.open(store)["ft"]
    (images / "00.png").unlink()
    put(images / "01.png", scene(50, (60, 80))[0])
    assert run(masks=masks)["methods"]["ft"]["scored"] == 5
    maps = stored(store, "ft")
    assert "00.png" not in maps and saljob.open(store)["ft"]["00.png"].any()
    assert saljob.status(store)["methods"]["ft"]["removed"] == 1
    put(store / "ft/segments/0123456789abcdef/.killed.partial", bytes(5000))
    assert saljob.reclaim(store)["freed_bytes"] > 5000
    assert stored(store, "ft") == maps
    assert reader["05.png"].tolist() == maps["05.png"]
    assert (
        sum(len(json.loads((s / "zarr.json").read_text())["attributes"]["maps"]) for s in segments(store)) == 5
    )
    assert counts(run(), "ft") == (0, 5, 0)


def test_a_copied_collection_is_recognised_and_another_refused(run, images, store, tmp_path):
    run()
    copy = shutil.copytree(images, tmp_path / "copy")
    put(copy / "00.png", scene(50)[0])
    assert counts(run(copy), "ft") == (1, 5, 0)
    before = snapshot(store)
    same_names, _ = make_data(tmp_path / "other", first_seed=100)
    for other in (same_names, put(tmp_path / "third/x.png", scene()[0]).parent):
        with pytest.raises(saljob.SaljobError, match="another --out"):
            run(other)
    assert snapshot(store) == before


@pytest.mark.parametrize("name", ["saliency.zarr", "saliency.zarr/thesis.tex", "saliency.zarr/zarr.json"])
def test_something_else_at_out_is_left_alone(run, tmp_path, name):
    put(tmp_path / name, b'{"zarr_format": 3, "node_type": "group", "attributes": {}}')
    before = snapshot(tmp_path)
    with pytest.raises(saljob.SaljobError, match="not a saljob store"):
        run()
    assert snapshot(tmp_path) == before


def test_a_newer_format_is_refused_by_name(run, store):
    run()
    zarr.open_group(store).attrs["saljob"] = {"format": 7}
    for use in (run, lambda: saljob.open(store), lambda: saljob.status(store)):
        with pytest.raises(saljob.SaljobError, match="format 7"):
            use()


DAMAGE = {
    "flipped bit": lambda segment: flip_bit(segment / "c.0"),
    "flipped bit in the contents": lambda segment: flip_bit(segment / "zarr.json", 0.9),
    "deleted shard": lambda segment: (segment / "c.0").unlink(),
    "cut shard": lambda segment: os.truncate(segment / "c.0", 99),
    "empty shard": lambda segment: os.truncate(segment / "c.0", 0),
    "deleted segment": shutil.rmtree,
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_damage_raises_is_found_and_is_repaired(run, store, damage):
    run()
    maps = stored(store, "ft")
    assert not saljob.status(store, verify=True)["failures"]
    DAMAGE[damage](segments(store)[0])
    with pytest.raises(saljob.DamagedStore):
        [saljob.open(store)["ft"][name] for name in maps]
    assert saljob.status(store, verify=True)["failures"]
    assert 0 < counts(run(), "ft")[0] < 6
    assert stored(store, "ft") == maps and not saljob.status(store, verify=True)["failures"]


def test_scoring_repairs_damage_that_it_meets(run, masks, store):
    scores = run(masks=masks)["methods"]["ft"]["scores"]
    flip_bit(segments(store)[0] / "c.0")
    assert run(masks=masks)["methods"]["ft"]["scores"] == scores


@pytest.mark.parametrize("lost", ["index/*/c.0.0.0", "index/*/zarr.json", "zarr.json"])
def test_what_can_be_derived_is_restored_without_computing(run, store, lost):
    run()
    maps = stored(store, "ft")
    next((store / "ft").glob(lost)).unlink()
    if lost != "zarr.json":
        assert saljob.open(store)["ft"]["03.png"].tolist() == maps["03.png"]
    assert saljob.status(store, verify=True)["failures"]
    assert counts(run(), "ft") == (0, 6, 0)
    assert stored(store, "ft") == maps and not saljob.status(store, verify=True)["failures"]
    assert saljob.status(store)["methods"]["ft"]["finished"]


@pytest.mark.parametrize("count", [0, 1, 5000])
def test_the_index_finds_every_row(tmp_path, count):
    rows = index.empty(count)
    rows["key"], rows["segment"] = index.keys_of(map(str, range(count))), 2**64 - 1
    rows["position"] = np.arange(count)
    rows = index.merge(rows)
    index.write(folder_at(tmp_path), rows)
    table = index.StoredIndex(folder_at(tmp_path))
    assert np.array_equal(table.all(), rows)
    assert all(row in table.bucket_of(int(row["key"])) for row in rows[::250])


def test_refine_from_a_folder_and_from_a_store(run, images, masks, store):
    (masks / "05.png").unlink()
    summary = run(method="refine", coarse=masks)
    assert counts(summary, "refine") == (5, 0, 1) and "no coarse map" in reasons(summary)["05.png"]
    expected = rounded(saliency_lib.refine(pixels(images / "00.png"), pixels(masks / "00.png")))
    assert np.array_equal(saljob.open(store)["refine"]["00.png"], expected)
    put(masks / "00.png", np.roll(pixels(masks / "00.png"), 9, axis=1))
    put(masks / "01.png", pixels(masks / "01.png").T.copy())
    summary = run(method="refine", coarse=masks)
    assert counts(summary, "refine") == (1, 3, 2) and "rotated" in reasons(summary)["01.png"]

    run(method="ft")
    assert counts(run(method="refine", coarse=store), "refine") == (6, 0, 0)
    run(method="rc")
    with pytest.raises(saljob.SaljobError, match="several methods"):
        run(method="refine", coarse=store)
    assert counts(run(method="refine", coarse=store / "ft"), "refine") == (0, 6, 0)


def test_a_coarse_map_of_an_older_picture_is_refused(run, images, store):
    run()
    put(images / "00.png", pixels(images / "00.png")[::-1].copy())
    assert "older version" in reasons(run(method="refine", coarse=store))["00.png"]
    assert saljob.status(store)["methods"]["refine"]["coarse"] == str(store / "ft")


def test_a_method_that_sat_out_a_run_offers_no_outdated_maps(run, images, masks, store, tmp_path):
    run(method=["ft", "gs"], masks=masks)
    put(images / "00.png", scene(50)[0])
    (images / "01.png").rename(tmp_path / "away.png")
    run()
    status = saljob.status(store)["methods"]["gs"]
    assert (status["maps"], status["removed"], status["finished"], "scores" in status) == (4, 1, False, False)
    assert "00.png" not in saljob.open(store)["gs"]
    (tmp_path / "away.png").rename(images / "01.png")
    assert counts(run(method="gs"), "gs") == (1, 5, 0)


def test_a_folder_that_is_out_of_reach_is_not_taken_for_deleted(run, images, store, tmp_path):
    (images / "linked").symlink_to(make_data(tmp_path / "disk", 2)[0])
    run()
    (tmp_path / "disk").rename(tmp_path / "unplugged")
    assert "removed" not in run()["methods"]["ft"]
    assert saljob.reclaim(store)["methods"]["ft"] == {"maps": 8, "deleted": 0}


def test_other_lists_and_slightly_overlapping_folders_are_other_collections(run, images, tmp_path):
    run(put(images / "train.txt", b"\n".join(b"%02d.png" % i for i in range(5))))
    other, _ = make_data(tmp_path / "other", 9, first_seed=100)
    for i in range(1, 5):
        (other / f"{i:02}.png").unlink()
    shutil.copy(images / "00.png", other)
    for given in (put(images / "test.txt", b"05.png"), other):
        with pytest.raises(saljob.SaljobError, match="another collection"):
            run(given)
    assert counts(run(images), "ft") == (1, 5, 0)


def test_an_open_reader_follows_the_new_index(run, images, store):
    run()
    reader = saljob.open(store)["ft"]
    put(images / "00.png", b"junk")
    run()
    assert list(reader) == [f"{i:02}.png" for i in range(1, 6)]


def test_scores_of_older_maps_do_not_survive_an_interrupted_run(run, images, masks, store):
    def interrupt(done, total):
        if done == total:
            raise KeyboardInterrupt

    run(masks=masks)
    put(images / "00.png", scene(50)[0])
    with pytest.raises(KeyboardInterrupt):
        run(progress=interrupt)
    assert counts(run(), "ft") == (0, 6, 0)
    assert "scores" not in saljob.status(store)["methods"]["ft"]


def test_functions_and_text_parameters(client, run, masks, store, tmp_path):
    put(
        tmp_path / "net.py",
        b"def run(rgb, weights='a', gain=1.0): return rgb[..., 0] / 255\ndef needy(rgb, x): pass",
    )
    assert list(run(method=[saliency_lib.ft, red])["methods"]) == ["ft", "tests.user_methods:red"]
    for weights in ("1.10", "models/2.pt"):
        (label,) = run(method="net:run", parameters={"weights": weights})["methods"]
        assert label == f"net:run[weights={weights}]"
        assert list(saljob.evaluate(f"{store}/{label}", masks, client=client)["methods"]) == [label]
    for options in (
        {"method": "net:run", "parameters": {"gain": "abc"}},
        {"method": "net:needy"},
        {"method": lambda x, lock=threading.Lock(): x},  # noqa: B008 (it cannot be sent to workers)
    ):
        with pytest.raises(saljob.SaljobError):
            run(**options)
