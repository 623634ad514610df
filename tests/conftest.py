import pytest
from distributed import Client, LocalCluster

from tests.support import make_data


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def client():
    """A user's own cluster, with several threads to a worker. Sharing it also saves each test the start-up."""
    loopback = {"dashboard_address": "127.0.0.1:0"}
    options = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": loopback}
    with LocalCluster(n_workers=2, threads_per_worker=2, **options) as cluster, Client(cluster) as client:
        yield client


@pytest.fixture
def data(tmp_path):
    return make_data(tmp_path)


@pytest.fixture
def images(data):
    return data[0]


@pytest.fixture
def masks(data):
    return data[1]


@pytest.fixture
def store(tmp_path):
    return tmp_path / "saliency.zarr"
