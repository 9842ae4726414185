"""A model of a large panel: one fit for each part of its series, which share their settings."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from lagwise.core.arrays import Ints
from lagwise.core.forecasts import (
    Annotations,
    Contributions,
    Forecasts,
    Origins,
    Picks,
    State,
    Task,
    Training,
    Trusted,
)
from lagwise.core.history import History
from lagwise.core.panel import Panel
from lagwise.core.sharing import share_out
from lagwise.models.blend import Members
from lagwise.models.parts import Share, deal

_PARTS = "panel parts"  # the key of a member's state under which each part's ids and state are


def fit_members(
    values: Mapping[str, Any],
    task: Task,
    history: History,
    training: Training,
    trusted: Trusted = None,
) -> Members:
    panel = history.panel
    if len(parts := deal(panel)) == 1:
        return Members(values, task, trusted).fit(history, training)
    tasks = ((History(panel.take(series)), training[series]) for series in parts)
    states = share_out(partial(_fit, values, task, trusted), tasks)
    return restore_members(values, task, joined_states(panel, parts, states), panel, trusted)


def restore_members(
    values: Mapping[str, Any],
    task: Task,
    states: Sequence[State],
    panel: Panel,
    trusted: Trusted = None,
) -> Members:
    kind = PartedMembers if _PARTS in states[0] else Members
    return kind(values, task, trusted).restore(states, panel)


class PartedMembers(Members):
    """Each series is forecast by the fit of its part, found by id. A new one joins the first part.

    Only states are kept. A part's models are restored for each use, so that what they derive from
    the data is freed before the next part's turn.
    """

    def predict(self, history: History, origins: Origins, bands: bool) -> Forecasts:
        if not len(origins):
            return super().predict(history, origins, bands)
        method = partial(Members.predict, bands=bands)
        return joined_forecasts(*self._each(method, history, origins))

    def explain(self, history: History, picks: Picks) -> Contributions:
        return _joined_terms(*self._each(Members.explain, history, picks))

    def explain_offsets(
        self, history: History, picks: Picks, level: int
    ) -> list[tuple[float, Contributions]]:
        shares, done = self._each(partial(Members.explain_offsets, level=level), history, picks)
        return [
            (member[0][0], _joined_terms(shares, [terms for _, terms in member]))
            for member in zip(*done, strict=True)
        ]

    def annotate(self, history: History, origins: Origins) -> Annotations:
        return joined_annotations(*self._each(Members.annotate, history, origins))

    def states(self) -> list[State]:
        return list(self._states)

    def restore(self, states: Sequence[State], panel: Panel) -> "PartedMembers":
        self._states = states
        return self

    def _each(
        self, method: Callable[..., Any], history: History, asked: Origins | Picks
    ) -> tuple[list[Share], list[Any]]:
        """The shares of the parts that are asked anything, and their answers."""
        panel, parts = history.panel, self._states[0][_PARTS]
        known = {name: number for number, part in enumerate(parts) for name in part["ids"]}
        which = np.array([known.get(name, 0) for name in panel.ids])
        origins = asked.origins if isinstance(asked, Picks) else asked
        numbers = np.unique(which[origins.series]).tolist()
        shares = [Share.of(np.flatnonzero(which == number), origins) for number in numbers]

        def tasks() -> Iterator[tuple[Any, ...]]:
            for number, share in zip(numbers, shares, strict=True):
                own: Origins | Picks = share.origins
                if isinstance(asked, Picks):
                    own = replace(asked[share.rows], origins=share.origins)
                yield part_states(self._states, number), panel.take(share.series), own

        ask = partial(_ask, method, self.values, self.task, self._trusted)
        return shares, share_out(ask, tasks())


def joined_states(
    panel: Panel, parts: Sequence[Ints], states: Sequence[Sequence[State]]
) -> list[State]:
    """A state for each member, from each part's states of all members."""
    ids = [[panel.ids[one] for one in series] for series in parts]
    return [
        {_PARTS: [{"ids": own, "state": one} for own, one in zip(ids, member, strict=True)]}
        for member in zip(*states, strict=True)
    ]


def part_states(states: Sequence[State], number: int) -> list[State]:
    """Each member's state for one part. A model that was fitted whole has only the one."""
    return [state[_PARTS][number]["state"] if _PARTS in state else state for state in states]


def joined_forecasts(shares: Sequence[Share], made: Sequence[Forecasts]) -> Forecasts:
    back = np.argsort(np.concatenate([share.rows for share in shares]))
    return Forecasts.combined(made, lambda arrays: np.concatenate(arrays)[back])


def joined_annotations(shares: Sequence[Share], found: Sequence[Annotations]) -> Annotations:
    tables = [
        one.table.assign(series=share.series[one.table["series"].to_numpy(int)])
        for share, one in zip(shares, found, strict=True)
        if len(one.table)
    ]
    table = pd.concat(tables, ignore_index=True) if tables else Annotations().table
    return Annotations(table, tuple(_few_warnings([one.warnings for one in found])))


def _few_warnings(by_part: Sequence[Sequence[str]]) -> Iterator[str]:
    """Of each kind, those of the first part that has any. A kind ends in its own advice."""
    kinds: dict[str, dict[int, list[str]]] = {}
    for number, warnings in enumerate(by_part):
        for warning in warnings:
            kinds.setdefault(warning.rpartition(". ")[2], {}).setdefault(number, []).append(warning)
    for first, *others in (kind.values() for kind in kinds.values()):
        yield from first[:-1]
        more = sum(other != first for other in others)
        yield first[-1] + bool(more) * (
            f" The series were fitted in {len(by_part)} parts. This is about one of them, and "
            f"there is a similar warning in {more} more."
        )


def _joined_terms(shares: Sequence[Share], found: Sequence[Contributions]) -> Contributions:
    tables = (
        one.table.assign(pick=share.rows[one.table["pick"].to_numpy(int)])
        for share, one in zip(shares, found, strict=True)
    )
    return replace(found[0], table=pd.concat(tables, ignore_index=True))


def _fit(
    values: Mapping[str, Any], task: Task, trusted: Trusted, history: History, training: Training
) -> list[State]:
    return Members(values, task, trusted).fit(history, training).states()


def _ask(
    method: Callable[..., Any],
    values: Mapping[str, Any],
    task: Task,
    trusted: Trusted,
    states: Sequence[State],
    panel: Panel,
    asked: Origins | Picks,
) -> Any:
    return method(Members(values, task, trusted).restore(states, panel), History(panel), asked)
