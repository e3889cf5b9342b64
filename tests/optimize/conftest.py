import pytest


@pytest.fixture(scope="module")
def client():
    from distributed import Client, LocalCluster

    addresses = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_port": 0}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, processes=True, **addresses) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture(params=["workers", "dask"])
def remotely(request):
    if request.param == "workers":
        return {"workers": 2}
    return {"executor": request.getfixturevalue("client")}
