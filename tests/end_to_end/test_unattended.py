"""Runs that nobody watches: they end, they say what failed, and they can be tried first."""

import json
import os
import re
import signal
import subprocess
import sys

import numpy as np
import pytest
import zarr
from distributed import Client, LocalCluster

import saljob
from saljob.engine.choose import cluster_for
from saljob.engine.task import Items
from saljob.storage.location import folder_at
from saljob.store.lock import locked
from tests.end_to_end.test_faults import RED, slow_run
from tests.support import (
    SALJOB,
    cli,
    cli_json,
    counts,
    descendants,
    finish,
    make_data,
    put,
    reasons,
    segments,
    snapshot,
    start,
    wait_until,
)
from tests.tasks import AddUp, Sized


def test_a_client_without_the_key_is_refused(images, store):
    env = {"DASK_DISTRIBUTED__COMM__REQUIRE_ENCRYPTION": "True"}
    process = start("run", images, "--method", RED, "--set", "seconds=1", "--workers", 1, env=env)
    wait_until(lambda: segments(store))
    listening = [
        c.laddr for each in descendants(process) for c in each.net_connections() if c.status == "LISTEN"
    ]
    assert len(listening) == 2 and {address.ip for address in listening} == {"127.0.0.1"}
    with pytest.raises(OSError):
        Client(f"tcp://127.0.0.1:{listening[0].port}", timeout=1, set_as_default=False)
    stranger = "s_client", "-tls1_2", "-connect"
    for address in listening:
        attempt = subprocess.run(
            ["openssl", *stranger, f"127.0.0.1:{address.port}"], input=b"", capture_output=True
        )
        assert attempt.returncode and b"CN" in attempt.stdout
    finish(process)


def test_an_adaptive_cluster_grows_from_nothing_to_its_maximum(tmp_path):
    images, _ = make_data(tmp_path, 200, shape=(9, 9))
    options = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "processes": False,
        "threads_per_worker": 1,
    }
    with (
        LocalCluster(n_workers=0, protocol="tcp", **options) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        cluster.adapt(maximum=6, interval="300ms")
        sizes = []
        note = {"progress": lambda *_: sizes.append(len(cluster.workers)), "parameters": {"seconds": 0.3}}
        assert not saljob.run(images, RED, client=client, **note)["failures"]
    assert max(sizes) == 6


@pytest.mark.parametrize(
    ("streams", "status"), [("<&-", 0), ("<&- >&- 2>&-", 0), (">/dev/full", 2), ("2>/dev/full", 0)]
)
def test_closed_and_full_streams(images, store, streams, status):
    shell = ["sh", "-c", f'exec "$@" {streams}', "sh", *SALJOB]
    cli("run", images, "--method", RED, "--workers", 1, program=shell, status=status)
    assert len(saljob.open(store)[RED]) == 6
    cli("methods", program=shell, status=status)


def test_kernels_that_cannot_be_kept(tmp_path):
    code = """
import fcntl, resource, signal, numpy
def no_locks(*_): raise OSError(38, "Function not implemented")
fcntl.flock = no_locks
from saljob.scoring.scorer import Scorer
import saliency_lib.metrics
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
Scorer.preload()
"""
    assert (
        "Compiling"
        in finish(start("-c", code, program=[sys.executable], env={"NUMBA_CACHE_DIR": str(tmp_path)}))[1]
    )


def test_a_pipe_in_a_list(client, images, tmp_path):
    os.mkfifo(images / "pipe.png")
    summary = saljob.run(put(images / "list.txt", b"00.png\npipe.png"), "ft", client=client)
    assert "not a regular file" in reasons(summary)["pipe.png"] and counts(summary, "ft") == (1, 0, 1)


def test_an_item_that_never_ends_is_given_up():
    with cluster_for(1, None, None, preload=dict) as cluster:
        assert cluster.run(AddUp(), Items(Sized, [np.array([1, 2, 15, 3, 4])])) == 15_010


def test_a_stopped_workers_images_go_to_another(tmp_path, store):
    process = slow_run(make_data(tmp_path, 120))
    wait_until(lambda: segments(store))
    next(each for each in descendants(process) if "saljob.methods.host" in each.cmdline()).parent().suspend()
    assert not json.loads(finish(process, timeout=60)[0])["failures"]


def test_the_lock_needs_no_flock_and_waits_only_for_another_machine(tmp_path, monkeypatch):
    monkeypatch.setattr("saljob.store.lock._MISSED_BEATS", 1)
    folder = folder_at(tmp_path / "store")
    with locked(folder) as lock:
        with pytest.raises(saljob.SaljobError, match="another run"), locked(folder):
            pass
        with monkeypatch.context() as elsewhere, pytest.raises(saljob.SaljobError, match="another run"):
            elsewhere.setattr("saljob.store.lock._machine", lambda: "another")
            elsewhere.setattr("saljob.store.lock._MISSED_BEATS", 5)
            with locked(folder):
                pass
        lock.confirm()
    folder.write(".lock", b"of a machine that is gone")
    with locked(folder) as lock:
        lock.confirm()
    assert not list(folder.walk())


def test_a_method_that_cannot_work_stops_the_run(tmp_path):
    images, _ = make_data(tmp_path, 30)
    put(tmp_path / "mine.py", b"def run(rgb, weights='wieghts.pt'):\n    return open(weights)")
    err = start("run", images, "--method", "mine:run", "--workers", 1).communicate()[1]
    assert re.search(r"Traceback.*mine.py\", line 2.*Error: mine:run failed alike.*wieghts.pt", err, re.DOTALL)
    assert err.splitlines()[-1].startswith("Error")


def test_many_failures_are_shown_at_once_grouped_and_kept(tmp_path, store):
    images, _ = make_data(tmp_path, 60)
    for i in range(200):
        put(images / f"-{i}.jpg", b"junk" * (i % 2))
    process = slow_run([images], 0.2)
    assert "Failed: -" in next(line for line in process.stderr if "images" not in line)
    process.send_signal(signal.SIGINT)
    finish(process, 130)
    assert cli_json("status", store, status=1)["failures"]
    out, err = finish(slow_run([images], 0), 1)
    assert err.count("Failed: 100 images, such as") == 2 and len(err.splitlines()) < 30
    assert len(json.loads(out)["failures"]) == 200
    assert re.match(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d 0/260 images", err)


def test_a_limit_and_a_dry_run(client, images, masks, store, tmp_path):
    def run(**options):
        return saljob.run(images, ["ft", "gs"], store, masks, client=client, **options)

    assert run(dry_run=True)["methods"]["ft"]["to_compute"] == 6 and not store.exists()
    assert run(limit=4)["methods"]["ft"]["scored"] == 4
    assert counts(run(limit=2), "ft") == (0, 2, 0) and len(saljob.open(store)["ft"]) == 4
    (images / "00.png").rename(images / "moved.png")
    before = snapshot(tmp_path)
    plan = run(dry_run=True)
    assert plan["methods"]["gs"] == {
        "images": 6,
        "to_compute": 2,
        "to_copy": 1,
        "to_retire": 1,
        "reused": 4,
        "failed": 0,
    }
    assert plan["estimate"]["bytes"] > 1000 and snapshot(tmp_path) == before
    assert "would take about" in cli("run", images, "--method", "ft", "--dry-run")[0]
    assert counts(run(), "gs") == (2, 4, 0)


def test_the_store_is_plain_json_and_names_its_axes(client, images, store, tmp_path):
    put(tmp_path / "mine.py", b"def run(rgb, most=float('inf')): return rgb[..., 0] / 255")
    for computed in (6, 0):
        assert counts(saljob.run(images, "mine:run", client=client), "mine:run")[0] == computed
    for path in store.rglob("zarr.json"):
        json.loads(path.read_text(), parse_constant=pytest.fail)
    arrays = [
        node for _, node in zarr.open_group(store).members(max_depth=None) if isinstance(node, zarr.Array)
    ]
    assert {array.metadata.dimension_names for array in arrays} == {
        ("pixel",),
        ("image",),
        ("bucket", "row", "column"),
    }
