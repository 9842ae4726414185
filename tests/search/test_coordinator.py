import os
import time

import pytest
from search.toys import crash

from lagwise.core.sharing import share_out
from lagwise.search import Crashed, Failure, Workers


class Sharer:
    """It holds what cannot be sent to a worker."""

    def __init__(self):
        self.unsendable, self.ended = (n for n in ()), []

    def share(self, function, *parts):
        results = share_out(function, parts)
        self.ended.append(results)
        return os.getpid(), results


@pytest.fixture(scope="module")
def kept():
    job = Sharer()
    with Workers.start([], count=2) as workers:
        workers.assign(job, keep=True)
        yield job, workers


def results(workers, *tasks, **options):
    return [result for _, result in sorted(workers.run("share", tasks, **options))]


def test_when_a_job_is_kept_then_it_runs_here_and_its_parts_on_workers_in_order(kept):
    def slow(seconds):
        time.sleep(seconds)
        return seconds, os.getpid()

    [(here, done)] = results(kept[1], (slow, (0.3,), (0.0,), (0.1,)))
    seconds, pids = zip(*done, strict=True)
    assert (here, seconds) == (os.getpid(), (0.3, 0.0, 0.1))
    assert len(set(pids) - {here}) == 2


def test_when_a_part_raises_or_crashes_then_only_its_method_fails(kept):
    wrong, crashed, (_, fine) = results(kept[1], (int, ("1",), ("x",)), (crash, ()), (abs, (-2,)))
    assert (type(wrong), type(crashed), fine) == (Failure, Crashed, [2])
    assert wrong.error.startswith("ValueError: invalid literal")


def test_when_the_deadline_comes_then_parts_stop_and_their_methods_do_not_go_on(kept):
    job, workers = kept
    job.ended.clear()
    endless = (time.sleep, *[(600,)] * 3)
    assert results(workers, endless, endless, deadline=time.monotonic() + 0.3) == []
    assert results(workers, (abs, (-2,)), deadline=time.monotonic() + 60)
    assert job.ended == [[2]]
