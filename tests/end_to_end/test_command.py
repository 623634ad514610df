"""The command line, with its own local cluster."""

import io
import json
import os
import pty
import resource
import shutil
import sys
import time
from contextlib import suppress

import numpy as np
import pytest
from PIL import Image

import saliency_lib
import saljob
from saljob.engine.local import default_workers
from tests.scenes import overlap, scene
from tests.support import (
    REPOSITORY,
    cli,
    cli_json,
    counts,
    descendants,
    encoded,
    finish,
    make_data,
    put,
    reasons,
    start,
    stored,
)


def test_run_status_eval_export(images, masks, store, tmp_path):
    out, err = cli("run", images, "--method", "w2ms", "--method", "dsp", "--masks", masks, "--workers", 2)
    assert "6/6 images" in err and "left" in err and "\x1b" not in out + err
    status = cli_json("status", store, "--verify")
    assert f"{status['methods']['dsp']['scores']['mae']:.3f}" in out
    assert status["methods"]["w2ms"]["parameters"]["scales"] == 3 and "scales=3" in cli("status", store)[0]
    cli("export", store, "out", "--method", "dsp")
    methods = cli_json("eval", store, "out", "--masks", masks, "--report", "report")["methods"]
    assert methods["out"]["scores"] == methods["dsp"]["scores"] == status["methods"]["dsp"]["scores"]
    assert (tmp_path / "report/index.html").exists()
    assert "Freed" in cli("reclaim", store)[0]


def test_one_worker_and_sixteen_give_the_same(tmp_path):
    images, masks = make_data(tmp_path, 24)
    one, many = (
        cli_json("run", images, "--method", "all", "--masks", masks, "--workers", n, "--out", n)
        for n in (1, 16)
    )
    assert one == many and len(one["methods"]) == 13
    assert all(stored("1", method) == stored("16", method) for method in one["methods"])


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("run nothing", "nothing does not exist"),
        ("run empty", "no images in empty"),
        ("run images --method dps", "did you mean dsp"),
        ("run images --method no.such:thing", "No module named 'no'"),
        ("run images --set sinks=false", "unknown parameter 'sinks'"),
        ("run images --set dsp.sinks=false", "not among those chosen"),
        ("run images --set flow=maybe", "flow must be true or false"),
        ("run images --set flow", "NAME=VALUE"),
        ("run images --masks masks --masks strangers", "--masks is given more than once"),
        ("run images --masks masks --object-labels cat", "whole numbers"),
        ("run images --method net --device cuda", "needs a GPU"),
        ("run images --device cuda", "none of them is chosen"),
        ("run images --method none.onnx", "there is no model at"),
        ("train images --masks masks --out mine.pt", "ends in .onnx"),
        ("run images --masks strangers", "no mask in strangers pairs"),
        ("run images --method refine", "--coarse"),
        ("run images --workers 0", "at least one worker"),
        ("run images --out images/00.png/store", "cannot use"),
        ("run s3://key:secret@bucket/photos", "must not hold credentials"),
        ("run images --scheduler nothing.json", "neither a scheduler file"),
        ("status images", "no saljob store"),
        ("eval strangers --masks masks", "no map in"),
    ],
)
def test_what_cannot_start_says_so_in_one_sentence(data, store, tmp_path, words, message):
    (tmp_path / "empty").mkdir()
    put(tmp_path / "strangers/x.png", scene()[1])
    out, err = cli(*words.split(), status=2)
    assert message in err and len(err.splitlines()) == 1 and not out and "secret" not in err
    assert not store.exists()


def test_a_messy_library(images, store):
    rgb, mask = scene(0)
    put(images / "really a png.JPG", rgb)
    put(images / "[x] *é*/猫.webp", rgb, "WEBP", lossless=True)
    put(images / "cut-out.png", np.dstack([rgb, ~mask * np.uint8(255)]))
    bad = {
        "empty.jpg": b"",
        "cut.jpg": encoded(rgb, "JPEG")[:-200],
        "raw.nef": b"x",
        "\x1b[31m\n[red].png": b"x",
    }
    for name, content in {
        **bad,
        os.fsdecode(b"caf\xe9.png"): encoded(rgb),
        "Thumbs.db": b"",
        "._a.jpg": b"",
    }.items():
        put(images / name, content)
    out, err = cli("run", images, "--json", status=1)
    summary, maps = json.loads(out), saljob.open(store)["w2ms"]
    assert counts(summary, "w2ms") == (9, 0, 5) and summary["passed_over"] == 2
    assert set(reasons(summary)) == {*bad, "caf\\xe9.png"}
    assert "cut.jpg: the file is cut short" in err and "\\x1b[31m\\n[red].png" in err and "\x1b" not in err
    assert np.array_equal(maps["really a png.JPG"], maps["[x] *é*/猫.webp"])
    assert maps["cut-out.png"][mask].max() == 0


@pytest.mark.skipif(os.getuid() == 0 and not shutil.which("setpriv"), reason="root can read anything")
def test_unreadable_files_and_folders(images):
    put(images / "locked/a.png", scene()[0]).parent.chmod(0)
    (images / "00.png").chmod(0)
    as_a_user = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] if os.getuid() == 0 else []
    summary = cli_json("run", images, status=1, program=[*as_a_user, sys.executable, "-m", "saljob"])
    (images / "locked").chmod(0o700)
    assert reasons(summary) == {
        "00.png": "cannot be read: Permission denied",
        "locked/": "the folder cannot be listed",
    }
    assert counts(summary, "w2ms")[0] == 5


def peak_memory(process):
    """The most that any one of its processes held."""
    peak = 0
    while process.poll() is None:
        for each in descendants(process):
            with suppress(OSError, StopIteration), open(f"/proc/{each.pid}/status") as status:
                peak = max(peak, 1024 * int(next(line for line in status if "VmHWM" in line).split()[1]))
        time.sleep(0.05)
    return peak


def test_photos_of_24_and_200_megapixels(tmp_path, store):
    rgb, mask = scene(0, (300, 400))
    for name, size in {"a.jpg": (6000, 4000), "b.bmp": (6000, 4000), "../huge/c.jpg": (16320, 12240)}.items():
        (tmp_path / "photos").mkdir(exist_ok=True)
        put(
            tmp_path / "photos" / name, Image.fromarray(rgb).resize(size, 0), "BMP" if "bmp" in name else "JPEG"
        )
    for i in range(6):
        (tmp_path / f"photos/b{i}.bmp").hardlink_to(tmp_path / "photos/b.bmp")
    process = start("run", "photos", "--method", "w2ms", "--method", "dsp", "--workers", 1)
    assert 100e6 < peak_memory(process) < 1e9
    finish(process)
    cli("run", "huge", "--out", "huge.zarr")
    for saliency, shape in (
        (saljob.open(store)["dsp"]["a.jpg"], (4000, 6000)),
        (saljob.open("huge.zarr")["w2ms"]["c.jpg"], (12240, 16320)),
    ):
        assert saliency.shape == shape
        assert overlap(np.asarray(Image.fromarray(saliency).resize((400, 300), 0)), mask) > 0.95


def test_an_image_past_the_limit_is_refused_unread(images):
    header = bytearray(encoded(np.zeros((4, 4, 3), np.uint8), "BMP"))
    header[18:26] = (40_000).to_bytes(4, "little") * 2
    os.truncate(put(images / "vast.bmp", bytes(header)), 4_800_000_000)  # sparse

    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (2 << 30,) * 2)

    summary = cli_json("run", images, status=1, preexec_fn=cap)
    assert counts(summary, "w2ms") == (6, 0, 1) and "256 megapixels" in reasons(summary)["vast.bmp"]


def test_workers_are_spawned_where_python_avoids_forking(images, tmp_path):
    as_on_macos = b"""
import multiprocessing, os
multiprocessing.set_start_method("spawn")
del os.fork
"""
    put(tmp_path / "site/sitecustomize.py", as_on_macos)
    summary = cli_json(
        "run", images, "--method", "ft", "--workers", 2, env={"PYTHONPATH": str(tmp_path / "site")}
    )
    assert counts(summary, "ft") == (6, 0, 0)


def test_default_workers_respect_cores_and_memory(monkeypatch):
    for cores, memory, expected in ((64, 4 << 30, 4), (3, 64 << 30, 3), (8, 1 << 29, 1)):
        monkeypatch.setattr("dask.system.cpu_count", lambda cores=cores: cores)
        monkeypatch.setattr("distributed.system.memory_limit", lambda memory=memory: memory)
        assert default_workers(1e9) == expected
    monkeypatch.setattr("distributed.system.memory_limit", lambda: 16 << 30)
    assert default_workers(5e9) == 3


def test_a_terminal_gets_a_bar(images):
    ours, theirs = pty.openpty()
    process = start("run", images, stderr=theirs, env={"TERM": "xterm"})
    os.close(theirs)
    shown = io.BytesIO()
    with suppress(OSError), open(ours, "rb", buffering=0) as terminal:
        while shown.write(terminal.read(4096)):
            pass
    assert "computed" in process.communicate()[0]
    assert "━" in shown.getvalue().decode() and "left" in shown.getvalue().decode()


def test_a_script_needs_no_main_guard(images, tmp_path):
    code = "import saljob, psutil\nprint(saljob.run('images')['failures'], psutil.Process().children())"
    assert finish(start(put(tmp_path / "script.py", code.encode()), program=[sys.executable]))[0] == "[] []\n"


def test_methods_and_help_are_listed_without_heavy_imports():
    out, err = cli("methods", env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert all(f"\n{name}: " in f"\n{out}" for name in saliency_lib.METHODS)
    assert "sinks=true" in out and "Chen" in out and "patented" in out
    assert "typer" in err and "numpy" not in err


def test_kernels_compile_once_and_run_on_a_processor_without_avx(images, masks, tmp_path):
    before = sorted(REPOSITORY.glob("saliency_lib/**/*.nb?"))
    words = ("run", images, "--method", "w2ms", "--method", "dsp", "--masks", masks, "--json", "--workers", 4)
    plain = {
        "NUMBA_CPU_NAME": "generic",
        "NUMBA_CPU_FEATURES": "+sse2",
        "XDG_CACHE_HOME": str(tmp_path / "cache"),
    }
    out, err = cli(*words, "--out", "first", env=plain)
    compiled = {path: path.stat().st_mtime_ns for path in tmp_path.glob("cache/saljob/generic-*/*/*.nbc")}
    assert err.count("Compiling") == 1 and compiled
    assert not any("_relax" in path.name for path in compiled), "only the chosen methods' kernels are compiled"
    for i, shape in enumerate([(1, 1), (1, 9), (9, 1), (2, 2), (300, 400), (3, 5000), (700, 900)]):
        for folder, picture in zip(("odd", "odd masks"), scene(i, shape)):
            put(tmp_path / folder / f"{i}.png", picture)
    assert (
        "Compiling"
        not in cli(
            "run", "odd", *words[2:6], "--masks", "odd masks", "--workers", 4, "--out", "second", env=plain
        )[1]
    )
    assert {path: path.stat().st_mtime_ns for path in tmp_path.glob("cache/**/*.nbc")} == compiled
    assert sorted(REPOSITORY.glob("saliency_lib/**/*.nb?")) == before, "the install folder may be read-only"
    for label, method in json.loads(cli(*words)[0])["methods"].items():
        assert json.loads(out)["methods"][label]["scores"] == pytest.approx(method["scores"], abs=0.002)
