"""`--method MODEL.onnx`."""

import numpy as np
import onnx
import pytest
from scipy.special import expit

import saljob
from saliency_lib import METHODS
from saljob.engine.local import default_workers
from saljob.methods.choose import Runtime, choose
from tests.models import model
from tests.support import counts, put, reasons, stored

IMAGENET, RED = (0.485, 0.229), 200
FAMILIES = {
    "U²-Net": ({"outputs": [1] * 7}, IMAGENET),
    "U²-Net of any size": ({"outputs": [1] * 7, "side": "any"}, IMAGENET),
    "U²-Net, channels last, in 16 bits": ({"last": True, "half": True}, IMAGENET),
    "isnet-general-use": ({"family": "IS-Net", "side": 1024}, (0.5, 1)),
    "BiRefNet": ({"family": "BiRefNet", "side": 1024, "sigmoid": False, "outputs": [32, 16, 8, 1]}, IMAGENET),
    "MODNet": ({"family": "MODNet", "side": "any"}, (0.5, 0.5)),
}


@pytest.fixture
def run(client, store, tmp_path):
    put(tmp_path / "photos/small.png", np.full((30, 40, 3), (RED, 0, 0), np.uint8))
    put(tmp_path / "photos/large.png", np.full((700, 1100, 3), (RED, 0, 0), np.uint8))
    return lambda method, **parameters: saljob.run(
        "photos", method, store, parameters=parameters, client=client
    )


def assert_levels(store, label, mean, deviation):
    maps = saljob.open(store)[label]
    assert [saliency.shape for saliency in maps.values()] == [(700, 1100), (30, 40)]
    for saliency in maps.values():
        assert np.abs(saliency - 255 * expit((RED / 255 - mean) / deviation)).max() < 1


@pytest.mark.parametrize("family", FAMILIES)
def test_each_family_is_fed_as_its_makers_do(run, store, tmp_path, family, caplog):
    caplog.set_level("INFO", "saljob")
    traits, scaling = FAMILIES[family]
    run(model(tmp_path / f"{family}.onnx", **traits))
    assert_levels(store, f"{family}.onnx", *scaling)
    assert f"mean {scaling[0]}" in caplog.text


def test_another_model_is_asked_for_what_its_graph_does_not_tell(run, store, tmp_path):
    path = model(tmp_path / "odd.onnx", "any", None)
    with pytest.raises(saljob.SaljobError, match=r"--set side=320 --set mean=.* --set deviation="):
        run(path)
    assert not store.exists()
    (label,) = run(path, side="64", mean="0.1,0.2,0.3", deviation=2)["methods"]
    assert label == "odd.onnx[deviation=2,mean=0.1,0.2,0.3,side=64]"
    assert_levels(store, label, 0.1, 2)


@pytest.mark.parametrize("bad", [{"side": 64}, {"mean": "1,2"}, {"deviation": 0}, {"logits": "perhaps"}])
def test_wrong_parameters(run, tmp_path, bad):
    with pytest.raises(saljob.SaljobError, match=next(iter(bad))):
        run(model(tmp_path / "m.onnx"), **bad)


def test_logits_that_are_called_probabilities_fail(run, tmp_path):
    summary = run(model(tmp_path / "m.onnx", 1024, sigmoid=False), logits=False)
    assert "logits=true" in reasons(summary)["small.png"]


@pytest.mark.parametrize("apart", [False, True])
def test_changed_weights_make_new_maps(run, tmp_path, apart):
    saving = {"save_as_external_data": True, "size_threshold": 0, "location": "weights"} if apart else {}
    for gain, expected in ((1, (2, 0, 0)), (1, (0, 2, 0)), (2, (2, 0, 0))):
        (tmp_path / "weights").unlink(missing_ok=True)
        assert counts(run(model(tmp_path / "m.onnx", gains=[gain], **saving)), "m.onnx") == expected


def test_two_files_of_one_name_stay_apart(run, tmp_path):
    model(tmp_path / "a/m.onnx"), model(tmp_path / "b/m.onnx", gains=[2])
    assert list(run(["a/m.onnx", "b/m.onnx"])["methods"]) == ["a/m.onnx", "b/m.onnx"]


def test_our_own_file_gives_the_maps_of_net(client, images, store):
    saljob.run(images, ["net", METHODS["net"].weights], store, client=client)
    assert stored(store, "net") == stored(store, "net.onnx")


def test_what_is_no_such_model_gets_one_sentence(run, store, tmp_path):
    classifier = onnx.load(model(tmp_path / "classifier.onnx"))
    classifier.graph.node[1].op_type = "Flatten"
    onnx.save(classifier, tmp_path / "classifier.onnx")
    files = [
        put(tmp_path / "text.onnx", b"<html>"),
        put(tmp_path / "empty.onnx", b""),
        METHODS["net_large"].weights,
    ]
    for path in [*files, tmp_path / "classifier.onnx"]:
        with pytest.raises(
            saljob.SaljobError, match=r"^.* is not an ONNX model that turns a picture into a map.*\Z"
        ):
            run(path)
    assert not store.exists()


@pytest.mark.parametrize(("side", "family"), [(320, None), (1024, None), (1024, "IS-Net")])
def test_a_side_alone_tells_no_feed(run, tmp_path, side, family):
    with pytest.raises(saljob.SaljobError, match="--set mean="):
        run(model(tmp_path / "isnet-anime.onnx", side, family))


def test_the_output_and_the_channel_are_asked_for_where_unclear(run, store, tmp_path):
    feed = {"mean": 0, "deviation": 1}
    (label,) = run(model(tmp_path / "side.onnx", family=None, outputs=[10, 1]), **feed)["methods"]
    assert saljob.open(store)[label].parameters["output"] == 1
    path = model(tmp_path / "m.onnx", family=None, outputs=[1, 1], gains=[-1, 0], sigmoid=False)
    with pytest.raises(saljob.SaljobError, match=r"--set output=.*1 \(map1"):
        run(path, **feed)
    with pytest.raises(saljob.SaljobError, match="--set channel="):
        run(path, output=1, **feed)
    (label,) = run(path, output="map1", channel="1", **feed)["methods"]
    assert_levels(store, label, 0, 1)  # the softmax of -x and 0


def test_external_data_may_be_a_link(run, store, tmp_path):
    path = model(tmp_path / "snapshot/m.onnx", save_as_external_data=True, size_threshold=0, location="weights")
    for file in (path, path.with_name("weights")):
        file.symlink_to(file.rename(tmp_path / f"blob-{file.stem}"))
    run(path)
    assert_levels(store, "m.onnx", *IMAGENET)


def test_a_large_model_gets_fewer_workers(tmp_path, monkeypatch):
    monkeypatch.setattr("dask.system.cpu_count", lambda: 16)
    monkeypatch.setattr("distributed.system.memory_limit", lambda: 8e9)
    (small,), (large,) = (
        choose([model(tmp_path / "m.onnx", "any", gains=[1] * 200)], {"side": side, "channel": 0}, Runtime())
        for side in (64, 2048)
    )
    assert default_workers(small.memory) == 8 and default_workers(large.memory) <= 2
