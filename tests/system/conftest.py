"""Tests that need root, and the packages that `make test-system` names."""

import os
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.fixture
def namespace():
    """Makes network namespaces with nothing but loopback; each call gives a name."""
    names = []

    def make():
        names.append(name := f"saljob{os.getpid()}-{len(names)}")
        subprocess.run(["ip", "netns", "add", name], check=True)
        subprocess.run(["ip", "-n", name, "link", "set", "lo", "up"], check=True)
        return name

    yield make
    for name in names:
        subprocess.run(["ip", "netns", "delete", name], check=True)


@pytest.fixture(autouse=True)
def our_commands_on_path(monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:{os.environ['PATH']}")
