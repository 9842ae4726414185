"""The winner as it is saved and used again: plain data, and models in their native formats."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from lagwise.core.arrays import Floats
from lagwise.core.forecasts import Native, State, Task

_INDEX = "model.json"


@dataclass(frozen=True)
class Saved:
    values: dict[str, Any]  # its `model` settings
    task: Task
    states: list[State]  # of each member, fitted on everything
    factors: Floats  # its calibration, by step and level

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
        return cls(index["values"], task, index["states"], np.array(index["factors"]))
