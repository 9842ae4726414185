"""Numbers, times and names as a reader wants them."""

import functools
import itertools
import json
import math
from collections.abc import Sequence
from typing import Any

import pandas as pd

from lagwise.core.clock import Clock
from lagwise.core.metrics import METRICS
from lagwise.core.words import DAY, Words
from lagwise.core.words import count as count

MISSING = "–"
BENCHMARK = "benchmark"  # the baseline that is the user's own forecast


def number(value: float | None, digits: int = 3) -> str:
    """At least `digits` significant digits, and every digit before the point."""
    if value is None or not math.isfinite(value):
        return MISSING
    if value == 0:
        return "0"
    if not 1e-4 <= abs(value) < 1e15:
        return f"{value:.{digits - 1}e}".replace("-", "−")
    decimals = max(0, digits - 1 - math.floor(math.log10(abs(value))))
    return f"{value:,.{decimals}f}".replace("-", "−")


def value(amount: float) -> str:
    """A number from the data: a whole one has no decimals."""
    return number(amount, 1 if amount % 1 == 0 and abs(amount) < 1e15 else 4)


def signed(value: float) -> str:
    return ("+" if value > 0 else "") + number(value)


def percent(share: float | None) -> str:
    if share is None or not math.isfinite(share):
        return MISSING
    if 0 < abs(share) < 0.0005:
        return "under 0.1%" if share > 0 else "just below 0%"
    # Rounding must not turn "nearly" into "none" or "all".
    close = 0 < abs(share) < 0.01 or 0.99 < abs(share) < 1
    return f"{share:,.{int(close)}%}".replace("-", "−")


def change(gain: float) -> str:
    """A share of error removed, as in "5% less", "5% more" or "3.0 times as much"."""
    if gain <= -1:
        return "over 10 times as much" if gain < -9 else f"{1 - gain:.1f} times as much"
    return f"{percent(abs(gain))} {'less' if gain >= 0 else 'more'}"


def interval(low: float, high: float) -> str:
    """An interval of the share of error removed."""
    if low >= 0:
        return f"{percent(low)} to {percent(high)}"
    ends = change(low), change(high)
    return ends[0] if ends[0] == ends[1] else f"from {ends[0]} to {ends[1]}"


def score(value: float | None, metric: str) -> str:
    if METRICS[metric].is_share:
        return percent(value)
    return number(value, 4 if abs(value or 0) >= 1 else 3)


def metric_title(metric: str) -> str:
    return METRICS[metric].title


def baseline_title(name: str) -> str:
    return "your own forecast" if name == BENCHMARK else name.replace("_", " ")


def baseline_phrase(name: str) -> str:
    return baseline_title(name) if name == BENCHMARK else f"the {baseline_title(name)} baseline"


def runs(steps: Sequence[int]) -> str:
    """Rising whole numbers, such as "1 to 3 and 7"."""
    groups = itertools.groupby(enumerate(steps), key=lambda pair: pair[1] - pair[0])
    spans = [[step for _, step in group] for _, group in groups]
    return few([f"{span[0]} to {span[-1]}" if len(span) > 1 else str(span[0]) for span in spans])


def few(items: Sequence[str], limit: int = 5) -> str:
    """A listing of the first items, with a count of the rest."""
    return listing([*items[:limit], *[f"{len(items) - limit:,} more"] * (len(items) > limit)])


def cell(content: Any) -> str:
    """A value in a table: text as it is, and a number to four digits."""
    return content if isinstance(content, str) else number(content, 4)


def listing(items: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def duration(seconds: float | None) -> str:
    if seconds is None or not math.isfinite(seconds):
        return MISSING
    if seconds < 120:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"


def setting(value: Any) -> str:
    """A setting's value as it is written in a config."""
    if isinstance(value, str):
        return value
    if isinstance(value, float):
        return (
            MISSING if math.isnan(value) else f"{value:.0f}" if value % 1 == 0 else f"{value:.4g}"
        )
    return json.dumps(value, ensure_ascii=False, default=lambda array: array.tolist())


def step_unit(clock: Clock) -> str:
    """What one step is called: "hour", "quarter", "15-minute step" or just "step"."""
    if clock.has_events:
        return "event"
    return "business day" if clock.freq == "B" else Words(clock.step_seconds).step


def moment(time: Any, clock: Clock) -> str:
    """A time, no finer than the data's own steps."""
    if not isinstance(time, pd.Timestamp):
        return str(time)
    seconds = resolution(clock)
    if seconds >= DAY:
        return f"{time:%Y-%m-%d}"
    return f"{time:%Y-%m-%d %H:%M}" if seconds >= 60 else str(time.tz_localize(None))


@functools.lru_cache(maxsize=8)
def resolution(clock: Clock) -> float:
    """The seconds between times that can be told apart."""
    if clock.events is not None:  # the coarsest unit that all of their times fall on
        return math.gcd(*clock.events) / 1e6
    return clock.step_seconds or 0.0
