"""What can be checked of the container recipes without a Docker engine."""

import json
import os
import shutil
import subprocess
import venv

import pytest

from tests.support import REPOSITORY, cli_json, counts

COPIES = [
    line.split()[1:]
    for line in (REPOSITORY / "deploy/Dockerfile").read_text().splitlines()
    if line.startswith("COPY")
]


def test_the_files_that_the_dockerfile_copies_install_and_run(images, tmp_path):
    for *sources, target in COPIES:
        for source in sources:
            place = tmp_path / target.lstrip("/")
            place.mkdir(parents=True, exist_ok=True)
            if target.endswith("/"):
                shutil.copy(REPOSITORY / source, place)
            else:
                shutil.copytree(REPOSITORY / source, place, dirs_exist_ok=True)
    venv.create(tmp_path / "env", with_pip=True)
    subprocess.run(
        [tmp_path / "env/bin/pip", "install", "--quiet", f"{tmp_path}/opt/saljob[cloud]"], check=True
    )
    env = {"PYTHONPATH": "", "XDG_CACHE_HOME": str(tmp_path / "cache")}
    assert counts(cli_json("run", images, program=[tmp_path / "env/bin/saljob"], env=env), "w2ms") == (6, 0, 0)


def test_compose_accepts_the_file():
    compose = ["docker-compose"] if shutil.which("docker-compose") else ["docker", "compose"]
    if not shutil.which(compose[0]) or subprocess.run([*compose, "version"], capture_output=True).returncode:
        pytest.skip("needs Docker Compose, but no engine")
    words = [
        *compose,
        "-f",
        REPOSITORY / "deploy/compose.yaml",
        "--profile",
        "job",
        "config",
        "--format",
        "json",
    ]
    services = json.loads(subprocess.check_output(words, env={**os.environ, "DATA": "/data"}))["services"]
    assert len(services) == 4
    for service in services.values():
        assert "ports" not in service
        assert os.access(REPOSITORY / service["entrypoint"][0].removeprefix("/opt/saljob/"), os.X_OK)
