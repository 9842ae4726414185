"""Counts, lists and numbers of steps, as a reader says them."""

from collections.abc import Sequence
from dataclasses import dataclass

DAY = 86_400
# Spelled out, since the calendar module's names follow the locale.
MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
_UNITS = (
    ("year", 365.25 * DAY),
    ("quarter", 91.31 * DAY),
    ("month", 30.44 * DAY),
    ("week", 7 * DAY),
    ("day", DAY),
    ("hour", 3600),
    ("minute", 60),
    ("second", 1),
)


def count(amount: int, noun: str) -> str:
    return f"{amount:,} {noun}" + ("" if amount == 1 or noun.endswith("series") else "s")


def first_of(names: Sequence[str], most: int = 8) -> str:
    """Such as "a, b and 3 more"."""
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


@dataclass(frozen=True)
class Words:
    step_seconds: float | None

    @property
    def unit(self) -> str:
        """What one step is called: "hour", or "step" where it has no name."""
        seconds = self.step_seconds or 0
        return next((name for name, size in _UNITS if abs(seconds / size - 1) < 0.02), "step")

    @property
    def step(self) -> str:
        """The `unit`, or else a name such as "15-minute step"."""
        seconds = self.step_seconds
        if self.unit != "step" or not seconds:
            return self.unit
        whole = (f"{seconds // n:.0f}-{name} step" for name, n in _UNITS[3:] if not seconds % n)
        return next(whole, "step")

    def span(self, steps: int) -> str:
        """Such as "7 days" for 168 hourly steps."""
        unit, count = self.unit, steps
        if self.step_seconds and self.step_seconds < DAY:
            seconds = steps * self.step_seconds
            whole = (
                (name, int(seconds // size)) for name, size in _UNITS[4:] if not seconds % size
            )
            unit, count = next(whole, (unit, count))
        return f"{count} {unit}{'' if count == 1 else 's'}"

    def offset(self, steps_back: int) -> str:
        """A time relative to the predicted one."""
        if steps_back == 0:
            return "at that time"
        return f"{self.span(abs(steps_back))} {'earlier' if steps_back > 0 else 'later'}"

    def same_point(self, season: int) -> str:
        """What values one season apart have in common, such as "same hour"."""
        days = season * (self.step_seconds or 0) / DAY
        point = "hour" if self.unit == "hour" else "time"
        if abs(days - 1) < 0.01:
            return f"same {point}"
        if abs(days - 7) < 0.1:
            return "same weekday" if season <= 7 else f"same {point} and weekday"
        if abs(days - 365) < 5 and self.unit != "step":
            return f"same {self.unit} of the year"
        return f"same point of the {season}-step cycle"

    def cycle(self, season: int) -> str:
        """A season's name as a driver, such as "weekly cycle"."""
        days = season * (self.step_seconds or 0) / DAY
        named = (("daily", 1), ("weekly", 7), ("yearly", 365.25))
        name = next((n for n, size in named if abs(days / size - 1) < 0.05), f"{season}-step")
        return f"{name} cycle"
