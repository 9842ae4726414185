"""The winner as it is saved and used again: plain data, and models in their native formats."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from lagwise.core.arrays import Floats
from lagwise.core.forecasts import Native, Origins, State, Task
from lagwise.core.history import History
from lagwise.models.blend import Members

_INDEX = "model.json"


_PROBED = 24


@dataclass(frozen=True)
class Probe:
    """A few of a model's point forecasts. A model that no longer gives them must be fitted
    again."""

    series: list[int]
    at: list[int]
    steps: list[int]
    targets: list[int]
    points: list[float]

    @classmethod
    def of(cls, origins: Origins, point: Floats) -> "Probe":
        cells = np.flatnonzero(np.isfinite(point))
        cells = cells[np.linspace(0, len(cells) - 1, min(len(cells), _PROBED)).astype(int)]
        rows, steps, targets = where = np.unravel_index(cells, point.shape)
        return cls(
            *(
                one.tolist()
                for one in (origins.series[rows], origins.at[rows], steps, targets, point[where])
            )
        )

    def departure(self, members: Members, history: History) -> float:
        """The largest change in a forecast, as a share of its series' largest."""
        if not self.points:
            return 0.0
        pairs, rows = np.unique([self.series, self.at], axis=1, return_inverse=True)
        made = members.predict(history, Origins(*pairs), False).point
        sizes = np.maximum(np.abs(made).max(axis=1)[rows, self.targets], np.abs(self.points))
        changes = np.abs(made[rows, self.steps, self.targets] - self.points)
        return float(np.nan_to_num(changes / (sizes + 1e-30), nan=1.0).max())


@dataclass(frozen=True)
class Saved:
    values: dict[str, Any]  # its `model` settings
    task: Task
    states: list[State]  # of each member, fitted on everything
    factors: Floats  # its calibration, by step and level
    probe: Probe

    def files(self) -> dict[str, bytes]:
        files: dict[str, bytes] = {}

        def set_aside(native: Native) -> dict[str, str]:
            files[name := f"{len(files) + 1}.{native.suffix}"] = native.content
            return {"$file": name}

        index = {
            "values": self.values,
            "task": asdict(self.task),
            "factors": self.factors.tolist(),
            "states": self.states,
            "probe": asdict(self.probe),
        }
        text = json.dumps(index, default=set_aside)
        return files | {_INDEX: text.encode()}

    @classmethod
    def read(cls, files: Mapping[str, bytes]) -> "Saved":
        def fetch(node: dict[str, Any]) -> Any:
            if node.keys() != {"$file"}:
                return node
            return Native(node["$file"].partition(".")[2], files[node["$file"]])

        index = json.loads(files[_INDEX], object_hook=fetch)
        task = Task(**index["task"] | {"levels": tuple(index["task"]["levels"])})
        return cls(
            index["values"],
            task,
            index["states"],
            np.array(index["factors"]),
            Probe(**index["probe"]),
        )
