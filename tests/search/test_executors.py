import itertools
import multiprocessing
import os
import signal
import sys
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from interruptions import METHODS, scores, search, visit

import echolet as el
from echolet.search import workers
from echolet.search.store import Store


class Immediate(Executor):
    def __init__(self):
        self.sent = []

    def submit(self, function, *arguments):
        self.sent += [each for each in arguments if isinstance(each, bytes)]
        future = Future()
        try:
            future.set_result(function(*arguments))
        except Exception as error:
            future.set_exception(error)
        return future


def assert_as_on_threads(executor, **options):
    result = search(**options, executor=executor)
    pd.testing.assert_frame_equal(scores(result), scores(search(**options)), check_exact=True)


@pytest.mark.parametrize("make", [Immediate, lambda: ThreadPoolExecutor(3)])
def test_any_executor_gives_the_same_trials_and_is_left_running(make):
    with make() as executor:
        assert_as_on_threads(executor, **METHODS["auto"])
        assert_as_on_threads(executor, trials=3, loss=lambda truth, predicted: np.abs(truth - predicted).max())


def test_a_process_pool_gives_the_same_trials():
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        assert_as_on_threads(pool, **METHODS["auto"])
        with workers.start_workers([], 1, pool) as workers_pool:
            assert sorted(count for _, count in workers_pool.run(visit, [()] * 4)) == [1, 2, 3, 4]
        with pytest.raises(ValueError, match="top level of a module"):
            search(trials=3, executor=pool, loss=lambda truth, predicted: 0.0)


def test_the_data_is_sent_again_only_to_a_process_that_lacks_it():
    with workers.start_workers([], 1, executor := Immediate()) as workers_pool:
        assert sorted(workers_pool.run(visit, [()] * 3)) == [(0, 1), (1, 2), (2, 3)]
        assert len(executor.sent) == 1
        workers._unpacked.clear()
        assert list(workers_pool.run(visit, [()])) == [(0, 1)]
        assert len(executor.sent) == 2


def test_an_address_is_not_an_executor():
    with pytest.raises(ValueError, match=r"distributed\.Client"):
        search(trials=3, executor="tcp://127.0.0.1:8786")


def test_a_missing_extra_is_named(command, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    ran = command("tune", "sunspots-yearly", "--horizon", 2, "--scheduler", "tcp://127.0.0.1:8786")
    assert ran.status == 1
    assert "pip install 'echolet[dask]'" in ran.err


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")
def test_a_cluster_gives_the_same_trials_though_a_worker_is_killed(command, monkeypatch):
    distributed = pytest.importorskip("distributed")
    settings = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(**settings, scheduler_kwargs={"dashboard": False}) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        add_trial, calls, killed = Store.add_trial, itertools.count(1), []
        submit, sent = client.submit, []

        def counting(function, *arguments, **options):
            sent.extend(each for each in arguments if isinstance(each, bytes))
            return submit(function, *arguments, **options)

        def killing(*arguments):
            if next(calls) == 3:
                holders = next(own for key, own in client.who_has().items() if key.startswith("echolet-data"))
                killed.append(client.run(os.getpid, workers=[holders[0]])[holders[0]])
                os.kill(killed[0], signal.SIGKILL)
            add_trial(*arguments)

        monkeypatch.setattr(client, "submit", counting)
        monkeypatch.setattr(Store, "add_trial", killing)
        assert_as_on_threads(client, **METHODS["auto"])
        assert (len(killed), len(sent)) == (1, 1)

        words = "tune", "sunspots-yearly", "--horizon", 2, "--units", 12, "--trials", 6
        assert command(*words, "--out", "there", "--scheduler", cluster.scheduler_address).status == 0
        assert command(*words, "--out", "here").status == 0
        pd.testing.assert_frame_equal(scores(el.load_run("there")), scores(el.load_run("here")), check_exact=True)
