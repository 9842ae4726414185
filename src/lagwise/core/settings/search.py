"""The `search.*` and `cluster.*` settings."""

from pydantic import Field

from lagwise.core.settings.base import Section


class SearchSettings(Section):
    sampler: str = "lhs"
    trials: int = Field(16, ge=1, le=100_000)
    time_limit: float | None = Field(None, gt=0)
    race: bool = True
    blend: bool = True  # may the winner be a weighted mean of the finalists?


class ClusterSettings(Section):
    address: str | None = None
