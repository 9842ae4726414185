import os
import pickle
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from search.toys import SPACE, Bowl, crash, is_alive, search, standings, wait_until
from threadpoolctl import threadpool_info

from lagwise.core.errors import LagwiseError
from lagwise.search import Crashed, Failure, Workers


def caller(data=None):
    """A job that runs whatever it is handed. Its class is local, as one in a notebook would be."""

    class Caller:
        def call(self, function, *arguments):
            return function(*arguments)

        def total(self):
            return data.sum()

    return Caller()


def results(workers, *tasks, **options):
    return [result for _, result in sorted(workers.run("call", tasks, **options))]


@pytest.fixture(scope="module")
def one():
    with Workers(caller(), 1) as workers:
        yield workers


def test_when_a_task_raises_exits_or_prints_then_the_next_is_unharmed(one, capfd):
    def refuse():
        raise LagwiseError("Plain words.")

    tasks = [(int, "x"), (refuse,), (sys.exit, 3), (os.write, 1, b"noise"), (input,), (abs, -2)]
    wrong, plain, exited, printed, asked, fine = results(one, *tasks)
    assert wrong.error.startswith("ValueError: invalid literal")
    assert (plain.error, exited.error) == ("Plain words.", "SystemExit: 3")
    assert (type(asked), printed, fine) == (Failure, 5, 2)
    assert capfd.readouterr() == ("", "")


def test_when_the_only_worker_crashes_natively_then_one_task_is_lost(one):
    before, crashed, after = results(one, (abs, -1), (crash,), (abs, -2))
    assert (before, after) == (1, 2)
    assert isinstance(crashed, Crashed)
    assert "Segmentation fault" in crashed.error


def test_when_a_worker_is_killed_once_then_its_task_is_tried_again(one, tmp_path):
    def die_once(flag):
        if not flag.exists():
            flag.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return "done"

    assert results(one, (die_once, tmp_path / "flag")) == ["done"]


def test_when_a_worker_does_algebra_then_it_has_one_thread(one):
    def threads():
        np.ones((2, 2)) @ np.ones(2)
        return {library["num_threads"] for library in threadpool_info()}

    assert results(one, (threads,)) == [{1}]


@pytest.mark.parametrize("listens", [True, False])
def test_when_the_deadline_comes_then_tasks_stop_and_a_willing_process_stays(one, listens):
    def endless():
        while True:
            time.sleep(0.01 if listens else 600)

    (pid,) = results(one, (os.getpid,))
    began = time.monotonic()
    assert results(one, (abs, -1), (endless,), (abs, -2), deadline=began + 0.5) == [1]
    assert time.monotonic() - began < 2
    assert (results(one, (os.getpid,)) == [pid]) == listens
    assert is_alive(pid) == listens


def test_when_started_early_then_modules_are_ready_and_a_large_job_arrives():
    data = np.arange(10_000_000, dtype=float)
    with Workers.start(["colorsys", "no_such_module"], count=1) as workers:
        workers.assign(caller(data))
        assert list(workers.run("total", [()])) == [(0, data.sum())]
        loaded, pid = results(workers, (lambda: "colorsys" in sys.modules,), (os.getpid,))
    assert loaded
    assert not is_alive(pid)


def test_when_a_job_cannot_be_loaded_then_tasks_fail_with_the_cause():
    class Unloadable:
        def __reduce__(self):
            return __import__, ("no_such_module",)

    with Workers(Unloadable(), 1) as workers:
        assert "no_such_module" in results(workers, (abs, 1))[0].error


def test_when_memory_is_short_then_fewer_workers_run():
    with Workers(caller(), 2, None, memory_gb=1.5, task_bytes=2**30) as workers:
        assert len(set(results(workers, *[(os.getpid,)] * 4))) == workers.width == 1


def test_when_workers_differ_in_number_then_the_result_does_not():
    for count in (1, 2):
        with Workers(Bowl(), count) as workers:
            assert standings(search(workers=workers, trials=20)) == standings(search(trials=20))


def test_when_a_candidate_crashes_natively_then_only_its_trial_fails():
    space = SPACE | {"fault": {"choices": [None] * 5 + ["crash"]}}
    with Workers(Bowl(), 2) as workers:
        trials = search(space, workers=workers, trials=6).trials
    assert [trial.status == "failed" for trial in trials] == [False] * 5 + [True]
    assert trials[-1].candidate.values["fault"] == "crash"


def test_when_used_by_an_unguarded_script_and_inside_joblib_then_it_works(tmp_path):
    (tmp_path / "script.py").write_text("""
from joblib import Parallel, delayed
from lagwise.search import Workers
class Job:
    def twice(self, x):
        return 2 * x
def use(x):
    with Workers(Job(), 1) as workers:
        return next(workers.run("twice", [(x,)]))[1]
print(use(1), use(2), Parallel(2)([delayed(use)(3)]))
""")
    done = subprocess.run([sys.executable, tmp_path / "script.py"], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("2 4 [6]\n", "")


def test_when_closed_in_the_middle_of_a_task_then_its_process_is_gone(tmp_path):
    def linger(file):
        file.write_text(str(os.getpid()))
        time.sleep(600)

    file = tmp_path / "pid"
    with Workers(caller(), 2) as workers:
        running = workers.run("call", [(linger, file), (abs, 1)])
        next(running)
        wait_until(lambda: file.exists() and file.read_text())
    assert not is_alive(file.read_text())


def test_when_a_worker_dies_in_the_middle_of_its_answer_then_nothing_hangs(one):
    def die_while_answering():
        def half(message, stream, protocol):
            stream.write(pickle.dumps(message)[:50_000])
            stream.flush()
            os.kill(os.getpid(), signal.SIGKILL)

        pickle.dump = half
        return bytes(100_000)

    (result,) = results(one, (die_while_answering,), deadline=time.monotonic() + 60)
    assert isinstance(result, Crashed)
