"""Stores written by released versions, kept in tests/recorded."""

import shutil

import numpy as np
import pytest

import saljob
from tests.support import REPOSITORY, counts, pixels, put, stored

VARIANT, USERS = "dsp[sinks=false]", "mine:red[gain=0.5]"


@pytest.fixture
def released(tmp_path):
    """Commit 196372a ran ft, a variant of dsp and mine.py on these images, with these masks, and exported the
    maps to `exported`. Then gone.png was deleted, and it ran again."""
    shutil.copytree(REPOSITORY / "tests/recorded/format-1", tmp_path, dirs_exist_ok=True)
    return tmp_path / "store"


def test_format_1_reads_scores_exports_and_resumes(client, released, tmp_path):
    names, status = ["00.png", "01.png", "sub/02.png"], saljob.status(released, verify=True)
    assert not status["failures"] and set(status["methods"]) == {"ft", VARIANT, USERS}
    saljob.export(released, "out")
    evaluated = saljob.evaluate(released, "masks", client=client)["methods"]
    for label, maps in saljob.open(released).items():
        assert list(maps) == names and status["methods"][label]["finished"]
        recorded = status["methods"][label]["scores"]
        assert len(recorded) == 15
        assert {score: evaluated[label]["scores"][score] for score in recorded} == pytest.approx(recorded)
        for name in (*names, "gone.png"):
            assert np.array_equal(maps[name], pixels(tmp_path / "exported" / label / name))
        assert all(np.array_equal(maps[name], pixels(tmp_path / "out" / label / name)) for name in names)

    before = stored(released, USERS)
    put(tmp_path / "images/new.png", pixels(tmp_path / "images/00.png")[::-1].copy())
    settings = {"sinks": False, "gain": 0.5}
    summary = saljob.run("images", ["ft", "dsp", "mine:red"], released, parameters=settings, client=client)
    # DSP has a later version, so its maps are made again.
    assert [counts(summary, label) for label in ("ft", VARIANT, USERS)] == [(1, 3, 0), (4, 0, 0), (1, 3, 0)]
    assert saljob.reclaim(released)["methods"][USERS] == {"maps": 4, "deleted": 1}
    assert stored(released, USERS).items() >= before.items()


def test_only_the_maps_of_misread_files_are_made_again(client, tmp_path):
    """Commit 196372a ran ft and gs on a clean photo, a ProPhoto one, one that XMP turns, and half a JPEG."""
    shutil.copytree(REPOSITORY / "tests/recorded/format-1-misread", tmp_path, dirs_exist_ok=True)
    assert len(saljob.open("store")["gs"]) == 4
    for expected in ((2, 1, 1), (0, 3, 1)):
        assert counts(saljob.run("images", "ft", "store", client=client), "ft") == expected
    saljob.run("images", "ft", "fresh", client=client)
    assert stored("store", "ft") == stored("fresh", "ft") and list(saljob.open("store")["gs"]) == ["clean.png"]
