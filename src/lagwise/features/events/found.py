"""The events that a fit found. They are kept by rule and by series id, never by position."""

import json
from dataclasses import asdict, dataclass, field, fields
from functools import cached_property, lru_cache

import numpy as np

from lagwise.core.arrays import Bools, Floats
from lagwise.core.forecasts import State
from lagwise.features.events.effects import Effect
from lagwise.features.events.rules import Event

_ARRAYS = ("shift", "signed", "profile")


@dataclass(frozen=True, eq=False)
class Found:
    """Arrays have a row for each id and target, and a last one that new series borrow."""

    by_end: bool = False  # whether a step's label is its last day
    flags: dict[str, list[str | float]] = field(default_factory=dict)  # each column's values so far
    came: list[str] = field(default_factory=list)  # the named events in the history
    once: list[str] = field(default_factory=list)  # those that struck once, too seldom to learn
    ids: tuple[str, ...] = ()
    effects: dict[Event, Effect] = field(default_factory=dict)
    shift: Floats = field(default_factory=lambda: np.zeros(1))
    signed: Bools = field(default_factory=lambda: np.zeros(1, dtype=bool))
    profile: Floats = field(default_factory=lambda: np.ones((1, 1)))
    whole: list[bool] = field(default_factory=list)  # by target: whether it is a count

    @cached_property
    def state(self) -> State:
        """Made once, so that a blend's members share its many numbers."""
        effects = [
            {
                "event": asdict(event) | {"key": list(event.key), "span": list(event.span)},
                "lift": effect.lift.tolist(),
                "flattening": effect.flattening.tolist() if effect.flattening.any() else 0,
                "added": effect.added.tolist() if effect.added.any() else 0,
                "spread": effect.spread,
            }
            for event, effect in self.effects.items()
        ]
        arrays = {name: getattr(self, name).tolist() for name in _ARRAYS}
        plain = {one.name: getattr(self, one.name) for one in fields(self)}
        return plain | arrays | {"ids": list(self.ids), "effects": effects}

    @classmethod
    def restore(cls, state: State) -> "Found":
        """A blend's members get one object for the same events, and so share what is cached."""
        return cls._parsed(json.dumps(state))

    @classmethod
    @lru_cache(maxsize=4)
    def _parsed(cls, text: str) -> "Found":
        state, effects = json.loads(text), {}
        for one in state["effects"]:
            rule, lift = one["event"], np.array(one["lift"])
            event = Event(**rule | {"key": tuple(rule["key"]), "span": tuple(rule["span"])})
            flattening, added = (np.zeros(len(lift)) + one[key] for key in ("flattening", "added"))
            effects[event] = Effect(lift, flattening, added, one["spread"])
        arrays = {name: np.array(state[name]) for name in _ARRAYS}
        parsed: State = state | arrays | {"ids": tuple(state["ids"]), "effects": effects}
        return cls(**parsed)
