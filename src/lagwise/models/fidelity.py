"""Cheaper fits for racing. A fidelity is the share of a full fit's work."""

from collections.abc import Mapping
from typing import Any

_FEWEST_TREES, _LONGEST_STRIDE = 20, 0.4


def fewer_rows(full: int, fewest: int, fidelity: float) -> int:
    return max(min(full, fewest), int(full * fidelity**0.6))


def fewer_rounds(full: int, fidelity: float) -> int:
    """Of trees or epochs."""
    return max(min(full, _FEWEST_TREES), round(full * fidelity**0.4))


def fewer_trees(params: Mapping[str, Any], fidelity: float) -> dict[str, Any]:
    """With longer strides, so that they get as far."""
    if fidelity >= 1 or "n_estimators" not in params:
        return dict(params)
    cheaper: dict[str, Any] = {"n_estimators": fewer_rounds(params["n_estimators"], fidelity)}
    if isinstance(rate := params.get("learning_rate"), float):
        faster = rate * params["n_estimators"] / cheaper["n_estimators"]
        cheaper["learning_rate"] = max(rate, min(faster, _LONGEST_STRIDE))
    return {**params, **cheaper}
