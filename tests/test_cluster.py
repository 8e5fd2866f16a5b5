"""Analyses on a Dask cluster of two local workers."""

import os
import pickle
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest
from distributed import Client, LocalCluster
from joblib import parallel_config

from bayes_erg import bump, compare, plan_study
from bayes_erg.core.shipping import TravellingFile

OPTIONS = {"points": 30, "seed": 1, "progress": False}


@pytest.fixture(scope="module")
def client():
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with LocalCluster(**options) as cluster, Client(cluster) as connected:
        yield connected


def assert_equal_tables(first, second):
    for name, table in first.tables.items():
        pd.testing.assert_frame_equal(
            *(t.drop(columns="seconds", errors="ignore") for t in (table, second.tables[name]))
        )


def test_fits_and_permutations_equal_the_serial_ones(client, study):
    serial = compare(study, sensitivity=False, cores=1, **OPTIONS)
    with parallel_config(backend="dask"):
        assert_equal_tables(serial, compare(study, sensitivity=False, cores=2, **OPTIONS))
    assert sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values()) >= 6


def test_a_killed_worker_loses_nothing(client, study):
    options = {
        "effect": bump(3, 95, 30),
        "sizes": [8, 12],
        "simulations": 200,
        "eyes": ["both"],
        **OPTIONS,
    }
    workers = client.run(os.getpid)

    def kill_a_busy_worker():
        for _ in range(3000):
            for address in (address for address, tasks in client.processing().items() if tasks):
                os.kill(workers[address], signal.SIGKILL)
                return True
            time.sleep(0.01)
        return False

    with ThreadPoolExecutor(1) as saboteur, parallel_config(backend="dask"):
        killed = saboteur.submit(kill_a_busy_worker)
        shared = plan_study(study, cores=2, **options)
    assert killed.result()
    assert_equal_tables(plan_study(study, cores=1, **options), shared)


def test_a_file_travels_with_its_task(tmp_path):
    (tmp_path / "a.csv").write_text("1,2")
    sent = pickle.dumps(TravellingFile(tmp_path / "a.csv"))
    (tmp_path / "a.csv").unlink()
    with pickle.loads(sent).local() as path:
        assert (path.name, path.read_text()) == ("a.csv", "1,2")
