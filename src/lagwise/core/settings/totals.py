"""The `totals.*` settings: which series are added up, and over which spans of time."""

from typing import Any, Literal, get_args

from pydantic import Field, field_validator

from lagwise.core.settings.base import Section

TOTAL = "total"  # the grouping that holds every series
Span = Literal["horizon", "week", "month", "quarter", "year"]


class TotalsSettings(Section):
    by: tuple[tuple[str, ...], ...] = Field(
        default=(),
        description="Groupings to add up: total, an id or static column, or [total,a,[a,b]].",
    )
    over: int | Span | None = Field(
        default=None,
        description="Add up over the horizon, so many steps, or each week, month, quarter or year.",
    )

    @field_validator("by", mode="before")
    @classmethod
    def _groupings(cls, by: Any) -> Any:
        groupings = [_listed(one) for one in _listed(() if by is None else by)]
        if not all(groupings):
            raise ValueError("a grouping needs at least one column")
        return groupings

    @field_validator("over", mode="before")
    @classmethod
    def _span(cls, over: Any) -> Any:
        if over is None or over in get_args(Span):
            return over
        if not str(over).isdecimal() or not int(over):
            raise ValueError(f"give a number of steps, or one of {', '.join(get_args(Span))}")
        return int(over)

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns that the groupings name."""
        named = (name for grouping in self.by if grouping != (TOTAL,) for name in grouping)
        return tuple(dict.fromkeys(named))

    @property
    def is_set(self) -> bool:
        return bool(self.by) or self.over is not None


def _listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]
