"""A real S3 server process, and clients that look nowhere else."""

import sys
from contextlib import contextmanager

import boto3

from tests.support import background, is_listening, wait_until

KEY, SECRET = "AKIATESTKEYID", "test-secret-not-to-be-shown"


def environment(endpoint):
    return {
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_ACCESS_KEY_ID": KEY,
        "AWS_SECRET_ACCESS_KEY": SECRET,
        "AWS_REGION": "us-east-1",
        "AWS_CONFIG_FILE": "/dev/null",
        "AWS_EC2_METADATA_DISABLED": "true",
    }


def server_command(host, port):
    return [sys.executable, "-m", "moto.server", "-H", host, "-p", port]


@contextmanager
def server(port):
    with background(*server_command("127.0.0.1", port)):
        wait_until(lambda: is_listening(port))
        keys = {"aws_access_key_id": KEY, "aws_secret_access_key": SECRET, "region_name": "us-east-1"}
        yield boto3.client("s3", endpoint_url=f"http://127.0.0.1:{port}", **keys)
