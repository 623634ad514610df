import functools
import http.client
import json
import re
import sys
import threading
import time
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from distributed import Client

import saliency_lib
import saljob
from tests import s3
from tests.archives import tar, zipped
from tests.scenes import scene
from tests.support import (
    cli,
    cli_json,
    counts,
    encoded,
    finish,
    free_port,
    local_cluster,
    make_data,
    pixels,
    put,
    reasons,
    rounded,
    snapshot,
    start,
    wait_until,
)

PORT = free_port()
ENV = s3.environment(f"http://127.0.0.1:{PORT}")
ODD_NAME = "a b/[é] 50% #1+2.png"


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    folder = tmp_path_factory.mktemp("local")
    for part in make_data(folder, 12):
        (part / "a b").mkdir()
        (part / "00.png").rename(part / ODD_NAME)
    return folder


@pytest.fixture(scope="module")
def bucket(local):
    with s3.server(PORT) as client:
        client.create_bucket(Bucket="bucket")
        for path in local.rglob("*.png"):
            client.put_object(Bucket="bucket", Key=str(path.relative_to(local)), Body=path.read_bytes())
        yield client


@pytest.fixture(scope="module")
def cluster():
    with local_cluster(n_workers=1, env=ENV) as cluster, Client(cluster, set_as_default=False) as client:
        yield client


@pytest.fixture
def client(cluster, bucket, monkeypatch):
    """Its worker, and this process too, have the bucket's credentials."""
    for name, value in ENV.items():
        monkeypatch.setenv(name, value)
    return cluster


def keys(bucket, prefix):
    return [
        entry["Key"] for entry in bucket.list_objects_v2(Bucket="bucket", Prefix=prefix).get("Contents", [])
    ]


def test_from_s3_to_s3_equals_a_local_run(bucket, client, local, tmp_path):
    method = ["--method", "dsp", "--set", "sinks=false"]
    words = ["run", "s3://bucket/images/", "--masks", "s3://bucket/masks", "--out", "s3://bucket/out", *method]
    out, err = cli(*words, "--json", "--report", "report", env=ENV)
    summary = json.loads(out)
    (label,) = summary["methods"]
    assert summary == saljob.run(local / "images", label, masks=local / "masks", client=client)
    again = saljob.run("s3://bucket/images/", label, "s3://bucket/out", "s3://bucket/masks", client=client)
    assert counts(again, label) == (0, 12, 0)
    sources = ["s3://bucket/out", "s3://bucket/masks"]
    scored = saljob.evaluate(sources, local / "masks", client=client)["methods"]
    assert scored[label]["scores"] == summary["methods"][label]["scores"]
    assert scored["masks"]["scores"]["mae"] == 0
    assert not saljob.status("s3://bucket/out", verify=True)["failures"]
    saljob.reclaim("s3://bucket/out")
    saljob.export("s3://bucket/out", "remote", kind="overlay", client=client)
    saljob.export("saliency.zarr", "local", kind="overlay", client=client)
    assert (pixels(tmp_path / "remote" / ODD_NAME) == pixels(tmp_path / "local" / ODD_NAME)).all()

    written = [bucket.get_object(Bucket="bucket", Key=key)["Body"].read() for key in keys(bucket, "out/")]
    everything = b"".join([(out + err).encode(), *written, *(data for data, _ in snapshot(tmp_path).values())])
    assert s3.KEY.encode() not in everything and s3.SECRET.encode() not in everything


def test_export_and_table_go_to_a_bucket(bucket, client, local):
    saljob.run(local / "images", "ft", client=client)
    for exported in (12, 0):
        assert saljob.export("saliency.zarr", "s3://bucket/published")["methods"]["ft"]["exported"] == exported
    saljob.table("saliency.zarr", "s3://bucket/facts.csv")
    assert len(keys(bucket, "published/")) == 13 and f"published/{ODD_NAME}" in keys(bucket, "published/")
    assert bucket.get_object(Bucket="bucket", Key="facts.csv")["Body"].read().count(b"\n") == 13


def test_listings_are_paged_and_edits_noticed(bucket, client):
    small = encoded(scene(0, (8, 8))[0])
    for i in range(1030):
        bucket.put_object(Bucket="bucket", Key=f"many/{i}.png", Body=small)
    for key in ("many/.hidden/a.png", "many/folder/", "many-more/a.png"):
        bucket.put_object(Bucket="bucket", Key=key, Body=b"")
    assert counts(saljob.run("s3://bucket/many", "ft", client=client), "ft") == (1030, 0, 0)
    bucket.put_object(Bucket="bucket", Key="many/999.png", Body=encoded(scene(1, (8, 8))[0]))
    assert counts(saljob.run("s3://bucket/many", "ft", client=client), "ft") == (1, 1029, 0)


def test_a_list_of_urls(client, tmp_path):
    (tmp_path / "list.txt").write_text(
        "".join(f"s3://bucket/images/{name}\n" for name in ("01.png", ODD_NAME, "no.png"))
    )
    assert counts(saljob.run("list.txt", "ft", client=client), "ft") == (2, 0, 1)


def test_a_rival_is_refused_but_a_killed_runs_lock_is_taken_over(bucket):
    words = ["run", "s3://bucket/images", "--out", "s3://bucket/locked", "--method", "tests.user_methods:red"]
    first = start(*words, "--set", "seconds=30", env=ENV)
    try:
        wait_until(lambda: "locked/zarr.json" in keys(bucket, "locked/"))
        assert "another run" in cli(*words, env=ENV, status=2)[1]
    finally:
        first.kill()
    finish(first, -9)
    assert counts(cli_json(*words, env=ENV), "tests.user_methods:red") == (12, 0, 0)
    assert "locked/.lock" not in keys(bucket, "locked/")


@pytest.fixture
def proxy(bucket):
    """In front of the server. `proxy.error(request, attempt)` may give a status to answer with instead."""
    attempts = Counter()

    class Handler(BaseHTTPRequestHandler):
        def relay(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            attempts[self.requestline] += 1
            if status := server.error(self.requestline, attempts[self.requestline]):
                return self.send_error(status, explain=f"{self.headers['Authorization']} {s3.SECRET}")
            if self.headers.get("Range", "").startswith("bytes=-"):  # as Azure does
                return self.send_error(400)
            upstream = http.client.HTTPConnection("127.0.0.1", PORT)
            upstream.request(self.command, self.path, body, dict(self.headers))
            answer = upstream.getresponse()
            self.send_response_only(answer.status)
            for header in answer.getheaders():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(answer.read())
            return upstream.close()

        do_GET = do_PUT = do_HEAD = do_POST = do_DELETE = relay

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        server.env = s3.environment(f"http://127.0.0.1:{server.server_port}")
        yield server
        server.shutdown()


def test_passing_errors_are_retried(proxy):
    proxy.error = lambda _, attempt: 503 if attempt == 1 else None
    summary = cli_json(
        "run", "s3://bucket/images", "--out", "s3://bucket/flaky", "--method", "ft", env=proxy.env
    )
    assert counts(summary, "ft") == (12, 0, 0)


def test_a_store_is_read_back_without_suffix_ranges_and_a_key_may_hold_a_question_mark(bucket, proxy, local):
    proxy.error = lambda *_: None
    bucket.put_object(Bucket="bucket", Key="asked/why?/a?b=c.png", Body=(local / "images/01.png").read_bytes())
    cli("run", "s3://bucket/asked", "--out", "s3://bucket/answered", "--method", "ft", env=proxy.env)
    cli("export", "s3://bucket/answered", "maps", env=proxy.env)
    expected = rounded(saliency_lib.ft(pixels(local / "images/01.png")))
    assert (pixels("maps/why?/a?b=c.png") == expected).all()


def test_a_slowdown_of_some_seconds_is_waited_out(proxy):
    first_request = functools.cache(time.monotonic)
    proxy.error = lambda *_: 503 if time.monotonic() < first_request() + 6 else None
    assert cli_json("run", "s3://bucket/images", "--method", "ft", "--limit", 1, "--workers", 1, env=proxy.env)


def test_shards_cost_a_few_requests_and_then_none(bucket, proxy, tmp_path):
    files = {f"{i * 7 % 300:03}.png": encoded(scene(i, (20, 20))[0]) for i in range(300)}
    bucket.put_object(Bucket="bucket", Key="shards/0.tar", Body=tar(files))
    bucket.put_object(Bucket="bucket", Key="shards/1.zip", Body=zipped(files))
    requests, words = [], ["run", "s3://bucket/shards", "--method", "ft", "--workers", 1]
    proxy.error = lambda request, _: requests.append(request) if "/shards/" in request else None
    assert counts(cli_json(*words, env=proxy.env), "ft") == (600, 0, 0) and len(requests) < 30
    maps = saljob.open("saliency.zarr")["ft"]
    assert all((maps[f"0.tar/{name}"] == maps[f"1.zip/{name}"]).all() for name in files)
    requests.clear()
    assert counts(cli_json(*words, env=proxy.env), "ft") == (0, 600, 0) and not requests


def test_odd_keys_and_credentials_for_a_prefix(bucket, proxy, local, tmp_path):
    for key in ("odd/a.png", "odd/logs//x.txt", "odd/z.png"):
        bucket.put_object(Bucket="bucket", Key=key, Body=(local / "images/01.png").read_bytes())
    bucket.put_object(Bucket="bucket", Key="odd/list.txt", Body=b"./a.png\nlogs/../z.png")
    proxy.error = lambda request, _: 403 if re.match(r"\w+ /bucket/[^/?]+ ", request) else None
    out, method = "s3://bucket/50% #1 é", ["--method", "tests.user_methods:tagged", "--set", "tag=a b#%"]
    (label,) = cli_json("run", "s3://bucket/odd", "--out", out, *method, "--workers", 1, env=proxy.env)[
        "methods"
    ]
    assert cli_json("status", out, "--verify", env=proxy.env)["methods"][label]["maps"] == 2
    listed = cli_json("run", "s3://bucket/odd/list.txt", "--out", out, *method, env=proxy.env)
    assert counts(listed, label) == (0, 2, 0)
    proxy.error = lambda *_: 301
    assert "another region" in cli("status", out, env=proxy.env, status=2)[1]


def test_profiles_public_buckets_and_forks(bucket, cluster, local, tmp_path):
    shared = ["--out", "s3://bucket/shared", "--scheduler", cluster.scheduler.address]
    cli("run", "s3://bucket/images", "--method", "ft", *shared, env=ENV)
    keys = "aws_access_key_id = a\naws_secret_access_key = b"
    profile = f"[profile lake]\nendpoint_url = {ENV['AWS_ENDPOINT_URL']}\n{keys}"
    env = {
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": str(put(tmp_path / "config", profile.encode())),
    }
    code = """
import os, saljob
maps = saljob.open("s3://bucket/shared")["ft"]
print(maps["01.png"].shape, flush=True)
if not os.fork():
    try: maps["11.png"], list(maps)
    except saljob.SaljobError as error: print(error)
else: os.wait()
"""
    out = finish(start("-c", code, program=[sys.executable], env=env | {"AWS_PROFILE": "lake"}), timeout=30)[0]
    assert out.startswith("(60, 80)") and "spawn" in out
    bucket.put_object(
        Bucket="bucket", Key="public/a.png", Body=(local / "images/01.png").read_bytes(), ACL="public-read"
    )
    env["AWS_ENDPOINT_URL"] = ENV["AWS_ENDPOINT_URL"]
    public = cli_json("run", "s3://bucket/public", "--method", "ft", "--workers", 1, env=env)
    assert counts(public, "ft") == (1, 0, 0)


def test_errors_do_not_quote_credentials(proxy):
    proxy.error = lambda request, _: 403 if "03.png" in request else None
    one = "".join(cli("run", "s3://bucket/images", "--method", "ft", env=proxy.env, status=1))
    proxy.error = lambda *_: 403
    every = "".join(cli("run", "s3://bucket/images", "--method", "ft", env=proxy.env, status=2))
    assert "03.png: cannot be read" in one and "s3://bucket" in every
    assert s3.KEY not in one + every and s3.SECRET not in one + every


def test_a_large_object_is_judged_by_its_header(bucket, client):
    header = bytearray(encoded(scene(0, (4, 4))[0], "BMP"))
    bucket.put_object(Bucket="bucket", Key="large/fine.bmp", Body=bytes(header) + bytes(70 << 20))
    header[18:26] = (40_000).to_bytes(4, "little") * 2
    bucket.put_object(Bucket="bucket", Key="large/vast.bmp", Body=bytes(header) + bytes(70 << 20))
    found = reasons(saljob.run("s3://bucket/large", "ft", client=client))
    assert list(found) == ["vast.bmp"] and "the image is larger" in found["vast.bmp"]
