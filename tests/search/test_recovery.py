"""Real processes, stopped in the ways that real runs are."""

import errno
import os
import re
import signal
import subprocess
import sys
import threading
import time

import numpy as np
import pandas as pd
import psutil
import pytest
from forecasts import settings_for, shops, tuned
from search.toys import SPACE, TESTS, Bowl, fits, is_alive, search, standings, wait_until
from store.samples import make_panel, make_settings

from lagwise.core.errors import LagwiseError
from lagwise.models.parts import SERIES_EACH
from lagwise.search import Workers
from lagwise.store import RunFolder

ENVIRONMENT = {**os.environ, "PYTHONPATH": os.pathsep.join([TESTS, *sys.path])}
RUN = """
import signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits "ignore"
from pathlib import Path
from search.toys import Bowl, search
from store.samples import make_panel, make_settings
from lagwise.search import Workers
from lagwise.store import RunFolder
path, job = Path(sys.argv[1]), Bowl(Path(sys.argv[1]) / "fits", float(sys.argv[2]))
with RunFolder(path / "run").claim(make_settings(), make_panel()) as folder:
    with Workers(job, 2, *sys.argv[3:]) as workers:
        search(job=job, workers=workers, journal=folder.journal, trials=12)
"""


@pytest.fixture(scope="module")
def launch():
    started = []

    def launch(*arguments):
        command = [sys.executable, *map(str, arguments)]
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        started.append(subprocess.Popen(command, env=ENVIRONMENT, start_new_session=True, **quiet))
        return started[-1]

    yield launch
    for process in started:
        process.kill()
        process.wait()


def stop(process, how):
    """Signal its whole group, as a terminal does, and wait for it and its children to go."""
    children = psutil.Process(process.pid).children(recursive=True)
    os.killpg(process.pid, how)
    process.wait(10)
    wait_until(lambda: not any(is_alive(child.pid) for child in children), 10)
    return len(children)


def test_when_killed_at_several_points_then_it_ends_as_an_unbroken_run(launch, tmp_path):
    unbroken = standings(search(job=Bowl(tmp_path / "all"), trials=12))
    folder, saved = RunFolder(tmp_path / "run"), 0
    for begun, how in [(3, signal.SIGKILL), (14, signal.SIGINT), (30, signal.SIGKILL)]:
        process = launch("-c", RUN, tmp_path, 0.5)
        wait_until(lambda: len(fits(tmp_path / "fits")) >= begun)  # noqa: B023
        stop(process, how)
        assert len(folder.journal) >= saved
        saved = len(folder.journal)
    with folder.claim(make_settings(), make_panel()):
        resumed = search(job=Bowl(tmp_path / "rest"), journal=folder.journal, trials=12)
    assert standings(resumed) == unbroken
    assert saved > 15
    assert len(fits(tmp_path / "rest")) == len(fits(tmp_path / "all")) - saved


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_when_stopped_during_long_fits_then_no_process_is_left(launch, tmp_path, how):
    process = launch("-c", RUN, tmp_path, 600)
    wait_until(lambda: len(fits(tmp_path / "fits")) == 2)
    claim = RunFolder(tmp_path / "run").claim(make_settings(), make_panel())
    with pytest.raises(LagwiseError, match="Another run"), claim:
        pass
    assert stop(process, how) == 2


def test_when_the_disk_fills_during_a_search_then_it_says_so_and_resumes(tmp_path, monkeypatch):
    folder, savez = RunFolder(tmp_path), np.savez

    def cramped(stream, *arrays, **named):
        if len(folder.journal) == 9:
            raise OSError(errno.ENOSPC, "No space left on device")
        savez(stream, *arrays, **named)

    with monkeypatch.context() as patch, pytest.raises(LagwiseError, match="the disk is full"):
        patch.setattr("numpy.savez", cramped)
        with folder.claim(make_settings(), make_panel()):
            search(journal=folder.journal)
    with folder.claim(make_settings(), make_panel()):
        assert len(folder.journal) == 9
        assert standings(search(journal=folder.journal)) == standings(search())


@pytest.fixture(scope="module")
def cluster(launch, tmp_path_factory):
    """A scheduler's address, its process, and its two workers' processes."""
    distributed = pytest.importorskip("distributed")
    folder = tmp_path_factory.mktemp("dask")
    common = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    common += ["--scheduler-file", folder / "scheduler.json"]
    scheduler = launch("-m", "distributed.cli.dask_scheduler", "--port", 0, *common)
    common += ["--nthreads", 1, "--no-nanny", "--local-directory", folder]
    workers = [launch("-m", "distributed.cli.dask_worker", *common) for _ in range(2)]
    file = str(folder / "scheduler.json")
    with distributed.Client(scheduler_file=file, set_as_default=False, timeout=60) as client:
        client.wait_for_workers(2, timeout=60)
        return client.scheduler.address, scheduler, workers


def per_series_run(folder, **settings):
    frame = shops(days=70, count=25, ahead=7)
    frame["shop"] = "shop-s" + frame["shop"].str[1:].str.zfill(2)
    frame.loc[frame.index % 500 == 65, "sales"] *= 30  # repairs make copies of series
    orders = {"max_p": 1, "max_q": 0, "max_P": 0, "max_Q": 0}
    quick = {"search": "none", "backtest": {"folds": 1}, "holdout": {"refit_every": 0}}
    model, data = {"params": orders}, {"future_covariates": ["price"]}
    return tuned(
        settings_for("arima", model, data, run_dir=str(folder), **quick, **settings), frame
    )


class TestDask:
    """In order: each of the last three tests destroys a part of the cluster."""

    @pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
    def test_when_the_run_is_stopped_then_no_fit_goes_on(self, cluster, launch, tmp_path, how):
        process = launch("-c", RUN, tmp_path, 600, cluster[0])
        wait_until(lambda: len(fits(tmp_path / "fits")) == 2)
        stop(process, how)
        wait_until(lambda: not any(is_alive(fit[3]) for fit in fits(tmp_path / "fits")), 10)

    def test_when_a_task_always_crashes_or_overruns_then_the_search_goes_on(self, cluster):
        space = SPACE | {"fault": {"choices": [None] * 5 + ["crash"]}}
        with Workers(Bowl(), None, cluster[0]) as workers:
            trials = search(space, workers=workers, trials=6).trials
            assert [trial.status == "failed" for trial in trials] == [False] * 5 + [True]
        with Workers(Bowl(seconds=600), None, cluster[0]) as workers:
            assert search(workers=workers, deadline=time.monotonic() + 1).cut_short
            quick = [(trials[0].candidate, 0, 1e-6)]
            assert list(workers.run("evaluate", quick, time.monotonic() + 30))

    def test_when_a_worker_is_killed_then_the_result_is_the_local_one(self, cluster, tmp_path):
        address, _, (victim, survivor) = cluster
        job = Bowl(tmp_path / "fits", seconds=0.3)

        def kill_at_work():
            wait_until(lambda: sum(int(fit[4]) == victim.pid for fit in fits(job.log)) >= 2)
            victim.kill()

        threading.Thread(target=kill_at_work).start()
        with Workers(job, None, address) as workers:
            result = search(workers=workers, trials=12)
        assert victim.wait(10) == -signal.SIGKILL
        assert standings(result) == standings(search(trials=12))
        assert {int(fit[4]) for fit in fits(job.log)} == {victim.pid, survivor.pid}
        wait_until(lambda: not any(is_alive(fit[3]) for fit in fits(job.log)), 10)

    def test_when_each_series_has_a_model_then_a_task_holds_a_few_and_a_kill_changes_nothing(
        self, cluster, launch, tmp_path, monkeypatch
    ):
        from lagwise.search.cluster import Cluster

        address, options = cluster[0], ["--host", "127.0.0.1", "--no-dashboard", "--no-nanny"]
        options += ["--dashboard-address", "127.0.0.1:0", "--local-directory", tmp_path]
        victim = launch("-m", "distributed.cli.dask_worker", address, "--nthreads", 1, *options)
        assign, submit, jobs, tasks = Cluster.assign, Cluster.submit, [], []

        def assigned(self, job, task_bytes):
            self._client.wait_for_workers(2, timeout=60)
            jobs.append(job)
            assign(self, job, task_bytes)

        def submitted(self, batch, task):
            tasks.append(task)
            if len(tasks) == 10:  # the holdout's fits are under way
                threading.Timer(0.02, victim.kill).start()
            return submit(self, batch, task)

        monkeypatch.setattr(Cluster, "assign", assigned)
        monkeypatch.setattr(Cluster, "submit", submitted)
        spread = per_series_run(tmp_path / "spread", cluster={"address": address})
        assert victim.wait(10) == -signal.SIGKILL

        sent = [set(re.findall(rb"shop-s\d\d", task)) for task in tasks]
        assert not any(b"shop-" in job for job in jobs)
        assert max(map(len, sent)) == SERIES_EACH
        for work in (b"_fit_part", b"_forecast", b"_explanation"):
            own = [ids for ids, task in zip(sent, tasks, strict=True) if work in task]
            assert len(set().union(*own)) == 25

        monkeypatch.setattr("lagwise.workflows.running._FEWEST_SHARED", np.inf)
        whole = per_series_run(tmp_path / "whole", workers=1)
        for table in ("holdout", "forecast", "shap", "forecast_shap", "responses"):
            ours, theirs = getattr(spread, table), getattr(whole, table)
            assert len(theirs)
            pd.testing.assert_frame_equal(ours, theirs, check_exact=True)
        assert spread.summary.explained == whole.summary.explained

    def test_when_the_scheduler_is_lost_then_the_run_stops_with_a_message(self, cluster):
        import dask

        address, scheduler, _ = cluster
        with dask.config.set({"distributed.comm.timeouts.connect": "1s"}):
            with Workers(Bowl(seconds=600), None, address) as workers:
                threading.Timer(0.5, scheduler.kill).start()
                with pytest.raises(LagwiseError, match="to resume"):
                    search(workers=workers)
            with pytest.raises(LagwiseError, match="no Dask scheduler answers"):
                Workers(Bowl(), None, address)
