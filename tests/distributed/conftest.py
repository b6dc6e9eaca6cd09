import dask
import pytest
from distributed import Client, LocalCluster


@pytest.fixture(autouse=True)
def lists_stay_lists():
    with dask.config.set({"dataframe.convert-string": False}):
        yield


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    settings = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    settings |= {"local_directory": str(tmp_path_factory.mktemp("workers"))}
    settings |= {"scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with LocalCluster(n_workers=2, **settings) as cluster, Client(cluster) as connected:
        yield connected
