import pytest
from distributed import Client

from tests.support import local_cluster, make_data


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def client():
    """A user's own cluster, with several threads to a worker. Sharing it also saves each test the start-up."""
    with local_cluster(n_workers=2) as cluster, Client(cluster) as client:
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
