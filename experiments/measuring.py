"""What the benchmarks share: timing a process tree, saving results, and printing tables."""

import argparse
import contextlib
import hashlib
import json
import re
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import psutil

from lagwise.api.configs import parse_yaml
from lagwise.store import write_text

# Has `status` (finished, raised or capped), `seconds`, `cpu_seconds`, `peak_gb` and `error`.
Result = dict[str, Any]
LAGWISE = (sys.executable, "-m", "run")
_SAMPLE_SECONDS = 0.1


def measure(command: Sequence[str], folder: Path, cap: float) -> Result:
    """Run a command in `folder`, timed from the start of its process, for at most `cap` seconds.

    Memory is the sampled sum of resident sizes, so a shared library counts once for each process.
    CPU time is sampled too, and misses each process's last moment.
    """
    with tempfile.TemporaryFile() as log:
        started = time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=log)
        tree = _Tree(process.pid, started + cap)
        try:
            code = process.wait()
            seconds = time.perf_counter() - started
        finally:
            tree.close()
        log.seek(0)
        error = log.read().decode(errors="replace").strip()[-2000:] if code else ""
    status = "capped" if tree.capped else "raised" if code else "finished"
    used = {"cpu_seconds": sum(tree.cpu.values()), "peak_gb": tree.peak / 1e9}
    return {"status": status, "seconds": seconds, **used, "error": error}


class _Tree:
    """Watches a process and its descendants, and ends them at the deadline."""

    def __init__(self, pid: int, deadline: float) -> None:
        self.peak, self.capped = 0, False
        self.cpu: dict[int, float] = {}  # by process id
        self._root, self._deadline = psutil.Process(pid), deadline
        self._members = {self._root}
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._watch, daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closed.set()
        self._thread.join()

    def _watch(self) -> None:
        while not self.capped and not self._closed.wait(_SAMPLE_SECONDS):
            self.peak = max(self.peak, sum(self._each(lambda one: one.memory_info().rss)))
            self.cpu.update(self._each(lambda one: (one.pid, sum(one.cpu_times()[:2]))))
            self.capped = time.perf_counter() > self._deadline
        self._each(psutil.Process.kill)

    def _each(self, action: Callable[[psutil.Process], Any]) -> list[Any]:
        with contextlib.suppress(psutil.NoSuchProcess):
            self._members.update(self._root.children(recursive=True))
        answers = []
        for member in self._members:
            with contextlib.suppress(psutil.NoSuchProcess):
                answers.append(action(member))
        return answers


def command_line(settings: Mapping[str, Any]) -> list[str]:
    def word(value: Any) -> str:
        plain = isinstance(value, str) and value.isidentifier()
        return value if plain else json.dumps(value, ensure_ascii=False)

    return [*LAGWISE, *(f"{key}={word(value)}" for key, value in settings.items())]


def measure_run(
    settings: Mapping[str, Any],
    cap: float,
    read: Callable[[Path], Result] = lambda _: {},
    command: Callable[[Mapping[str, Any]], list[str]] = command_line,
) -> Result:
    """A whole run in a throwaway folder, from which `read` takes what else is wanted."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        result = measure(command({**settings, "run_dir": str(folder / "run")}), folder, cap)
        if result["status"] != "finished":
            return result
        summary = next(folder.rglob("summary.json"))  # a sweep's lies one folder deeper
        inside = json.loads(summary.read_text(encoding="utf-8"))["seconds"]
        return result | {"inside": inside} | read(summary.parent)


class Results:
    """A file for each result, written as it arrives, so that a stopped benchmark continues."""

    def __init__(self, folder: Path, cap: float, conditions: Any = None) -> None:
        self._folder, self.cap = folder, cap
        self._conditions = json.dumps(conditions, sort_keys=True, default=str)
        folder.mkdir(parents=True, exist_ok=True)

    def get(self, name: str, make: Callable[..., Result], *arguments: Any) -> Result:
        """The saved result, unless it was capped sooner than it would be now."""
        digest = hashlib.sha256((name + self._conditions).encode()).hexdigest()[:8]
        path = self._folder / (re.sub(r"[^\w.]+", "-", name) + f"-{digest}.json")
        result = json.loads(path.read_text(encoding="utf-8")) if path.exists() else None
        is_new = result is None or (result["status"] == "capped" and result["cap"] < self.cap)
        if is_new:
            result = make(*arguments) | {"cap": self.cap}
            write_text(json.dumps(result, indent=1), path)
        print(f"{name}: {outcome(result)}{'' if is_new else ' (saved earlier)'}", file=sys.stderr)
        return result


def finished(*results: Result) -> bool:
    return all(result["status"] == "finished" for result in results)


def outcome(result: Result) -> str:
    """The seconds, or what happened instead."""
    if result["status"] == "raised":
        return "raised: " + result["error"].rpartition("\n")[2][:120]
    return f"{result['seconds']:.1f} s" if finished(result) else f"over {result['cap']:g} s"


def markdown(rows: Sequence[Mapping[str, Any]]) -> str:
    columns = list(dict.fromkeys(column for row in rows for column in row))
    cells = [[str(row.get(name, "")).replace("|", r"\|") for name in columns] for row in rows]
    return "\n".join(
        f"| {' | '.join(line)} |" for line in [columns, ["---"] * len(columns), *cells]
    )


def conclude(tables: Sequence[Sequence[Result]], targets: Mapping[str, bool | None]) -> int:
    """Print tables and targets (None: not measured). The exit status is 1 if one was missed."""
    print("\n\n".join(markdown(rows) for rows in tables if rows), end="\n\n")
    words = {True: "Met", False: "NOT met", None: "Not measured"}
    for target, met in targets.items():
        print(f"- {words[met]}: {target}")
    return int(False in targets.values())


def benchmark_parser(description: str | None, name: str, cap: float) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "--out",
        type=Path,
        default=Path("outputs", name),
        help="keeps the results, which are used again: delete it to measure afresh (%(default)s)",
    )
    parser.add_argument(
        "--cap", type=float, default=cap, help="seconds after which a run is stopped (%(default)s)"
    )
    parser.add_argument(
        "--set",
        nargs="+",
        type=_setting,
        default=[],
        metavar="KEY=VALUE",
        help="further settings for Lagwise",
    )
    return parser


def _setting(text: str) -> tuple[str, Any]:
    key, value = text.split("=", 1)
    return key, parse_yaml(value)
