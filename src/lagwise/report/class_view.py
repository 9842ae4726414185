"""A classifier's run, one class at a time: a target that is 1 when that class comes."""

from functools import cached_property

import numpy as np
import pandas as pd

from lagwise.core.arrays import Floats
from lagwise.core.outcome import Outcome, probability_column
from lagwise.report.view import MAX_TARGETS, View


class ClassView(View):
    """`index` is the class. In its tables, `point` is that class's probability, `actual` is 0 or
    1, and the labels are in `predicted` and `happened`."""

    time_bins = 40
    has_sizes = False

    @property
    def label(self) -> str:
        return self.outcome.panel.classes[self.index]

    @property
    def target(self) -> str:
        return f"P({self.outcome.panel.targets.names[0]} = {self.label})"

    @cached_property
    def values(self) -> Floats:
        codes = self.outcome.panel.targets.values[..., 0]
        return np.where(np.isnan(codes), np.nan, codes == self.index)

    @cached_property
    def sizes(self) -> Floats:
        """Probabilities mean the same in every series."""
        return np.ones(len(self.ids))

    def own_rows(self, table: pd.DataFrame) -> pd.DataFrame:
        if "class" in table:
            table = table[table["class"] == self.label]
        if "point" in table:
            probabilities = table[probability_column(self.label)]
            table = table.assign(predicted=table["point"], point=probabilities, scale=1.0)
        if "actual" in table:
            came = (table["actual"] == self.label).astype(float).where(table["actual"].notna())
            table = table.assign(happened=table["actual"], actual=came)
        if "event" in table:  # which may share their times
            return table.assign(series=0, position=table["event"] - 1, origin=table["event"])
        return super().own_rows(table)


def class_views(outcome: Outcome) -> list[View]:
    """Of two classes, the positive one; of many, the most common ones."""
    count, codes = len(outcome.panel.classes), outcome.panel.targets.values
    rows = np.bincount(codes[np.isfinite(codes)].astype(int), minlength=count)
    common = sorted(np.argsort(-rows, kind="stable")[:MAX_TARGETS].tolist())
    return [ClassView(outcome, index) for index in ([1] if count == 2 else common)]
