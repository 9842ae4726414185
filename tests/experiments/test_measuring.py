import sys

import psutil
from measuring import Results, measure, outcome


def python(code):
    return [sys.executable, "-c", code]


def test_when_a_command_raises_then_its_last_line_is_shown(tmp_path):
    assert outcome(measure(python("1 / 0"), tmp_path, 60)).startswith("raised: ZeroDivisionError")


def test_when_the_cap_passes_then_children_are_counted_and_ended(tmp_path):
    child = "import os, time; a = b'x' * 10**8; print(os.getpid(), flush=True); time.sleep(60)"
    parent = f"import subprocess; subprocess.run({python(child)!r}, stdout=open('pid', 'w'))"
    result = measure(python(parent), tmp_path, 3)
    assert result["status"] == "capped"
    assert result["peak_gb"] > 0.1
    try:
        left = psutil.Process(int((tmp_path / "pid").read_text()))
        ended = psutil.wait_procs([left], 1)[0] or left.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        ended = True
    assert ended


def test_when_repeated_then_only_a_higher_cap_or_other_conditions_measure_again(tmp_path):
    def seconds(cap, conditions, now):
        result = {"status": "capped", "seconds": now}
        return Results(tmp_path, cap, conditions).get("a/b", lambda: result)["seconds"]

    assert [seconds(5, "x", 1), seconds(5, "x", 2), seconds(9, "x", 3), seconds(9, "y", 4)] == [
        1,
        1,
        3,
        4,
    ]
