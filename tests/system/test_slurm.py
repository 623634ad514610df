"""deploy/saljob.sbatch on a real SLURM, in a namespace that has only loopback."""

import json
import os
import subprocess
from contextlib import ExitStack

import pytest

import saljob
from tests.support import ENVIRONMENT, REPOSITORY, background, counts, make_data, pixels, wait_until

CONFIGURATION = """
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthInfo=socket={home}/munge.socket
StateSaveLocation={home}/state
SlurmdSpoolDir={home}/spool
SlurmctldPidFile={home}/slurmctld.pid
SlurmdPidFile={home}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
SlurmdParameters=config_overrides
ReturnToService=2
NodeName=localhost NodeAddr=127.0.0.1 CPUs=2 RealMemory=8000
PartitionName=all Nodes=ALL Default=YES State=UP
"""


@pytest.fixture
def slurm(namespace, tmp_path):
    """Runs a SLURM command, and gives its output."""
    home = tmp_path / "slurm"
    (home / "spool").mkdir(parents=True)
    (home / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")  # unused, but v2 would ask for systemd
    (home / "slurm.conf").write_text(CONFIGURATION.format(home=home))
    (home / "munge.key").write_bytes(os.urandom(64))
    (home / "munge.key").chmod(0o600)
    host = namespace()
    # SLURM resolves no address on a machine with none but 127.0.0.1.
    subprocess.run(["ip", "-n", host, "address", "add", "127.0.0.2/8", "dev", "lo"], check=True)
    inside = [
        "ip",
        "netns",
        "exec",
        host,
        "unshare",
        "--uts",
        "sh",
        "-c",
        'hostname localhost && exec "$@"',
        "sh",
    ]
    env = {
        "SLURM_CONF": str(home / "slurm.conf"),
        "SALJOB_DEPLOY": str(REPOSITORY / "deploy"),
        "SALJOB_INTERFACE": "lo",
    }

    def command(*words):
        environment = {**os.environ, **ENVIRONMENT, **env}
        return subprocess.run(
            [*inside, *map(str, words)], env=environment, capture_output=True, text=True
        ).stdout.strip()

    files = [
        f"--{name}={home}/munge.{name.partition('-')[0]}"
        for name in ("socket", "key-file", "pid-file", "seed-file")
    ]
    with ExitStack() as daemons:
        daemons.enter_context(background(*inside, "munged", "--foreground", "--force", *files))
        wait_until((home / "munge.socket").exists)
        for daemon in ("slurmctld", "slurmd"):
            daemons.enter_context(background(*inside, daemon, "-D", env=env))
        wait_until(lambda: command("sinfo", "--noheader", "--format=%T") == "idle")
        yield command
        command("scancel", "--partition=all")


def test_a_job_that_runs_out_of_time_is_resubmitted(slurm, store, tmp_path):
    images, _ = make_data(tmp_path, 220)  # 110 s of work; SLURM's shortest limit takes 60 to 90 s to bite

    def submit(minutes):
        words = [images, "--method", "tests.user_methods:red", "--set", "seconds=1", "--json"]
        options = ["--parsable", "--ntasks=2", f"--time={minutes}", "--output=%j.out", "--error=%j.err"]
        job = slurm("sbatch", *options, REPOSITORY / "deploy/saljob.sbatch", *words)
        wait_until(lambda: not slurm("squeue", "--noheader"), 300)
        state = slurm("squeue", "--noheader", "--states=all", f"--jobs={job}", "--format=%T")
        return state, *((tmp_path / f"{job}.{stream}").read_text() for stream in ("out", "err"))

    state, _, log = submit(1)
    assert state == "TIMEOUT", log
    assert "tls://127.0.0.1" in log and "tcp://" not in log
    ((label, kept),) = ((label, len(maps)) for label, maps in saljob.open(store).items())
    state, out, log = submit(10)
    assert state == "COMPLETED", log
    computed, reused, failed = counts(json.loads(out), label)
    assert 0 < kept <= reused < 220 and (computed + reused, failed) == (220, 0)
    assert all(
        (saliency == pixels(images / name)[..., 0]).all()
        for name, saliency in saljob.open(store)[label].items()
    )
    assert not list(tmp_path.glob(".saljob-*")), "the job's key is deleted"
