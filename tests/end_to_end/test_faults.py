"""Killed processes, signals, rival runs and methods that misbehave."""

import json
import os
import random
import resource
import shutil
import signal
import sys
import time
from contextlib import suppress

import numpy as np
import pytest

import saljob
from tests.scenes import blobs
from tests.support import (
    cli,
    cli_json,
    counts,
    descendants,
    finish,
    is_alive,
    make_data,
    pixels,
    put,
    reasons,
    segments,
    start,
    stored,
    wait_until,
)
from tests.user_methods import FAULTS, FAULTY_WIDTH

RED = "tests.user_methods:red"

# The command, killing itself just before the driver's nth rename: those make up the index update.
DIES_AT_A_RENAME = """
import os, sys
from saljob.cli import main
left, replace = int(sys.argv.pop(1)), os.replace
def counted(*paths):
    global left
    left -= 1
    if not left:
        os.kill(os.getpid(), 9)
    replace(*paths)
os.replace = counted
main()
"""


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    return make_data(tmp_path_factory.mktemp("library"), 120)


def slow_run(library, seconds=0.08, **options):
    return start(
        "run", library[0], "--method", RED, "--set", f"seconds={seconds}", "--workers", 2, "--json", **options
    )


def assert_right(store, images):
    """Whatever can be read is the whole, right map. Returns how many there are."""
    maps = [item for method in saljob.open(store).values() for item in method.items()]
    assert all(np.array_equal(saliency, pixels(images / name)[..., 0]) for name, saliency in maps)
    return len(maps)


def assert_all_end(processes):
    wait_until(lambda: not any(map(is_alive, processes)), 5)


def test_twenty_kills_end_as_an_unbroken_run(library, store, tmp_path):
    images, masks = shutil.copytree(library[0], tmp_path / "images"), library[1]
    put(images / "broken.jpg", b"oops")
    words = ["run", images, "--method", RED, "--set", "seconds=0.01", "--masks", masks, "--workers", 2]
    dice = random.Random(0)
    for round in range(20):
        for name in dice.sample(sorted(os.listdir(masks)), 60):  # so that every round has maps to replace
            put(images / name, pixels(images / name), compress_level=round % 9 + 1, dpi=(round + 1, 1))
        if round % 2:
            process = start(round // 2 % 7 + 1, *words, program=[sys.executable, "-c", DIES_AT_A_RENAME])
        else:
            process = start(*words)
            before = segments(store)
            if round % 4:
                wait_until(lambda before=before, process=process: segments(store) != before or process.poll())
            time.sleep(dice.uniform(0, 0.2 if round % 4 else 1.5))
            family = descendants(process)
            process.kill()
            assert_all_end(family)
        process.communicate(timeout=60)  # returns only once every process that shares its pipes is gone
        assert process.returncode == -signal.SIGKILL or not round % 2
        if (store / "zarr.json").exists():
            assert_right(store, images)
    resumed, unbroken = cli_json(*words, status=1), cli_json(*words, "--out", "unbroken", status=1)
    (label,) = resumed["methods"]
    assert counts(resumed, label)[1] > 0
    for summary in (resumed, unbroken):
        del summary["methods"][label]["computed"], summary["methods"][label]["reused"]
    assert resumed == unbroken and stored(store, label) == stored("unbroken", label)
    assert list(reasons(cli_json("status", store, "--verify", status=1))) == ["broken.jpg"]


@pytest.mark.parametrize("generation", ["sandbox", "worker", "supervisor"])
def test_the_job_outlives_any_of_its_processes(library, store, generation):
    process = slow_run(library)
    wait_until(lambda: segments(store))
    victim = next(each for each in descendants(process) if "saljob.methods.host" in each.cmdline())
    for _ in range(["sandbox", "worker", "supervisor"].index(generation)):
        victim = victim.parent()
    family = descendants(process)
    victim.kill()
    assert not json.loads(finish(process)[0])["failures"]
    assert assert_right(store, library[0]) == 120
    assert_all_end(family)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_it_and_it_resumes(library, store, number):
    process = slow_run(library, start_new_session=True)
    wait_until(lambda: segments(store))
    family = descendants(process)
    os.killpg(process.pid, number)
    assert "Interrupted" in finish(process, 130)[1]
    assert_all_end(family)
    kept = assert_right(store, library[0])
    assert 0 < kept < 120 and "stopped" in cli("status", store)[1]
    assert counts(json.loads(finish(slow_run(library))[0]), f"{RED}[seconds=0.08]") == (120 - kept, kept, 0)


def test_a_rival_run_is_refused_and_reading_is_safe(library, store):
    process = slow_run(library)
    wait_until(lambda: segments(store))
    process.send_signal(signal.SIGSTOP)  # or on a busy machine it might end before its rival begins
    seen = [assert_right(store, library[0])]
    try:
        assert "another run" in finish(slow_run(library), 2)[1]
    finally:
        process.send_signal(signal.SIGCONT)
    while process.poll() is None:
        seen.append(assert_right(store, library[0]))
        time.sleep(0.1)
    finish(process)
    assert seen == sorted(seen) and seen[0] < assert_right(store, library[0]) == 120


def test_files_that_vanish_mid_run(library, store, tmp_path):
    images = shutil.copytree(library[0], tmp_path / "images")
    process = slow_run([images])
    assert "0/120" in process.stderr.readline()  # the scan is done
    (images / "99.png").unlink()
    assert reasons(json.loads(finish(process, 1)[0])) == {"99.png": "the file is gone, or is a link to nothing"}
    assert assert_right(store, images) == 119


def test_a_write_that_fails_stops_the_run_cleanly(library, store):
    """A limit on file size stands for a full disk here; tests/system fills a real one."""

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (30_000,) * 2)

    assert "cannot write to" in finish(slow_run(library, 0, preexec_fn=limit), 2)[1]
    assert assert_right(store, library[0]) < 120
    finish(slow_run(library, 0))
    assert assert_right(store, library[0]) == 120


def add_faulty_images(images):
    for width, fault in enumerate(FAULTS, FAULTY_WIDTH):
        put(images / f"0{width % 6}-{fault}.png", blobs(0, (9, width, 3)))


@pytest.mark.parametrize("cluster", ["local", "existing"])
def test_a_method_that_misbehaves_costs_only_that_image(request, images, store, cluster):
    add_faulty_images(images)
    where = (
        ["--workers", 2]
        if cluster == "local"
        else ["--scheduler", request.getfixturevalue("client").scheduler.address]
    )
    options = ["--timeout", 3, "--memory-limit", 0.3, *where]
    summary = cli_json(
        "run", images, "--method", "tests.user_methods:faulty", "--method", "ft", *options, status=1
    )
    found = {name[3:-4]: reason for name, reason in reasons(summary).items()}
    expected = {
        "raise": "ValueError: no good",
        "segfault": "Segmentation fault",
        "exit": "exit status 3",
        "memory": "memory limit",
        "sleep": "time limit",
        "spin": "time limit",
        "shape": "of shape (26, 9)",
        "nan": "NaN",
        "range": "outside [0, 1]",
        "none": "not numbers",
    }
    assert found.keys() == expected.keys() and all(expected[fault] in found[fault] for fault in FAULTS), found
    assert counts(summary, "tests.user_methods:faulty") == (6, 0, 10) and counts(summary, "ft") == (16, 0, 0)


def test_an_image_that_kills_its_worker_is_found(library, store, tmp_path):
    images = shutil.copytree(library[0], tmp_path / "images")
    put(images / "50-killer.png", blobs(0, (9, FAULTY_WIDTH, 3)))
    summary = cli_json("run", images, "--method", "tests.user_methods:worker_killer", "--workers", 2, status=1)
    assert (
        list(reasons(summary)) == ["50-killer.png"] and "killed its worker" in reasons(summary)["50-killer.png"]
    )
    assert assert_right(store, images) == 120


def test_a_stuck_method_dies_with_the_job(images):
    put(images / "00.png", blobs(0, (9, FAULTY_WIDTH + FAULTS.index("spin"), 3)))
    process = start("run", images, "--method", "tests.user_methods:faulty", "--workers", 1)

    def spinning():
        with suppress(Exception):
            return any(
                "saljob.methods.host" in p.cmdline() and p.cpu_times().user > 1 for p in descendants(process)
            )

    wait_until(spinning)
    family = descendants(process)
    process.kill()
    assert_all_end(family)
    process.communicate()


def test_the_only_image_vanishing_is_a_failure_like_any_other(tmp_path):
    images, _ = make_data(tmp_path, 1)
    summary = saljob.run(images, "ft", progress=lambda *_: (images / "00.png").unlink(missing_ok=True))
    assert "gone" in reasons(summary)["00.png"]


def test_a_store_that_is_removed_mid_run_stops_it(images, store):
    with pytest.raises(saljob.SaljobError, match="cannot see the driver's store"):
        saljob.run(images, "ft", progress=lambda *_: shutil.rmtree(store, ignore_errors=True))
