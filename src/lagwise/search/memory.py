"""How much memory is free for this process."""

from contextlib import suppress
from pathlib import Path

import psutil

# For Linux control groups of version 2 and 1: their folder, limit, usage and reclaimable cache.
_CGROUP_FILES = {
    "": ("memory.max", "memory.current", "inactive_file"),
    "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
}


def free_memory(root: Path = Path("/")) -> int:
    """Free bytes on the host, or under a container's or a batch job's limit if that is less."""
    free = [psutil.virtual_memory().available]
    membership = root / "proc/self/cgroup"
    for line in membership.read_text().splitlines() if membership.exists() else ():
        _, controller, name = line.split(":", 2)
        own = Path(name.lstrip("/"))
        for group in (own, *own.parents) if controller in _CGROUP_FILES else ():
            with suppress(OSError, ValueError):  # the group is hidden from us, or has no limit
                folder = root / "sys/fs/cgroup" / controller / group
                free.append(_headroom(folder, *_CGROUP_FILES[controller]))
    return max(1, min(free))


def _headroom(folder: Path, limit: str, usage: str, cache: str) -> int:
    counts = dict(line.split() for line in (folder / "memory.stat").read_text().splitlines())
    used = int((folder / usage).read_text()) - int(counts.get(cache, 0))
    return int((folder / limit).read_text()) - used
