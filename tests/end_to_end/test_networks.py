"""What `net` and `net_large` need of the machine, and what they must leave alone."""

import shutil
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest

import saliency_lib
import saljob
from saliency_lib.learned import backbone
from tests.models import model
from tests.scenes import scene
from tests.support import cli, cli_json, counts, finish, free_port, make_data, pixels, put, rounded, start

# Notes, in every process, the setting at the moment when ONNX Runtime is first looked for, and each connection.
WATCHER = """
import os, sys
def note(line):
    with open(os.environ["NOTES"], "a") as file: print(line, file=file)
class Finder:
    def find_spec(self, name, *_):
        if name == "onnxruntime": note(f"telemetry off: {os.environ.get('ORT_DISABLE_TELEMETRY')}")
        if name == "torch": note("torch")
sys.meta_path.insert(0, Finder())
sys.addaudithook(lambda event, given: event == "socket.getaddrinfo" and note(f"host: {given[0]}"))
"""


@pytest.fixture(scope="module")
def weights():
    return backbone._downloaded()


@contextmanager
def hub(file):
    """Serves this file under any name, and counts its downloads."""

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_response(200)
            headers = {
                "Content-Length": file.stat().st_size,
                "ETag": '"tag"',
                "X-Repo-Commit": backbone._REVISION,
            }
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()

        def do_GET(self):
            server.downloads.append(self.path)
            self.do_HEAD()
            self.wfile.write(file.read_bytes())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.downloads = []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def hub_at(port, folder):
    return {
        "HF_ENDPOINT": f"http://127.0.0.1:{port}",
        "HF_HUB_ETAG_TIMEOUT": "2000000000",
        "HF_HUB_CACHE": str(folder / "cache"),
    }


def test_the_backbone_is_downloaded_once_and_then_needs_no_hub(weights, store, tmp_path):
    images, _ = make_data(tmp_path, 4)
    with hub(weights) as server:
        env = hub_at(server.server_port, tmp_path)
        rivals = [
            start("run", images, "--method", "net_large", "--workers", 2, "--out", out, env=env) for out in "ab"
        ]
        assert "model.safetensors" in "".join(finish(rival)[1] for rival in rivals)
        assert len(server.downloads) == 1
    cli("run", images, "--method", "net_large", "--workers", 1, env=env)
    expected = rounded(saliency_lib.net_large(pixels(images / "00.png")))
    assert all(np.array_equal(saljob.open(out)["net_large"]["00.png"], expected) for out in ("a", store))


def test_offline_it_says_what_to_put_where(weights, images, store, tmp_path):
    words, env = (
        ["run", images, "--method", "net_large"],
        hub_at(free_port(), tmp_path) | {"HF_HUB_OFFLINE": "1"},
    )
    err = cli(*words, env=env, status=2)[1]
    assert f"resolve/{backbone._REVISION}/model.safetensors into a folder" in err and "--backbone" in err
    put(tmp_path / "mine/model.safetensors", weights.read_bytes()[:-1])
    assert "damaged or different" in cli(*words, "--backbone", "mine", env=env, status=2)[1]
    assert not store.exists()
    shutil.copy(weights, tmp_path / "mine/model.safetensors")
    assert counts(cli_json(*words, "--backbone", "mine", "--workers", 1, env=env), "net_large") == (6, 0, 0)


def test_telemetry_is_off_in_every_process_and_nothing_connects_out(images, tmp_path):
    put(tmp_path / "watch/sitecustomize.py", WATCHER.encode())
    put(tmp_path / "mine.py", b"import onnxruntime\ndef red(rgb): return rgb[..., 0] / 255")
    env = {
        "PYTHONPATH": str(tmp_path / "watch"),
        "NOTES": str(tmp_path / "notes"),
        "ORT_DISABLE_TELEMETRY": "0",
    }
    methods = ["--method", "net", "--method", model(tmp_path / "m.onnx"), "--method", "mine:red"]
    cli("run", images, *methods, "--workers", 2, env=env)
    code = "import saliency_lib, skimage.data; saliency_lib.net(skimage.data.chelsea())"
    finish(start("-c", code, program=[sys.executable], env=env))
    notes = Path(env["NOTES"]).read_text().splitlines()
    assert notes.count("telemetry off: 1") >= 5
    assert set(notes) <= {"telemetry off: 1", "host: 127.0.0.1"}


def test_local_workers_are_numbered_for_their_gpus(images, store, tmp_path):
    code = """
import os, time
def number(rgb):
    time.sleep(0.5)
    return rgb[..., 0] * 0 + int(os.environ["SALJOB_WORKER_NUMBER"]) / 255
"""
    put(tmp_path / "mine.py", code.encode())
    saljob.run(images, "mine:number", workers=2)
    assert {int(saliency.max()) for saliency in saljob.open(store)["mine:number"].values()} == {0, 1}


def test_transparency_and_refining(client, images, store):
    rgb, mask = scene(0)
    put(images / "hole.png", np.dstack([rgb, ~mask * np.uint8(255)]))
    saljob.run(images, "net", store, client=client)
    assert not saljob.open(store)["net"]["hole.png"][mask].any()
    assert counts(saljob.run(images, "refine", store, coarse=store, client=client), "refine") == (7, 0, 0)
