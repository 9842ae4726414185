from pathlib import Path
from types import SimpleNamespace

import pytest

from lagwise.search import Workers

GB = 2**30
# A limit of 40 GB, with 52 in use, of which 20 can be reclaimed: 8 are free.
V2 = {"memory.max": 40 * GB, "memory.current": 52 * GB}
V2 |= {"memory.stat": f"anon 400\ninactive_file {20 * GB}"}
V1 = {"memory.limit_in_bytes": 40 * GB, "memory.usage_in_bytes": 52 * GB}
V1 |= {"memory.stat": f"total_inactive_file {20 * GB}"}


@pytest.fixture
def width(tmp_path, monkeypatch):
    """How many workers start on a host of 64 cores, whose /proc and /sys are in `tmp_path`."""

    def moved(method):
        def call(path, *args, **options):
            is_system = path.is_relative_to("/proc") or path.is_relative_to("/sys")
            return method(Path(tmp_path, *path.parts[1:]) if is_system else path, *args, **options)

        return call

    def width(free_gb):
        monkeypatch.setattr(
            "psutil.virtual_memory", lambda: SimpleNamespace(available=free_gb * GB)
        )
        with Workers() as workers:
            return workers.width

    for name in ("exists", "read_text"):
        monkeypatch.setattr(Path, name, moved(getattr(Path, name)))
    monkeypatch.setattr("joblib.cpu_count", lambda: 64)
    monkeypatch.setattr("lagwise.search.pool.Pool.grow", lambda *_: None)
    return width


@pytest.mark.parametrize(
    ("membership", "folder", "files"),
    [("0::/", "", V2), ("0::/job/step", "job", V2), ("3:cpu:/\n4:memory:/docker/a", "memory", V1)],
)
def test_when_a_control_group_has_a_limit_then_it_bounds_the_workers(
    tmp_path, width, membership, folder, files
):
    on_a_small_host = width(free_gb=8)
    (tmp_path / "proc/self").mkdir(parents=True)
    (tmp_path / "proc/self/cgroup").write_text(membership)
    (group := tmp_path / "sys/fs/cgroup" / folder).mkdir(parents=True)
    for name, content in files.items():
        (group / name).write_text(str(content))
    assert 1 < width(free_gb=500) == on_a_small_host < 64
    (group / next(iter(files))).write_text("max")
    assert width(free_gb=500) == 64
