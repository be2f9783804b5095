import functools
import multiprocessing
import signal
import sqlite3
import sys
from contextlib import closing

import interruptions
import pandas as pd
import pytest
from interruptions import METHODS, record_scoring, scores, search

import echolet as el
from echolet.search.store import Store

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and limits")


@pytest.fixture
def start():
    """Starts a function in a new process, from a server that has imported Echolet once."""
    context, started = multiprocessing.get_context("forkserver"), []
    context.set_forkserver_preload(["echolet.search"])

    def run(function, *arguments):
        started.append(context.Process(target=function, args=arguments))
        started[-1].start()
        return started[-1]

    yield run
    for process in started:
        process.kill()
        process.join()


def exit_code(process):
    process.join(120)
    return process.exitcode


@functools.cache
def unbroken(method):
    return search(**METHODS[method], workers=1)


def assert_same(result, expected):
    pd.testing.assert_frame_equal(scores(result), scores(expected), check_exact=True)
    assert (result.best_params, result.best_loss) == (expected.best_params, expected.best_loss)


def stored_outcomes(folder):
    with closing(sqlite3.connect(folder / "run.sqlite")) as database:
        return set(database.execute("SELECT * FROM outcomes"))


@pytest.mark.parametrize("method", METHODS)
def test_a_run_survives_ctrl_c_a_kill_and_a_full_disk(method, start, tmp_path):
    options = {**METHODS[method], "path": tmp_path}
    accidents = [
        (interruptions.signalled, (20, signal.SIGINT, {**options, "workers": 2}), interruptions.INTERRUPTED),
        (interruptions.signalled, (40, signal.SIGKILL, {**options, "workers": 3}), -signal.SIGKILL),
        (interruptions.out_of_space, (60, {**options, "workers": 1}), interruptions.DISK_FULL),
    ]
    kept = set()
    for accident, arguments, status in accidents:
        assert exit_code(start(accident, *arguments)) == status
        assert el.load_run(tmp_path).best_model is None
        earlier, kept = kept, stored_outcomes(tmp_path)
        assert earlier < kept
    assert_same(search(**options, workers=4), unbroken(method))
    assert kept < stored_outcomes(tmp_path)  # each holds its own duration, so none was computed again
    assert_same(el.load_run(tmp_path), unbroken(method))


@pytest.mark.parametrize("method", METHODS)
def test_a_finished_run_scores_nothing_again(method, tmp_path, monkeypatch):
    first = search(**METHODS[method], path=tmp_path)
    scored = record_scoring(monkeypatch)
    pd.testing.assert_frame_equal(search(**METHODS[method], path=tmp_path).trials, first.trials)
    assert not scored


@pytest.mark.parametrize("method", ["random", "auto"])
def test_raising_trials_extends_a_run(method, tmp_path):
    for trials in (5, 37):
        search(method=method, trials=trials, path=tmp_path)
    kept = stored_outcomes(tmp_path)
    assert_same(search(**METHODS[method], path=tmp_path), unbroken(method))
    assert kept < stored_outcomes(tmp_path)
    with pytest.raises(ValueError, match="already holds 70 trials"):
        search(method=method, trials=37, path=tmp_path)


@pytest.mark.parametrize("method", ["random", "auto"])
def test_a_timed_run_loses_and_repeats_nothing(method, start, tmp_path):
    options = {"method": method, "path": tmp_path}
    killed = start(interruptions.signalled, 45, signal.SIGKILL, {**options, "seconds": 600, "workers": 2})
    assert exit_code(killed) == -signal.SIGKILL
    before, kept = el.load_run(tmp_path).trials, stored_outcomes(tmp_path)
    after = search(**options, seconds=1e-6).trials
    begun = 3 if before.index.max() >= 32 else 2  # rounds: the batch of trial 45 may have been the third's first to end
    assert list(after.index) == list(range(16 * begun))
    assert kept <= stored_outcomes(tmp_path)
    names = list(interruptions.SPACE)
    pd.testing.assert_frame_equal(after.loc[before.index, names], before[names], check_exact=True)


def test_a_live_writer_is_refused_and_a_dead_one_is_not(start, tmp_path):
    options = {**METHODS["random"], "path": tmp_path}
    ours, theirs = multiprocessing.Pipe()
    writer = start(interruptions.stalled, 40, theirs, options)
    assert ours.poll(120)
    for overwrite in (False, True):
        with pytest.raises(ValueError, match="Another search or update is writing"):
            search(**options, overwrite=overwrite)
    assert 0 < len(el.load_run(tmp_path).trials) < 40
    writer.kill()
    writer.join()
    assert_same(search(**options), unbroken("random"))


def test_a_run_stopped_before_its_first_write_begins_again(tmp_path):
    (tmp_path / "run.sqlite").touch()
    with pytest.raises(ValueError, match="has not begun"):
        el.load_run(tmp_path)
    assert_same(search(**METHODS["random"], path=tmp_path), unbroken("random"))


def test_a_damaged_file_is_refused_and_kept(tmp_path):
    (file := tmp_path / "run.sqlite").write_text("not a database" * 100)
    with pytest.raises(ValueError, match="is damaged"):
        Store(file)
    assert file.read_text() == "not a database" * 100
