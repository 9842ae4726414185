"""One job of a sweep."""

from dataclasses import dataclass

from lagwise.core.settings import Settings


@dataclass(frozen=True)
class SweepJob:
    name: str  # of its folder
    label: str  # its swept values, as in "model=lgbm horizon=24"
    settings: Settings | None  # None if they are at fault
    error: str | None = None
