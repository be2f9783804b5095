"""What Echolet assumes of the libraries underneath it."""

import contextlib
import ctypes
import json
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from parts import U, Y
from threadpoolctl import threadpool_info, threadpool_limits

import echolet as el
from echolet._support import limits, threads
from echolet.readouts.fortran import integer_of


@pytest.mark.parametrize("table", [pl.DataFrame, pa.table])
def test_columns_of_any_table_are_matched_by_name(table):
    own, turned = table({"a": U[:, 0], "b": U[:, 1]}), table({"b": U[:, 1], "a": U[:, 0]})
    for fitted_on in own, pd.DataFrame(U, columns=["a", "b"]):
        model = el.ESNRegressor(el.Reservoir(10), ridge=0.1).fit(fitted_on, Y)
        assert_array_equal(model.predict(turned), model.predict(U))
    with pytest.raises(ValueError, match=r"lacks the columns \['b'\]"):
        model.predict(table({"a": U[:, 0], "c": U[:, 1]}))
    forecaster = el.ESNForecaster(el.Reservoir(5), horizon=2).fit(own)
    assert_array_equal(forecaster.forecast(history=turned), forecaster.forecast(history=own))
    driven = el.ESNForecaster(el.Reservoir(5), horizon=2).fit(pl.Series("y", Y), own)
    assert_array_equal(driven.forecast(history=Y, X=turned), driven.forecast(history=Y, X=own))
    classifier = el.ESNClassifier(el.Reservoir(3)).fit([own[:50], own[50:100], own[100:]], table({"k": [0, 1, 0]}))
    assert_array_equal(classifier.predict_proba([turned]), classifier.predict_proba([own]))


def overlap(seen):
    """The thread that enters first also leaves first."""
    entered, joined, left = (threading.Event() for _ in range(3))

    def first():
        with threads.one_blas_thread():
            entered.set()
            joined.wait(30)
        left.set()
        return seen()

    def second():
        entered.wait(30)
        with threads.one_blas_thread():
            joined.set()
            left.wait(30)
            return seen()

    with ThreadPoolExecutor(2) as pool:
        return [each.result() for each in [pool.submit(first), pool.submit(second)]]


def test_overlapping_fits_leave_blas_as_it_was():
    def counts():
        return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}

    def set_for_good(limits):
        with ThreadPoolExecutor(1) as pool:  # a thread that has ended holds no claim on the limit
            pool.submit(threadpool_limits, limits, "blas").result()

    before = counts()
    set_for_good(2)
    try:
        assert overlap(counts)[1] == {1}
        assert counts() == {2}
    finally:
        set_for_good(max(before))


def test_a_library_with_a_limit_for_each_thread_is_limited_in_each(monkeypatch):
    own = threading.local()

    @contextlib.contextmanager
    def limit():
        own.count = 1
        yield
        del own.count

    monkeypatch.setattr(threads, "_limit", limit)
    assert overlap(lambda: getattr(own, "count", 4)) == [4, 1]


def test_the_width_of_lapacks_integers_is_read_from_scipy():
    assert integer_of("int (int *, double *, int *)") is ctypes.c_int
    assert integer_of("int64_t (int64_t *, double *, int64_t *)") is ctypes.c_int64


@pytest.mark.parametrize(
    ("group", "files"),
    [
        ("0::/slurm/job", {"slurm/memory.max": "2048", "slurm/job/memory.max": "max"}),
        ("5:cpu:/x\n4:memory:/docker/abc", {"memory/memory.limit_in_bytes": "2048"}),
    ],
)
def test_a_containers_quota_is_found(tmp_path, group, files):
    for name, text in {"proc/self/cgroup": group, **{f"sys/fs/cgroup/{k}": v for k, v in files.items()}}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert list(limits.quotas(tmp_path)) == [2048]


def test_the_tutorials_name_for_the_leak_rate(tmp_path):
    (file := tmp_path / "config.json").write_text(json.dumps({"hp_space": {"leak": ["loguniform", 0.01, 1]}}))
    assert list(el.search.read_reservoirpy(file)["space"]) == ["leak_rate"]


def test_many_series_in_a_polars_table():
    table = pl.DataFrame({"unique_id": ["a"] * 80 + ["b"] * 80, "ds": np.tile(np.arange(80), 2), "y": Y})
    assert list(el.tune_many(el.ESNForecaster(el.Reservoir(3), members=1), table, trials=1, instances=1)) == ["a", "b"]
