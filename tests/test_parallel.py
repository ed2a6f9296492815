import os
import threading
from concurrent.futures import BrokenExecutor

import dask
import numpy as np
import pytest
from distributed import LocalCluster

import pgnet
from pgnet import parallel


@pytest.fixture
def resume(tmp_path):
    """Runs the same work under one checkpoint, and returns the items that had to be computed."""
    computed = []

    def square(item):
        computed.append(item)
        return [np.full(500, item**2)]

    def resume():
        computed.clear()
        with parallel.open_workers(1, None, tmp_path, False, True) as workers:
            assert [part[0].sum() for part in workers.map("", square, range(3))] == [0, 500, 2000]
        return computed

    return resume


@pytest.mark.parametrize("length", [0, 2, 100, 3000])
def test_a_damaged_checkpoint_is_computed_again(resume, tmp_path, length):
    assert resume() == [0, 1, 2]
    (file,) = tmp_path.glob("*/1.npz")
    file.write_bytes(file.read_bytes()[:length])
    assert resume() == [1]
    assert resume() == []


def test_a_checkpoint_of_another_version_is_not_used(resume, monkeypatch):
    resume()
    monkeypatch.setattr("importlib.metadata.version", lambda _: "99")
    assert resume() == [0, 1, 2]


def local_cluster(workers):
    return LocalCluster(
        n_workers=workers, threads_per_worker=1, dashboard_address=None, host="127.0.0.1"
    )


def test_a_task_that_keeps_killing_its_dask_worker():
    with (
        dask.config.set({"distributed.scheduler.allowed-failures": 1}),
        local_cluster(1) as cluster,
        parallel.open_workers(-1, cluster.scheduler_address, None, False, True) as workers,
    ):
        with pytest.raises(ValueError, match="invalid literal"):
            list(workers.map("", int, ["1", "x"]))
        with pytest.raises(BrokenExecutor, match="memory"):
            list(workers.map("", os._exit, [9]))
        assert list(workers.map("", abs, [-1])) == [1]  # on the worker that replaces the last


def test_a_dask_scheduler_that_goes_away():
    with (
        local_cluster(0) as cluster,
        parallel.open_workers(-1, cluster.scheduler_address, None, False, True) as workers,
    ):
        threading.Timer(0.5, cluster.close).start()
        with pytest.raises(pgnet.InputError, match="was lost"):
            list(workers.map("", abs, [1]))
