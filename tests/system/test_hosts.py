"""Separate hosts, as network and mount namespaces."""

import json
import subprocess
import sys
from contextlib import ExitStack

import pytest

from tests import s3
from tests.support import (
    REPOSITORY,
    SALJOB,
    background,
    cli,
    cli_json,
    finish,
    make_data,
    pixels,
    start,
    wait_until,
)

DEPLOY, HEAD = REPOSITORY / "deploy", "10.77.0.1"
SCHEDULER = f"tls://{HEAD}:8786"

UPLOAD = """
import boto3, pathlib
s3 = boto3.client("s3")
s3.create_bucket(Bucket="bucket")
for path in pathlib.Path().glob("*/*.png"):
    s3.put_object(Bucket="bucket", Key=str(path), Body=path.read_bytes())
"""


def ip(host, words):
    subprocess.run(["ip", "-n", host, *words.split()], check=True)


def on(host, *words):
    return ["ip", "netns", "exec", host, *words]


def listens(host, port):
    return f":{port} " in subprocess.run(on(host, "ss", "-ltn"), capture_output=True, text=True).stdout


@pytest.fixture
def hosts(namespace, tmp_path, monkeypatch):
    """A head with the scheduler, and two more hosts on its bridge."""
    head, *others = names = [namespace() for _ in range(3)]
    for words in ("link add hub type bridge", f"address add {HEAD}/24 dev hub", "link set hub up"):
        ip(head, words)
    for i, host in enumerate(others, 2):
        ip(head, f"link add port{i} type veth peer name eth0 netns {host}")
        ip(head, f"link set port{i} master hub up")
        ip(host, f"address add 10.77.0.{i}/24 dev eth0")
        ip(host, "link set eth0 up")
    for name, value in {"SALJOB_TLS": str(tmp_path / "tls"), **s3.environment(f"http://{HEAD}:5000")}.items():
        monkeypatch.setenv(name, value)
    finish(start(program=[DEPLOY / "make-certificate"]))
    with background(*on(head, DEPLOY / "scheduler", "--interface", "hub")):
        wait_until(lambda: listens(head, 8786))
        yield names


def worker(host, *before):
    return background(*on(host, *before, DEPLOY / "worker", SCHEDULER, "--nworkers", 1, "--interface", "eth0"))


def wait_for_workers(head, count):
    code = f"import distributed; distributed.Client({SCHEDULER!r}).wait_for_workers({count})"
    finish(start("-c", code, program=on(head, DEPLOY / "with-tls", sys.executable)))


def test_from_s3_to_s3_with_a_host_cut_off(hosts, tmp_path):
    head, *others = hosts
    images, masks = make_data(tmp_path, 200)
    methods = ["--method", "dsp", "--method", "tests.user_methods:red", "--json"]
    with ExitStack() as stack:
        stack.enter_context(background(*on(head, *s3.server_command(HEAD, 5000))))
        for host in others:
            stack.enter_context(worker(host))
        wait_until(lambda: listens(head, 5000))
        finish(start("-c", UPLOAD, program=on(head, sys.executable)))
        wait_for_workers(head, 2)

        words = [
            "run",
            "s3://bucket/images",
            "--masks",
            "s3://bucket/masks",
            "--out",
            "s3://bucket/out",
            *methods,
        ]
        driver = on(head, DEPLOY / "with-tls", *SALJOB)
        process = start(*words, "--set", "seconds=0.1", "--scheduler", SCHEDULER, program=driver)
        assert "200/200" not in next(line for line in process.stderr if "left" in line)
        ip(head, "link set port3 down")
        summary = json.loads(finish(process, timeout=400)[0])
        cli("export", "s3://bucket/out", "remote", "--method", "dsp", program=driver)

    local = cli_json("run", images, "--masks", masks, *methods[:-1])
    assert list(summary["methods"].values()) == list(local["methods"].values())
    cli("export", "saliency.zarr", "local", "--method", "dsp")
    assert all(
        (pixels(tmp_path / "remote" / p.name) == pixels(tmp_path / "local" / p.name)).all()
        for p in images.iterdir()
    )


@pytest.mark.parametrize(
    ("private", "message"), [("images", "cannot see the images"), ("out", "driver's store")]
)
def test_a_private_folder_of_the_same_name_is_never_used(hosts, images, tmp_path, private, message):
    head, good, bad = hosts
    for name in ("out", "its own"):
        (tmp_path / name).mkdir()
    # `ip netns exec` keeps mounts private.
    hide = ["sh", "-c", f'mount --bind "its own" {private} && exec "$@"', "sh"]
    with worker(good), worker(bad, *hide):
        wait_for_workers(head, 2)
        words = ["run", images, "--out", "out/store", "--scheduler", SCHEDULER]
        err = cli(*words, program=on(head, DEPLOY / "with-tls", *SALJOB), status=2)[1]
    assert message in err and "10.77.0.3" in err and "10.77.0.2" not in err
    assert not list((tmp_path / "its own").iterdir()) and not list(tmp_path.glob("out/store/*/segments/*/c.0"))
