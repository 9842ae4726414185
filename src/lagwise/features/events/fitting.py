"""Finds a panel's events in its training data, and measures them."""

from dataclasses import dataclass, replace

import numpy as np
from pandas.tseries.frequencies import to_offset

from lagwise.core.arrays import Bools, Ints
from lagwise.core.forecasts import Training
from lagwise.core.history import History
from lagwise.core.panel import Panel
from lagwise.features.calendar import labelled_by_end
from lagwise.features.events import given
from lagwise.features.events.effects import Effect, borrowed, estimate, with_amounts
from lagwise.features.events.found import Found
from lagwise.features.events.lines import Lines
from lagwise.features.events.marks import Marker
from lagwise.features.events.rules import GIVEN, Event, unasked
from lagwise.features.events.selection import Selection
from lagwise.features.events.sightings import Locator, Sightings
from lagwise.features.events.steps import Steps, steps_of

# Events are chosen on a sample of a large panel, and then measured on all of it.
_SAMPLE_CELLS, _SAMPLE_LINES, _FEWEST_SAMPLED = 250_000, 100, 4
_SAMPLED_FOR_EACH = 8  # series of an event that the sample would miss
_LONG, _GROWTH = 1800, 1.15  # steps at the first checkpoint, and from each to the next
_SHORTEST, _FEWEST_DAYS = 8, 40  # steps for a named event, and days for one by rule


@dataclass(frozen=True)
class Chosen:
    """The events that a panel shows, before they are measured."""

    found: Found  # with no effects yet
    events: tuple[Event, ...] = ()
    came: tuple[Event, ...] = ()  # the named ones that have occurred
    pools: tuple[Event, ...] = ()


def find_events(history: History, training: Training, holidays: str | None, reach: int) -> Found:
    """Reads no target outside the training range. `reach` is how far forecasts pass the data."""
    panel, first, checkpoint = history.panel, training.first, _checkpoint(history.panel, training)
    key = ("chosen events", first.tobytes(), checkpoint.tobytes(), holidays)
    chosen = history.cached(
        key, lambda: _choose(panel, _seen(panel, first, checkpoint), holidays, reach)
    )
    if not chosen.events:
        return chosen.found
    seen = _seen(panel, first, training.cutoffs)
    steps = steps_of(panel.clock, seen.shape[1] + reach, chosen.found.by_end)
    locator = _locator(panel, seen, steps, holidays)
    lines, effects = locator.lines, _measured(list(chosen.events), locator)
    return replace(
        chosen.found,
        ids=panel.ids,
        effects=effects | _for_unseen(effects, list(chosen.came), list(chosen.pools)),
        shift=np.append(lines.shift, np.median(lines.shift * lines.signed)),
        signed=np.append(lines.signed, lines.signed.mean() > 0.5),
        profile=np.vstack([lines.profile, np.median(lines.profile, axis=0)]),
        whole=(np.nan_to_num(panel.targets.values[seen]) % 1 == 0).all(axis=0).tolist(),
    )


def _checkpoint(panel: Panel, training: Training) -> Ints:
    """Choosing takes longer than measuring. So backtests of a long history share the choice made
    at the last of some fixed lengths, and a fit on all of the data makes its own."""
    length = int((training.cutoffs - training.first).max())
    if length < _LONG or (training.cutoffs >= panel.end).all():
        return training.cutoffs
    reached = int(_LONG * _GROWTH ** np.floor(np.log(length / _LONG) / np.log(_GROWTH)))
    return training.cutoffs - (length - reached)


def _seen(panel: Panel, first: Ints, cutoffs: Ints) -> Bools:
    positions = np.arange(panel.targets.values.shape[1])
    inside = (positions >= first[:, None]) & (positions < cutoffs[:, None])
    return np.asarray(inside & ~panel.excluded & np.isfinite(panel.targets.values).any(axis=2))


def _choose(panel: Panel, seen: Bools, holidays: str | None, reach: int) -> Chosen:
    by_end = panel.clock.has_dates and labelled_by_end(panel.clock)
    marker = Marker(panel, steps_of(panel.clock, seen.shape[1] + reach, by_end), holidays)
    columns = given.flag_columns(panel, seen)
    named = [*given.rare_labels(columns), *given.named(marker)]
    nothing = Found(by_end, {column: list(shares) for column, shares in columns.items()})
    may_recur = marker.steps.days * seen.any(axis=0).sum() > _FEWEST_DAYS and unasked(marker.steps)
    if seen.sum(axis=1).max() < _SHORTEST or not (named or may_recur):
        return Chosen(nothing)
    sample = _sample(seen, named, marker)
    few = panel.take(sample)
    selections = [
        Selection(_locator(few, seen[sample], steps, holidays), columns)
        for steps in _readings(marker)
    ]
    selection = (
        max(selections, key=lambda one: _support(one, by_end)) if selections[1:] else selections[0]
    )
    came = [event for event in named if len(selection.locator.cells(event))]
    once = [event for event in came if selection.judge.struck_once(event)]
    events = selection.select()
    found = replace(
        nothing,
        by_end=selection.steps.by_end,
        came=[event.title for event in came],
        once=[event.title for event in once if event not in events],
    )
    return Chosen(found, tuple(events), tuple(came), tuple(given.pools(came, columns, marker)))


def _locator(panel: Panel, seen: Bools, steps: Steps, holidays: str | None) -> Locator:
    stop = np.flatnonzero(seen.any(axis=0))[-1] + 1
    values = np.where(seen[:, :stop, None], panel.targets.values[:, :stop], np.nan)
    lines = Lines(values.swapaxes(1, 2).reshape(-1, stop), steps, panel.season)
    return Locator(lines, Marker(panel, steps, holidays))


def _sample(seen: Bools, named: list[Event], marker: Marker) -> Ints:
    """Series with a long history come first, and each named event brings a few of its own."""
    count, targets = seen.sum(axis=1), len(marker.panel.targets)
    order = np.random.default_rng(0).permutation(len(seen))
    order = order[np.argsort(count[order] < 0.7 * count.max(), kind="stable")]
    size = max(min(_SAMPLE_CELLS // count.max(), _SAMPLE_LINES) // targets, _FEWEST_SAMPLED)
    chosen = [order[:size]]
    for event in named if size < len(order) else ():
        marks = marker.marks(event)
        inside = marks.positions < seen.shape[1]
        came = ((marks.amounts > 0)[:, inside][marks.rows] & seen[:, marks.positions[inside]]).any(
            1
        )
        chosen.append(order[np.take(came, order)][:_SAMPLED_FOR_EACH])
    return np.unique(np.concatenate(chosen))


def _readings(marker: Marker) -> list[Steps]:
    """A week's label may be its first day or its last."""
    steps = marker.steps
    if not given.named(marker) or not to_offset(steps.clock.freq).rule_code.startswith("W-"):
        return [steps]
    return [steps, steps_of(steps.clock, steps.length, not steps.by_end)]


def _support(selection: Selection, custom: bool) -> float:
    """How well the named days show under a reading of the labels. Custom has a head start."""
    named = given.named(selection.locator.marker)
    margins = [selection.judge.verdict(event, GIVEN).margin for event in named]
    return max([0, *margins]) + GIVEN * (selection.steps.by_end == custom)


def _measured(events: list[Event], locator: Locator) -> dict[Event, Effect]:
    """By backfitting: events that share a step are each measured on what the others leave."""
    lines, cells = locator.lines, {event: locator.cells(event) for event in events}
    marked = np.zeros(lines.values.shape, dtype=np.uint8)
    for some in cells.values():
        marked[some.index] += 1
    hidden, probed = marked > 0, lines.probed()
    noise = lines.noise(*lines.grid(probed, hidden), probed, hidden)
    usual, index = np.zeros(hidden.shape, dtype=np.float32), np.nonzero(hidden)
    usual[index] = lines.usual(index[0], index[1], hidden)
    shared = [event for event in events if (marked[cells[event].index] > 1).any()]
    product, effects = np.ones(hidden.shape, dtype=np.float32), {}
    own = {event: np.ones(len(some.lines)) for event, some in cells.items()}
    for event in events + shared:
        some = cells[event]
        others = product[some.index] / own[event]
        if len(seen := Sightings(lines, noise, some, usual[some.index], others)):
            effects[event] = with_amounts(estimate(seen), seen)
            own[event] = np.maximum(effects[event].at(lines, some), 1e-4)
            product[some.index] = others * own[event]
    return {event: _rounded(effect) for event, effect in effects.items()}


def _for_unseen(
    effects: dict[Event, Effect], came: list[Event], pools: list[Event]
) -> dict[Event, Effect]:
    """A holiday or label that never came is taken to be like the others, if most had an effect."""
    found = {}
    for pool in pools:
        members = [event for event in came if given.is_member(event, pool)]
        effect = borrowed([effects[one] for one in members if one in effects], len(members))
        if effect and not any(
            (one.kind, one.source) == (pool.kind, pool.source) for one in effects
        ):
            found[pool] = effect
    return found


def _rounded(effect: Effect) -> Effect:
    """More digits would only make the saved state larger."""
    return replace(effect, lift=effect.lift.round(5), flattening=effect.flattening.round(3))
