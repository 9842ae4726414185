"""Features as data: a model saves its list of specs, and builds the same columns from it again."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict

from lagwise.core.arrays import Floats, Ints
from lagwise.features.rows import FeatureRows

FEW_LAGS = 16  # up to this many are taken as they are; more are only summarised


@dataclass(frozen=True)
class Feature:
    """What one column means."""

    source: str | None  # the user's column; None for the target being predicted
    detail: str  # what follows the column's name, such as "same hour 7 days earlier"
    # How a value is turned back for the reader: a level or a change of the target, or neither.
    unit: Literal["level", "change", "plain"] = "plain"
    driver: str | None = None  # by default its source
    lag: int | None = None  # steps before the predicted time
    before_origin: int | None = None  # or steps before the origin, 1 being the last value seen
    labels: tuple[str, ...] | None = None
    includes: tuple["Feature", ...] = ()  # other features that are added into this one
    ours: bool = False  # made from no column of the user's, so that `detail` is its whole name


Columns = Iterator[tuple[Feature, Floats | Ints]]


class FeatureSpec(BaseModel):
    """A named recipe for some columns. To add one, subclass this and list it in defaults.py.

    Saved models hold specs by their class's name, so what one computes must never change. Give it
    a new field, whose default is the old behaviour, instead.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")
    kinds: ClassVar[dict[str, type["FeatureSpec"]]] = {}

    def __init_subclass__(cls) -> None:
        cls.kinds[cls.__name__] = cls

    def columns(self, rows: FeatureRows) -> Columns:
        raise NotImplementedError

    def saved(self) -> dict[str, Any]:
        return {"kind": type(self).__name__, **self.model_dump(mode="json")}


@dataclass(frozen=True)
class FeatureTable:
    """Rows ready for an estimator, with the meaning of each column."""

    rows: FeatureRows
    features: tuple[Feature, ...]
    values: Floats

    @classmethod
    def build(cls, specs: Sequence[FeatureSpec], rows: FeatureRows) -> "FeatureTable":
        features, columns = zip(*(one for spec in specs for one in spec.columns(rows)), strict=True)
        return cls(rows, features, np.array(columns, dtype=np.float32).T)

    @property
    def categorical(self) -> list[int]:
        return [i for i, feature in enumerate(self.features) if feature.labels is not None]
