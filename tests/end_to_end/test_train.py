"""`saljob train`."""

import json

import pytest

import saljob
from benchmarks.training import composed_task
from tests.support import finish, kill_tree, put, reasons, start, wait_until


def test_it_learns_what_net_gets_wrong_and_resumes(client, tmp_path):
    images, masks = composed_task(tmp_path / "train", 40, seed=0)
    put(images / "000.png", b"junk")
    words = ["train", images, "--masks", masks, "--out", "mine.onnx", "--minutes", 0.75, "--json"]
    one_thread = {"OMP_NUM_THREADS": "1"}  # beside other tests, more would only wait for each other
    first = start(*words, env=one_thread)
    wait_until(lambda: (tmp_path / "mine.onnx.training/checkpoint").exists())
    kill_tree(first)
    out, err = finish(start(*words, env=one_thread), status=1)
    summary = json.loads(out)
    assert "Resuming" in err and "left" in err and list(reasons(summary)) == ["000.png"]
    before, after = (method["scores"]["max_f_pr"] for method in summary["methods"].values())
    assert before < 0.8 and after > before + 0.1 and not (tmp_path / "mine.onnx.training").exists()

    images, masks = composed_task(tmp_path / "test", 20, seed=1)
    unseen = saljob.run(images, ["net", "mine.onnx"], masks=masks, client=client)["methods"]
    assert unseen["mine.onnx"]["scores"]["max_f_pr"] > unseen["net"]["scores"]["max_f_pr"] + 0.2


def test_what_cannot_start_loses_nothing(images, masks, tmp_path):
    theirs = put(tmp_path / "theirs.onnx", b"precious")
    with pytest.raises(saljob.SaljobError, match="not from `saljob train`"):
        saljob.train(images, masks, theirs)
    assert theirs.read_bytes() == b"precious"
    for name in ("00.png", "01.png"):
        put(masks / name, b"")
    with pytest.raises(saljob.SaljobError, match=r"at least 5 images with masks, and has 4 \(0"):
        saljob.train(images, masks, "mine.onnx")
    assert not list(tmp_path.glob("mine.onnx*"))
