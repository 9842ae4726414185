import pytest

from lagwise.search.memory import free_memory

V2 = {"memory.max": 900, "memory.current": 500, "memory.stat": "anon 400\ninactive_file 100"}
V1 = {"memory.limit_in_bytes": 900, "memory.usage_in_bytes": 500}
V1 |= {"memory.stat": "total_inactive_file 100"}


@pytest.mark.parametrize(
    ("membership", "folder", "files"),
    [("0::/", "", V2), ("0::/job/step", "job", V2), ("3:cpu:/\n4:memory:/docker/a", "memory", V1)],
)
def test_when_a_control_group_has_a_limit_then_it_bounds_what_is_free(
    tmp_path, membership, folder, files
):
    assert free_memory(tmp_path) > 2**20
    (tmp_path / "proc/self").mkdir(parents=True)
    (tmp_path / "proc/self/cgroup").write_text(membership)
    (group := tmp_path / "sys/fs/cgroup" / folder).mkdir(parents=True)
    for name, content in files.items():
        (group / name).write_text(str(content))
    assert free_memory(tmp_path) == 500
    (group / next(iter(files))).write_text("max")
    assert free_memory(tmp_path) > 2**20
