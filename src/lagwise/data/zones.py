"""Time zones and clock changes: steps under a day count absolute time, longer ones local dates."""

import numpy as np
import pandas as pd

from lagwise.core.arrays import Bools, Ints
from lagwise.core.errors import LagwiseError
from lagwise.core.settings.data import DataSettings
from lagwise.data.dates import Stamps
from lagwise.data.frequency import DAY, ticks, usual_gap
from lagwise.data.table import Table

HOUR = DAY // 24


def check_zones(settings: DataSettings) -> None:
    for key in ("timezone", "file_timezone"):
        zone = getattr(settings, key)
        try:
            pd.Timestamp("2000-01-01", tz="UTC").tz_convert(zone)
        except (KeyError, ValueError, OSError, IndexError, TypeError) as error:
            raise LagwiseError(
                f"data.{key}={zone} is not a time zone. Use a name such as Europe/Zurich or UTC."
            ) from error


def resolve_zone(
    table: Table, stamps: Stamps, series: Ints, settings: DataSettings, zoned: bool = False
) -> tuple[Ints, pd.Index]:
    """Each row's index into sorted, different times, which have a zone only if steps need one.

    `zoned` says that they do, which a few rows may not show.
    """
    codes, times = stamps.codes, stamps.written
    if zoned and isinstance(times, pd.DatetimeIndex):
        instants = stamps.instants
        if instants is None:
            written_in = str(settings.file_timezone or settings.timezone)
            codes, instants = _localize(table, stamps, series, written_in, settings.time[0])
        times = instants.tz_convert(settings.timezone)
    elif stamps.instants is not None:
        times = _from_instants(stamps.instants, stamps.written, settings.timezone)
    elif isinstance(times, pd.DatetimeIndex) and not _is_daily(times):
        zone = settings.file_timezone or settings.timezone
        if settings.file_timezone or (zone and not _keeps_wall_hours(times)):
            codes, instants = _localize(table, stamps, series, str(zone), settings.time[0])
            times = _from_instants(instants, instants.tz_localize(None), settings.timezone)
    ranks, ordered = pd.factorize(times, sort=True)
    return ranks[codes], ordered


def _is_daily(times: pd.DatetimeIndex) -> bool:
    return bool(np.mean(ticks(times) % DAY == ticks(times)[0] % DAY) > 0.99)


def _keeps_wall_hours(times: pd.DatetimeIndex) -> bool:
    """Whether steps of several hours fall on the same clock times all year, as shifts do."""
    gaps = np.diff(ticks(times.unique().sort_values()))
    return len(gaps) > 0 and usual_gap(gaps) > HOUR and not (gaps % usual_gap(gaps)).any()


def _from_instants(
    instants: pd.DatetimeIndex, written: pd.DatetimeIndex, zone: str | None
) -> pd.DatetimeIndex:
    local = instants.tz_convert(zone) if zone else instants
    walls = [local.tz_localize(None), written] if zone else [written, local.tz_localize(None)]
    # Where both are daily, the one at midnight names the day that was meant.
    for wall in sorted(walls, key=lambda wall: not wall.is_normalized):
        if _is_daily(wall):
            return wall
    if _keeps_wall_hours(walls[0]) and not _keeps_wall_hours(local):
        return walls[0]
    return local


def _localize(
    table: Table, stamps: Stamps, series: Ints, zone: str, name: str
) -> tuple[Ints, pd.DatetimeIndex]:
    count = len(stamps.written)
    earlier, later = (
        stamps.written.tz_localize(zone, ambiguous=np.full(count, summer), nonexistent="NaT")
        for summer in (True, False)
    )
    if earlier.hasnans:
        raise table.fault(
            name,
            earlier.isna()[stamps.codes],
            f"has times that clocks in {zone} skipped",
            "If the file is written in another zone, name it, as in data.file_timezone=UTC.",
        )
    twice = np.asarray(earlier != later)[stamps.codes]
    second = _second_passes(table, stamps, series, twice, name)
    codes, used = pd.factorize(stamps.codes + count * second)
    return codes, earlier.append(later)[used]


def _second_passes(table: Table, stamps: Stamps, series: Ints, twice: Bools, name: str) -> Bools:
    """Rows in the second pass of the hour that autumn repeats. Only row order can tell."""
    second = np.zeros(len(series), dtype=bool)
    pairs = pd.DataFrame({"series": series[twice], "time": stamps.codes[twice]})
    if not pairs.duplicated().any():
        return second
    moves = pd.Series(ticks(stamps.written)[stamps.codes]).groupby(series).diff()
    forward = (moves > 0).sum() / max((moves.abs() > 0).sum(), 1)
    if 0.2 < forward < 0.8:
        what = "repeats an hour at a clock change, in rows that are not in time order"
        raise table.fault(name, twice, what, "Sort the rows, or write times with UTC offsets.")
    second[twice] = pairs.duplicated(keep="first" if forward > 0.5 else "last")
    return second
