"""`--scheduler`, on clusters started with the `dask` command."""

import json
import shutil
import sys
from contextlib import ExitStack
from pathlib import Path

import cv2
import numpy as np
import psutil
import pytest
from distributed import Client

import saljob
from saljob.engine.existing import ExistingCluster
from saljob.engine.task import Items
from tests.models import model
from tests.support import (
    REPOSITORY,
    background,
    cli,
    cli_json,
    counts,
    finish,
    free_port,
    is_listening,
    kill_tree,
    make_data,
    put,
    segments,
    start,
    stored,
    wait_until,
)
from tests.tasks import ReportSettings, Sized, worker_settings

DASK = [sys.executable, "-m", "dask"]
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
SLOW = ["--method", "tests.user_methods:red", "--set", "seconds=0.1"]


@pytest.fixture
def cluster(tmp_path):
    """Starts a scheduler; call it to add a worker."""
    file = tmp_path / "scheduler.json"
    with ExitStack() as stack:

        def add_worker(**options):
            words = ["worker", "--scheduler-file", file, "--nthreads", 2, "--no-nanny", *LOOPBACK]
            return stack.enter_context(background(*DASK, *words, **options))

        add_worker.file = file
        add_worker.scheduler = stack.enter_context(
            background(*DASK, "scheduler", "--port", 0, "--scheduler-file", file, *LOOPBACK)
        )
        wait_until(lambda: file.exists() and file.stat().st_size)
        yield add_worker


def with_other_version(folder):
    package = shutil.copytree(REPOSITORY / "jobs/saljob", folder / "old/saljob")
    with (package / "__init__.py").open("a") as file:
        file.write("__version__ = '0.0.1'\n")
    return {"PYTHONPATH": str(package.parent)}


def test_workers_join_and_leave_and_an_unfit_one_is_left_out(cluster, store, tmp_path):
    images, _ = make_data(tmp_path, 200)
    process = start("run", images, *SLOW, "--scheduler", cluster.file, "--json")
    assert "Waiting for a worker" in process.stderr.readline()
    first = cluster()
    wait_until(lambda: segments(store))
    cluster(env=with_other_version(tmp_path))
    assert "0.0.1" in next(line for line in process.stderr if "Leaving out" in line)
    kill_tree(first)
    assert "0.0.1" in next(line for line in process.stderr if "Waiting for a worker that can" in line)
    cluster()
    (label,) = json.loads(finish(process)[0])["methods"]
    cli("run", images, "--method", "tests.user_methods:red", "--out", "local")
    assert stored(store, label) == stored("local", "tests.user_methods:red")
    assert cluster.scheduler.poll() is None


@pytest.mark.parametrize("lack", ["has saljob 0.0.1", "lacks saljob", "has other source code"])
def test_a_worker_that_lacks_something_is_named_before_any_work(cluster, images, store, tmp_path, lack):
    put(tmp_path / "none/saljob/__init__.py", b"raise ModuleNotFoundError('saljob')")
    put(tmp_path / "edited/mine.py", b"def method(rgb): return rgb[..., 0] * 0")
    put(tmp_path / "mine.py", b"def method(rgb): return rgb[..., 0] / 255")
    folder = {"has saljob 0.0.1": "old", "lacks saljob": "none", "has other source code": "edited"}[lack]
    with_other_version(tmp_path)
    cluster(env={"PYTHONPATH": str(tmp_path / folder)}, cwd=tmp_path / folder)
    err = cli("run", images, "--method", "mine:method", "--scheduler", cluster.file, status=2)[1]
    assert lack in err and "worker tcp://127.0.0.1" in err and not segments(store)


def test_a_model_that_a_worker_cannot_see_is_named(cluster, images, store, tmp_path):
    path = model(tmp_path / "m.onnx")
    process = start("run", images, "--method", path, "--scheduler", cluster.file)
    assert "Feeding m.onnx" in process.stderr.readline()
    assert "Waiting for a worker" in process.stderr.readline()
    path.unlink()
    cluster()
    assert f"cannot see the model at {path}" in finish(process, 2)[1] and not segments(store)


def test_an_unreachable_scheduler(images):
    assert (
        "cannot reach the scheduler"
        in cli("run", images, "--scheduler", f"127.0.0.1:{free_port()}", status=2)[1]
    )


def test_a_stopped_worker_does_not_hold_the_run_up(cluster, store, tmp_path):
    images, _ = make_data(tmp_path, 100)
    workers = cluster(), cluster()
    process = start("run", images, *SLOW, "--scheduler", cluster.file, "--json")
    wait_until(lambda: segments(store))
    psutil.Process(workers[0].pid).suspend()
    assert not json.loads(finish(process, timeout=90)[0])["failures"]


def test_a_worker_that_has_paused_for_memory_is_left_out(cluster, images):
    cluster()
    cluster(env={"DASK_DISTRIBUTED__WORKER__MEMORY__PAUSE": "0.000001"})
    with Client(scheduler_file=cluster.file, set_as_default=False) as client:
        states = lambda dask_scheduler: sorted(each.status.name for each in dask_scheduler.workers.values())  # noqa: E731
        wait_until(lambda: client.run_on_scheduler(states) == ["paused", "running"])
    out, err = cli("run", images, "--method", "ft", "--scheduler", cluster.file, "--json")
    assert counts(json.loads(out), "ft") == (6, 0, 0) and "while it is paused" in err


def test_a_scheduler_that_dies(cluster, store, tmp_path):
    images, _ = make_data(tmp_path, 100)
    cluster()
    process = start("run", images, *SLOW, "--scheduler", cluster.file)
    wait_until(lambda: segments(store))
    kill_tree(cluster.scheduler)
    assert "the same command resumes" in finish(process, 2)[1]


def test_tls_comes_from_dasks_configuration(images, tmp_path):
    deploy, port = REPOSITORY / "deploy", free_port()
    env = {"SALJOB_TLS": str(tmp_path / "tls"), "PATH": f"{Path(sys.executable).parent}:/usr/bin:/bin"}
    address = f"tls://127.0.0.1:{port}"
    finish(start(program=[deploy / "make-certificate"], env=env))
    with (
        background(deploy / "scheduler", "--host", "127.0.0.1", "--port", port, env=env),
        background(deploy / "worker", address, "--host", "127.0.0.1", "--nworkers", 1, env=env),
    ):
        wait_until(lambda: is_listening(port))
        secured = {"program": [deploy / "with-tls", "saljob"], "env": env}
        assert counts(cli_json("run", images, "--method", "net", "--scheduler", address, **secured), "net") == (
            6,
            0,
            0,
        )
        assert "cannot reach" in cli("run", images, "--scheduler", address, status=2)[1]


def test_other_peoples_workers_are_tuned_only_while_they_work_for_us(client, images, store):
    before = client.run(worker_settings)
    saljob.run(images, ["ft", "tests.user_methods:red"], store, client=client)
    assert client.run(worker_settings) == before
    assert list(client.run(lambda: psutil.Process().children()).values()) == [[], []]
    with ExitStack() as stack:
        during = ExistingCluster(stack, client).run(ReportSettings(), Items(Sized, [np.zeros(4)]))
    assert set(during) == {(1, False)} and set(before.values()) == {(cv2.getNumThreads(), True)}
