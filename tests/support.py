"""Folders of pictures, and real processes."""

import io
import json
import os
import re
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import dask
import numpy as np
import psutil
from distributed import LocalCluster
from PIL import Image

import saljob
from tests.scenes import scene

SALJOB = [sys.executable, "-m", "saljob"]
REPOSITORY = Path(__file__).parents[1]
ENVIRONMENT = {"PYTHONPATH": str(REPOSITORY)}  # for the methods in tests.user_methods
_USERS_TRACEBACK = re.compile(r'Traceback .*\n  File ".*/(user_methods|mine)\.py"')


def encoded(image, format="PNG", **options):
    image = image if isinstance(image, Image.Image) else Image.fromarray(image)
    image.save(file := io.BytesIO(), format, **options)
    return file.getvalue()


def put(path, content, format="PNG", **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else encoded(content, format, **options))
    return path


def make_data(folder, count=6, first_seed=0, shape=(60, 80)):
    """Writes images/00.png ... and masks/00.png ...; returns both folders."""
    for i in range(count):
        rgb, mask = scene(first_seed + i, shape)
        put(folder / "images" / f"{i:02}.png", rgb, compress_level=1)
        put(folder / "masks" / f"{i:02}.png", mask)
    return folder / "images", folder / "masks"


def pixels(path):
    return np.asarray(Image.open(path))


def rounded(saliency):
    return np.rint(255 * saliency).astype(np.uint8)


def stored(store, method):
    return {name: saliency.tolist() for name, saliency in saljob.open(store)[method].items()}


def counts(summary, method):
    return tuple(summary["methods"][method][name] for name in ("computed", "reused", "failed"))


def reasons(summary):
    return {failure["image"]: failure["reason"] for failure in summary["failures"]}


def snapshot(folder):
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.rglob("*") if path.is_file()}


def start(*words, program=SALJOB, env=None, **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    environment = {**os.environ, **ENVIRONMENT, **(env or {})}
    return subprocess.Popen([*map(str, [*program, *words])], env=environment, **{**pipes, **options})


def finish(process, status=0, timeout=180):
    try:
        out, err = process.communicate(timeout=timeout)
    finally:
        process.kill()
    assert process.returncode == status, err
    assert "Traceback" not in _USERS_TRACEBACK.sub("", err), err
    return out, err


def cli(*words, status=0, **options):
    return finish(start(*words, **options), status)


def cli_json(*words, **options):
    return json.loads(cli(*words, "--json", **options)[0])


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
    return result


def segments(store):
    return sorted(path.parent for path in Path(store).glob("*/segments/*/zarr.json"))


def descendants(process):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(process.pid).children(recursive=True)
    return []


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def kill_tree(process):
    for each in [*descendants(process), process]:
        with suppress(psutil.NoSuchProcess):
            each.kill()
    process.wait()


@contextmanager
def background(*words, **options):
    process = start(
        *words, **{"program": [], "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, **options}
    )
    try:
        yield process
    finally:
        kill_tree(process)


def local_cluster(**options):
    """With two threads a worker, and without the monitors that keep an idle cluster busy."""
    quiet = {"distributed.worker.profile.enabled": False, "distributed.admin.tick.interval": "500ms"}
    loopback = {"host": "127.0.0.1", "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with dask.config.set(quiet):
        return LocalCluster(threads_per_worker=2, dashboard_address=None, **loopback, **options)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def is_listening(port, host="127.0.0.1"):
    with suppress(OSError), socket.create_connection((host, port), 1):
        return True
    return False
