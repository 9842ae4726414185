"""What makes two runs the same run, and words for how they differ."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from lagwise.core.panel import Panel
from lagwise.store.panel_file import header, roles

# Settings that cannot change a result. `data` acts only through the panel, which is compared.
_FREE_SETTINGS = (
    *("command", "run_dir", "out", "refit", "trusted", "explain", "whatif", "update"),
    *("workers", "memory_gb", "cluster", "tracking", "data"),
)
_CELLS_AT_ONCE = 2_000_000
_DESCRIPTIONS = ("source", "notes")  # parts of a panel that only tell of it
_ALWAYS = ("ids", "clock", "targets", "past", "future", "static", "seasons", "withheld")
_WORDS = {
    "ids": "the series",
    "clock": "the first time, frequency or time zone",
    "targets": "the target columns",
    "past": "the past covariates or their categories",
    "future": "the future covariates or their categories",
    "withheld": "the columns or categories after the intervention",
    "static": "the static covariates or their categories",
}


def fingerprint(panel: Panel) -> str:
    """A digest of the content, the same whatever file or format it was read from."""
    panel = panel.without_id_parts()
    content = _content(panel)
    digest = hashlib.sha256(json.dumps(content, sort_keys=True).encode())
    for name, role in roles(panel).items():
        if name not in content:
            continue
        digest.update(str(role.values.shape).encode())
        for values in np.array_split(role.values, 1 + role.values.size // _CELLS_AT_ONCE):
            # NaN and zero each have several bit patterns.
            canonical = np.add(values, 0.0, order="C")
            canonical[np.isnan(canonical)] = np.nan
            digest.update(canonical.astype("<f8", copy=False).ravel().data)
    return digest.hexdigest()[:16]


def changed_settings(old: Mapping[str, Any], new: Mapping[str, Any]) -> list[str]:
    """A phrase for each change that could alter the result."""
    return list(_changes(_without(old, _FREE_SETTINGS), _without(new, _FREE_SETTINGS), ""))


def changed_data(old: Panel, new: Panel) -> list[str]:
    old, new = old.without_id_parts(), new.without_id_parts()
    before, after = _content(old), _content(new)
    if parts := [name for name in before | after if before.get(name) != after.get(name)]:
        return [f"{_WORDS.get(name, f'the {name}')} changed in the data" for name in parts]
    steps = [panel.targets.values.shape[1] for panel in (old, new)]
    if steps[0] != steps[1]:
        return [f"the data had {steps[0]:,} time steps and now has {steps[1]:,}"]
    return [
        f"values changed in the data's column {name!r}"
        for was, now in zip(roles(old).values(), roles(new).values(), strict=True)
        for index, name in enumerate(now.names)
        if not np.array_equal(was.values[..., index], now.values[..., index], equal_nan=True)
    ]


def _content(panel: Panel) -> dict[str, Any]:
    """An optional part that is unused is left out, so that a new one changes no fingerprint."""
    parts = _without(header(panel), _DESCRIPTIONS)
    return {k: v for k, v in parts.items() if k in _ALWAYS or v not in (None, [], [None, None])}


def _without(values: Mapping[str, Any], names: tuple[str, ...]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if name not in names}


def _changes(old: Mapping[str, Any], new: Mapping[str, Any], prefix: str) -> Iterator[str]:
    for name in {**old, **new}:
        was, now = old.get(name), new.get(name)
        if isinstance(was, Mapping) and isinstance(now, Mapping):
            yield from _changes(was, now, f"{prefix}{name}.")
        # As text, because 1, 1.0 and true are equal in Python but not to an estimator.
        elif (before := _shown(old, name)) != (after := _shown(new, name)):
            yield f"{prefix}{name} was {before} and is now {after}"


def _shown(values: Mapping[str, Any], name: str) -> str:
    if name not in values:
        return "unset"
    return json.dumps(values[name], sort_keys=True, ensure_ascii=False)
