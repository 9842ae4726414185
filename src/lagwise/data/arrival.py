"""The checks that newer data must pass before it is kept, and notes on what it changes."""

from collections.abc import Callable, Collection, Iterator

import numpy as np

from lagwise.core.arrays import Bools, Floats
from lagwise.core.errors import LagwiseError
from lagwise.data.delivery import Delivery, ends
from lagwise.data.magnitudes import changed_units, unfinished_period
from lagwise.data.table import listing

_MANY = 0.25  # of the series, beyond the share that usually has no row
_SEASONS_BACK = 4


def check_arrival(
    delivery: Delivery, horizon: int, expected: Floats, accepted: Collection[str]
) -> dict[str, str]:
    """Refuse data that fails a check, unless that check is waived. Returns the waived findings.

    `expected` is the latest forecast, shaped like the delivery's targets.
    """
    checks: dict[str, Callable[[], str | None]] = {
        "stale": lambda: _stale(delivery),
        "gap": lambda: _gap(delivery, horizon),
        "blank": lambda: _blank(delivery),
        "gone": lambda: _gone(delivery),
        "units": lambda: changed_units(delivery),
        "unfinished": lambda: unfinished_period(delivery, expected),
    }
    found = {name: finding for name, check in checks.items() if (finding := check())}
    if refused := [finding for name, finding in found.items() if name not in accepted]:
        names = ",".join(found)
        raise LagwiseError(
            f"{' '.join(refused)} Nothing was stored. If the data is right, add "
            f"update.accept={names if len(found) == 1 else f'[{names}]'}"
        )
    return found


def describe_arrival(delivery: Delivery) -> Iterator[str]:
    """What was added, revised and left out, a sentence each."""
    added, revised = delivery.added(), delivery.revised()
    if added.any():
        yield f"New values: {added.sum():,}, for {_span(delivery, added)}."
    if revised.any():
        yield (
            f"Revised values replace the old: {revised.sum():,}, for {_span(delivery, revised)}"
            f"{_in_series(delivery, revised)}."
        )
    for role in ("past", "future"):
        past = np.ravel(delivery.revised(role)[:, : delivery.end].any(axis=(0, 1)))
        if names := [
            n for n, one in zip(getattr(delivery.new, role).names, past, strict=True) if one
        ]:
            yield f"Revised past values replace the old in {listing(names)}."
    if fresh := delivery.merged.ids[len(delivery.kept.ids) :]:
        yield f"New series are taken in: {listing(fresh, 50)}."
    if delivery.offset < 0:
        yield f"Rows from before the run's first time, {delivery.time(0)}, are left out."


def missed_steps(delivery: Delivery) -> list[str]:
    """A warning of new steps with no value at all, unless the last season had such steps too."""
    lately = slice(max(delivery.end - max(delivery.kept.season, 7), 0), delivery.end)
    is_usual = not np.isfinite(delivery.before()[:, lately]).any(axis=(0, 2)).all()
    if is_usual or (hole := _longest_hole(delivery)) is None:
        return []
    return [
        f"No series has a value for {_between(delivery, *hole)}. Send those rows if they exist."
    ]


def _stale(delivery: Delivery) -> str | None:
    """An old export would undo every correction since. A late series' rows are not stale."""
    end = int(ends(delivery.given()).max())
    has_targets = np.isfinite(delivery.new.targets.values).any()
    if not has_targets or end >= ends(delivery.before()).max() or delivery.added().any():
        return None
    changes = int(delivery.revised().sum())
    last = delivery.time(end - 1) if end else "a time before the run's first"
    return (
        f"The data is stale: it ends at {last} and has no new value, while the run already has "
        f"values up to {delivery.time(delivery.end - 1)}."
        + f" It would replace {changes:,} of them." * bool(changes)
        + " Send the latest export."
    )


def _gap(delivery: Delivery, horizon: int) -> str | None:
    if (hole := _longest_hole(delivery)) is None:
        return None
    after = int(ends(delivery.given()).max()) - hole[1] - 1
    if hole[1] - hole[0] + 1 <= max(horizon, after, delivery.kept.season):
        return None
    return (
        f"No series has a value for {_between(delivery, *hole)}, which is longer than the horizon "
        "and than the data after it. Add those rows, or look for a mistyped date."
    )


def _longest_hole(delivery: Delivery) -> tuple[int, int] | None:
    """The first and last of the most new steps in a row that have no value at all."""
    filled = np.flatnonzero(np.isfinite(delivery.given()).any(axis=(0, 2)))
    filled = np.r_[delivery.end - 1, filled[filled >= delivery.end]]
    if np.diff(filled).max(initial=0) <= 1:
        return None
    at = np.diff(filled).argmax()
    return int(filled[at]) + 1, int(filled[at + 1]) - 1


def _blank(delivery: Delivery) -> str | None:
    """A column that is there in name only, though it has lately had a value at every step."""
    rows = np.asarray(np.isfinite(delivery.given()).any(axis=2))
    rows[:, : delivery.end] = False
    lately = slice(
        max(delivery.end - _SEASONS_BACK * max(delivery.kept.season, 7), 0), delivery.end
    )
    had_rows, names = np.isfinite(delivery.before()[:, lately]).any(axis=(0, 2)), []
    for role in ("targets", "past", "future"):
        had = np.asarray(np.isfinite(delivery.before(role)[:, lately]).any(axis=0))
        usual = had[had_rows].all(axis=0)
        has = np.isfinite(delivery.given(role)[rows]) | np.isfinite(delivery.before(role)[rows])
        blank = usual & ~has.any(axis=0) & rows.any()
        names += [getattr(delivery.new, role).names[at] for at in np.flatnonzero(blank)]
    return f"The new rows have no value in {listing(names)}. Fill them." if names else None


def _gone(delivery: Delivery) -> str | None:
    """Of the series that were up to date, those with no value at the newest step."""
    last = int(ends(delivery.given()).max()) - 1
    if last < delivery.end:
        return None
    seen = np.asarray(np.isfinite(delivery.before()).any(axis=2))
    current = seen[:, delivery.end - 1]
    gone = current & ~np.isfinite(delivery.given()[:, last]).any(axis=1)
    if len(delivery.kept.closed):
        closed = np.fmax(delivery.before("closed"), delivery.given("closed"))
        gone &= closed[:, last, 0] != 1
    count, share = int(gone.sum()), gone.sum() / max(current.sum(), 1)
    is_many = count >= 3 or (count == 2 and share > 0.5) or share == 1
    if not is_many or share <= _MANY + _usually_absent(seen, delivery, last):
        return None
    return (
        f"Many series are gone at once: {count:,} of {current.sum():,} have no value for "
        f"{delivery.time(last)}, namely {listing(np.array(delivery.ids, dtype=object)[gone], 5)}. "
        "Send the whole export, with the ids spelled as before."
    )


def _usually_absent(seen: Bools, delivery: Delivery, last: int) -> float:
    """The same share at the same point of earlier seasons, as some shops have no Sunday row."""
    season, ahead = delivery.kept.season, last - delivery.end + 1
    at = last - season * (np.arange(_SEASONS_BACK) + (ahead - 1) // season + 1)
    at = at[at >= ahead]
    had = seen[:, at - ahead]
    shares = (had & ~seen[:, at]).sum(axis=0) / np.maximum(had.sum(axis=0), 1)
    return float(np.median(shares)) if len(at) else 0.0


def _span(delivery: Delivery, cells: Bools) -> str:
    at = np.flatnonzero(cells.any(axis=(0, 2)))
    return _between(delivery, at[0], at[-1])


def _between(delivery: Delivery, first: int, last: int) -> str:
    return " to ".join(dict.fromkeys((delivery.time(first), delivery.time(last))))


def _in_series(delivery: Delivery, cells: Bools) -> str:
    ids = np.array(delivery.ids, dtype=object)[cells.any(axis=(1, 2))]
    return f", in series {listing(ids, 5)}" * (len(delivery.ids) > 1)
