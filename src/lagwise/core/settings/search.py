"""The `search.*` and `cluster.*` settings."""

from pydantic import Field

from lagwise.core.settings.base import Section

MAX_TRIALS = 100_000


class SearchSettings(Section):
    sampler: str = Field(
        default="lhs", description="How candidates are drawn: lhs, random, grid, refine or none."
    )
    trials: int = Field(
        default=16,
        ge=1,
        le=MAX_TRIALS,
        description="Candidates to draw, counting the default one. Not used by grid or none.",
    )
    time_limit: float | None = Field(
        default=None,
        gt=0,
        description="Seconds for the whole run. Fewer candidates are tried so as to keep to it.",
    )
    race: bool = Field(
        default=True, description="Score every candidate cheaply first, and only the best in full."
    )
    blend: bool = Field(
        default=True, description="Let the winner be a weighted mean of the finalists."
    )
    baselines: bool = Field(
        default=True, description="Let smoothing and the baselines join or replace the winner."
    )
    grid_points: int = Field(
        default=3,
        ge=2,
        le=1000,
        description="Evenly spaced values that a grid takes from each range.",
    )
    cost_limit: float | None = Field(
        default=8.0,
        ge=1,
        description="Skip a candidate that needs over this many times the default one's work. "
        "null skips none.",
    )


class ClusterSettings(Section):
    address: str | None = Field(
        default=None,
        description="A Dask scheduler, such as tcp://host:8786. Unset means local processes.",
    )
